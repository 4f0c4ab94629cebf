// A request that has no answer looks to a model like one that it should answer now. These keep it from that.
import { givenUpNote, ONLY_IF_ASKED, wholeRequest } from '@threadkeep/conventions';
import {
  CUSTOM_MESSAGES,
  type Entry,
  type EntryDraft,
  type Host,
  type PluginApi,
  type Session,
  type Turn,
  type UserMessage,
} from '@threadkeep/sdk';
import {
  type ContextItem,
  entryMessage,
  excerpt,
  isFinalAnswer,
  latestCompaction,
  outgoingItems,
  screenMessages,
  textOf,
  type Trim,
  trimEntry,
  trimsIn,
} from '@threadkeep/transcript';
import { hashOf } from '@threadkeep/util';
import type { Dispatcher } from './dispatcher.js';

/** How a message ended without its answer. */
type Ending = 'dead' | 'cancelled' | 'dropped';

/** Besides the user's message, these entries hold what was asked. */
const REQUEST_TYPES: string[] = [CUSTOM_MESSAGES.quoted, CUSTOM_MESSAGES.repeat];
const QUOTED_CHARS = 200;

const WHOLE: Trim = { head: 0, tail: 0 };
const REPEATED: Trim = { ...WHOLE, note: '[This request is repeated further on. Act on it only once.]' };
const marked = (how: string): Trim => ({ ...WHOLE, note: givenUpNote(how) });

/** Only a dropped message leaves the context. The person's next message often builds on the others: "try again", "make that 50". */
const TRIMS: Record<Ending, Trim> = {
  dead: marked('failed, and was given up'),
  cancelled: marked('was cancelled'),
  dropped: { ...WHOLE, withheld: true, placeholder: '[A message is left out here, because it was dropped.]' },
};

function isRequest(entry: Entry): boolean {
  if (entry.type === 'custom_message') return REQUEST_TYPES.includes(entry.customType);
  return entry.type === 'message' && entry.message.role === 'user';
}

/** What the context holds of a turn's request, with the earlier parts of its burst and its repeats. */
async function requestsOf({ branch }: Session, turnId: string): Promise<ContextItem[]> {
  const parts = new Set(await wholeRequest(branch, turnId));
  return outgoingItems(branch).filter(({ entry }) => parts.has(entry) || (entry.turnId === turnId && isRequest(entry)));
}

/** Commits the trim for those of the entries that do not have it yet. */
async function applyTo(session: Session, items: readonly ContextItem[], trim: Trim): Promise<void> {
  const current = new Map(session.branch.flatMap(trimsIn));
  const ids = items.map(({ entry }) => entry.id).filter((id) => hashOf(current.get(id) ?? WHOLE) !== hashOf(trim));
  if (ids.length > 0) await session.commit({ append: [trimEntry(Object.fromEntries(ids.map((id) => [id, trim])))] });
}

/** A summary may present a request as open, or hold one that has been dropped since. Only a notice can correct that. */
async function noticeForSummary(
  host: Host,
  session: Session,
  turnId: string,
  ending: Ending,
): Promise<EntryDraft | undefined> {
  const { key } = session;
  const isDropped = ending === 'dropped';
  const verdict = `was given up${isDropped ? ' and dropped' : ''}. ${ONLY_IF_ASKED}`;
  let request: Entry | undefined;
  let trim: Trim | undefined;
  for await (const entry of host.use('storage').scan({ key })) {
    if (entry.type === 'message' && entry.turnId === turnId && isRequest(entry)) request = entry;
    trim = trimsIn(entry).find(([id]) => id === request?.id)?.[1] ?? trim;
    const isOwnNotice =
      entry.type === 'custom_message' && entry.customType === CUSTOM_MESSAGES.givenUp && entry.details === turnId;
    if (isOwnNotice && (!isDropped || (typeof entry.content === 'string' && entry.content.endsWith(verdict))))
      return undefined;
  }
  if (trim?.withheld || (trim?.note && !isDropped)) return undefined;
  const parts = (await wholeRequest(host.use('storage').scan({ key }), turnId))
    .map(entryMessage)
    // An event that no person sent may have been taken off the branch, and so be in no summary.
    .filter((message): message is UserMessage => message?.role === 'user' && !message.provenance);
  const shown = (await screenMessages(host, { session }, parts)).filter((message) => message !== undefined);
  if (shown.length === 0) return undefined;
  const quote = JSON.stringify(excerpt(shown.map(textOf).join('\n'), QUOTED_CHARS));
  const content = `System notice: the request ${quote} ${verdict}`;
  return { type: 'custom_message', customType: CUSTOM_MESSAGES.givenUp, content, display: false, details: turnId };
}

