// Reads the run state that a job comes with. OpenClaw once kept it in the job itself, and now keeps it beside the jobs.
import { type Job, nextRun } from './job.js';
import type { JobState } from './jobs.js';

type State = JobState['state'];

/** OpenClaw's timer can start a run a little before its time. */
const EARLY_MS = 2000;

/** A line of a job's run log. */
export interface LoggedRun {
  runId?: unknown;
  runAtMs?: unknown;
  ts?: unknown;
}

/** A job's state, wherever it is kept. */
export function stateOf(job: Job, stored: JobState | undefined): State {
  const { nextRunAtMs, ...inline } = Object(job.state) as State;
  // Nothing updates the state in the job, so its next time is stale once there is another state.
  return stored ? { ...inline, ...stored.state } : { ...inline, nextRunAtMs };
}

/** When a job is first due here. A time that its state names is kept if the schedule could have given it. */
export function firstDue(job: Job, { nextRunAtMs: named, lastRunAtMs }: State, now: number): number | undefined {
  const { schedule } = job;
  const scheduled = nextRun(job, now);
  if (typeof named !== 'number') return scheduled;
  if (schedule.kind === 'every') return named <= now + schedule.everyMs ? named : scheduled;
  if (schedule.kind === 'cron') return named <= now && nextRun(job, named - 1) === named ? named : scheduled;
  const isRetry = Number(lastRunAtMs) >= Date.parse(schedule.at) && named > Number(lastRunAtMs);
  return isRetry ? named : scheduled;
}

export const hasSucceeded = (state: State): boolean => (state.lastRunStatus ?? state.lastStatus) === 'ok';

/** Whether the state tells of a run without its time, and that could be the run for `due`. */
export const hasUndatedRun = (state: State, due: number): boolean =>
  state.lastRunAtMs === undefined && Boolean(state.lastRunStatus ?? state.lastStatus) && state.awaitedAtMs !== due;

/** Whether the run that is due at `due` has been started already, by OpenClaw or by us. */
export function wasStarted(
  job: Job,
  state: State,
  log: readonly LoggedRun[],
  { due, now }: { due: number; now: number },
): boolean {
  const { runningAtMs, lastRunAtMs, lastRunId, retries } = state;
  if (job.schedule.kind !== 'at') {
    // Our own runs, which have ids, can start late. The inbox knows by the id which time each was for.
    const starts = lastRunId ? [runningAtMs] : [runningAtMs, lastRunAtMs];
    // A start in the future was noted by a wrong clock, and must not hold the job back until then.
    return starts.some((start) => Number(start) >= due && Number(start) <= now);
  }
  if (retries) return false;
  // A next time after the job's own is that of a retry, and a success needs none.
  const time = hasSucceeded(state) ? Math.min(due, Date.parse(job.schedule.at)) : due;
  const runs: LoggedRun[] = [{ runAtMs: runningAtMs }, { runId: lastRunId, runAtMs: lastRunAtMs }, ...log];
  const isDueRun = ({ runId, runAtMs, ts }: LoggedRun): boolean =>
    Number(runAtMs ?? ts) >= time - (runId ? 0 : EARLY_MS) && !String(runId).includes('manual:');
  return hasUndatedRun(state, due) || runs.some(isDueRun);
}
