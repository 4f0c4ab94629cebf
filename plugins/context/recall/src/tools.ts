// What the agent and the owner search with.
import { createHash } from 'node:crypto';
import { chooseAgents, findSession, listSessions, SESSION_KINDS, sessionKindOf } from '@threadkeep/conventions';
import { defineTool, type Host, type Route, ThreadkeepError, type Tool, z } from '@threadkeep/sdk';
import { escapeTags, outgoingItems, sliceText } from '@threadkeep/transcript';
import { sumOf } from '@threadkeep/util';
import { LRUCache } from 'lru-cache';
import { type Bookmark, type RecalledMessage, TOOL_NAMES } from './messages.js';
import { idIn, OtherChats } from './other-chats.js';
import { callerEdits, type ChatView, readScreened, screenHits } from './screened.js';
import type { Indexes, Sessions } from './search.js';
import type { RecallApi } from './settings.js';

const READ_CHARS = { message: 6000, stub: 400_000, neighbour: 600 };
const MOST_HITS = 1000;

const TAGS: Record<string, string> = { user: 'user', assistant: 'assistant', toolResult: 'tool-result' };

/** Tagged, so that old tool output cannot pass for the user's words. The tag depends on the text, which therefore needs no escaping. */
function quote(
  view: ChatView,
  { entryId, role, sender, timestamp }: RecalledMessage,
  text: string,
  offset: number,
  length: number,
): string {
  const tag = `${TAGS[role] ?? 'event'}-${createHash('sha256').update(text).digest('hex').slice(0, 10)}`;
  const from = sender === undefined ? '' : ` from=${escapeTags(JSON.stringify(sender))}`;
  const chat = view.label ? ` other-chat="${view.label}"` : '';
  const part = text.length < length ? ` characters="${offset}-${offset + text.length} of ${length}"` : '';
  return `<${tag} id=${JSON.stringify(idIn(view, entryId))}${chat} time="${new Date(timestamp).toISOString().slice(0, 16)}Z"${from}${part}>\n${text}\n</${tag}>`;
}

/** A turn that acts for an outsider may run in the owner's session, whose past is not for it. */
const offeredTo = ({ confined }: Route): boolean => !confined;

async function ownChat(host: Host, route: Route, callId: string): Promise<ChatView> {
  const { leftBehind, results } = await callerEdits(host, route, callId);
  const session = await host.read(route.key);
  return { screening: { session, route, results }, shows: (entryId) => !leftBehind.has(entryId) };
}

