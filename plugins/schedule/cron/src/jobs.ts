import { type Host, messageOf, ThreadkeepError } from '@threadkeep/sdk';
import { type Job, parseJob } from './job.js';

const JOBS = 'cron/jobs';
/** Starts the name of each job's run log. */
export const RUNS = 'cron/runs/';
const STATES = 'cron/jobs-state';
const SHORTEST_ID_START = 4;

export interface JobState {
  /** The schedule that `nextRunAtMs` was worked out for. */
  scheduleIdentity?: string;
  state: {
    nextRunAtMs?: number;
    clockCorrections?: number;
    /** The run of a one-off that has been started, and has not been looked at since it ended. */
    startedRunId?: string;
    /** How often a one-off has been tried again. */
    retries?: number;
    /** A one-off's time that was seen to be ahead, so that a run without a date was for an earlier one. */
    awaitedAtMs?: number;
    lastRunId?: string;
    lastErrorCode?: string;
    consecutiveErrors?: number;
  } & Record<string, unknown>;
}

/** A job as the file has it, which may be too broken to run. */
export type StoredJob = Partial<Job> & { jobId?: string };

/** A job that cannot be run, and why. */
interface Unrunnable {
  stored: StoredJob;
  problem: string;
}

const idOf = (stored: StoredJob | null): string | undefined => stored?.id ?? stored?.jobId;

/** The two documents that hold the jobs. Fields that we do not know survive. */
export class JobBook {
  /** The scheduler reads twice a second, and checking a thousand jobs takes far longer than comparing them. */
  #checked?: { text: string; jobs: Job[]; unrunnable: Unrunnable[] };

  constructor(private readonly host: Host) {}

  async read(): Promise<{ jobs: readonly Job[]; unrunnable: readonly Unrunnable[] }> {
    const list = listIn(await this.host.use('records').readDocument(JOBS));
    const text = JSON.stringify(list);
    if (this.#checked?.text === text) return this.#checked;
    const [jobs, unrunnable]: [Job[], Unrunnable[]] = [[], []];
    for (const [index, stored] of list.entries()) {
      try {
        jobs.push(parseJob(stored));
      } catch (error) {
        const label = JSON.stringify(idOf(stored) ?? `at place ${index + 1}`);
        const problem = `The cron job ${label} in ${JOBS}.json is skipped: ${messageOf(error)}`;
        unrunnable.push({ stored: stored ?? {}, problem });
      }
    }
    this.#checked = { text, jobs, unrunnable };
    return this.#checked;
  }

  async find(name: string): Promise<Job> {
    const { id } = await this.findStored(name);
    const { jobs, unrunnable } = await this.read();
    const job = jobs.find((each) => each.id === id);
    if (job) return job;
    const broken = unrunnable.find(({ stored }) => idOf(stored) === id);
    throw new ThreadkeepError('NO_JOB', broken?.problem ?? `The cron job "${name}" has been removed.`);
  }

  /** The job with this id, start of an id, or name. Also finds one that is too broken to run. */
  async findStored(name: string): Promise<{ id: string; name?: string }> {
    const jobs = listIn(await this.host.use('records').readDocument(JOBS)).flatMap((stored) => {
      const id = idOf(stored);
      return typeof id === 'string' ? [{ id, name: stored?.name }] : [];
    });
    const exact = jobs.filter(({ id }) => id === name);
    const others = jobs.filter(
      (job) => (name.length >= SHORTEST_ID_START && job.id.startsWith(name)) || job.name === name,
    );
    const matches = exact.length > 0 ? exact : others;
    if (matches[0] && matches.length === 1) return matches[0];
    throw new ThreadkeepError(
      'NO_JOB',
      `${matches.length} cron jobs match "${name}". "threadkeep cron list" shows them.`,
    );
  }

  async change(edit: (jobs: (StoredJob | null)[]) => (StoredJob | null)[]): Promise<void> {
    await this.host
      .use('records')
      .updateDocument(JOBS, (file) => ({ version: 1, ...(file as object), jobs: edit(listIn(file)) }));
  }

  async disable(id: string): Promise<void> {
    await this.change((jobs) => jobs.map((job) => (idOf(job) === id ? { ...job, enabled: false } : job)));
  }

  /** Its run log stays. */
  async remove(id: string): Promise<void> {
    await this.change((jobs) => jobs.filter((job) => idOf(job) !== id));
    await this.note(id, null);
  }

  async states(): Promise<Record<string, JobState | undefined>> {
    return statesIn(await this.host.use('records').readDocument(STATES));
  }

  /** Merges into a job's state; `null` removes it. */
  async note(id: string, state: JobState['state'] | null, scheduleIdentity?: string): Promise<void> {
    await this.host.use('records').updateDocument(STATES, (file) => {
      const { [id]: old, ...others } = statesIn(file);
      const own = {
        ...old,
        updatedAtMs: this.host.clock.now(),
        scheduleIdentity: scheduleIdentity ?? old?.scheduleIdentity,
        state: { ...old?.state, ...state },
      };
      return { version: 1, jobs: state ? { ...others, [id]: own } : others };
    });
  }
}

const statesIn = (file: unknown): Record<string, JobState | undefined> =>
  (file as { jobs?: Record<string, JobState> } | undefined)?.jobs ?? {};

function listIn(file: unknown): (StoredJob | null)[] {
  const jobs: unknown = file === undefined ? [] : (file as { jobs?: unknown } | null)?.jobs;
  if (Array.isArray(jobs)) return jobs as StoredJob[];
  throw new ThreadkeepError('DOCUMENT_DAMAGED', `${JOBS}.json has no "jobs" list. Repair the file or move it away.`);
}
