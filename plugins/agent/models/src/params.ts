import type { LanguageModelV3CallOptions } from '@ai-sdk/provider';
import { gptVersion } from './families.js';
import { mergeJson } from './json.js';
import type { ParamsEntry, Settings } from './settings.js';
import type { Target } from './target.js';

const MINUTE = 60_000;

export type Sampling = Pick<
  LanguageModelV3CallOptions,
  'temperature' | 'topP' | 'topK' | 'frequencyPenalty' | 'presencePenalty' | 'seed' | 'stopSequences'
>;

/** What the config asks of every call to one model. */
export interface Params {
  sampling: Sampling;
  maxTokens?: number;
  cacheRetention: 'none' | 'short' | 'long';
  /** Laid over the request's body. */
  extraBody: Record<string, unknown>;
}

/** Gives each setting one name. */
function normalize(entry: ParamsEntry = {}): Record<string, unknown> {
  const { stop, chat_template_kwargs: templateArguments } = entry;
  return {
    sampling: {
      temperature: entry.temperature,
      topP: entry.topP ?? entry.top_p,
      topK: entry.topK ?? entry.top_k,
      frequencyPenalty: entry.frequencyPenalty ?? entry.frequency_penalty,
      presencePenalty: entry.presencePenalty ?? entry.presence_penalty,
      seed: entry.seed,
      stopSequences: typeof stop === 'string' ? [stop] : stop,
    },
    maxTokens: entry.maxTokens ?? entry.max_tokens,
    cacheRetention: entry.cacheRetention ?? (entry.cacheControlTtl === '1h' ? 'long' : undefined),
    extraBody: mergeJson({ chat_template_kwargs: templateArguments }, entry.extra_body ?? entry.extraBody ?? {}),
  };
}

/** The model's own `params` over those of `agents.defaults`. */
export function paramsFor(settings: Settings, target: Target): Params {
  const { models, params } = settings['agents.defaults'];
  const key = Object.keys(models).find((name) => name.toLowerCase() === target.name.toLowerCase());
  const own = (models[target.name] ?? models[key ?? ''])?.params;
  return mergeJson({ cacheRetention: 'short' }, normalize(params), normalize(own)) as unknown as Params;
}

/** Whether the model caches only up to the `cache_control` marks in a request. */
export function needsCacheMarks({ provider, id, compat }: Target): boolean {
  if (provider.api === 'anthropic-messages') return true;
  if (provider.api !== 'openai-completions') return false;
  // Gemini takes marks too, but it caches unasked, and each new mark would pay for a new stored copy.
  return compat.cacheControlFormat === 'anthropic' || (provider.isOpenRouter && /claude|^~?qwen\//.test(id));
}

/** From GPT-5.6, OpenAI charges for writing to its cache, keeps it for 30 minutes, and can be told not to write. */
export function hasOpenAiCacheOptions({ provider, id }: Target): boolean {
  return (provider.isOpenAi || provider.id === 'openai' || provider.isOpenRouter) && (gptVersion(id) ?? 0) >= 5.6;
}

/** GPT-6 has no setting for a longer life. */
export function takesLongRetention({ id }: Target): boolean {
  return (gptVersion(id) ?? 0) < 6;
}

/** How long the provider keeps this model's prompts; 0 if it keeps none, and undefined for the usual few minutes. */
export function cacheTtlMs(settings: Settings, target: Target): number | undefined {
  const { cacheRetention } = paramsFor(settings, target);
  if (cacheRetention === 'none') return needsCacheMarks(target) || hasOpenAiCacheOptions(target) ? 0 : undefined;
  if (cacheRetention === 'long' && takesLongRetention(target)) return 60 * MINUTE;
  return hasOpenAiCacheOptions(target) ? 30 * MINUTE : undefined;
}
