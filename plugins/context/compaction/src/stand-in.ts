import type { Entry } from '@threadkeep/sdk';
import { conclude } from './commit.js';
import type { Parts } from './parts.js';
import { place } from './placement.js';
import { MODEL_FREE_PROVIDER } from './providers.js';
import type { SummaryRequest } from './request.js';
import { summarize } from './summarize.js';

/** A model-free compaction that is never stored. One exchange uses it, when it cannot have the real one. */
export async function writeStandIn({ host, settings }: Parts, request: Omit<SummaryRequest, 'reason'>): Promise<Entry> {
  const { session, plan } = request;
  const summary = await summarize(host, settings, { ...request, reason: 'overflow', provider: MODEL_FREE_PROVIDER });
  const occasion = { reason: 'overflow', tokensBefore: 0, overhead: 0 } as const;
  return conclude(place(summary, { session, plan }, session), occasion, session.branch, host.use('tokenizer')).entry;
}
