import { type Budget, definePlugin, messageOf, type Plugin, z } from '@threadkeep/sdk';
import { BUNDLED, findSession, withDeadline } from '@threadkeep/util';
import { Flusher } from './flusher.js';
import { showRecentNotes } from './recent-notes.js';
import { config, options } from './settings.js';

const SOFT_THRESHOLD_TOKENS = 4000;
const HEAD_START_MS = 5000;

/** Has the agent save lasting notes before a compaction or a reset takes the conversation away. */
export const memoryFlush: Plugin = definePlugin({
  name: 'memory-flush',
  ...BUNDLED,
  config,
  options,
  setup(api) {
    const settings = {
      ...api.config['agents.defaults.compaction.memoryFlush'],
      ...api.options,
      timeZone: api.config['agents.defaults.userTimezone'],
    };
    if (!settings.enabled) return;
    const flusher = new Flusher(api, settings);

    const thresholdOf = ({ threshold }: Budget): number =>
      Math.floor(threshold - (settings.softThresholdTokens ?? Math.min(SOFT_THRESHOLD_TOKENS, threshold / 6)));
    api.registerMethod({
      name: 'sessions.flushThreshold',
      description: 'The size of context above which a session’s notes are saved.',
      params: z.strictObject({ key: z.string() }),
      async run(named) {
        const { route } = await findSession(api, named);
        return {
          tokens: thresholdOf(
            (await api.use('compactor').inspect({ ...(await api.read(route.key)), branch: [] }, route)).budget,
          ),
        };
      },
    });

    api.on('afterTurn', async ({ session, route }, { status, request }) => {
      const compactor = api.find('compactor');
      if (!compactor || status !== 'answered' || flusher.isDone(session)) return;
      const { size, budget } = await compactor.inspect(session, route, request);
      if (size.tokens <= thresholdOf(budget)) return;
      const patch = flusher.start({ route, session: session.snapshot() });
      if (patch) await session.commit({ patch });
    });

    api.on(
      'beforeCompact',
      async ({ route, session, leaving, hurry }) => {
        const patch = flusher.start({ route, session, leaving });
        if (patch) {
          // Not awaited: the lane may be held by a turn that is waiting for this very compaction.
          api.background('Recording the memory flush', () =>
            api.hold(session.key, ({ row, commit }) => {
              const cycle = session.row?.compactionCount ?? 0;
              // That turn may have gone on to record the next cycle's flush.
              if ((row?.memoryFlushCompactionCount ?? 0) > cycle) return undefined;
              const wasRotated = (row?.compactionCount ?? 0) > cycle;
              return row?.sessionId === session.row?.sessionId || wasRotated ? commit({ patch }) : undefined;
            }),
          );
        }
        // The flush has its own copy of the history, so the summary need not wait for a slow one, nor a turn for any.
        await withDeadline({ ms: HEAD_START_MS, what: 'The flush', signal: hurry }, () =>
          flusher.settled(session.key),
        ).catch(() => {});
      },
      { order: 'post' },
    );

    api.on('event', (event) => {
      if (event.type !== 'reset') return;
      const { sessionKey, route, previous } = event;
      if (!flusher.start({ route, session: previous })) return;
      api.background('Passing on the notes', async () => {
        await flusher.settled(sessionKey);
        await api.hold(sessionKey, ({ row, commit }) => row && commit({ patch: { memoryNotesPending: true } }));
      });
    });

    api.on(
      'beforeTurn',
      (turn) =>
        showRecentNotes(api, turn).catch((error: unknown) =>
          api.log.info(`Recent notes were left out: ${messageOf(error)}`),
        ),
      { order: 'post' },
    );
  },
});
