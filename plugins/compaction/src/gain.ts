import { ThreadkeepError, type Tokenizer } from '@threadkeep/sdk';
import { countMessages, outgoingMessages } from '@threadkeep/transcript';
import type { PlannedCompaction } from './commit.js';

/** The tokens that a summary would free. It is negative if the context would grow. */
function gainFrom({ session, plan }: PlannedCompaction, summary: string, tokenizer: Tokenizer): number {
  const replaced = countMessages(outgoingMessages(session.branch), tokenizer) - plan.keptTokens;
  return replaced - tokenizer.countMessage({ role: 'compactionSummary', summary, tokensBefore: 0, timestamp: 0 });
}

/** Fails with `NOTHING_TO_GAIN` unless the summary is smaller than what it replaces. */
export function requireGain(planned: PlannedCompaction, summary: string, tokenizer: Tokenizer): void {
  if (gainFrom(planned, summary, tokenizer) > 0) return;
  throw new ThreadkeepError('NOTHING_TO_GAIN', 'A summary would not make the context smaller.');
}
