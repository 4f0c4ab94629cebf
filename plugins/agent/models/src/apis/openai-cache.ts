// The cache fields of OpenAI's two APIs.
import type { Plan } from '../plan.js';
import type { Feature } from '../quirks.js';
import type { Target } from '../target.js';

function isKnownToTakeKey({ provider, compat }: Target): boolean {
  return compat.supportsPromptCacheKey ?? (provider.isOpenAi || provider.isOpenRouter);
}

export function cacheFields({ cache, refused }: Plan, target: Target): Record<string, unknown> {
  const { provider, compat } = target;
  // The provider `openai` at another address, or one that speaks Responses, is most often a proxy to OpenAI.
  const mayBeProxy = provider.id === 'openai' || provider.api === 'openai-responses';
  const takesKey = compat.supportsPromptCacheKey ?? (isKnownToTakeKey(target) || mayBeProxy);
  if (!takesKey || refused.has('cache fields')) return {};
  // Explicit mode without a breakpoint writes nothing, and so saves the price of writing.
  if (!cache) return target.traits.cache.kind === 'optional' ? { prompt_cache_options: { mode: 'explicit' } } : {};
  const isLong = cache.isLong && !provider.isOpenRouter && target.traits.cache.longTtlMs;
  return { prompt_cache_key: cache.key, ...(isLong && { prompt_cache_retention: '24h' }) };
}

export function cacheGuesses(plan: Plan, target: Target): Feature[] {
  return !isKnownToTakeKey(target) && Object.keys(cacheFields(plan, target)).length > 0 ? ['cache fields'] : [];
}
