import { replyAddress } from '@threadkeep/conventions';
import {
  CUSTOM_MESSAGES,
  type Delivery,
  type Host,
  type Origin,
  type PluginApi,
  type StoredSession,
  type Turn,
} from '@threadkeep/sdk';
import { escapeTags, excerpt } from '@threadkeep/transcript';
import { hashOf } from '@threadkeep/util';

const LOGS = 'announced/';
const KEPT = { messages: 5, chars: 4000 };

/** What a background turn sent to a chat, until someone there writes again. */
interface Announcement {
  id?: string;
  text: string;
  accountId?: string;
  /** The conversation that wrote it. */
  sessionKey: string;
  sessionId?: string;
}

/**
 * The same for a job's address, which is only an id, and for a message from that chat. Which session the chat
 * belongs to cannot be told from the address, so that session fetches what was sent.
 */
function logOf({ channel, group, senderId, threadId }: Origin): string {
  const chat = group?.id ?? senderId.replace(/^(user|channel|group|room):/, '');
  return LOGS + hashOf(channel, chat, threadId);
}

async function keep(host: Host, { id, kind, text, to, sessionKey }: Delivery): Promise<void> {
  const records = host.find('records');
  if (!records || !to || kind === 'error') return;
  // Without a row, the session has been erased meanwhile.
  const row = await host.use('storage').get(sessionKey);
  if (!row) return;
  const { sessionId } = row;
  const announcement = { id, text: excerpt(text, KEPT.chars), accountId: to.accountId, sessionKey, sessionId };
  await records.appendLog(logOf(to), announcement satisfies Announcement);
  await records.trimLog(logOf(to), { maxBytes: 1, keepLines: KEPT.messages });
}

/** Shows the model what the person has seen since their last message, unless it wrote that in this very conversation. */
async function show(host: Host, { message: { from, system }, session }: Turn): Promise<void> {
  const records = host.find('records');
  if (!records || !from || system) return;
  const all = (await records.readLog(logOf(from))) as Announcement[];
  const waiting = all.filter(({ accountId }) => [undefined, from.accountId ?? 'default'].includes(accountId));
  if (waiting.length === 0) return;

  const shown = session.branch.flatMap((entry) =>
    entry.type === 'custom_message' && entry.customType === CUSTOM_MESSAGES.announced
      ? (entry.details as { ids: string[] }).ids
      : [],
  );
  const unseen = waiting.filter(
    ({ id = '', sessionId }) => sessionId !== session.row?.sessionId && !shown.includes(id),
  );
  if (unseen.length > 0) {
    const quotes = unseen.map(({ text }) => `<assistant>\n${escapeTags(text)}\n</assistant>`);
    const content = `System notice: since the last message here, a background task sent this to the chat in your name.\n${quotes.join('\n')}`;
    const details = { ids: unseen.map(({ id }) => id) };
    await session.commit({
      append: [{ type: 'custom_message', customType: CUSTOM_MESSAGES.announced, content, display: false, details }],
    });
  }
  await records.removeFromLog(logOf(from), (record) => waiting.some(({ id }) => id === (record as Announcement).id));
}

/** For each log, which of its records a session wrote or is due to be shown. */
async function ownRecords(
  host: Host,
  { route, row }: StoredSession,
): Promise<[string, (record: unknown) => boolean][]> {
  const address = replyAddress('last', undefined, row);
  const { logs = [] } = (await host.find('records')?.names(LOGS)) ?? {};
  return logs
    .filter((name) => name.startsWith(LOGS))
    .map((name) => [
      name,
      (record) => (record as Announcement).sessionKey === route.key || (!!address && name === logOf(address)),
    ]);
}

export function tapAnnouncements(api: PluginApi): void {
  api.on('event', (event) => (event.type === 'announced' ? keep(api, event.delivery) : undefined));
  api.on('beforeTurn', (turn) => show(api, turn), { order: 'post' });

  api.on('eraseSession', async (session) => {
    for (const [log, isOwn] of await ownRecords(api, session)) await api.use('records').removeFromLog(log, isOwn);
  });
  api.on('exportSession', async (session) => {
    const own: unknown[] = [];
    for (const [log, isOwn] of await ownRecords(api, session))
      own.push(...(await api.use('records').readLog(log)).filter(isOwn));
    session.add('announcements', own);
  });
}
