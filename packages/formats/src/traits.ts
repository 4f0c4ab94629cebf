// What is known of a model from its name and API alone. A provider's refusals correct these beliefs.
import type { CacheTraits, ModelInfo, ModelTraits } from '@threadkeep/sdk';
import { LRUCache } from 'lru-cache';

const MINUTE = 60_000;
const HOUR = 60 * MINUTE;

/** Gemini 3 and later accept this in place of the signature of a call that another model made. */
export const NO_SIGNATURE = 'skip_thought_signature_validator';

/** A model of the config or of a caller's own loop. */
export type NamedModel = Pick<ModelInfo, 'provider' | 'id' | 'api' | 'traits'>;

/** Traits for the models that match every pattern given. */
interface Row extends Partial<Omit<ModelTraits, 'cache'>> {
  api?: RegExp;
  provider?: RegExp;
  id?: RegExp;
  /** Matched against `provider/id`. */
  name?: RegExp;
  cache?: Partial<CacheTraits>;
}

/** Valid everywhere that has no stricter rule. */
const PLAIN_ID = '^[\\w-]{1,40}$';
const CHAT = /^openai-completions$/;
const OPENAI_APIS = /^openai-/;
const ANTHROPIC = /^anthropic-messages$/;
const GOOGLE = /^google-generative-ai$/;
const GPT_FROM_5_6 = /(^|[/:])gpt-(5\.[6-9]|[6-9])/;

const USUAL: ModelTraits = {
  maxImageBytes: 3_900_000,
  callIdPattern: PLAIN_ID,
  alternates: false,
  callsStandAlone: false,
  needsAnswerAfterResults: false,
  bindsThinking: false,
  outputPrice: 5,
  cache: { kind: 'automatic', readPrice: 0.1, writePrice: 1 },
};

