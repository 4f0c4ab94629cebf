import { definePlugin, type Plugin, type Turn, z } from '@threadkeep/sdk';
import { BUNDLED, repeat } from '@threadkeep/util';
import { JobBook } from './jobs.js';
import { registerMethods } from './methods.js';
import { isolate, recordRun } from './runs.js';
import { Scheduler } from './scheduler.js';

export type { Job } from './jobs.js';

/** The jobs are read anew each time, so edits by a person or another gateway need no signal. */
const TICK_MS = 500;

/** Runs the jobs in OpenClaw's `cron/jobs.json`, and logs their runs. */
export const cron: Plugin = definePlugin({
  name: 'cron',
  ...BUNDLED,
  requires: ['inbox'],
  config: { cron: z.object({ enabled: z.boolean().default(true).describe('Whether the gateway fires jobs.') }) },
  setup(api) {
    const book = new JobBook(api);
    const starts = new WeakMap<Turn, number>();
    registerMethods(api, book);
    api.on(
      'openSession',
      (change, turn) => (starts.set(turn, api.clock.now()), isolate(change, turn, api.clock.now())),
      { order: 'post' },
    );
    api.on('afterTurn', (turn, outcome) => recordRun(api, book, turn, outcome, starts.get(turn) ?? api.clock.now()));
    const scheduler = new Scheduler(api, book);
    if (api.config.cron.enabled) api.onServe(() => repeat(api, 'Cron', TICK_MS, () => scheduler.tick()));
  },
});
