import { messageOf, type Origin, parseInput, timeZone, z } from '@threadkeep/sdk';
import { invalidRequest } from '@threadkeep/util';
import { Cron } from 'croner';
import { inCurrentForm } from './older-forms.js';

const MIN_EVERY_MS = 1000;

const schedule = z.discriminatedUnion('kind', [
  z.looseObject({ kind: z.literal('cron'), expr: z.string(), tz: timeZone.optional() }),
  z.looseObject({ kind: z.literal('every'), everyMs: z.int().min(MIN_EVERY_MS), anchorMs: z.number().optional() }),
  z.looseObject({
    kind: z.literal('at'),
    at: z.string().refine((text) => !Number.isNaN(Date.parse(text)), 'Give a time such as 2027-01-05T09:00:00Z'),
  }),
]);

const toolsAllow = z.array(z.string()).optional();
const turn = {
  toolsAllow,
  model: z.string().optional(),
  fallbacks: z.array(z.string()).optional(),
  thinking: z.string().optional(),
  timeoutSeconds: z.number().nonnegative().optional(),
  lightContext: z.boolean().optional(),
};
const payload = z.discriminatedUnion('kind', [
  z.looseObject({ kind: z.literal('agentTurn'), message: z.string().trim().min(1), ...turn }),
  z.looseObject({ kind: z.literal('systemEvent'), text: z.string().trim().min(1), ...turn }),
]);

const delivery = z.looseObject({
  mode: z.enum(['announce', 'none']).default('announce'),
  channel: z.string().default('last'),
  to: z.coerce.string().optional(),
  threadId: z.coerce.string().optional(),
  accountId: z.string().optional(),
  bestEffort: z.boolean().optional(),
});
const failureAlert = z.looseObject({ after: z.int().positive().optional() });

/** A job in OpenClaw's `jobs.json`, before it has an id. */
export const newJobSchema = z.looseObject({
  name: z.string().max(200).default(''),
  enabled: z.boolean().default(true),
  agentId: z.string().optional(),
  sessionKey: z.string().optional(),
  deleteAfterRun: z.boolean().optional(),
  schedule,
  sessionTarget: z
    .string()
    .regex(/^(main|isolated|current|session:.+)$/s, 'Give "main", "isolated", "current" or "session:<key>"')
    .default('isolated'),
  wakeMode: z.enum(['now', 'next-heartbeat']).default('now'),
  payload,
  toolsAllow,
  delivery: delivery.optional(),
  failureAlert: z.union([z.literal(false), failureAlert]).optional(),
});

const jobSchema = newJobSchema.extend({
  id: z.string().regex(/^\w[\w.-]{0,127}$/),
  createdAtMs: z.number().default(0),
  /** Why an import turned it off. */
  disabledReason: z.string().optional(),
  /** Set on a job that the `reminder` tool made, with where it was asked for. */
  reminder: z.object({ from: z.custom<Origin>().optional() }).optional(),
});

export type Job = z.output<typeof jobSchema>;

/** Fields that only describe a job, or that OpenClaw keeps for itself. */
const BOOKKEEPING = ['description', 'displayName', 'updatedAtMs', 'state', 'declarationKey', 'toolsAllowIsDefault'];

/** The first time after `now`, or a one-off's time. Throws for a schedule that cannot be read. */
export function nextRun(
  { schedule: when, createdAtMs }: Pick<Job, 'schedule' | 'createdAtMs'>,
  now: number,
): number | undefined {
  if (when.kind === 'at') return Date.parse(when.at);
  if (when.kind === 'cron') return new Cron(when.expr, { timezone: when.tz }).nextRun(new Date(now))?.getTime();
  const anchor = when.anchorMs ?? createdAtMs;
  return anchor > now ? anchor : now + when.everyMs - ((now - anchor) % when.everyMs);
}

export const identityOf = ({ enabled, schedule: when }: Job): string =>
  JSON.stringify({ version: 1, enabled, schedule: when });

/** Refuses what OpenClaw can do and we cannot, where running the rest of the job would do something else. */
export function checkSupported(job: unknown): void {
  const given = Object(job) as Partial<Record<string, Record<string, unknown> | null>>;
  const lacking: [boolean, string][] = [
    [
      ['on-exit', 'stream'].includes(String(given.schedule?.kind)),
      'Its schedule watches a command, and Threadkeep runs none.',
    ],
    [
      ['command', 'script'].includes(String(given.payload?.kind)),
      'It runs a command or a script, and Threadkeep runs none.',
    ],
    [Boolean(given.trigger), 'A script decides whether it runs, and Threadkeep runs none.'],
    [given.payload?.kind === 'heartbeat', 'It is a heartbeat; agents.defaults.heartbeat sets those.'],
    [Boolean(given.payload?.externalContentSource), 'Its message comes from outside, but a job runs as the owner.'],
    [given.delivery?.mode === 'webhook', 'Its answer goes to a webhook, and Threadkeep sends only to channels.'],
  ];
  const reason = lacking.find(([isNeeded]) => isNeeded)?.[1];
  if (reason) throw invalidRequest(reason);
}

/** Throws if a stored job cannot be run. */
export function parseJob(stored: unknown): Job {
  checkSupported(stored);
  const job = parseInput(jobSchema, inCurrentForm(stored), 'job');
  nextRun(job, job.createdAtMs);
  return job;
}

/** Why a stored job cannot run here as it would in OpenClaw. */
export function whyNotRunnable(stored: unknown): string | undefined {
  try {
    parseJob(stored);
    return undefined;
  } catch (error) {
    return messageOf(error);
  }
}

/** The job's fields that have no effect here. */
export function ignoredFields(job: Job): string[] {
  const unread = (prefix: string, fields: object | false | undefined, schema: z.ZodObject | undefined): string[] =>
    Object.entries(fields || {})
      .filter(([name, value]) => value && !(schema && name in schema.shape) && !BOOKKEEPING.includes(name))
      .map(([name]) => prefix + name);
  // OpenClaw writes this into every job of the operator's, and it restricts nothing.
  const isTrusted = (job.scheduledToolPolicy as { mode?: unknown } | undefined)?.mode === 'trusted';
  return [
    ...unread('', job, jobSchema).filter((name) => name !== 'scheduledToolPolicy' || !isTrusted),
    ...unread(
      'schedule.',
      job.schedule,
      schedule.options.find(({ shape }) => shape.kind.value === job.schedule.kind),
    ),
    ...unread(
      'payload.',
      job.payload,
      payload.options.find(({ shape }) => shape.kind.value === job.payload.kind),
    ),
    ...unread('delivery.', job.delivery, delivery),
    ...unread('failureAlert.', job.failureAlert, failureAlert),
  ];
}
