import { randomUUID } from 'node:crypto';
import { checkAddress } from '@threadkeep/conventions';
import { type Host, messageOf, type PluginApi, ThreadkeepError, z } from '@threadkeep/sdk';
import { invalidRequest } from '@threadkeep/util';
import { checkJobs } from './doctor.js';
import { stateOf } from './earlier-runs.js';
import { checkSupported, identityOf, type Job, newJobSchema, nextRun } from './job.js';
import { describeUnrunnable, type JobBook } from './jobs.js';
import type { JobMessages } from './message.js';
import { inCurrentForm } from './older-forms.js';

const MAX_JOBS = 1000;
const LATE_MS = 60_000;
const id = z.string().min(1);

export function registerMethods(
  api: Host & Pick<PluginApi, 'registerMethod'>,
  book: JobBook,
  messages: JobMessages,
): void {
  function firstRun(job: Job): number | undefined {
    const { schedule } = job;
    if (schedule.kind === 'at' && Date.parse(schedule.at) < api.clock.now() - LATE_MS)
      throw invalidRequest(`${schedule.at} is in the past.`);
    try {
      return nextRun(job, api.clock.now());
    } catch (error) {
      throw invalidRequest(`Cannot read the schedule: ${messageOf(error)}`);
    }
  }

  api.registerMethod({
    name: 'cron.add',
    description: 'Adds a job, given in the form of `jobs.json`.',
    params: z.preprocess(inCurrentForm, newJobSchema),
    async run(given) {
      checkSupported(given);
      const job: Job = { ...given, id: randomUUID(), createdAtMs: api.clock.now() };
      const state = { nextRunAtMs: firstRun(job) };
      const message = await messages.for(job, '');
      await api.route(message);
      if (message.replyTo) checkAddress(api, message.replyTo);
      await book.change((jobs) => {
        if (jobs.filter((each) => !each?.reminder).length >= MAX_JOBS)
          throw invalidRequest(`There are already ${MAX_JOBS} cron jobs.`);
        return [...jobs, { ...job, state: {} }];
      });
      await book.note(job.id, state, identityOf(job));
      return { ...job, state };
    },
  });

  api.registerMethod({
    name: 'cron.list',
    description: 'Lists the jobs, with their next and last runs.',
    readOnly: true,
    params: z.object({}),
    async run() {
      const [{ jobs, unrunnable }, states] = await Promise.all([book.read(), book.states()]);
      return {
        jobs: jobs.map((job) => ({ ...job, state: stateOf(job, states[job.id]) })),
        problems: unrunnable.map(describeUnrunnable),
      };
    },
  });

  api.registerMethod({
    name: 'cron.run',
    description: 'Runs a job now. With `wait`, it answers when the run has ended.',
    params: z.strictObject({ id, mode: z.literal('force').optional(), wait: z.boolean().optional() }),
    async run(params, { signal }) {
      const message = await messages.for(await book.find(params.id), `manual:${randomUUID()}`);
      if (!params.wait)
        return {
          ok: true,
          enqueued: true,
          runId: message.id,
          sessionKey: (await api.use('inbox').accept(message)).sessionKey,
        };
      const { error, sessionKey, sessionId, replies, undelivered } = await api.handle(message, { signal });
      if (error) throw error;
      if (undelivered.length > 0)
        throw new ThreadkeepError(
          'NOT_DELIVERED',
          `The job ran, but its answer was not delivered. "threadkeep sessions show ${sessionKey}" has it.`,
        );
      return { ok: true, runId: message.id, sessionKey, sessionId, replies };
    },
  });

  api.registerMethod({
    name: 'cron.runs',
    description: 'A job’s latest runs, newest first.',
    readOnly: true,
    params: z.strictObject({ id, limit: z.int().positive().default(50) }),
    async run(params) {
      const runs = await api.use('records').readLog(`cron/runs/${(await book.find(params.id)).id}`);
      return { entries: runs.slice(-params.limit).reverse(), total: runs.length, hasMore: runs.length > params.limit };
    },
  });

  api.registerMethod({
    name: 'cron.remove',
    description: 'Removes a job. Its run log stays.',
    params: z.strictObject({ id }),
    async run(params) {
      const job = await book.findStored(params.id);
      await book.remove(job.id);
      return { ok: true, removed: true, id: job.id, name: job.name };
    },
  });

  api.registerMethod({
    name: 'cron.check',
    description: 'For `doctor`: the jobs that cannot be run or have nowhere to send, and the fields that are ignored.',
    params: z.strictObject({}),
    run: async () => ({ findings: await checkJobs(api, book, messages) }),
  });
}
