import { randomUUID } from 'node:crypto';
import { type Host, messageOf, type PluginApi, ThreadkeepError, z } from '@threadkeep/sdk';
import { checkAddress } from '@threadkeep/util';
import { identityOf, type Job, type JobBook, newJobSchema, nextRun } from './jobs.js';
import { messageFor } from './runs.js';

const MAX_JOBS = 1000;
const LATE_MS = 60_000;
const id = z.string().min(1);

export function registerMethods(api: Host & Pick<PluginApi, 'registerMethod'>, book: JobBook): void {
  function firstRun(job: Job): number | undefined {
    const { schedule } = job;
    if (schedule.kind === 'at' && Date.parse(schedule.at) < api.clock.now() - LATE_MS)
      throw new ThreadkeepError('INVALID_REQUEST', `${schedule.at} is in the past.`);
    try {
      return nextRun(job, api.clock.now());
    } catch (error) {
      throw new ThreadkeepError('INVALID_REQUEST', `Cannot read the schedule: ${messageOf(error)}`);
    }
  }

  api.registerMethod({
    name: 'cron.add',
    description: 'Adds a job, given in the form of `jobs.json`.',
    params: newJobSchema,
    async run(given) {
      const job = { ...given, id: randomUUID(), createdAtMs: api.clock.now() };
      const state = { nextRunAtMs: firstRun(job) };
      const message = await messageFor(api, job, '');
      await api.route(message);
      if (message.replyTo) checkAddress(api, message.replyTo);
      await book.change((jobs) => {
        if (jobs.length >= MAX_JOBS)
          throw new ThreadkeepError('INVALID_REQUEST', `There are already ${MAX_JOBS} cron jobs.`);
        return [...jobs, { ...job, state: {} }];
      });
      await book.note(job.id, state, identityOf(job));
      return { ...job, state };
    },
  });

  api.registerMethod({
    name: 'cron.list',
    description: 'Lists the jobs, with their next and last runs.',
    params: z.object({}),
    async run() {
      const [{ jobs, problems }, states] = await Promise.all([book.read(), book.states()]);
      return { jobs: jobs.map((job) => ({ ...job, state: states[job.id]?.state ?? {} })), problems };
    },
  });

  api.registerMethod({
    name: 'cron.run',
    description: 'Runs a job now. With `wait`, it answers when the run has ended.',
    params: z.strictObject({ id, mode: z.literal('force').optional(), wait: z.boolean().optional() }),
    async run(params, { signal }) {
      const message = await messageFor(api, await book.find(params.id), `manual:${randomUUID()}`);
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
      await book.change((jobs) => jobs.filter((each) => each?.id !== job.id));
      await book.note(job.id, null);
      return { ok: true, removed: true, id: job.id, name: job.name };
    },
  });

  api.registerMethod({
    name: 'cron.check',
    description: 'For `doctor`: the jobs that cannot be read.',
    params: z.strictObject({}),
    run: async () => ({ findings: (await book.read()).problems.map((message) => ({ level: 'error', message })) }),
  });
}
