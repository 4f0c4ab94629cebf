import { checkAddress } from '@threadkeep/conventions';
import { type Finding, type Host, messageOf } from '@threadkeep/sdk';
import { ignoredFields, type Job } from './job.js';
import { describeUnrunnable, type JobBook } from './jobs.js';
import type { JobMessages } from './message.js';

async function deliveryProblem(host: Host, job: Job, messages: JobMessages): Promise<string | undefined> {
  try {
    if (job.delivery?.mode !== 'none') checkAddress(host, (await messages.for(job, '')).replyTo);
    return undefined;
  } catch (error) {
    return messageOf(error);
  }
}

async function modelProblems(host: Host, { payload: { model, fallbacks = [] } }: Job): Promise<string[]> {
  const problemOf = async (name: string): Promise<string | undefined> =>
    host
      .find('models')
      ?.resolve(name)
      .then(() => undefined, messageOf);
  const problems = await Promise.all([...(model ? [model] : []), ...fallbacks].map(problemOf));
  return problems.filter((problem) => problem !== undefined);
}

export async function checkJobs(host: Host, book: JobBook, messages: JobMessages): Promise<Finding[]> {
  const { jobs, unrunnable } = await book.read();
  const findings = unrunnable.map(
    (job): Finding => ({ level: job.stored.enabled === false ? 'warning' : 'error', message: describeUnrunnable(job) }),
  );
  for (const job of jobs.filter(({ reminder }) => !reminder)) {
    const warn = (problem: string): unknown =>
      findings.push({ level: 'warning', message: `The cron job ${JSON.stringify(job.name || job.id)} ${problem}` });
    const ignored = ignoredFields(job);
    if (ignored.length > 0) warn(`has fields that are ignored: ${ignored.join(', ')}.`);
    if (!job.enabled && job.disabledReason) warn(`is disabled: ${job.disabledReason}`);
    if (!job.enabled) continue;
    for (const problem of await modelProblems(host, job)) warn(`names a model that cannot be used. ${problem}`);
    const problem = await deliveryProblem(host, job, messages);
    if (problem) warn(`cannot send its answer. ${problem}`);
  }
  return findings;
}