/** Records in the session that a turn's request is no longer open. It can be repeated. */
export async function markGivenUp(host: Host, session: Session, turnId: string, ending: Ending): Promise<void> {
  const requests = await requestsOf(session, turnId);
  // A request that a compaction carried over is in the context and in the summary.
  const isSummarised = requests.length === 0 || requests.some(({ isCarried }) => isCarried);
  const notice =
    isSummarised && latestCompaction(session.branch) && (await noticeForSummary(host, session, turnId, ending));
  if (notice) await session.commit({ append: [notice] });
  // What was left out for another reason, such as a refusal, stays out with that reason.
  const shown = requests.filter(({ isWithheld }) => !isWithheld || ending === 'dropped');
  await applyTo(session, shown, TRIMS[ending]);
}

/** Takes the mark off a request, for its retry. Only one copy of it is open, since a model might act on each. */
async function reopen(session: Session, turnId: string, repeatsRequest: boolean): Promise<void> {
  const requests = await requestsOf(session, turnId);
  const repeat = requests.findLast(
    ({ entry }) => entry.type === 'custom_message' && entry.customType === CUSTOM_MESSAGES.repeat,
  );
  const newest = repeat ? [repeat] : requests;
  const open = repeatsRequest ? [] : newest;
  const older = requests.filter((item) => !open.includes(item));
  await applyTo(session, open, WHOLE);
  await applyTo(session, older, REPEATED);
}

/** Asks the queue about the requests since the last answer. One may have been given up while no turn of its own ran. */
async function markEarlier(host: Host, { id, session, route }: Turn): Promise<undefined> {
  // An immediate message runs beside the turn that holds the session.
  if (route.immediate) return;
  const items = outgoingItems(session.branch);
  const lastAnswer = items.findLastIndex(({ message }) => isFinalAnswer(message));
  for (const { entry, message, isWithheld } of items.slice(lastAnswer + 1)) {
    const { turnId } = entry;
    if (message.role !== 'user' || !message.idempotencyKey || isWithheld || !turnId || turnId === id) continue;
    const record = await host.use('queue').find(hashOf(session.key, message.idempotencyKey));
    if (record?.token !== turnId) continue;
    const ending = record.outcome ?? record.state;
    if (ending === 'dead' || ending === 'cancelled' || ending === 'dropped')
      await markGivenUp(host, session, turnId, ending);
  }
}

export function tapGivenUp(api: PluginApi, dispatcher: Dispatcher): void {
  // This comes before the compaction that the end of the turn may start.
  api.on('settle', async ({ session, route, turn }, { status }) => {
    if (status === 'answered' || !turn || route.verbatim) return;
    await markGivenUp(api, session, turn.id, status === 'aborted' ? 'cancelled' : 'dead');
  });
  api.on('resumeTurn', async ({ id, session, route }, { repeatsRequest }) => {
    const claim = dispatcher.claimOf(id);
    // The inbox also resumes a turn after an outage, which has not given it up.
    if (!route.verbatim && (!claim || claim.notes.round)) await reopen(session, id, repeatsRequest);
  });
  api.on('beforeTurn', (turn) => markEarlier(api, turn), { order: 'pre' });
}
