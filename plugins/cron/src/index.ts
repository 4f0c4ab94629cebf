import { definePlugin, type Plugin, z } from '@threadkeep/sdk';
import { BUNDLED, repeat } from '@threadkeep/util';
import { tapErasure } from './erasure.js';
import { JobBook } from './jobs.js';
import { registerMethods } from './methods.js';
import { isolate, recordFailure, recordRun } from './runs.js';
import { Scheduler } from './scheduler.js';

export { type Job, whyNotRunnable } from './jobs.js';

/** The jobs are read anew each time, so edits by a person or another gateway need no signal. */
const TICK_MS = 500;

/** Runs the jobs in OpenClaw's `cron/jobs.json`, and logs their runs. */
export const cron: Plugin = definePlugin({
  name: 'cron',
  ...BUNDLED,
  requires: ['inbox', 'records'],
  uses: ['storage'],
  config: { cron: z.object({ enabled: z.boolean().default(true).describe('Whether the gateway fires jobs.') }) },
  setup(api) {
    const book = new JobBook(api);
    registerMethods(api, book);
    tapErasure(api, book);
    api.on('openSession', (change, turn) => isolate(api, change, turn), { order: 'post' });
    api.on('afterTurn', (turn, outcome) => recordRun(api, book, turn, outcome));
    api.on('event', (event) => (event.type === 'deadLetter' ? recordFailure(api, book, event) : undefined));

    const scheduler = new Scheduler(api, book);
    if (api.config.cron.enabled) api.onServe(() => repeat(api, 'Cron', TICK_MS, () => scheduler.tick()));
  },
});
