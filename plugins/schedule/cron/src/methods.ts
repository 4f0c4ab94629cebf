import { randomUUID } from 'node:crypto';
import { checkAddress } from '@threadkeep/conventions';
import { type Finding, type Host, messageOf, ThreadkeepError, z } from '@threadkeep/sdk';
import { invalidRequest } from '@threadkeep/util';
import { checkSupported, identityOf, ignoredFields, inCurrentForm, type Job, newJobSchema, nextRun } from './job.js';
import { type JobBook, RUNS } from './jobs.js';
import { messageFor } from './message.js';
import { stateOf } from './scheduler.js';
import type { CronApi } from './settings.js';

async function deliveryProblem(host: CronApi, job: Job): Promise<string | undefined> {
  try {
    if (job.delivery?.mode !== 'none') checkAddress(host, (await messageFor(host, job, '')).replyTo);
    return undefined;
  } catch (error) {
    return messageOf(error);
  }
}

async function modelProblems(host: Host, { payload: { model, fallbacks = [] } }: Job): Promise<string[]> {
  const models = host.find('models');
  const names = [...(model ? [model] : []), ...fallbacks];
  const problems = await Promise.all(names.map(async (name) => models?.resolve(name).then(() => undefined, messageOf)));
  return problems.filter((problem) => problem !== undefined);
}

async function checkJobs(host: CronApi, book: JobBook): Promise<Finding[]> {
  const { jobs, unrunnable } = await book.read();
  const findings = unrunnable.map(
    (job): Finding => ({ level: job.stored.enabled === false ? 'warning' : 'error', message: job.problem }),
  );
  for (const job of jobs.filter(({ reminder }) => !reminder)) {
    const warn = (problem: string): unknown =>
      findings.push({ level: 'warning', message: `The cron job ${JSON.stringify(job.name || job.id)} ${problem}` });
    const ignored = ignoredFields(job);
    if (ignored.length > 0) warn(`has fields that are ignored: ${ignored.join(', ')}.`);
    if (!job.enabled && job.disabledReason) warn(`is disabled: ${job.disabledReason}`);
    if (!job.enabled) continue;
    for (const problem of await modelProblems(host, job)) warn(`names a model that cannot be used. ${problem}`);
    const problem = await deliveryProblem(host, job);
    if (problem) warn(`cannot send its answer. ${problem}`);
  }
  return findings;
}

const MAX_JOBS = 1000;
const LATE_MS = 60_000;
const id = z.string().min(1);

export function registerMethods(api: CronApi, book: JobBook): void {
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
      const message = await messageFor(api, job, '');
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
        problems: unrunnable.map(({ problem }) => problem),
      };
    },
  });

  api.registerMethod({
    name: 'cron.run',
    description: 'Runs a job now. With `wait`, it answers when the run has ended.',
    params: z.strictObject({ id, mode: z.literal('force').optional(), wait: z.boolean().optional() }),
    async run(params, { signal }) {
      const message = await messageFor(api, await book.find(params.id), `manual:${randomUUID()}`);
      if (!params.wait) {
        const { sessionKey } = await api.use('inbox').accept(message);
        return { ok: true, enqueued: true, runId: message.id, sessionKey };
      }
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
      const runs = await api.use('records').readLog(RUNS + (await book.find(params.id)).id);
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
    run: async () => ({ findings: await checkJobs(api, book) }),
  });
}
