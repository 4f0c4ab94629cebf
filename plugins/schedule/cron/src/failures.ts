import type { Delivery, Turn, Withheld } from '@threadkeep/sdk';
import { failureOf } from '@threadkeep/transcript';
import type { Job } from './job.js';
import type { JobBook, JobState } from './jobs.js';
import { jobIdIn } from './runs.js';
import type { Config } from './settings.js';

/**
 * The wait before a failed run is tried again; undefined if it is not. The inbox has already waited out whatever
 * passes by itself, and a recurring job has its next time.
 */
export function retryWait(
  job: Job,
  { lastErrorCode, retries = 0 }: JobState['state'],
  { cron }: Config,
): number | undefined {
  const { maxAttempts, backoffMs, retryOn = ['timeout'] } = cron.retry;
  const isWorthIt = job.schedule.kind === 'at' && lastErrorCode === 'TURN_TIMED_OUT' && retryOn.includes('timeout');
  return isWorthIt && retries < maxAttempts ? (backoffMs[retries] ?? backoffMs.at(-1)) : undefined;
}

/** Whether a job's recipient hears of a failed run, and in what words. The reason may hold account details. */
export async function filterFailure(
  book: JobBook,
  config: Config,
  delivery: Delivery,
  { message, session }: Turn,
): Promise<Delivery | Withheld> {
  const jobId = delivery.kind === 'error' && message.system === 'cron' && jobIdIn(message.id);
  const job = jobId && (await book.read()).jobs.find(({ id }) => id === jobId);
  if (!job || !message.replyTo) return delivery;

  const state = (await book.states())[job.id]?.state ?? {};
  const lastErrorCode = session.branch.map(failureOf).findLast(Boolean)?.code;
  if (state.startedRunId === message.id && retryWait(job, { ...state, lastErrorCode }, config) !== undefined)
    return { withheld: 'the job will be tried again' };
  const general = config.cron.failureAlert;
  const alert = job.failureAlert ?? (general.enabled && !job.delivery?.bestEffort && general);
  const failures = (state.consecutiveErrors ?? 0) + 1;
  if (!alert || (job.schedule.kind !== 'at' && failures < (alert.after ?? general.after)))
    return { withheld: 'failureAlert' };
  const name = JSON.stringify(job.name || job.id);
  return { ...delivery, text: `The scheduled job ${name} failed. "threadkeep cron list" shows the operator why.` };
}
