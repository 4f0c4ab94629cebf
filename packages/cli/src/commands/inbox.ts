import type { InboxItem, InboxListing } from '@threadkeep/inbox';
import { localTime, table } from '@threadkeep/library/internal';
import { sliceText } from '@threadkeep/transcript';
import type { Command } from 'commander';
import { type AnyFlags, calling, reading } from './action.js';
import { limit, usageError } from './flags.js';

const ID_CHARS = 8;
const TEXT_CHARS = 40;

function describeItem({ id, kind, state, sessionKey, addedAt, text, error }: InboxItem): string[] {
  const line = text.replace(/\s+/g, ' ');
  const start = line.length > TEXT_CHARS ? `${sliceText(line, 0, TEXT_CHARS)}…` : line;
  const shownId = /^[\da-f]{32}$/.test(id) ? id.slice(0, ID_CHARS) : id;
  return [shownId, state, kind, localTime(addedAt), sessionKey, start, error?.replace(/\s+/g, ' ') ?? ''];
}

function describe({ items, hasMore, waiting, undelivered, dead }: InboxListing): string {
  const totals = `${waiting} waiting, ${undelivered} undelivered, ${dead} dead.`;
  if (items.length === 0) return totals;
  const rows = table([['Id', 'State', 'Kind', 'Since', 'Session', 'Text', 'Reason'], ...items.map(describeItem)]);
  return `${rows}\n\n${totals}${hasMore ? ' --limit all shows the rest.' : ''}`;
}

function choice([id]: (string | undefined)[], { all }: AnyFlags): object {
  if ((id !== undefined) === Boolean(all))
    throw usageError('Give an id from "threadkeep inbox", or --all for every dead letter.');
  return { id, all };
}

export function addInbox(program: Command): void {
  const inbox = program
    .command('inbox')
    .description('list the messages that wait, the replies that are not sent yet, and the dead letters')
    .option('--session <key>', 'only those of this session')
    .option('--dead', 'only the dead letters')
    .option('--limit <n>', 'how many to show, or "all" (default: 100)', limit);
  reading(
    inbox,
    'inbox.list',
    (_args, flags) => ({ key: flags.session, dead: flags.dead, limit: flags.limit }),
    describe,
  );

  const editing = (name: string, description: string): Command =>
    inbox
      .command(name)
      .description(description)
      .argument('[id]', 'or the start of it')
      .option('--all', 'every dead letter');
  calling<{ ids: string[] }>(
    editing('retry', 'try a dead letter again, or a waiting item now'),
    'inbox.retry',
    choice,
    ({ ids }) => `${ids.length} to be tried again. A gateway takes them up when it runs.`,
  );
  calling<{ ids: string[] }>(
    editing('drop', 'give an item up for good'),
    'inbox.drop',
    choice,
    ({ ids }) => `${ids.length} dropped.`,
  );
}
