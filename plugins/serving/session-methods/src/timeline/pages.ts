import { findSession } from '@threadkeep/conventions';
import { type Entry, type PluginApi, type Route, ThreadkeepError, z } from '@threadkeep/sdk';
import { findIdentifiers, reuseLikelihood, searchableText } from '@threadkeep/summarize';
import {
  type ContextItem,
  entryMessage,
  excerpt,
  isInjected,
  isInterrupted,
  isUserRequest,
  outgoingItems,
  textOf,
} from '@threadkeep/transcript';
import { pacer } from '@threadkeep/util';
import { findConversation } from '../conversation.js';
import { isItem, type Item, itemOf, Marks } from './items.js';
import { type CompactionMark, type Outline, type Outlines, type Point, thin } from './outline.js';

const MAX_EXAMPLES = { identifiers: 40, requests: 20 };
const SPOKEN_WEIGHT = 5;
const OPENING_CHARS = 60;
/** Identifiers that score below this, such as line numbers and bits of code, are not reported as lost. */
const MIN_LIKELIHOOD = 0.5;
const PLOTTED_POINTS = 800;

/** What a summary does not have word for word, of the messages that it replaced and of the summary before it. The examples are the most mentioned identifiers and the latest requests. */
export interface Dropped {
  messages: number;
  identifiers: { total: number; lost: number; examples: string[] };
  requests: { total: number; lost: number; examples: string[] };
}

const oneLine = (text: string): string => text.replace(/\s+/g, ' ').trim();

async function droppedBy(
  summary: string,
  previousSummary: string,
  left: AsyncIterable<{ entry: Entry }>,
): Promise<Dropped> {
  const weights = new Map<string, number>();
  const mention = (text: string, weight: number): void => {
    for (const identifier of new Set(findIdentifiers(text)))
      weights.set(identifier, (weights.get(identifier) ?? 0) + weight);
  };
  mention(previousSummary, 1);
  const requests: string[] = [];
  let messages = 0;
  for await (const { entry } of left) {
    const message = entry.type === 'compaction' ? undefined : entryMessage(entry);
    if (!message) continue;
    messages++;
    mention(excerpt(searchableText(message), 200_000), message.role === 'toolResult' ? 1 : SPOKEN_WEIGHT);
    if (isUserRequest(message)) requests.push(oneLine(excerpt(textOf(message), 300)));
  }
  const flat = oneLine(summary);
  const tally = (all: string[], isKept: (text: string) => boolean, most: number): Dropped['requests'] => {
    const lost = all.filter((text) => !isKept(text));
    return { total: all.length, lost: lost.length, examples: lost.slice(0, most) };
  };
  const identifiers = [...weights]
    .sort(([, a], [, b]) => b - a)
    .map(([identifier]) => identifier)
    .filter((identifier) => reuseLikelihood(identifier) >= MIN_LIKELIHOOD);
  return {
    messages,
    identifiers: tally(identifiers, (text) => summary.includes(text), MAX_EXAMPLES.identifiers),
    requests: tally(
      requests.toReversed(),
      (text) => flat.includes(text.slice(0, OPENING_CHARS)),
      MAX_EXAMPLES.requests,
    ),
  };
}

/** What `sessions.timeline` returns. */
export interface Timeline {
  items: number;
  points: Point[];
  isEstimated: boolean;
  compactions: CompactionMark[];
  flushes: number[];
}

const conversation = z.strictObject({ key: z.string(), sessionId: z.string().optional() });
type Conversation = z.output<typeof conversation>;
const limit = z.int().min(1).max(500).default(100);

