import { type PluginApi, z } from '@threadkeep/sdk';
import { LRUCache } from 'lru-cache';
import { isItem } from './items.js';

const MAX_RUNNING = 10_000;
const ENDS_OF_A_COMPACTION = ['summaryWritten', 'compacted', 'reset', 'removed'];

/** What `sessions.activity` returns. */
export interface Activity {
  /** The turn that this gateway is running, whoever started it. */
  turn?: {
    messageId?: string;
    startedAt: number;
    /** The latest response so far, and the item that it follows. */
    draft?: { text: string; afterId?: string };
  };
  /** A summary is being written or, with `failure`, the latest one failed. It is forgotten at a restart. */
  compaction?: { failure?: string };
}

/** Keeps the running turns, so that a page that opens in the middle of one can show it. */
export function registerActivity(api: PluginApi): void {
  // An attempt that will be repeated has no `afterTurn`. Its entry is stale once the session is free.
  const running = new LRUCache<string, NonNullable<Activity['turn']>>({ max: MAX_RUNNING });

  api.on('prepareContext', (_request, { turn }) => {
    if (!turn || running.get(turn.route.key)?.startedAt === turn.startedAt) return;
    running.set(turn.route.key, { messageId: turn.message.id, startedAt: turn.startedAt });
  });
  api.on('afterTurn', ({ route }) => void running.delete(route.key));
  api.on('eraseSession', ({ route }) => void running.delete(route.key));
  api.on(
    'filterDelivery',
    ({ kind, text }, { route, session }) => {
      const turn = kind === 'draft' && running.get(route.key);
      if (turn) turn.draft = { text, afterId: session.branch.findLast(isItem)?.id };
    },
    { order: 'post' },
  );

  const compactions = new LRUCache<string, NonNullable<Activity['compaction']>>({ max: MAX_RUNNING });
  api.on('planSummary', ({ params }) => void compactions.set(params.sessionKey, {}));
  api.on('event', (event) => {
    // One that a reset has cancelled fails too, and is no news.
    if (event.type === 'compactionFailed' && compactions.has(event.sessionKey))
      compactions.set(event.sessionKey, { failure: api.redact(event.reason) });
    else if (ENDS_OF_A_COMPACTION.includes(event.type)) compactions.delete(event.sessionKey);
  });

  api.registerMethod({
    name: 'sessions.activity',
    description:
      'The turn that this gateway is running in a session, with its answer so far, and how its compaction stands.',
    readOnly: true,
    params: z.strictObject({ key: z.string() }),
    async run(params): Promise<Activity> {
      const { key } = await api.resolve(params.key);
      return { turn: api.isBusy(key) ? running.get(key) : undefined, compaction: compactions.get(key) };
    },
  });
}
