// Finds and reads a conversation, which may span several transcripts.
import {
  type Branch,
  type Entry,
  type Message,
  type SessionRow,
  type Storage,
  ThreadkeepError,
  type TranscriptRef,
} from '@threadkeep/sdk';
import { branchTo, excerpt, history } from '@threadkeep/transcript';

const isMessageOrCompaction = (entry: Entry): boolean => entry.type === 'message' || entry.type === 'compaction';

/** A key's row, and one of its conversations. Only an earlier one has a `transcriptId`, that of its last transcript. */
export type Conversation = TranscriptRef & { row?: SessionRow };

export async function findConversation(storage: Storage, key: string, sessionId?: string): Promise<Conversation> {
  const row = await storage.get(key);
  if (sessionId === undefined || sessionId === row?.sessionId) return { key, row };
  const found = (await storage.transcripts(key)).find((info) => info.sessionId === sessionId);
  if (found) return { key, row, transcriptId: found.transcriptId };
  throw new ThreadkeepError(
    'NO_CONVERSATION',
    `${key} has no such conversation. sessions.history lists those that no cleanup has removed.`,
  );
}

/**
 * The ids of the transcripts that one grew from, newest first. A reset starts afresh. A successor repeats its
 * parent's last entries under the same ids, which is how the two are joined.
 */
export async function* ancestorsOf(storage: Storage, key: string, transcriptId?: string): AsyncGenerator<string> {
  const parentOf = async (child?: string): Promise<string> =>
    (await storage.readContext({ key, transcriptId: child })).header?.parentSession ?? '';
  const all = await storage.transcripts(key);
  const start = transcriptId ? all.findIndex((info) => info.transcriptId === transcriptId) : 0;
  const earlier = all.slice(start + 1);
  let parent = earlier.length > 0 ? await parentOf(transcriptId) : '';
  for (const info of earlier) {
    if (!parent.includes(info.sessionId)) continue;
    yield info.transcriptId;
    parent = await parentOf(info.transcriptId);
  }
}

/** The end of a conversation, with at least `limit` messages if it has that many. */
export async function readConversation(
  storage: Storage,
  key: string,
  limit: number,
  transcriptId?: string,
): Promise<Branch> {
  let branch = await storage.readTail({ key, transcriptId }, limit);
  if (history(branch).length >= limit) return branch;

  for await (const earlier of ancestorsOf(storage, key, transcriptId)) {
    const firstShared = branch.find(isMessageOrCompaction);
    if (!firstShared || history(branch).length >= limit) break;
    const before = await branchTo(storage.scan({ key, transcriptId: earlier }), firstShared.id);
    if (before.length > 0) branch = [...before.slice(0, -1), ...branch.slice(branch.indexOf(firstShared))];
  }
  return branch;
}

/** A message with each of its texts cut to `maxChars`. */
export function shortened(message: Message, maxChars: number): Message {
  if (!('content' in message) || !Array.isArray(message.content)) return message;
  const content = message.content.map((block) =>
    block.type === 'text' ? { ...block, text: excerpt(block.text, maxChars) } : block,
  );
  return { ...message, content } as Message;
}
