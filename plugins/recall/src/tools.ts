import { createHash } from 'node:crypto';
import { defineTool, type Host, type Route, ThreadkeepError, type Tool, z } from '@threadkeep/sdk';
import { escapeTags, outgoingItems, sliceText, toolCalls } from '@threadkeep/transcript';
import type { TranscriptIndexes } from './indexes.js';
import { type IndexedMessage, TOOL_NAMES } from './records.js';
import { search } from './search.js';
import { hashOf } from './terms.js';

const READ_CHARS = { message: 6000, neighbour: 600 };

const TAGS: Record<string, string> = { user: 'user', assistant: 'assistant', toolResult: 'tool-result' };

/** Tagged, so that old tool output cannot pass for the user's words. The tag depends on the text, which therefore needs no escaping. */
function quote(
  { entryId, role, sender, timestamp }: IndexedMessage,
  text: string,
  offset: number,
  length: number,
): string {
  const tag = `${TAGS[role] ?? 'event'}-${createHash('sha256').update(text).digest('hex').slice(0, 10)}`;
  const from = sender === undefined ? '' : ` from=${escapeTags(JSON.stringify(sender))}`;
  const part = text.length < length ? ` characters="${offset}-${offset + text.length} of ${length}"` : '';
  return `<${tag} id=${JSON.stringify(entryId)} time="${new Date(timestamp).toISOString().slice(0, 16)}Z"${from}${part}>\n${text}\n</${tag}>`;
}

/** What a caller has edited out of its history must not come back. */
async function leftBehind(host: Host, { key, verbatim }: Route, callId: string): Promise<string[]> {
  if (!verbatim) return [];
  const parents = new Map<string | null, string | null>();
  let lastId: string | null = null;
  // Another loop may have moved the session since the model made this call.
  let callerId: string | undefined;
  for await (const entry of host.use('storage').scan({ key })) {
    parents.set(entry.id, entry.parentId);
    lastId = entry.id;
    if (entry.type === 'message' && toolCalls(entry.message).some(({ id }) => id === callId)) callerId = entry.id;
  }
  for (let id = callerId ?? lastId; parents.has(id); ) {
    const parentId = parents.get(id) ?? null;
    parents.delete(id);
    id = parentId;
  }
  return [...parents.keys()].filter((id) => id !== null);
}

/** Neither tool takes a key: each reaches the history of the session that calls it, and no other. */
export function recallTools(host: Host, indexes: TranscriptIndexes): Tool[] {
  return [
    defineTool({
      name: TOOL_NAMES.search,
      description: 'Search the earlier messages of this chat that you no longer see, also from before a reset.',
      parameters: z.object({ query: z.string().max(2000), limit: z.int().min(1).max(20).default(8) }),
      async run({ query, limit }, { route, callId, signal }) {
        const { key } = route;
        // Skip what the model already sees, except tool results, which it may see only trimmed.
        const except = outgoingItems((await host.read(key)).branch).flatMap(({ entry, message, isWithheld }) =>
          isWithheld || message.role === 'toolResult' ? [] : [entry.id],
        );
        const hits = await search(indexes, {
          text: query,
          keys: [key],
          limit,
          except: [...except, ...(await leftBehind(host, route, callId))],
          signal,
        });
        return (
          hits.map((hit) => quote(hit, hit.text, hit.offset, hit.length)).join('\n') ||
          'Nothing matches. Try other words.'
        );
      },
    }),
    defineTool({
      name: TOOL_NAMES.read,
      description: 'Read a found message word for word, from character `offset`, with `around` messages on each side.',
      parameters: z.object({
        id: z.string(),
        offset: z.int().min(0).default(0),
        around: z.int().min(0).max(5).default(0),
      }),
      async run({ id, offset, around }, { route, callId, signal }) {
        const hidden = new Set(await leftBehind(host, route, callId));
        for (const transcript of hidden.has(id) ? [] : await indexes.lookUp(route.key, [], signal)) {
          const centre = transcript.idHashes.indexOf(hashOf(id));
          if (centre < 0 || (await indexes.read(transcript, centre))?.entryId !== id) continue;
          const quotes: string[] = [];
          for (let message = centre - around; message <= centre + around; message++) {
            const found = await indexes.read(transcript, message);
            const start = message === centre ? offset : 0;
            const chars = message === centre ? READ_CHARS.message : READ_CHARS.neighbour;
            if (found && !hidden.has(found.entryId))
              quotes.push(quote(found, sliceText(found.text, start, start + chars), start, found.text.length));
          }
          return quotes.join('\n');
        }
        throw new ThreadkeepError('NO_ENTRY', `This chat has no such message. Take the id from ${TOOL_NAMES.search}.`);
      },
    }),
  ];
}
