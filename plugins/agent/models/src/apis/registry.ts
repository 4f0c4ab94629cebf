// The APIs that this plugin registers, and the adapter for any registered one.
import type { LanguageModelV3, SharedV3ProviderOptions } from '@ai-sdk/provider';
import { type Host, type ModelApi, ModelError, z } from '@threadkeep/sdk';
import { parseObject } from '@threadkeep/util';
import { chosenNames, parseName, unknownModel } from '../config/names.js';
import { describeProvider, hasAddress } from '../config/providers.js';
import type { Target } from '../config/target.js';
import type { Quirks } from '../learned/store.js';
import type { Settings } from '../settings.js';
import { type Adapter, connection, isFromModel } from './adapter.js';

type BuiltIn = Pick<ModelApi, 'createModel'> & { createAdapter(target: Target): Adapter };

/** Each SDK is loaded when the first model that speaks its API is called. */
const BUILT_IN = new Map<string, () => Promise<BuiltIn>>([
  ['openai-completions', () => import('./openai-completions.js')],
  ['openai-responses', () => import('./openai-responses.js')],
  ['anthropic-messages', () => import('./anthropic.js')],
  ['google-generative-ai', () => import('./gemini.js')],
]);

/** The APIs that this plugin registers. */
export const BUILT_IN_APIS: readonly ModelApi[] = [...BUILT_IN].map(([id, load]) => ({
  id,
  createModel: async (modelId, settings) => (await load()).createModel(modelId, settings),
}));

const unknownApi = (model: string, { id, api }: Target['provider'], known: Iterable<string>): string =>
  `${model} uses the API "${api}", which Threadkeep cannot call; set models.providers.${id}.api to one of ${[...known].join(', ')}.`;

const tokens = z.object({ total: z.number().nullish() });
const delta = z.object({ id: z.string(), delta: z.string() });
/** What is read of an added API's stream parts. */
const PARTS: Record<string, z.ZodType> = {
  'text-delta': delta,
  'reasoning-delta': delta,
  'tool-call': z.object({ toolCallId: z.string(), toolName: z.string(), input: z.string() }),
  finish: z.object({
    finishReason: z.object({ unified: z.string() }),
    usage: z.object({ inputTokens: tokens, outputTokens: tokens }),
  }),
};

/** Whether the code of an added API is at fault. Node's `fetch` reports a network failure as a TypeError too. */
export const isBugOfApi = (error: unknown, { provider }: Target): error is Error =>
  !BUILT_IN.has(provider.api) &&
  (error instanceof TypeError || error instanceof ReferenceError || error instanceof RangeError) &&
  !['fetch failed', 'terminated'].includes(error.message);

/** For an API of which only the AI SDK's own contract is known. It is asked for no thinking level, and sent no cache marks. */
function plainAdapter({ createModel }: ModelApi, target: Target): Adapter {
  return {
    imagesInResults: false,
    levels: [],
    prepare: (_plan, send) => ({
      model: {
        doStream: async (options) =>
          ((await createModel(target.id, connection(target, send))) as LanguageModelV3).doStream(options),
      },
    }),
    checkPart(part) {
      const [issue] = PARTS[part.type]?.safeParse(part).error?.issues ?? [];
      if (issue) throw new TypeError(`its "${part.type}" part has a wrong ${issue.path.join('.')}. ${issue.message}`);
    },
    // The AI SDK has no option for this one, and the body cannot be read for the others.
    sentSettings: (_body, { settings }) => ({ ...settings, parallelToolCalls: undefined }),
    sign(block, fields, provider) {
      if (block.type === 'thinking') block.thinkingSignature = JSON.stringify({ [provider]: fields });
    },
    replay(block, message) {
      if (block.type !== 'thinking' || !isFromModel(message, target)) return undefined;
      return parseObject(block.thinkingSignature ?? '') as SharedV3ProviderOptions | undefined;
    },
  };
}

/** Fails with a `ModelError` if the model cannot be called, so that its fallbacks get their turn. */
export async function loadAdapter(host: Host, target: Target, { refused }: Quirks): Promise<Adapter> {
  const { provider } = target;
  // OpenAI's newer models send a caller of chat completions to Responses, also through a proxy.
  const isSentOn =
    provider.api === 'openai-completions' && refused.has('chat completions') && !refused.has('responses');
  const registered = host.registered('modelApis');
  const api = registered.get(isSentOn ? 'openai-responses' : provider.api);
  if (!api) throw new ModelError('invalid_request', unknownApi(target.name, provider, registered.keys()));
  checkCallable(target);
  const builtIn = await BUILT_IN.get(api.id)?.();
  return builtIn ? builtIn.createAdapter(target) : plainAdapter(api, target);
}

/** Fails with a `ModelError` if the provider lacks an address or a key. */
export function checkCallable(target: Target): void {
  const { id, lacksKey, keySource } = target.provider;
  if (!hasAddress(target.provider)) {
    throw new ModelError(
      'unreachable',
      `${target.name} has no valid address; set models.providers.${id}.baseUrl to an http or https URL.`,
    );
  }
  if (lacksKey) throw new ModelError('auth', `${target.name} needs an API key; set ${keySource}.`);
}

/** For each of the agents' models whose provider or API is unknown, the cause and the fix. It asks no server. */
export function uncallableModels(settings: Settings, apis: readonly string[]): string[] {
  return [...new Set(chosenNames(settings))].flatMap((name) => {
    const ref = parseName(settings, name);
    if (!ref) return unknownModel(settings, name);
    const provider = describeProvider(ref.provider, settings['models.providers'][ref.provider], {});
    return apis.includes(provider.api) ? [] : unknownApi(name, provider, apis);
  });
}
