import { isIdleAnswer, withoutControlTags } from '@threadkeep/conventions';
import {
  type Branch,
  CUSTOM_ENTRIES,
  type Entry,
  type EntryDraft,
  type Exchange,
  parseKey,
  type Settlement,
} from '@threadkeep/sdk';
import { history, isUserEntry, textOf } from '@threadkeep/transcript';

function willComeAgain(entry: Entry | undefined): boolean {
  const provenance = entry?.type === 'message' && entry.message.role === 'user' ? entry.message.provenance : undefined;
  return provenance?.schedule !== undefined || provenance?.sourceTool === 'heartbeat';
}

/** A failed exchange stays if it has run tools, so that the model knows what was done. */
function isIdle(exchange: Branch, { status }: Settlement): boolean {
  const messages = history(exchange);
  if (status !== 'answered') return !messages.some(({ role }) => role === 'toolResult');
  const answer = messages.findLast((message) => message.role === 'assistant' && textOf(message).trim());
  return !answer || isIdleAnswer(withoutControlTags(textOf(answer)).text);
}

/**
 * Takes a recurring event that led to nothing off the branch. It stays in the transcript, and the next request
 * continues the one before it, which the provider has cached.
 */
export async function dropIdleExchange(
  { session, route, isUnattended }: Exchange,
  settlement: Settlement,
): Promise<void> {
  // An isolated run has a transcript to itself, and is only there to be read.
  if (!isUnattended || parseKey(route.key).automation === 'cron') return;
  const start = session.branch.findLastIndex(isUserEntry);
  const request = session.branch[start];
  if (!request || !willComeAgain(request)) return;
  const exchange = session.branch.slice(start);
  // A summary or a notice has to stay, and what it follows stays with it.
  if (exchange.some(({ type }) => type !== 'message' && type !== 'custom') || !isIdle(exchange, settlement)) return;

  const records = exchange.flatMap((entry): EntryDraft[] =>
    entry.type === 'custom' ? [{ type: 'custom', customType: entry.customType, data: entry.data }] : [],
  );
  await session.commit({
    append: [{ type: 'custom', customType: CUSTOM_ENTRIES.idle, parentId: request.parentId }, ...records],
  });
}