/** Neither tool takes a key: each reaches the session that calls it, the others of its scope, and no more. */
export function recallTools(host: Host, indexes: Indexes): Tool[] {
  /** Where recent hits were, by the ids that the model was given. */
  const bookmarks = new LRUCache<string, Bookmark>({ max: 1000 });
  return [
    defineTool({
      name: TOOL_NAMES.search,
      offeredTo,
      description: 'Search the earlier messages of this chat that you no longer see, also from before a reset.',
      parameters: z.object({ query: z.string().max(2000), limit: z.int().min(1).max(20).default(8) }),
      async run({ query, limit }, { route, callId, signal }) {
        const { key } = route;
        const own = await ownChat(host, route, callId);
        // Skip what the model already sees, except tool results, which it may see only trimmed.
        const inView = new Set(
          outgoingItems(own.screening.session.branch).flatMap(({ entry, message, unshaped = message }) =>
            unshaped !== message || message.role === 'toolResult' ? [] : [entry.id],
          ),
        );
        const others = new OtherChats(host, route, signal);
        const accepts = async (of: string, entryId: string): Promise<boolean> =>
          of === key ? own.shows(entryId) && !inView.has(entryId) : Boolean((await others.view(of))?.shows(entryId));
        const request = { text: query, sessions: { keys: [...(await others.keys()), key] }, limit, accepts, signal };
        const found = await indexes.useAny((searcher) => searcher.search(request));
        const quotes: string[] = [];
        for (const [place, hit] of found.hits.entries()) {
          const view = hit.sessionKey === key ? own : await others.view(hit.sessionKey);
          if (!view) continue;
          bookmarks.set(idIn(view, hit.entryId), found.bookmarks[place]);
          const one = { hits: [hit], bookmarks: found.bookmarks.slice(place, place + 1) };
          for (const shown of await screenHits(host, view.screening, query, one))
            quotes.push(quote(view, shown, shown.text, shown.offset, shown.length));
        }
        return quotes.join('\n') || 'Nothing matches. Try other words.';
      },
    }),
    defineTool({
      name: TOOL_NAMES.read,
      opensEntries: true,
      offeredTo,
      description:
        'Read a hidden or found message word for word, from character `offset`, with `around` messages on each side.',
      parameters: z.object({
        id: z.string(),
        offset: z.int().min(0).default(0),
        around: z.int().min(0).max(5).default(0),
      }),
      async run({ id, offset, around }, { route, callId, signal }) {
        const other = await new OtherChats(host, route, signal).find(id);
        const view = other?.view ?? (await ownChat(host, route, callId));
        const wanted = { id: other?.entryId ?? id, around, bookmark: bookmarks.get(id) };
        const reading = await readScreened(host, view.screening, wanted);
        if (!reading || !view.shows(reading.message.entryId))
          throw new ThreadkeepError(
            'NO_ENTRY',
            'This chat has no such message. Copy the id from a stub or a search result.',
          );
        const part = (message: RecalledMessage, start: number, chars: number): string =>
          quote(view, message, sliceText(message.text, start, start + chars), start, message.text.length);
        const briefly = (messages: RecalledMessage[]): string[] =>
          messages.filter(({ entryId }) => view.shows(entryId)).map((each) => part(each, 0, READ_CHARS.neighbour));
        const { before, message, after } = reading;
        // A stub stands for what the model once had in full, so one call opens all of it.
        const chars = message.entryId === wanted.id ? READ_CHARS.message : READ_CHARS.stub;
        return [...briefly(before), part(message, offset, chars), ...briefly(after)].join('\n');
      },
    }),
  ];
}

const filter = z.strictObject({
  kind: z.enum(SESSION_KINDS).optional(),
  activeMinutes: z.number().positive().optional(),
});
const choice = z.strictObject({
  key: z.string().optional(),
  agentId: z.string().optional(),
  allAgents: z.boolean().optional(),
});

async function chosenSessions(api: RecallApi, { key, ...chosen }: z.output<typeof choice>): Promise<Sessions> {
  if (key === undefined) return { agentIds: await chooseAgents(api, chosen) };
  return { key: (await findSession(api, { ...chosen, key })).route.key };
}

/** Undefined if the filter lets every session through. */
async function keysPassing(
  api: RecallApi,
  { kind, activeMinutes }: z.output<typeof filter>,
): Promise<Set<string> | undefined> {
  if (!kind && !activeMinutes) return undefined;
  const { rows } = await listSessions(api, await api.use('storage').agents(), { activeMinutes });
  return new Set(rows.filter((keyed) => !kind || sessionKindOf(keyed) === kind).map(({ key }) => key));
}

export function registerMethods(api: RecallApi, indexes: Indexes): void {
  api.registerMethod({
    name: 'sessions.search',
    description:
      'Ranked search over the whole history of `key`, or of an agent’s sessions. `total` counts the matches, up to 1,000.',
    readOnly: true,
    params: z.strictObject({
      query: z.string().trim().min(1).max(2000),
      ...choice.shape,
      ...filter.shape,
      limit: z.int().min(1).max(MOST_HITS).default(10),
    }),
    async run({ query, limit, kind, activeMinutes, ...chosen }, { signal }) {
      const [sessions, only] = [await chosenSessions(api, chosen), await keysPassing(api, { kind, activeMinutes })];
      const request = { text: query, sessions, only, limit, countTo: MOST_HITS, signal };
      const { hits, total, shortfall } = await indexes.useAny((searcher) => searcher.search(request));
      return { hits, total, shortfall, indexBytes: indexes.bytesInMemory };
    },
  });

  api.registerMethod({
    name: 'sessions.index',
    description: 'Brings the search index of `key`, or of an agent’s sessions, up to date, embeddings too.',
    params: choice,
    async run(chosen, { signal }) {
      const sessions = await chosenSessions(api, chosen);
      const indexed = await indexes.useUsual((searcher) => searcher.catchUp([sessions], signal));
      return { transcripts: indexed.length, passages: sumOf(indexed, ({ passages }) => passages) };
    },
  });
}
