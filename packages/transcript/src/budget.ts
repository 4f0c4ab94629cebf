import type { Budget, ModelInfo } from '@threadkeep/sdk';

/** The recent tail that stays word for word, unless the settings give another. */
export const DEFAULT_KEEP_TOKENS = 20_000;
const DEFAULT_RESERVE_TOKENS = 16_384;
const DEFAULT_RESERVE_FLOOR = 20_000;
const DEFAULT_SUMMARY_TOKENS = 4000;
const ANSWER_TOKENS = 8192;
/** Below this a summary says nothing, once its appendix has had its share. */
export const MIN_SUMMARY_TOKENS = 300;

/** The sizes that an operator can choose. An absent one gives way on a small window sooner than a chosen one. */
export interface BudgetSettings {
  reserveTokens?: number;
  reserveTokensFloor?: number;
  keepRecentTokens?: number;
  summaryTokens?: number;
}

/**
 * The sizes in force for a model, given the tokens that the system prompt and tools always take.
 * Tail and summary fill at most 70% of the room under the threshold, so a compaction always frees some.
 */
export function budgetFor(
  settings: BudgetSettings,
  { contextWindow, maxTokens, priceStepTokens }: Pick<ModelInfo, 'contextWindow' | 'maxTokens' | 'priceStepTokens'>,
  overhead: number,
): Budget {
  // Defaults give way on a small window; a value that the operator chose, only when little else would fit.
  const capped = (chosen: number | undefined, preset: number): number =>
    chosen === undefined
      ? Math.min(preset, contextWindow / 3)
      : Math.min(chosen, contextWindow - Math.min(8000, contextWindow / 2));
  const wanted = Math.max(
    capped(settings.reserveTokens, DEFAULT_RESERVE_TOKENS),
    capped(settings.reserveTokensFloor, DEFAULT_RESERVE_FLOOR),
  );
  const free = Math.max(0, contextWindow - overhead);
  const reserveTokens = Math.floor(Math.min(wanted, free - Math.min(4000, free / 2)));

  // The reserve keeps turns under a price step as it keeps them inside the window.
  const step = Math.min(priceStepTokens ?? Infinity, contextWindow);
  const threshold = Math.min(contextWindow - reserveTokens, Math.max(step - reserveTokens, Math.floor(step / 2)));
  const room = Math.max(0, threshold - overhead);
  return {
    contextWindow,
    reserveTokens,
    threshold,
    // Between the threshold and this limit, turns go on while a summary is being written.
    promptLimit:
      contextWindow -
      Math.ceil(Math.min(Math.max(reserveTokens / 2, contextWindow / 50), maxTokens ?? Infinity, ANSWER_TOKENS)),
    keepRecentTokens: Math.floor(Math.min(settings.keepRecentTokens ?? DEFAULT_KEEP_TOKENS, room / 2)),
    summaryTokens: Math.floor(
      Math.min(settings.summaryTokens ?? DEFAULT_SUMMARY_TOKENS, Math.max(MIN_SUMMARY_TOKENS, room / 5)),
    ),
  };
}

/** How long a model's provider keeps a prompt in its cache. */
export const cacheLifetime = ({ cacheTtlMs = 5 * 60_000 }: ModelInfo): number => cacheTtlMs;
