import { createHash } from 'node:crypto';
import { type Entry, type EntryOf, type Message, messageOf, parseKey, type UserMessage } from '@threadkeep/sdk';
import { type Line, linkLines } from '@threadkeep/storage-jsonl';
import { contextItems, textOf } from '@threadkeep/transcript';
import { fieldsOf, hashOf } from '@threadkeep/util';
import { type Fields, type History, parseFields, type SourceTranscript, textIn, timeIn } from './history.js';

/** An id that can be part of a file's name. */
const SAFE_ID = /^\w[\w.-]{0,127}$/;
/** The version of transcripts whose rules OpenClaw applies to all that is in a database. */
const EVENTS_VERSION = 4;
const NAMED_DAMAGE = 3;
const MAX_BROKEN_LINES = 10_000;

/** The part of a transcript between two resets. */
interface Conversation {
  sessionId: string;
  /** How many resets come before it. */
  part: number;
  startedAt?: number;
  entries: number;
}

/** What a first reading found in a transcript. */
export interface Outline {
  transcript: SourceTranscript;
  header: Fields;
  conversations: Conversation[];
  /** The `firstKeptEntryId` of each reset, in order. */
  keptFrom: (string | undefined)[];
}

interface Listener {
  header?(header: Fields): void;
  damage?(problem: string): void;
}

/** A transcript's readable entries, the same at each reading. Damage ends it or is skipped, and never makes it fail. */
async function* entriesOf(transcript: SourceTranscript, listener: Listener = {}): AsyncGenerator<Entry> {
  let broken = 0;
  async function* readable(): AsyncGenerator<Line> {
    try {
      for await (const line of transcript.lines()) {
        if (broken > MAX_BROKEN_LINES) throw new Error(`it has over ${MAX_BROKEN_LINES} broken lines`);
        yield line;
      }
    } catch (error) {
      listener.damage?.(`could not be read to its end: ${messageOf(error)}`);
    }
  }
  const lines = readable();
  let first = await lines.next();
  while (!first.done && first.value.text === '') first = await lines.next();
  if (first.done) return;
  const opening = first.value;
  const record = parseFields(opening.text);
  const header = record?.type === 'session' ? record : {};
  listener.header?.(header);

  async function* all(): AsyncGenerator<Line> {
    yield opening;
    yield* lines;
  }
  const stated = typeof header.version === 'number' ? header.version : undefined;
  yield* linkLines(
    all(),
    ({ offset, line, problem }) => {
      // What was mended or bridged lost nothing, and OpenClaw reads it the same way.
      if (!/^(skipped|recovered)/.test(problem) || ++broken > NAMED_DAMAGE) return;
      listener.damage?.(
        transcript.isEvents ? `event ${offset} is damaged, and was skipped` : `line ${line}: ${problem}`,
      );
    },
    { version: transcript.isEvents ? EVENTS_VERSION : stated, areResetsFinal: true },
  );
  if (broken > NAMED_DAMAGE) listener.damage?.(`${broken - NAMED_DAMAGE} more lines were skipped`);
}

/** The number of a transcript's entries, and a hash of them. */
interface Extent {
  entries: number;
  hash: string;
}

/** @param earlier Loses the transcripts that this one starts with, as it does after a rewind or a switch. */
async function outlineOf(
  transcript: SourceTranscript,
  earlier: Map<Outline, Extent>,
  problems: string[],
): Promise<[Outline, Extent]> {
  let part: Conversation & { hasMessage?: boolean } = { sessionId: '', part: 0, entries: 0 };
  const parts = [part];
  const outline: Outline = { transcript, header: {}, conversations: [], keptFrom: [] };
  const lengths = new Set([...earlier.values()].map(({ entries }) => entries));
  const hash = createHash('sha1');
  let entries = 0;
  const listener: Listener = {
    header: (header) => (outline.header = header),
    damage: (problem) => problems.push(`${transcript.name}: ${problem}`),
  };
  for await (const entry of entriesOf(transcript, listener)) {
    if (entry.type === 'reset') {
      outline.keptFrom.push(entry.firstKeptEntryId);
      parts.push((part = { sessionId: '', part: parts.length, entries: 0 }));
    }
    part.startedAt ??= timeIn(entry.timestamp);
    part.hasMessage ||= entry.type === 'message';
    part.entries++;
    hash.update(`${entry.id} ${entry.timestamp} ${entry.type === 'message' ? textOf(entry.message) : entry.type}\n`);
    if (!lengths.has(++entries)) continue;
    const soFar = hash.copy().digest('hex');
    for (const [other, extent] of earlier) if (extent.hash === soFar) earlier.delete(other);
  }
  outline.conversations = parts.filter((each) => each.hasMessage || each === part);
  return [outline, { entries, hash: hash.digest('hex') }];
}

function derivedId(...values: unknown[]): string {
  return hashOf(...values).replace(/^(.{8})(.{4})(.{4})(.{4})/, '$1-$2-$3-$4-');
}

/**
 * Reads a session's transcripts once, and says which conversations they become. A transcript's last conversation
 * keeps its id, and the others get ids that are the same in every run.
 */
export async function outlineHistory({ transcripts, isDeleted }: History, problems: string[]): Promise<Outline[]> {
  const found = new Map<Outline, Extent>();
  for (const transcript of transcripts) {
    const [outline, extent] = await outlineOf(transcript, found, problems);
    if (extent.entries > 0 || (!isDeleted && transcript === transcripts.at(-1))) found.set(outline, extent);
  }
  const outlines = [...found.keys()];
  const taken = new Set<string>();
  for (const { transcript, conversations } of outlines.toReversed()) {
    for (const conversation of conversations.toReversed()) {
      let id = transcript.sessionId;
      for (let tries = 0; taken.has(id) || !SAFE_ID.test(id); tries++)
        id = derivedId(transcript.sessionId, conversation.part, tries);
      conversation.sessionId = id;
      taken.add(id);
    }
  }
  return outlines;
}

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
  const resumedAt = all.findIndex(({ sessionId }) => sessionId === from);
  const wanted = new Set(all.slice(Math.max(0, resumedAt)));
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
