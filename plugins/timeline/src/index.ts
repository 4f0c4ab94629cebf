import { definePlugin, type Plugin, ThreadkeepError, z } from '@threadkeep/sdk';
import { outgoingItems } from '@threadkeep/transcript';
import { BUNDLED, findSession, typeOfEvent } from '@threadkeep/util';
import { droppedBy } from './dropped.js';
import { type Item, itemOf } from './items.js';
import { recordMark } from './marks.js';
import { type CompactionMark, type Outline, type Point, thin } from './outline.js';
import { Outlines } from './outlines.js';

export type { Dropped } from './dropped.js';
export type { CompactionMark, Item, Point };

const PLOTTED_POINTS = 800;

/** What `sessions.timeline` returns. */
export interface Timeline {
  items: number;
  points: Point[];
  isEstimated: boolean;
  compactions: CompactionMark[];
  flushes: number[];
}

/** Shows what the model sees and what it has lost: the methods behind the console's view of a session. */
export const timeline: Plugin = definePlugin({
  name: 'timeline',
  ...BUNDLED,
  requires: ['storage'],
  uses: ['tokenizer', 'compactor'],
  setup(api) {
    const outlines = new Outlines(api);
    const open = async (named: string): Promise<{ key: string; outline: Outline }> => {
      const { route } = await findSession(api, { key: named });
      return { key: route.key, outline: await outlines.of(route) };
    };
    // It waits for the session's lane, which a long turn may hold.
    api.on('event', (event) => recordMark(api, event), { timeoutMs: Infinity });
    api.on('event', (event) => (typeOfEvent(event) === 'erased' ? outlines.forget(event.sessionKey) : undefined));

    api.registerMethod({
      name: 'sessions.timeline',
      description: 'The size of a session’s context over its conversation, with its compactions and flushes.',
      params: z.strictObject({ key: z.string() }),
      async run({ key }): Promise<Timeline> {
        const { places, points, isEstimated, compactions, flushes } = (await open(key)).outline;
        return { items: places.length, points: thin(points, PLOTTED_POINTS), isEstimated, compactions, flushes };
      },
    });

    api.registerMethod({
      name: 'sessions.page',
      description:
        'Items of the conversation, silent ones too: the last, or those `around` an item’s number or entry id. With `context`, only what the model sees.',
      params: z.strictObject({
        key: z.string(),
        around: z.union([z.int().nonnegative(), z.string()]).optional(),
        limit: z.int().min(1).max(500).default(100),
        context: z.boolean().optional(),
      }),
      async run({ key: named, around, limit, context }): Promise<{ items: Item[] }> {
        const { key, outline } = await open(named);
        const seen = outgoingItems((await api.read(key)).branch);
        if (context)
          return {
            items: seen.map(({ entry, message }) =>
              itemOf(
                entry.type === 'message' ? { ...entry, message } : entry,
                outline.indexes.get(entry.id) ?? 0,
                outline,
                true,
              ),
            ),
          };

        const centre = (typeof around === 'string' ? outline.indexes.get(around) : around) ?? Infinity;
        const from = Math.max(0, Math.min(centre - Math.floor(limit / 2), outline.places.length - limit));
        const inContext = new Set(seen.map(({ entry }) => entry.id));
        const items: Item[] = [];
        for await (const { entry, index } of outlines.entries(key, outline, from, from + limit))
          items.push(itemOf(entry, index, outline, inContext.has(entry.id)));
        return { items };
      },
    });

    api.registerMethod({
      name: 'sessions.dropped',
      description: 'The identifiers and requests that one compaction’s summary does not have word for word.',
      params: z.strictObject({ key: z.string(), checkpointId: z.string() }),
      async run({ key: named, checkpointId }) {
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
  },
});