/** A later row overrides an earlier one. */
const TABLE: readonly Row[] = [
  // Limits.
  { api: ANTHROPIC, maxImages: 100 },
  { name: /bedrock/i, maxImageBytes: 3_750_000 },
  { id: /(^|[/:])gpt-5(\.[1-3])?(?![.\d])|gpt-5\.\d-(mini|nano)/, maxInputTokens: 272_000 },
  { id: GPT_FROM_5_6, maxInputTokens: 922_000 },
  { id: /claude/, tokenRatio: 1.2 },
  { id: /claude-[a-z]+-(4[-.][7-9]|[5-9])(?!\d)/, tokenRatio: 1.5 },

  // Ids and the order of turns. Some open models are trained on ids of their own shape, such as `functions.read:0`.
  { api: CHAT, callIdPattern: '^[!-~]{1,40}$' },
  // What is behind a compatible server is unknown, and many chat templates demand it.
  { api: CHAT, provider: /^(?!openai$)/, alternates: true },
  { api: GOOGLE, alternates: true },
  { name: /claude/i, callIdPattern: PLAIN_ID },
  { name: /bedrock/i, callIdPattern: PLAIN_ID, alternates: true },
  { api: /bedrock/i, maxImageBytes: 3_750_000, alternates: true },
  { name: /[sx]tral/i, callIdPattern: '^[a-zA-Z\\d]{9}$', callsStandAlone: true, needsAnswerAfterResults: true },

  // Thinking in the history.
  { api: ANTHROPIC, bindsThinking: true },
  { id: /claude/i, bindsThinking: true },
  { name: /deepseek|kimi.*(thinking|k2\.[5-9]|k[3-9])/i, passesBack: 'reasoning_content' },
  { api: GOOGLE, id: /^(?!.*gemini-[12]\b)/, passesBack: 'call signatures' },
  { id: /gemini(?!-[12]\b)/, passesBack: 'call signatures' },

  // Reasoning in the text of an answer.
  { api: CHAT, id: /deepseek-r1|\bqwq|qwen3\.[5-9]|thinking|minimax-m/i, reasoningText: 'unopened' },
  // Open models that were trained on such a model's answers often have its name further on in theirs.
  {
    provider: /^(?!(ollama|llama\.cpp)$)/,
    id: /^((anthropic|google|openai|models)[/.])?(claude-|gemini-|gpt-\d|o\d(-|$))/,
    reasoningText: 'separate',
  },

  // How OpenAI's models are asked to think.
  { api: OPENAI_APIS, id: /(^|[/:])gpt-[1-4]/, thinkingLevels: [] },
  { api: OPENAI_APIS, id: /(^|[/:])gpt-[5-9]/, thinkingLevels: ['off', 'low', 'medium', 'high', 'xhigh'] },
  { api: OPENAI_APIS, id: /(^|[/:])gpt-5(?!\.\d)/, thinkingLevels: ['minimal', 'low', 'medium', 'high'] },
  { api: OPENAI_APIS, id: /(^|[/:])gpt-5\.1(?!\d)/, thinkingLevels: ['off', 'low', 'medium', 'high'] },
  { api: OPENAI_APIS, id: /gpt-5-chat/, thinkingLevels: [] },
  { api: OPENAI_APIS, id: /(^|\/)o\d(-|$)/, thinkingLevels: ['low', 'medium', 'high'] },

  // Claude takes a budget before 4.6, and thinks unasked from 5.
  { api: ANTHROPIC, takesThinkingBudget: true },
  { id: /claude/, takesThinkingBudget: true, thinksUnasked: false },
  { id: /claude-[a-z]+-(4[-.][6-9]|[5-9])(?!\d)/, takesThinkingBudget: false },
  { id: /claude-[a-z]+-[5-9](?!\d)/, thinksUnasked: true },
  { api: ANTHROPIC, id: /claude-[a-z]+-4[-.]6(?!\d)/, thinkingLevels: ['off', 'low', 'medium', 'high'] },
  {
    api: ANTHROPIC,
    id: /claude-[a-z]+-(4[-.][7-9]|[5-9])(?!\d)/,
    thinkingLevels: ['off', 'low', 'medium', 'high', 'xhigh'],
  },
  {
    api: ANTHROPIC,
    id: /claude-((fable|mythos)-[5-9]|opus-5[-.]5)/,
    thinkingLevels: ['low', 'medium', 'high', 'xhigh'],
  },

  // Gemini takes a budget before 3. Only the Flash models of 2.5 can stop thinking altogether.
  { api: GOOGLE, thinkingLevels: ['low', 'high'] },
  { api: GOOGLE, id: /gemini-3\.\d/, thinkingLevels: ['low', 'medium', 'high'] },
  { api: GOOGLE, id: /flash/, thinkingLevels: ['minimal', 'low', 'medium', 'high'] },
  { api: GOOGLE, id: /gemini-[12]\b/, takesThinkingBudget: true, thinkingLevels: undefined },
  { api: GOOGLE, id: /gemini-2\b.*pro/, thinkingLevels: ['minimal', 'low', 'medium', 'high', 'xhigh'] },
  { api: GOOGLE, id: /gemini-(1|2\.0)|gemma-[1-3]/, thinkingLevels: [] },

  // Caches. Gemini takes marks too, but it caches unasked, and each new mark would pay for a new stored copy.
  { api: ANTHROPIC, cache: { kind: 'marks' } },
  { api: CHAT, provider: /^openrouter$/, id: /claude|^~?qwen\//, cache: { kind: 'marks' } },
  // A mark finds an entry within 20 blocks, and a message has about two.
  { id: /claude/, cache: { writePrice: 1.25, longTtlMs: HOUR, longWritePrice: 2, lookBack: 10 } },
  { api: ANTHROPIC, cache: { longTtlMs: HOUR } },
  { id: /claude-(opus|sonnet)-5[-.][5-9](?!\d)|gpt-6\.1|gemini-4/, cache: { readPrice: 0.05 } },
  { id: /claude-fable-5[-.][1-9](?!\d)/, cache: { readPrice: 0.025 } },
  { provider: /^openrouter$/, id: /^~?qwen\//, cache: { writePrice: 1.25 } },
  { id: /(^|[/:])(gpt-4\.1|o3|o4-mini)(?!-mini-|\d)/, cache: { readPrice: 0.25 } },
  { id: /(^|[/:])(gpt-4o|o1|o3-mini)/, cache: { readPrice: 0.5 } },
  { id: /(^|[/:])gpt-(4\.1|5)/, cache: { longTtlMs: 24 * HOUR } },
  // Where a lifetime is likely but not promised, it is the one to plan with: acting on a live cache costs more than waiting on a dead one.
  { provider: /^openai$/, id: /^gpt-5\.[1-5](?!\d)/, cache: { ttlMs: 24 * HOUR } },
  {
    provider: /^(openai|openrouter)$/,
    id: GPT_FROM_5_6,
    cache: {
      kind: 'optional',
      ttlMs: 30 * MINUTE,
      longTtlMs: 12 * HOUR,
      writePrice: 1.25,
      longWritePrice: 2.5,
      lookBack: 160,
    },
  },
  { provider: /^deepseek$/, cache: { ttlMs: 24 * HOUR, readPrice: 0.033 } },
  { provider: /^deepseek$/, id: /flash|chat/, cache: { readPrice: 0.02 } },
  // Ollama unloads a model after five idle minutes. The others keep a prompt until they need the memory.
  { provider: /^ollama/, id: /^(?!.*[:-]cloud$)/, cache: { readPrice: 0, writePrice: 1 } },
  { provider: /^(llama[.-]?cpp|lm-?studio|vllm|sglang)$/, cache: { ttlMs: 24 * HOUR, readPrice: 0, writePrice: 1 } },
];

/** The APIs behind the names that SDKs give their providers, such as `openai.responses`. */
const SDK_APIS: readonly (readonly [RegExp, string])[] = [
  [/\.responses$|^openai$/, 'openai-responses'],
  [/anthropic|\.messages$/, 'anthropic-messages'],
  [/^(google|vertex)/, 'google-generative-ai'],
  [/\.chat$/, 'openai-completions'],
];
/** These stand in for a provider, and the model's id may name the real one, as in `anthropic/claude-sonnet-5`. */
const NO_PROVIDER = /^(gateway|openai-agents)$/;

/**
 * The provider, id and API that the config would give a model which a caller's SDK has named.
 * @example identify({ provider: 'openai.responses', id: 'gpt-4.1', api: 'ai-sdk' }); // openai, gpt-4.1, openai-responses
 */
export function identify({ provider, id, api }: NamedModel): NamedModel {
  if (api !== 'ai-sdk' && api !== 'openai-agents') return { provider, id, api };
  if (NO_PROVIDER.test(provider)) {
    // The Agents SDK names a model of the AI SDK `provider:id`.
    const [, named = 'openai', rest = id] = /^(?!ft:)([\w.-]+)[:/](.+)$/.exec(id) ?? [];
    return identify({ provider: named, id: rest, api });
  }
  const [, known = api] = SDK_APIS.find(([pattern]) => pattern.test(provider)) ?? [];
  return { provider: provider.replace(/\.(responses|chat|completion|messages|generative-ai)$/, ''), id, api: known };
}

/**
 * What a model demands and offers: the traits that it came with, or else those of its name.
 * @example if (images.length > (traitsOf(request.model).maxImages ?? Infinity)) leaveOutOldest(images);
 */
export function traitsOf(model: NamedModel): ModelTraits {
  return model.traits ?? byName.memo(JSON.stringify([model.api, model.provider, model.id]), { context: model });
}

const byName = new LRUCache<string, ModelTraits, NamedModel>({
  max: 1000,
  memoMethod: (_name, _old, { context }) => lookUp(identify(context)),
});

function lookUp(known: NamedModel): ModelTraits {
  const fits = (pattern: RegExp | undefined, text: string): boolean => pattern?.test(text) ?? true;
  const traits = { ...USUAL };
  for (const { api, provider, id, name, cache, ...row } of TABLE) {
    const isNamed = fits(id, known.id) && fits(name, `${known.provider}/${known.id}`);
    if (isNamed && fits(api, known.api) && fits(provider, known.provider))
      Object.assign(traits, row, { cache: { ...traits.cache, ...cache } });
  }
  return traits;
}
