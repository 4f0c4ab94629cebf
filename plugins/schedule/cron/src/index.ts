import { definePlugin, type Plugin } from '@threadkeep/sdk';
import { BUNDLED, repeat } from '@threadkeep/util';
import { JobBook } from './jobs.js';
import { registerMethods } from './methods.js';
import { reminderTool } from './reminder-tool.js';
import { tapReminders } from './reminders.js';
import { tapRuns } from './runs.js';
import { Scheduler } from './scheduler.js';
import { config } from './settings.js';

export { type Job, whyNotRunnable } from './job.js';

/** The jobs are read anew each time, so edits by a person or another gateway need no signal. */
const TICK_MS = 500;

/** Runs the jobs in OpenClaw's `cron/jobs.json`, logs their runs, and lets the agent set reminders. */
export const cron: Plugin = definePlugin({
  name: 'cron',
  ...BUNDLED,
  requires: ['inbox', 'records'],
  uses: ['storage', 'models'],
  config,
  setup(api) {
    const book = new JobBook(api);
    registerMethods(api, book);
    tapReminders(api, book);
    tapRuns(api, book);

    if (!api.config.cron.enabled) return;

    let isScheduling = false;
    api.registerTool(reminderTool(api, book, () => isScheduling));
    const scheduler = new Scheduler(api, book);
    api.onServe(() => {
      isScheduling = true;
      return repeat(api, 'Cron', TICK_MS, () => scheduler.tick());
    });
  },
});
