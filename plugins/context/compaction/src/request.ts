import type { CachedConversation, CompactionReason, CompactionResult, Models, Route, Snapshot } from '@threadkeep/sdk';
import { type CompactionPlan, latestCompaction } from '@threadkeep/transcript';

/** What to summarise, and how. */
export interface SummaryRequest {
  route?: Route;
  session: Snapshot;
  plan: CompactionPlan;
  reason: CompactionReason;
  /** The caller's own model. */
  models?: Models;
  instructions?: string;
  signal?: AbortSignal;
  /** The only provider to ask. */
  provider?: string;
  conversation?: CachedConversation;
  toolNames?: readonly string[];
  /** Go straight to the model-free provider, because the others failed. */
  after?: { failure: unknown };
  /** How the last try in this cycle failed. */
  earlierFailure?: unknown;
}

/** How many compactions in a row this model has written nothing usable for. */
export function timesRejected({ branch }: Snapshot, model: string): number {
  const { rejected } = (latestCompaction(branch)?.details ?? {}) as Partial<CompactionResult>;
  return rejected?.model === model ? rejected.times : 0;
}
