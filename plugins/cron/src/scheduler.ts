import { type Host, messageOf } from '@threadkeep/sdk';
import { identityOf, type Job, type JobBook, type JobState, nextRun } from './jobs.js';
import { messageFor } from './runs.js';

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
    if (due === undefined || due > now) return;

    const message = await messageFor(host, job, String(due));
    // An isolated run that is still going takes the place of the next, so slow jobs do not pile up.
    const isRunning = message.sessionKey?.startsWith('cron:') && host.isBusy((await host.route(message)).key);
    if (!isRunning) await host.use('inbox').accept(message);
    // Only now, so that a crash in between repeats the id instead of losing the run.
    await book.note(job.id, { nextRunAtMs: job.schedule.kind === 'at' ? undefined : nextRun(job, now) });
    if (job.schedule.kind !== 'at') return;
    await book.change((jobs) =>
      jobs.flatMap((each) => (each.id !== job.id ? [each] : job.deleteAfterRun ? [] : [{ ...each, enabled: false }])),
    );
  }

  #report(problem: string): void {
    if (!this.#reported.has(problem)) this.host.log.error(problem);
    this.#reported.add(problem);
  }
}
