import { type Host, parseInput, ThreadkeepError, timeZone, z } from '@threadkeep/sdk';
import { Cron } from 'croner';

const JOBS = 'cron/jobs';
const STATES = 'cron/jobs-state';
const MIN_EVERY_MS = 1000;
const SHORTEST_ID_START = 4;

const schedule = z.discriminatedUnion('kind', [
  z.looseObject({
    kind: z.literal('cron'),
    expr: z.string(),
    tz: timeZone.optional(),
  }),
  z.looseObject({ kind: z.literal('every'), everyMs: z.int().min(MIN_EVERY_MS), anchorMs: z.number().optional() }),
  z.looseObject({
    kind: z.literal('at'),
    at: z.string().refine((text) => !Number.isNaN(Date.parse(text)), 'Give a time such as 2027-01-05T09:00:00Z'),
  }),
]);

const toolsAllow = z.array(z.string()).nullish();

/** A job in OpenClaw's `jobs.json`, before it has an id. */
export const newJobSchema = z.looseObject({
  name: z.string().max(200).default(''),
  enabled: z.boolean().default(true),
  agentId: z.string().optional(),
  deleteAfterRun: z.boolean().optional(),
  schedule,
  sessionTarget: z.string().default('isolated'),
  wakeMode: z.enum(['now', 'next-heartbeat']).default('now'),
  payload: z.discriminatedUnion('kind', [
    z.looseObject({
      kind: z.literal('agentTurn'),
      message: z.string().trim().min(1),
      model: z.string().optional(),
      thinking: z.string().optional(),
      toolsAllow,
    }),
    z.looseObject({ kind: z.literal('systemEvent'), text: z.string().trim().min(1), toolsAllow }),
  ]),
  toolsAllow,
  delivery: z
    .looseObject({ mode: z.string(), channel: z.string().default('last'), to: z.coerce.string().optional() })
    .prefault({ mode: 'none' }),
});
const jobSchema = newJobSchema.extend({
  id: z.string().regex(/^\w[\w.-]{0,127}$/),
  createdAtMs: z.number().default(0),
});

export type Job = z.output<typeof jobSchema>;

/** Why a stored job cannot run here as it would in OpenClaw. */
export function whyNotRunnable(stored: unknown): string | undefined {
  try {
    nextRun(parseInput(jobSchema, stored, 'job'), Date.now());
    return undefined;
  } catch (error) {
    return (error as Error).message;
  }
}

/** What changes as a job runs. */
export interface JobState {
  /** The schedule that `nextRunAtMs` was worked out for. */
  scheduleIdentity?: string;
  state: { nextRunAtMs?: number; clockCorrections?: number } & Record<string, unknown>;
}

/** The first time after `now`, or a one-off's time. Throws for a schedule that cannot be read. */
export function nextRun({ schedule: when, createdAtMs }: Job, now: number): number | undefined {
  if (when.kind === 'at') return Date.parse(when.at);
  if (when.kind === 'cron') return new Cron(when.expr, { timezone: when.tz }).nextRun(new Date(now))?.getTime();
  const anchor = when.anchorMs ?? createdAtMs;
  return anchor > now ? anchor : now + when.everyMs - ((now - anchor) % when.everyMs);
}

export const identityOf = ({ enabled, schedule: when }: Job): string =>
  JSON.stringify({ version: 1, enabled, schedule: when });

/** The two documents that hold the jobs. Fields that we do not know survive. */
export class JobBook {
  constructor(private readonly host: Host) {}

  /** The valid jobs, and what is wrong with the others. */
  async read(): Promise<{ jobs: Job[]; problems: string[] }> {
    const book: Awaited<ReturnType<JobBook['read']>> = { jobs: [], problems: [] };
    for (const [index, stored] of listIn(await this.host.use('records').readDocument(JOBS)).entries()) {
      try {
        const job = parseInput(jobSchema, stored, 'job');
        nextRun(job, this.host.clock.now());
        book.jobs.push(job);
      } catch (error) {
        book.problems.push(
          `The cron job ${JSON.stringify((stored as Named | null)?.id ?? `at place ${index + 1}`)} in ${JOBS}.json is skipped: ${(error as Error).message}`,
        );
      }
    }
    return book;
  }

  async find(name: string): Promise<Job> {
    return pick((await this.read()).jobs, name);
  }

  /** Also finds a job that is too broken to run. */
  async findStored(name: string): Promise<Named> {
    return pick(
      listIn(await this.host.use('records').readDocument(JOBS)).filter(
        (job) => typeof (job as Named | null)?.id === 'string',
      ) as Named[],
      name,
    );
  }

  async change(edit: (jobs: Job[]) => Job[]): Promise<void> {
    await this.host
      .use('records')
      .updateDocument(JOBS, (file) => ({ version: 1, ...(file as object), jobs: edit(listIn(file) as Job[]) }));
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

function listIn(file: unknown): unknown[] {
  const jobs: unknown = file === undefined ? [] : (file as { jobs?: unknown } | null)?.jobs;
  if (Array.isArray(jobs)) return jobs;
  throw new ThreadkeepError('DOCUMENT_DAMAGED', `${JOBS}.json has no "jobs" list. Repair the file or move it away.`);
}

type Named = Pick<Job, 'id' | 'name'>;

/** The job with this id, start of an id, or name. */
function pick<Found extends Named>(jobs: readonly Found[], name: string): Found {
  const exact = jobs.filter(({ id }) => id === name);
  const matches =
    exact.length > 0
      ? exact
      : jobs.filter((job) => (name.length >= SHORTEST_ID_START && job.id.startsWith(name)) || job.name === name);
  if (matches[0] && matches.length === 1) return matches[0];
  throw new ThreadkeepError(
    'NO_JOB',
    `${matches.length} cron jobs match "${name}". "threadkeep cron list" shows them.`,
  );
}
