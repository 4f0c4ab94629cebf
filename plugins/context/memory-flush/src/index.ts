import { findSession } from '@threadkeep/conventions';
import { type Budget, definePlugin, messageOf, type Plugin, z } from '@threadkeep/sdk';
import { BUNDLED, repeat, typeOfEvent } from '@threadkeep/util';
import { Flusher } from './flusher.js';
import { showRecentNotes } from './recent-notes.js';
import { config, options } from './settings.js';

const SOFT_THRESHOLD_TOKENS = 4000;
const START_TIMEOUT_MS = 1000;

/** How often to look for the flushes of a gateway that has died. */
const RESUME_EVERY_MS = 60_000;

/** Has the agent save lasting notes before a compaction or a reset takes the conversation away. */
export const memoryFlush: Plugin = definePlugin({
  name: 'memory-flush',
  ...BUNDLED,
  uses: ['storage', 'records', 'models', 'runner', 'tokenizer', 'compactor', 'workspace'],
  rowFields: {
    memoryFlushAt: { schema: z.number(), lifetime: 'conversation' },
    memoryFlushCompactionCount: { schema: z.int(), lifetime: 'conversation' },
    memoryNotesPending: { schema: z.boolean(), lifetime: 'key' },
  },
  config,
  options,
  setup(api) {
    const settings = {
      ...api.config['agents.defaults.compaction.memoryFlush'],
      ...api.options,
      thinkingLevel: api.config['agents.defaults.compaction.thinkingLevel'],
      timeZone: api.config['agents.defaults.userTimezone'],
    };
    const flusher = new Flusher(api, settings);
    api.on('eraseSession', ({ route }) => flusher.erase(route.key), { order: 'pre' });
    api.on('event', (event) => {
      if (typeOfEvent(event) === 'erasing') flusher.cancel(event.sessionKey);
    });
    const startup = api.config['agents.defaults.startupContext'];
    if (startup.enabled)
      api.on(
        'beforeTurn',
        (turn) =>
          showRecentNotes(api, turn, startup.dailyMemoryDays).catch((error: unknown) =>
            api.log.info(`Recent notes were left out: ${messageOf(error)}`),
          ),
        { order: 'post' },
      );
    if (!settings.enabled) return;

    const thresholdOf = ({ threshold }: Budget): number =>
      Math.floor(threshold - (settings.softThresholdTokens ?? Math.min(SOFT_THRESHOLD_TOKENS, threshold / 6)));
    api.registerMethod({
      name: 'sessions.flushThreshold',
      description: 'The size of context above which a session’s notes are saved.',
      readOnly: true,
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

    api.on('settle', async ({ session, route, request, models, ownModel }, { status, usage }) => {
      const compactor = api.find('compactor');
      // A model that is only passing through has its own window, and counts in its own way.
      if (!compactor || !request || ownModel || status !== 'answered' || flusher.isDone(session)) return;
      const { size, budget } = await compactor.inspect(session, route, request, usage);
      if (size.tokens > thresholdOf(budget)) void flusher.start({ route, session: session.snapshot(), models });
    });

    // The flush has its own copy of the history, so it only has to be under way, and then runs beside the summary.
    api.on('compactionDue', (compaction) => flusher.start(compaction), { timeoutMs: START_TIMEOUT_MS });

    api.on('event', (event) => {
      if (event.type === 'reset') void flusher.start({ route: event.route, session: event.previous });
    });

    api.onServe(() => {
      api.background('Resuming memory flushes', () => flusher.resume());
      return repeat(api, 'Resuming memory flushes', RESUME_EVERY_MS, () => flusher.resume());
    });
  },
});
