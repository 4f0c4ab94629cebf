// Decides when each job runs. Its state may be OpenClaw's, which once kept it in the job itself, and now keeps it beside the jobs.
import { hasActiveRun } from '@threadkeep/conventions';
import { type IdentifiedMessage, isThreadkeepError, messageOf, parseKey } from '@threadkeep/sdk';
import { onceEach } from '@threadkeep/util';
import { identityOf, type Job, nextRun } from './job.js';
import { type JobBook, type JobState, RUNS } from './jobs.js';
import { messageFor } from './message.js';
import { retryWait } from './runs.js';
import type { CronApi } from './settings.js';

const CLOCK_TOLERANCE_MS = 60_000;

type State = JobState['state'];

/** OpenClaw's timer can start a run a little before its time. */
const EARLY_MS = 2000;

/** A line of a job's run log. */
interface LoggedRun {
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
function firstDue(job: Job, { nextRunAtMs: named, lastRunAtMs }: State, now: number): number | undefined {
  const { schedule } = job;
  const scheduled = nextRun(job, now);
  if (typeof named !== 'number') return scheduled;
  if (schedule.kind === 'every') return named <= now + schedule.everyMs ? named : scheduled;
  if (schedule.kind === 'cron') return named <= now && nextRun(job, named - 1) === named ? named : scheduled;
  const isRetry = Number(lastRunAtMs) >= Date.parse(schedule.at) && named > Number(lastRunAtMs);
  return isRetry ? named : scheduled;
}

const hasSucceeded = (state: State): boolean => (state.lastRunStatus ?? state.lastStatus) === 'ok';

/** Whether the state tells of a run without its time, and that could be the run for `due`. */
const hasUndatedRun = (state: State, due: number): boolean =>
  state.lastRunAtMs === undefined && Boolean(state.lastRunStatus ?? state.lastStatus) && state.awaitedAtMs !== due;

/** Whether the run that is due at `due` has been started already, by OpenClaw or by us. */
function wasStarted(job: Job, state: State, log: readonly LoggedRun[], due: number, now: number): boolean {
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

/** Fires the jobs that are due. A time that was missed while no gateway ran fires once. */
export class Scheduler {
  readonly #report = onceEach((problem) => this.host.log.error(problem));

  constructor(
    private readonly host: CronApi,
    private readonly book: JobBook,
  ) {}

  /** Never rejects: one bad job must not stop the others. */
  async tick(): Promise<void> {
    try {
      const { jobs, unrunnable } = await this.book.read();
      const states = jobs.length > 0 ? await this.book.states() : {};
      for (const job of unrunnable) if (job.stored.enabled !== false) this.#report(job.problem);
      for (const job of jobs.filter(({ enabled }) => enabled)) {
        await this.#advance(job, states[job.id]).catch((error: unknown) =>
          this.#report(`Cron job "${job.name || job.id}" did not start: ${messageOf(error)}`),
        );
      }
    } catch (error) {
      this.#report(messageOf(error));
    }
  }

  async #advance(job: Job, stored: JobState | undefined): Promise<void> {
    const { host, book } = this;
    const now = host.clock.now();
    const state = stateOf(job, stored);
    if (stored?.scheduleIdentity !== identityOf(job)) {
      const isRescheduled = stored?.scheduleIdentity !== undefined;
      const nextRunAtMs = isRescheduled ? nextRun(job, now) : firstDue(job, state, now);
      return book.note(
        job.id,
        { ...(!stored && state), nextRunAtMs, startedRunId: undefined, retries: undefined },
        identityOf(job),
      );
    }
    const { nextRunAtMs: due, clockCorrections, startedRunId } = state;
    if (typeof due !== 'number') return startedRunId ? this.#endOneOff(job, startedRunId) : this.#schedule(job, now);
    const isOneOff = job.schedule.kind === 'at';
    if (isOneOff && due > now && due === nextRun(job, now) && hasUndatedRun(state, due))
      return book.note(job.id, { awaitedAtMs: due });
    if (due > now) return this.#correctForClock(job, state, due, now);

    const log = isOneOff ? await host.use('records').readLog(RUNS + job.id) : [];
    if (!startedRunId && wasStarted(job, state, log.map(Object) as LoggedRun[], due, now)) {
      if (!isOneOff) return book.note(job.id, { nextRunAtMs: nextRun(job, now), runningAtMs: undefined });
      await book.note(job.id, { nextRunAtMs: undefined });
      return job.deleteAfterRun && hasSucceeded(state) ? book.remove(job.id) : book.disable(job.id);
    }

    const message = await messageFor(host, job, clockCorrections ? `${due}.${clockCorrections}` : String(due));
    if (isOneOff) await book.note(job.id, { startedRunId: message.id });
    await this.#fire(message, isOneOff);
    // Only now, so that a crash in between repeats the id instead of losing the run.
    if (isOneOff && job.reminder) return book.remove(job.id);
    await book.note(job.id, { nextRunAtMs: isOneOff ? undefined : nextRun(job, now) });
  }

  async #schedule(job: Job, now: number): Promise<void> {
    const nextRunAtMs = nextRun(job, now);
    if (nextRunAtMs !== undefined) await this.book.note(job.id, { nextRunAtMs });
  }

  /** A one-off stays until its run has ended, so that it can be tried again. One that failed is kept, to be seen. */
  async #endOneOff(job: Job, runId: string): Promise<void> {
    const { host, book } = this;
    const { key } = await host.route(await messageFor(host, job, ''));
    if ((await host.use('inbox').waiting(key)).some(({ id }) => id === runId)) return;
    const state = (await book.states())[job.id]?.state;
    if (state?.startedRunId !== runId) return;
    const hasFailed = state.lastRunId === runId && state.lastRunStatus === 'error';
    const wait = hasFailed ? retryWait(job, state, host.config) : undefined;
    if (wait === undefined) return job.deleteAfterRun && !hasFailed ? book.remove(job.id) : book.disable(job.id);
    // Counted from the run's end, so that every gateway comes to the same time, and so to the same id.
    const endedAt = Number(state.lastRunAtMs) + Number(state.lastDurationMs);
    await book.note(job.id, {
      nextRunAtMs: endedAt + wait,
      startedRunId: undefined,
      retries: (state.retries ?? 0) + 1,
    });
  }

  async #fire(message: IdentifiedMessage, isOneOff: boolean): Promise<void> {
    const inbox = this.host.use('inbox');
    const { key } = await this.host.route(message);
    // An isolated run that is still going takes the place of the next, so slow jobs do not pile up.
    if (parseKey(key).automation === 'cron' && !isOneOff && (await hasActiveRun(this.host, key))) return;
    await inbox.accept(message).catch((error: unknown) => {
      // The time has fired, and the job was edited before that was noted.
      if (!isThreadkeepError(error, 'ID_REUSED')) throw error;
    });
  }

  /** A time beyond the schedule's next was worked out while the clock was ahead. Its run may have fired early, so ids change. */
  async #correctForClock(job: Job, state: JobState['state'], due: number, now: number): Promise<void> {
    if (job.schedule.kind === 'at') return;
    // Gateways' clocks differ a little, and one that is behind must not fire a time again.
    const soon = now + CLOCK_TOLERANCE_MS;
    // OpenClaw counts an interval from the last run, and not from the anchor.
    const latest = job.schedule.kind === 'every' ? soon + job.schedule.everyMs : nextRun(job, soon);
    if (latest === undefined || due <= latest) return;
    await this.book.note(job.id, {
      nextRunAtMs: nextRun(job, now),
      clockCorrections: (state.clockCorrections ?? 0) + 1,
    });
  }
}
