import type { Entry } from '@threadkeep/sdk';
import { conclude, place } from './commit.js';
import type { Parts } from './parts.js';
import { MODEL_FREE_PROVIDER, type SummaryRequest } from './providers.js';
import { summarize } from './summarize.js';

/** A model-free compaction that is never stored. One exchange uses it, when it cannot have the real one. */
export async function writeStandIn({ host, settings }: Parts, request: SummaryRequest): Promise<Entry> {
  const { session, plan } = request;
  const summary = await summarize(host, settings, { ...request, provider: MODEL_FREE_PROVIDER });
  const occasion = { reason: 'overflow', tokensBefore: 0, overhead: 0 } as const;
  return conclude(place(summary, { session, plan }, session), occasion, session.branch, host.use('tokenizer')).entry;
}
