// Stores what is new in a caller's history, and moves the session to its branch.
import { isDeepStrictEqual } from 'node:util';
import { hasShortenedName, setScope } from '@threadkeep/conventions';
import { identityOf, imageDigest, isSame } from '@threadkeep/formats';
import type { Engine, Message, MessageFormat, Session, ToolResultMessage } from '@threadkeep/sdk';
import {
  branchTo,
  buildContext,
  type ContextItem,
  latestCompaction,
  outgoingItems,
  providerTools,
  toolCalls,
  type Trim,
  trimEntry,
} from '@threadkeep/transcript';
import { guessFileTokens } from './file-sizes.js';
import { type Item, unansweredItems } from './items.js';
import type { Parts } from './session.js';
import { toStored } from './stored.js';
import { digestOf, type Node } from './tree.js';

/** A session that an engine holds, and the format of its caller. */
export interface Held<Native> extends Parts {
  name: string;
  engine: Engine;
  session: Session;
  format: MessageFormat<Native>;
  contextWindow?: number;
}

export async function append<Native>(
  { host, name, engine, session, format, contextWindow, recallScope }: Held<Native>,
  items: readonly Item<Native>[],
  isReplayable = false,
): Promise<string[]> {
  // The engine would count each answer that it appends as a call of this exchange.
  if (!session.row && items.length > 0) await engine.append([]);
  await setScope(host, session, recallScope);
  if (items.length === 0) return [];
  const drafts = items.map((item) => {
    const fileTokens =
      item.message.role !== 'assistant' && guessFileTokens(item.message, session.branch, contextWindow);
    const message = { ...toStored(format, item, host.clock.now()), ...(fileTokens && { fileTokens }) };
    return { type: 'message' as const, message };
  });
  const patch = hasShortenedName(session.key) ? { sessionName: name } : undefined;
  return (await session.commit({ append: drafts, patch, isReplayable })).map(({ id }) => id);
}

/**
 * Makes a whole history the current branch. Returns each item's entry id.
 * @param known The stored messages that it starts with, if they have just been looked up.
 * @param isReplayable The caller keeps the history, so its call need not wait for the disk. The answer's write does.
 */
export async function storeFull<Native>(
  held: Held<Native>,
  items: readonly Item<Native>[],
  { known, isReplayable }: { known?: readonly Node[]; isReplayable?: boolean } = {},
): Promise<(string | null)[]> {
  const { engine, session, trees } = held;
  const tree = await trees.of(session);
  const path = known ?? tree.follow(items);
  const last = path.at(-1) ?? tree.root;
  if (tree.nodeAt(session.branch.at(-1)?.id ?? null) !== last) await engine.rewind(last.tipId);
  const added = await append(held, items.slice(path.length), isReplayable);
  tree.catchUp(session, true);
  await trees.of(session);
  return [...path.map(({ id }) => id), ...added];
}

function isSameContent(...contents: ToolResultMessage['content'][]): boolean {
  const [one, other] = contents.map((content) =>
    Array.isArray(content) ? content.map((block) => (block.type === 'image' ? imageDigest(block) : block)) : content,
  );
  return isDeepStrictEqual(one, other);
}

/**
 * A tool result is recognised by its id alone. If the caller has changed one, the new version is what is counted,
 * trimmed, summarised and recalled.
 * @param stored The stored messages to compare: those of the context, unless others are given.
 */
export async function noteEdits<Native>(
  { session }: Held<Native>,
  items: readonly Item<Native>[],
  entryIds: readonly (string | null)[],
  stored?: readonly ContextItem[],
): Promise<void> {
  const given = new Map<string | null | undefined, ToolResultMessage>();
  items.forEach(({ message }, index) => message.role === 'toolResult' && given.set(entryIds[index], message));
  if (given.size === 0) return;
  const edits: Record<string, Trim> = {};
  for (const { entry, message, whole = message, isWithheld } of stored ?? outgoingItems(session.branch)) {
    const { content } = given.get(entry.id) ?? {};
    if (content && whole.role === 'toolResult' && !isWithheld && !isSameContent(whole.content, content))
      edits[entry.id] = { head: 0, tail: 0, content: structuredClone(content) };
  }
  if (Object.keys(edits).length > 0) await session.commit({ append: [trimEntry(edits)] });
}

