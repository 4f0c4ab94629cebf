import type { Branch, Entry, Message, Storage } from '@threadkeep/sdk';
import { branchTo, excerpt, history } from '@threadkeep/transcript';

const isMessageOrCompaction = (entry: Entry): boolean => entry.type === 'message' || entry.type === 'compaction';

/**
 * The end of a key's conversation, with at least `limit` messages if it has that many. It goes on into
 * the transcripts that the current one succeeded, but not across a reset.
 */
export async function readConversation(
  storage: Storage,
  key: string,
  limit: number,
  transcriptId?: string,
): Promise<Branch> {
  let branch = await storage.readTail({ key, transcriptId }, limit);
  if (history(branch).length >= limit) return branch;

  const transcripts = await storage.transcripts(key);
  const start = transcriptId ? transcripts.findIndex((info) => info.transcriptId === transcriptId) : 0;
  for (const { transcriptId: earlier } of transcripts.slice(start + 1)) {
    // A successor repeats its parent's last entries under the same ids, which is how the two are joined.
    const firstShared = branch.find(isMessageOrCompaction);
    if (!firstShared || history(branch).length >= limit) break;
    const before = await branchTo(storage.scan({ key, transcriptId: earlier }), firstShared.id);
    if (before.length > 0) branch = [...before.slice(0, -1), ...branch.slice(branch.indexOf(firstShared))];
    else if (!(await storage.readContext({ key, transcriptId })).header?.parentSession) break;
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
