import { ModelError } from '@threadkeep/sdk';
import type { Quirks } from '../quirks.js';
import type { Target } from '../target.js';
import type { Adapter } from './adapter.js';

/** Each format's SDK is loaded when the first model that speaks it is called. */
const ADAPTERS = new Map<string, () => Promise<{ createAdapter(target: Target): Adapter }>>([
  ['openai-completions', () => import('./openai-completions.js')],
  ['openai-responses', () => import('./openai-responses.js')],
  ['anthropic-messages', () => import('./anthropic.js')],
  ['google-generative-ai', () => import('./gemini.js')],
]);

/** The wire formats that can be called. */
export const APIS: readonly string[] = [...ADAPTERS.keys()];

export const unknownApi = (model: string, { id, api }: Target['provider']): string =>
  `${model} uses the API "${api}", which Threadkeep cannot call; set models.providers.${id}.api to one of ${APIS.join(', ')}.`;

/** Fails with a `ModelError` if the model cannot be called, so that its fallbacks get their turn. */
export async function loadAdapter(target: Target, { refused }: Quirks): Promise<Adapter> {
  const { api } = target.provider;
  // OpenAI's newer models send a caller of chat completions to Responses, also through a proxy.
  const isSentOn = api === 'openai-completions' && refused.has('chat completions') && !refused.has('responses');
  const load = ADAPTERS.get(isSentOn ? 'openai-responses' : api);
  if (!load) throw new ModelError('invalid_request', unknownApi(target.name, target.provider));
  checkCallable(target);
  return (await load()).createAdapter(target);
}

/** Fails with a `ModelError` if the provider lacks an address or a key. */
export function checkCallable(target: Target): void {
  const { id, baseUrl, lacksKey, keySource } = target.provider;
  if (!/^https?:/i.test(baseUrl) || !URL.canParse(baseUrl)) {
    throw new ModelError(
      'unreachable',
      `${target.name} has no valid address; set models.providers.${id}.baseUrl to an http or https URL.`,
    );
  }
  if (lacksKey) throw new ModelError('auth', `${target.name} needs an API key; set ${keySource}.`);
}
