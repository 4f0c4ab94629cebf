import type { LanguageModelV3CallOptions } from '@ai-sdk/provider';
import { mergeJson } from '@threadkeep/formats';
import type { ParamsEntry, Settings } from './settings.js';
import type { Target } from './target.js';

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

/** How long the provider keeps this model's prompts; 0 if it keeps none, and undefined for the usual few minutes. */
export function cacheTtlMs(settings: Settings, target: Target): number | undefined {
  const { cacheRetention } = paramsFor(settings, target);
  const { kind, ttlMs, longTtlMs } = target.traits.cache;
  if (cacheRetention === 'none') return kind === 'automatic' ? ttlMs : 0;
  return cacheRetention === 'long' ? (longTtlMs ?? ttlMs) : ttlMs;
}
