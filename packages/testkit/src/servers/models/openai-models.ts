// What OpenAI's models demand in both of its APIs. A model of another name is taken to accept everything.
import { randomUUID } from 'node:crypto';
import { cachedBlock, type CacheView } from './cache.js';
import { demand } from './format.js';

export interface OpenAiSettings {
  model: string;
  tools?: object[];
  temperature?: number;
  top_p?: number;
  prompt_cache_key?: string;
  prompt_cache_retention?: string;
  prompt_cache_options?: { mode?: string; ttl?: string };
}

const EFFORTS: readonly (readonly [RegExp, string])[] = [
  [/^gpt-[34]/, ''],
  [/^o\d/, 'low medium high'],
  [/^gpt-5(-|$)/, 'minimal low medium high'],
  [/^gpt-5\.1/, 'none low medium high'],
  [/^gpt-5/, 'none low medium high xhigh'],
  [/^gpt-6/, 'low medium high xhigh max'],
];

export const isFromGpt56 = (model: string): boolean => /^gpt-(5\.[6-9]|[6-9])/.test(model);
export const reasons = (model: string): boolean => /^(o\d|gpt-[5-9])/.test(model);

/** `field` is the API's name for the effort. */
export function checkSettings(body: OpenAiSettings, field: string, effort: string | undefined): void {
  const { model } = body;
  const [, efforts = 'none minimal low medium high xhigh max'] = EFFORTS.find(([family]) => family.test(model)) ?? [];
  demand(!effort || efforts, `Unsupported parameter: '${field}' is not supported with this model.`);
  demand(
    !effort || efforts.split(' ').includes(effort),
    `Unsupported value: '${field}' does not support '${effort}' with this model. Supported values are: '${efforts.replaceAll(' ', "', '")}'.`,
  );
  for (const name of ['temperature', 'top_p'] as const) {
    const isTaken = !reasons(model) || effort === 'none';
    demand(isTaken || body[name] === undefined, `Unsupported parameter: '${name}' is not supported with this model.`);
  }
  demand(
    (body.prompt_cache_key?.length ?? 0) <= 64,
    "Invalid 'prompt_cache_key': string too long. Expected a string with maximum length 64.",
  );
  demand(!body.prompt_cache_options || isFromGpt56(model), 'prompt_cache_options is not supported on this model');
  demand(['30m', '12h'].includes(body.prompt_cache_options?.ttl ?? '30m'), "Invalid 'prompt_cache_options.ttl'.");
  demand(
    !body.prompt_cache_retention || !/^(gpt-(3|4o|6)|o\d)/.test(model),
    'prompt_cache_retention is not supported on this model',
  );
}

/** The worst that the API allows: a request without a key lands on a machine that has never seen its prefix. */
export function openAiCacheView(body: OpenAiSettings, items: object[], effort: string | undefined): CacheView {
  const minutes = isFromGpt56(body.model) ? { usual: 30, long: 12 * 60 } : { usual: 5, long: 24 * 60 };
  const isLong = isFromGpt56(body.model) ? body.prompt_cache_options?.ttl === '12h' : body.prompt_cache_retention;
  return {
    scope: JSON.stringify([body.model, body.prompt_cache_key ?? randomUUID(), effort]),
    blocks: [{ tools: body.tools }, ...items].map((item) => cachedBlock(item)),
    needsMarks: body.prompt_cache_options?.mode === 'explicit',
    chargesWrites: isFromGpt56(body.model),
    ttlMs: (isLong ? minutes.long : minutes.usual) * 60_000,
  };
}