/** The same for results that have been compacted. It reads the whole transcript, but only if one of them has changed. */
export async function noteCompactedEdits<Native>(
  held: Held<Native>,
  items: readonly Item<Native>[],
  entryIds: readonly (string | null)[],
): Promise<void> {
  const { host, session, trees } = held;
  const leafId = session.branch.at(-1)?.id;
  if (!leafId || !latestCompaction(session.branch)) return;
  const tree = await trees.of(session);
  const changed = items.flatMap(({ message }, index) => {
    const node = message.role === 'toolResult' && tree.nodeAt(entryIds[index] ?? null);
    const digest = digestOf(message);
    return node && node.digest !== digest ? { node, digest } : [];
  });
  if (changed.length === 0) return;
  const branch = await branchTo(host.use('storage').scan({ key: session.key }), leafId);
  await noteEdits(held, items, entryIds, outgoingItems(branch.filter(({ type }) => type !== 'compaction')));
  for (const { node, digest } of changed) node.digest = digest;
}

/** Stores an answer after the history that it answers, whose last entry is `entryId`. Another call may have moved the session since. */
export async function storeAnswer<Native>(
  held: Held<Native>,
  entryId: string | null | undefined,
  history: readonly Item<Native>[],
  answer: readonly Item<Native>[],
): Promise<void> {
  const tree = await held.trees.of(held.session);
  const leaf = tree.nodeAt(held.session.branch.at(-1)?.id ?? null);
  const isStillThere = leaf !== undefined && leaf.id === entryId && leaf.children.length === 0;
  // Tools have effects, so an answer that calls any is a new event, even if an earlier one looks the same.
  const hasCalls = answer.some(({ message }) => toolCalls(message).length + providerTools(message).length > 0);
  if (!isStillThere) await storeFull(held, hasCalls ? history : [...history, ...answer]);
  if (isStillThere || hasCalls) await append(held, answer);
}

/** A tool loop sends the turn's messages again with each step, and a retry sends all of them again. */
function unseen<Native>(context: readonly Message[], items: readonly Item<Native>[]): Item<Native>[] {
  const matches = (message: Message | undefined, item: Item<Native>): boolean =>
    message !== undefined && isSame(identityOf(message), item.identity);

  const step = items.findLast(({ message }) => toolCalls(message).length > 0);
  const stepIndex = step ? context.findLastIndex((message) => matches(message, step)) : -1;
  if (step && stepIndex >= 0) {
    const later = context.slice(stepIndex + 1);
    const following = items.slice(items.indexOf(step) + 1);
    const added = following.filter((item) => !later.some((message) => matches(message, item)));
    // Ids can repeat. A step that has its results and was answered is an older one.
    const isOlder =
      later.some(({ role }) => role === 'assistant') && !added.some(({ message }) => message.role === 'toolResult');
    if (!isOlder) return added;
  }
  for (let overlap = Math.min(items.length, context.length); overlap > 0; overlap--) {
    const start = context.length - overlap;
    if (items.slice(0, overlap).every((item, index) => matches(context[start + index], item)))
      return items.slice(overlap);
  }
  return [...items];
}

/** Adds a caller's new messages to the session's one line. */
export async function storeNew<Native>(held: Held<Native>, items: readonly Item<Native>[]): Promise<void> {
  await append(held, unseen(buildContext(held.session.branch), items));
}

/** Moves a call's unanswered messages off the session's line, if they are still its end. */
export async function takeBack<Native>(
  { engine, session }: Held<Native>,
  items: readonly Item<Native>[],
): Promise<void> {
  const unanswered = unansweredItems(items);
  const entries = session.branch.filter((entry) => entry.type === 'message').slice(-unanswered.length);
  const isEnd =
    entries.length === unanswered.length &&
    entries.every(({ message }, index) => isSame(identityOf(message), unanswered[index]?.identity ?? []));
  if (entries[0] && isEnd) await engine.rewind(entries[0].parentId);
}
