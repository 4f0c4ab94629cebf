import { type Entry, type EntryOf, type Message, parseKey, type UserMessage } from '@threadkeep/sdk';
import { contextItems } from '@threadkeep/transcript';
import { fieldsOf, hashOf } from '@threadkeep/util';
import { type Fields, textIn, timeIn } from './fields.js';
import type { History } from './history.js';
import { type Conversation, entriesOf, type Outline } from './outline.js';

/** A conversation, to be read before the next one is asked for. */
export interface OpenConversation {
  conversation: Conversation;
  header: Fields;
  entries: AsyncGenerator<Entry>;
}

/** How a conversation opens after a reset: with the messages that the reset kept, then the reset itself. */
function opening(recent: readonly Entry[], reset: EntryOf<'reset'>): Entry[] {
  const path: Entry[] = [reset];
  for (const entry of recent.toReversed()) if (path.at(-1)?.parentId === entry.id) path.push(entry);
  const kept = contextItems(path.reverse()).map(({ entry, message }) => ({ ...entry, message }));
  return [...kept, { ...reset, firstKeptEntryId: kept[0]?.id }].map(
    (entry, index) => ({ ...entry, parentId: kept[index - 1]?.id ?? null }) as Entry,
  );
}

/** Each entry with the number of resets before it. Since resets are final, no entry has its parent in an earlier part. */
async function* inParts({ transcript, keptFrom }: Outline): AsyncGenerator<[number, Entry], undefined> {
  let part = 0;
  /** The entries from the one that the next reset keeps, or the last reset kept, whichever came first. */
  let recent: Entry[] = [];
  for await (const entry of entriesOf(transcript)) {
    const entries = entry.type === 'reset' ? opening(recent, entry) : [entry];
    if (entry.type === 'reset') [part, recent] = [part + 1, []];
    for (const each of entries) {
      if (recent.length > 0 || each.id === keptFrom[part]) recent.push(each);
      yield [part, each];
    }
  }
}

/** OpenClaw tells the model who wrote in a group from fields of its own. */
function withSender(entry: Entry): Entry {
  if (entry.type !== 'message' || entry.message.role !== 'user') return entry;
  const { senderId, senderName } = fieldsOf(Reflect.get(entry.message, '__openclaw'));
  const id = textIn(senderId);
  return id ? { ...entry, message: { sender: { id, name: textIn(senderName) }, ...entry.message } } : entry;
}

/** It can be read and found. No model was sent it, so it stays out of the context. */
function unansweredEntry(fields: Fields, parentId: string | null): Entry {
  const timestamp = timeIn(fields.timestamp) ?? 0;
  const content = (
    Array.isArray(fields.content) ? fields.content : (textIn(fields.content) ?? '')
  ) as UserMessage['content'];
  const message = { ...fields, role: 'user', content, timestamp, excludeFromContext: true } as Message;
  return {
    type: 'message',
    id: hashOf(parentId, fields),
    parentId,
    timestamp: new Date(timestamp).toISOString(),
    message,
  };
}

/** Reads the conversations from the one with the id `from` on, oldest first, in one pass over each transcript. */
export async function* readConversations(
  { key, row, unanswered = [] }: History,
  outlines: readonly Outline[],
  from: string | undefined,
): AsyncGenerator<OpenConversation> {
  const isGroup = (row.chatType ?? parseKey(key).chatType ?? 'direct') !== 'direct';
  const all = outlines.flatMap(({ conversations }) => conversations);
  const wanted = new Set(
    all.slice(
      Math.max(
        0,
        all.findIndex(({ sessionId }) => sessionId === from),
      ),
    ),
  );
  for (const outline of outlines) {
    const parts = inParts(outline);
    let next: [number, Entry] | undefined;
    async function* entriesIn(conversation: Conversation): AsyncGenerator<Entry> {
      let leafId: string | null = null;
      for (
        next ??= (await parts.next()).value;
        next && next[0] <= conversation.part;
        next = (await parts.next()).value
      ) {
        if (next[0] < conversation.part) continue;
        leafId = next[1].id;
        yield isGroup ? withSender(next[1]) : next[1];
      }
      for (const message of conversation === all.at(-1) ? unanswered : []) {
        const entry = unansweredEntry(message, leafId);
        leafId = entry.id;
        yield entry;
      }
    }
    try {
      for (const conversation of outline.conversations.filter((each) => wanted.has(each)))
        yield { conversation, header: conversation.part === 0 ? outline.header : {}, entries: entriesIn(conversation) };
    } finally {
      await parts.return(undefined);
    }
  }
}
