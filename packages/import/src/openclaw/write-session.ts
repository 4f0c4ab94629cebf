import type { Change, Storage, TranscriptHeader } from '@threadkeep/sdk';
import { copyConversation, type Outcome } from '../copy-conversation.js';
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
  /** Called once the key has a row, each time before text is stored. */
  onText(): Promise<void>;
  onCopied(what: 'conversations' | 'entries', count: number): void;
}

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

/** Copies a key's conversations, from the one at which an earlier run stopped. */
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
    const outcome = await copyConversation({
      storage,
      key,
      sessionId,
      entries,
      stored: sessionId === resumed?.sessionId ? resumed : undefined,
      imported: { header: headerFor(writing, open, at) },
      hasParent: Boolean(header.parentSession),
      async start(change) {
        const sessionStartedAt = (isLast && timeIn(history.row.sessionStartedAt)) || startedAt;
        await writing.commit({ ...change, patch: { ...patch, sessionStartedAt }, at });
        patch = undefined;
        writing.onCopied('conversations', 1);
      },
      async append(append) {
        await writing.onText();
        await writing.commit({ append, at: isLast ? notBefore(updatedAt) : at });
        writing.onCopied('entries', append.length);
      },
    });
    if (outcome !== 'copied') return isLast ? outcome : 'conflict';
  }
  if (patch || (await storage.get(key))?.updatedAt !== notBefore(updatedAt))
    await writing.commit({ patch, at: notBefore(updatedAt) });
  return 'copied';
}
