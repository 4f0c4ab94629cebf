import type { Entry, Snapshot } from '@threadkeep/sdk';
import type { CompactionPlan } from '@threadkeep/transcript';
import { conclude, place } from './commit.js';
import type { Parts } from './parts.js';
import { MODEL_FREE_PROVIDER, summarize } from './summarize.js';

/** A model-free compaction that is never stored. One exchange uses it, when it cannot have the real one. */
export async function writeStandIn(
  { host, settings }: Parts,
  session: Snapshot,
  plan: CompactionPlan,
  signal: AbortSignal,
): Promise<Entry> {
  const summary = await summarize(host, settings, { session, plan, signal, provider: MODEL_FREE_PROVIDER });
  const occasion = { reason: 'overflow', tokensBefore: 0, overhead: 0 } as const;
  return conclude(place(summary, { session, plan }, session), occasion, session.branch, host.use('tokenizer')).entry;
}
