import type { Host, Message, ModelInfo } from '@threadkeep/sdk';
import { screenMessages, screenWithNotes, textOf } from '@threadkeep/transcript';
import type { Layout } from './layout.js';
import { stillMasked } from './masks.js';
import type { SummaryRequest } from './request.js';

/** What a compaction reads, as the plugins' `prepareContext` taps leave it. Each list keeps its length. */
export interface ScreenedInput {
  previousSummary?: string;
  leaving: Message[];
  /** The same, with masked messages as their stubs. */
  leavingMasked: Message[];
  kept: Message[];
  /** The text after `/compact`. */
  instructions?: string;
}

/** @param readers The models that may write the summary. */
export async function screenInput(
  host: Host,
  { session, route, instructions }: SummaryRequest,
  { plan }: Layout,
  readers: readonly ModelInfo[],
): Promise<ScreenedInput> {
  const screening = { session, route, readers };
  const screenText = async (message: Message): Promise<string | undefined> => {
    const [shown] = textOf(message) ? await screenMessages(host, screening, [message]) : [];
    return shown && textOf(shown);
  };
  // As one list, since a tap may judge a message by those around it.
  const shown = await screenWithNotes(host, screening, [...plan.leaving, ...plan.kept]);
  const leaving = shown.slice(0, plan.leaving.length);
  const masked = stillMasked(plan.leaving, session.branch);
  const hasMasks = masked.some((message, index) => message !== plan.leaving[index]);
  const summary = plan.previousSummary ?? '';
  return {
    previousSummary: await screenText({ role: 'compactionSummary', summary, tokensBefore: 0, timestamp: 0 }),
    leaving,
    leavingMasked: hasMasks ? await screenWithNotes(host, screening, masked) : leaving,
    kept: shown.slice(plan.leaving.length),
    instructions: await screenText({
      role: 'user',
      content: [{ type: 'text', text: instructions ?? '' }],
      timestamp: 0,
    }),
  };
}
