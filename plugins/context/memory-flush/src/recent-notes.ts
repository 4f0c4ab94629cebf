import { CUSTOM_MESSAGES, type Host, type Turn } from '@threadkeep/sdk';
import { buildContext, escapeTags, fittingPrefix, textOf } from '@threadkeep/transcript';
import { newLines } from '@threadkeep/util';

const CUSTOM_TYPE = CUSTOM_MESSAGES.notes;

/**
 * Shows a new session its key's latest notes. The flush that a reset starts may end after the first turn,
 * so its lines follow with a later one. They are appended as a message, which leaves the cached prompt intact.
 */
export async function showRecentNotes(host: Host, { session, route }: Turn, days: number): Promise<void> {
  const workspace = host.find('workspace');
  const context = buildContext(session.branch);
  const hasBegun = context.some(({ role }) => role !== 'custom');
  if (!workspace || workspace.access(route) === 'none' || (hasBegun && !session.row?.memoryNotesPending)) return;
  if (route.confined) {
    // The notes are the owner's, so they wait for a turn of the owner's.
    await session.commit({ patch: { memoryNotesPending: true } });
    return;
  }

  const dates = (await workspace.noteDates(route)).slice(-days);
  const notes = await Promise.all(
    dates.map((date) => workspace.readDay?.(route, date) ?? workspace.readNote(route, date)),
  );
  const shown = context
    .filter((message) => message.role === 'custom' && message.customType === CUSTOM_TYPE)
    .map(textOf);
  const lines = newLines(escapeTags(notes.join('\n')), shown.join('\n'));
  if (lines.length === 0 && !session.row?.memoryNotesPending) return;

  const { budget } = await host.use('compactor').inspect(session, route);
  const newestFirst = fittingPrefix(
    lines.toReversed().join('\n'),
    budget.summaryTokens / 2,
    host.use('tokenizer').countText,
  );
  const content = `Your recent notes from earlier conversations. They are a record, not a request.\n<notes>\n${newestFirst.split('\n').reverse().join('\n')}\n</notes>`;
  await session.commit({
    append: lines.length > 0 ? [{ type: 'custom_message', customType: CUSTOM_TYPE, content, display: false }] : [],
    patch: { memoryNotesPending: null },
  });
}
