import { type Host, type IdentifiedMessage, isThreadkeepError, messageOf, parseKey } from '@threadkeep/sdk';
import { identityOf, type Job, type JobBook, type JobState, nextRun } from './jobs.js';
import { messageFor } from './runs.js';

const CLOCK_TOLERANCE_MS = 60_000;

/** Fires the jobs that are due. A time that was missed while no gateway ran fires once. */
export class Scheduler {
  readonly #reported = new Set<string>();

  constructor(
    private readonly host: Host,
    private readonly book: JobBook,
  ) {}

  /** Never rejects: one bad job must not stop the others. */
  async tick(): Promise<void> {
    try {
      const { jobs, problems } = await this.book.read();
      const states = jobs.length > 0 ? await this.book.states() : {};
      for (const problem of problems) this.#report(problem);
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
    if (stored?.scheduleIdentity !== identityOf(job))
      return book.note(job.id, { nextRunAtMs: nextRun(job, now) }, identityOf(job));
    const due = stored.state.nextRunAtMs;
    if (due === undefined) return;
    if (due > now) return this.#correctForClock(job, stored, due, now);

    const { clockCorrections } = stored.state;
    await this.#fire(await messageFor(host, job, clockCorrections ? `${due}.${clockCorrections}` : String(due)));
    // Only now, so that a crash in between repeats the id instead of losing the run.
    await book.note(job.id, { nextRunAtMs: job.schedule.kind === 'at' ? undefined : nextRun(job, now) });
    if (job.schedule.kind !== 'at') return;
    await book.change((jobs) =>
      jobs.flatMap((each) => (each.id !== job.id ? [each] : job.deleteAfterRun ? [] : [{ ...each, enabled: false }])),
    );
  }

  async #fire(message: IdentifiedMessage): Promise<void> {
    const inbox = this.host.use('inbox');
    const { key } = await this.host.route(message);
    // An isolated run that is still going takes the place of the next, so slow jobs do not pile up.
    const isIsolated = parseKey(key).automation === 'cron';
    if (isIsolated && (this.host.isBusy(key) || (await inbox.waiting(key)).length > 0)) return;
    await inbox.accept(message).catch((error: unknown) => {
      // The time has fired, and the job was edited before that was noted.
      if (!isThreadkeepError(error, 'ID_REUSED')) throw error;
    });
  }

  /** A time beyond the schedule's next was worked out while the clock was ahead. Its run may have fired early, so ids change. */
  async #correctForClock(job: Job, { state }: JobState, due: number, now: number): Promise<void> {
    // Gateways' clocks differ a little, and one that is behind must not fire a time again.
    const latest = nextRun(job, now + CLOCK_TOLERANCE_MS);
    if (latest === undefined || due <= latest) return;
    await this.book.note(job.id, {
      nextRunAtMs: nextRun(job, now),
      clockCorrections: (state.clockCorrections ?? 0) + 1,
    });
  }

  #report(problem: string): void {
    if (!this.#reported.has(problem)) this.host.log.error(problem);
    this.#reported.add(problem);
  }
}