/** The methods that read a conversation: the current one, or with `sessionId` an earlier one. */
export function registerPages(api: PluginApi, outlines: Outlines): void {
  /** `transcriptId` is undefined for the current conversation. */
  async function find({ key, sessionId }: Conversation): Promise<{ route: Route; transcriptId?: string }> {
    const { route } = await findSession(api, { key });
    return { route, ...(await findConversation(api.use('storage'), route.key, sessionId)) };
  }

  async function open(named: Conversation): Promise<{ key: string; transcriptId?: string; outline: Outline }> {
    const { route, transcriptId } = await find(named);
    return { key: route.key, transcriptId, outline: await outlines.of(route, transcriptId) };
  }

  /** The messages of a context that a request has. */
  async function contextOf(key: string, transcriptId: string | undefined): Promise<ContextItem[]> {
    const { branch } = await api.use('storage').readContext({ key, transcriptId });
    return outgoingItems(branch).filter(
      ({ message }) => message.role !== 'assistant' || !(isInterrupted(message) || isInjected(message)),
    );
  }

  api.registerMethod({
    name: 'sessions.timeline',
    description:
      'The size of a session’s context over its conversation, with its compactions and flushes. `sessionId` picks an earlier conversation.',
    readOnly: true,
    params: conversation,
    async run(named): Promise<Timeline> {
      const { places, points, isEstimated, compactions, flushes } = (await open(named)).outline;
      return { items: places.length, points: thin(points, PLOTTED_POINTS), isEstimated, compactions, flushes };
    },
  });

  api.registerMethod({
    name: 'sessions.page',
    description:
      'Items of the conversation, silent ones too: the last, those `from` an item’s number, or those `around` a number or an entry id. With `context`, only what the model sees.',
    readOnly: true,
    params: conversation.extend({
      around: z.union([z.int().nonnegative(), z.string()]).optional(),
      from: z.int().nonnegative().optional(),
      limit,
      context: z.boolean().optional(),
    }),
    async run({ around, from, limit: most, context, ...named }): Promise<{ items: Item[]; total: number }> {
      const { key, transcriptId, outline } = await open(named);
      const { marks, indexes, places } = outline;
      const sent = await contextOf(key, transcriptId);
      if (context) {
        const items = sent.map(({ entry, message }) =>
          itemOf(entry.type === 'message' ? { ...entry, message } : entry, {
            index: indexes.get(entry.id) ?? 0,
            inContext: true,
            marks,
          }),
        );
        return { items, total: places.length };
      }

      const centre = (typeof around === 'string' ? indexes.get(around) : around) ?? Infinity;
      const start = from ?? Math.max(0, Math.min(centre - Math.floor(most / 2), places.length - most));
      const sentIds = new Set(sent.map(({ entry }) => entry.id));
      const total = places.length;
      const items: Item[] = [];
      for await (const { entry, index } of outlines.entries(key, outline, start, Math.min(total, start + most)))
        items.push(itemOf(entry, { index, inContext: sentIds.has(entry.id), marks, isWhole: entry.id === around }));
      return { items, total };
    },
  });

  api.registerMethod({
    name: 'sessions.tail',
    description:
      'The last items of the conversation, unnumbered. Unlike a first `sessions.page`, it does not read the whole transcript.',
    readOnly: true,
    params: conversation.extend({ limit }),
    async run({ limit: most, ...named }): Promise<{ items: Item[] }> {
      const { route, transcriptId } = await find(named);
      const tail = await api.use('storage').readTail({ key: route.key, transcriptId }, most);
      const sentIds = new Set((await contextOf(route.key, transcriptId)).map(({ entry }) => entry.id));
      const marks = new Marks();
      for (const entry of tail) marks.add(entry);
      const entries = tail.filter(isItem).slice(-most);
      return {
        items: entries.map((entry) => itemOf(entry, { index: -1, inContext: sentIds.has(entry.id), marks })),
      };
    },
  });

  api.registerMethod({
    name: 'sessions.locate',
    description: 'Which conversation of a session has an entry. `sessionId` is absent if it is the current one.',
    readOnly: true,
    params: z.strictObject({ key: z.string(), entryId: z.string() }),
    async run({ key: named, entryId }): Promise<{ isFound: boolean; sessionId?: string }> {
      const { key, outline } = await open({ key: named });
      if (outline.indexes.has(entryId)) return { isFound: true };
      const storage = api.use('storage');
      const pause = pacer();
      for (const { transcriptId, sessionId } of (await storage.transcripts(key)).slice(1)) {
        for await (const { id } of storage.scan({ key, transcriptId })) {
          if (id === entryId) return { isFound: true, sessionId };
          await pause();
        }
      }
      return { isFound: false };
    },
  });

  api.registerMethod({
    name: 'sessions.dropped',
    description: 'The identifiers and requests that one compaction’s summary does not have word for word.',
    readOnly: true,
    params: conversation.extend({ checkpointId: z.string() }),
    async run({ checkpointId, ...named }) {
      const { key, outline } = await open(named);
      const summaryOf = async (mark: CompactionMark | undefined): Promise<string> => {
        for await (const { entry } of outlines.entries(key, outline, mark?.index ?? 0, mark ? mark.index + 1 : 0))
          if (entry.type === 'compaction') return entry.summary;
        return '';
      };
      const place = outline.compactions.findIndex(({ id }) => id === checkpointId);
      const mark = outline.compactions[place];
      if (!mark) throw new ThreadkeepError('NO_CHECKPOINT', `The conversation of ${key} has no such compaction.`);
      return droppedBy(
        await summaryOf(mark),
        await summaryOf(outline.compactions[place - 1]),
        outlines.entries(key, outline, mark.from, mark.to),
      );
    },
  });
}
