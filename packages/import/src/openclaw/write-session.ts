import { type Change, type Entry, parseKey, type Storage, type TranscriptHeader } from '@threadkeep/sdk';
import { copyEntries } from '../migrate/copy-session.js';
import { type OpenConversation, readConversations } from './conversations.js';
import { type Fields, textIn, timeIn } from './fields.js';
import { parentIdIn } from './file-sessions.js';
import type { History } from './history.js';
import type { Outline } from './outline.js';

/** A session, and where it goes. */
export interface Writing {
  storage: Storage;
  key: string;
  history: History;
  outlines: readonly Outline[];
  /** The row's fields, for a row that is new or that nobody has changed. */
  patch?: Fields;
  /** For the first header, so that the erasure of that session takes this one along. */
  parentId?: string;
  commit(change: Change): Promise<unknown>;
  /** Called once the key has a row, and before any text is stored. */
  onStart(): Promise<void>;
  onCopied(what: 'conversations' | 'entries', count: number): void;
}

/**
 * - `copied`: the key now has exactly what OpenClaw had.
 * - `ahead`: it had all of that, and has gone on.
 * - `conflict`: it has something else, and was not changed.
 */
export type Outcome = 'copied' | 'ahead' | 'conflict';

function headerFor(
  { key, parentId }: Writing,
  { conversation, header }: OpenConversation,
  at: number,
): TranscriptHeader {
  return {
    type: 'session',
    version: 3,
    id: conversation.sessionId,
    timestamp: new Date(timeIn(header.timestamp) ?? at).toISOString(),
    cwd: textIn(header.cwd) ?? '/',
    parentSession: parentId ?? parentIdIn(header),
    sessionKey: key,
  };
}

/** Reads from `entries` as far as the stored transcript goes. */
async function skipStored(
  stored: AsyncIterable<{ entry: Entry }>,
  entries: AsyncIterator<Entry, unknown>,
): Promise<'same' | 'longer' | 'different'> {
  for await (const { entry } of stored) {
    const step = await entries.next();
    if (step.done) return 'longer';
    if (step.value.id !== entry.id) return 'different';
  }
  return 'same';
}

/** Only ever appends, to nothing or to the start of the same session, so it can be cut short anywhere and run again. */
export async function writeSession(writing: Writing): Promise<Outcome> {
  const { storage, key, history, outlines } = writing;
  const ids = outlines.flatMap(({ conversations }) => conversations.map(({ sessionId }) => sessionId));
  const there = await storage.get(key);
  const resumed = there && (await storage.transcripts(key)).find(({ sessionId }) => ids.includes(sessionId));
  if (there && !resumed) return 'conflict';

  const updatedAt = timeIn(history.row.updatedAt) ?? 0;
  const notBefore = (time: number): number => Math.max(time, Number(there?.updatedAt) || 0);
  let { patch } = writing;
  for await (const open of readConversations(history, outlines, resumed?.sessionId)) {
    const { conversation, header, entries } = open;
    const { sessionId, startedAt = updatedAt } = conversation;
    const isLast = sessionId === ids.at(-1);
    const at = notBefore(Math.min(startedAt, updatedAt));
    if (sessionId === resumed?.sessionId) {
      const stored = await skipStored(storage.scanFrom({ key, transcriptId: resumed.transcriptId }, 0), entries);
      if (stored === 'different') return 'conflict';
      if (stored === 'longer' || resumed.endedAt !== undefined)
        return isLast && (await entries.next()).done ? 'ahead' : 'conflict';
    } else {
      const previous = header.parentSession ? 'parent' : 'archive';
      const imported = { header: headerFor(writing, open, at) };
      const sessionStartedAt = (isLast && timeIn(history.row.sessionStartedAt)) || startedAt;
      const rotate = { sessionId, previous, topicId: parseKey(key).topicId, imported } as const;
      await writing.commit({ rotate, patch: { ...patch, sessionStartedAt }, at });
      writing.onCopied('conversations', 1);
      patch = undefined;
    }
    await writing.onStart();
    await copyEntries(entries, 0, async (append) => {
      await writing.commit({ append, at: isLast ? notBefore(updatedAt) : at });
      writing.onCopied('entries', append.length);
    });
  }
  if (patch || (await storage.get(key))?.updatedAt !== notBefore(updatedAt))
    await writing.commit({ patch, at: notBefore(updatedAt) });
  return 'copied';
}
