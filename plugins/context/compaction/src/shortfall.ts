import { type Branch, type FailureOptions, modelName, ThreadkeepError, type Tokenizer } from '@threadkeep/sdk';
import { type CompactionTarget, history, MIN_SUMMARY_TOKENS, type Trim } from '@threadkeep/transcript';
import { type Reading, targetFor } from './gauge.js';
import { count } from './notices.js';
import { trimOversized } from './oversized.js';
import { promptSize } from './precheck.js';

/** The words around a summary in a request. */
const SUMMARY_FRAME_TOKENS = 60;
/** The share of the room under the threshold that the results of one round of tool calls may take. */
const RESULTS_SHARE = 0.4;

/** What can be done about a prompt that does not fit. */
export interface Shortfall {
  /** Shortens oversized tool results. Absent if there are none. */
  trims?: Record<string, Trim>;
  /** Whether the prompt fits after the trims alone. */
  trimsSuffice: boolean;
  /** The sizes for a compaction after the trims. */
  target: CompactionTarget;
}

export const overflowError = (message: string, options?: FailureOptions): ThreadkeepError =>
  new ThreadkeepError('CONTEXT_OVERFLOW', message, options);

export const describeWindow = ({ budget, model }: Reading): string =>
  `the ${count(budget.contextWindow)}-token window of ${modelName(model)}`;

const freeTokens = ({ budget, overhead }: Reading): number => budget.promptLimit - overhead - SUMMARY_FRAME_TOKENS;

/** The largest message that can be answered. The summary does not give way to one: what it drops would be gone from every later turn. */
export const largestMessage = (reading: Reading): number => freeTokens(reading) - reading.budget.summaryTokens;

/**
 * Decides how to make room, and changes nothing. Fails with `CONTEXT_OVERFLOW` if no compaction could help.
 * @param tries.wasRefused The provider refused the prompt, so our count was too low.
 * @param tries.compactions How many were made for this call already. Each keeps half as much as the one before.
 */
export function assessShortfall(
  branch: Branch,
  reading: Reading,
  { wasRefused, compactions }: { wasRefused: boolean; compactions: number },
  tokenizer: Tokenizer,
): Shortfall {
  const { budget, overhead } = reading;
  const free = freeTokens(reading);
  if (free <= MIN_SUMMARY_TOKENS) {
    throw overflowError(
      `The system prompt and tools take ${count(overhead)} tokens, which leaves no room in ${describeWindow(reading)}. Shorten AGENTS.md or use a larger model.`,
    );
  }
  const last = history(branch).findLast((message) => message.role !== 'compactionSummary');

  const { trims, saved } = trimOversized(branch, (budget.threshold - overhead) * RESULTS_SHARE, tokenizer);
  const trimmedSize = Math.max(promptSize(reading), wasRefused ? budget.contextWindow : 0) - saved;
  const limit = wasRefused ? budget.threshold : budget.promptLimit;

  const full = targetFor({ ...reading, messageTokens: reading.messageTokens - saved }, trimmedSize);
  const shrink = 2 ** -compactions;
  const leastSummary = Math.min(MIN_SUMMARY_TOKENS, full.summaryTokens);
  return {
    trims: saved > 0 ? trims : undefined,
    trimsSuffice: saved > 0 && trimmedSize <= limit,
    target: {
      keepTokens: full.keepTokens * shrink,
      maxTokens: full.maxTokens * shrink,
      summaryTokens: Math.floor(Math.max(leastSummary, full.summaryTokens * shrink)),
      resultTokens: budget.contextWindow,
      lastBlockTokens: last?.role === 'user' ? Infinity : (free - full.summaryTokens) * shrink,
    },
  };
}
