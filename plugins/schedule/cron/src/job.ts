// One job: its schema, the older forms in which files still have it, and when it is next due.
import { messageOf, type Origin, parseInput, timeZone, z } from '@threadkeep/sdk';
import { invalidRequest, isObject, type JsonObject } from '@threadkeep/util';
import { Cron } from 'croner';

/** An ISO date, or a date and time, that names no offset. */
const WITHOUT_OFFSET = /^\d{4}-\d\d-\d\dT[\d:.]+$/;
const MIN_EVERY_MS = 1000;

const withoutNulls = (fields: JsonObject): JsonObject =>
  Object.fromEntries(Object.entries(fields).filter(([, value]) => value !== null && value !== undefined));

function currentSchedule({ atMs, cron, ...schedule }: JsonObject): JsonObject {
  const time = schedule.at ?? atMs;
  const text = typeof time === 'number' ? new Date(time).toJSON() : time;
  const at = typeof text === 'string' && WITHOUT_OFFSET.test(text) ? `${text}Z` : text;
  const expr = schedule.expr ?? cron;
  const kind = schedule.kind ?? (at ? 'at' : expr ? 'cron' : 'every');
  return withoutNulls({ ...schedule, kind, at, expr, tz: schedule.tz || undefined });
}

/** Where the answer goes was once said in the payload. */
function deliveryIn({
  deliver,
  channel,
  provider,
  to,
  bestEffortDeliver: bestEffort,
}: JsonObject): JsonObject | undefined {
  if (deliver === false) return { mode: 'none' };
  return deliver === true || to !== undefined ? { channel: channel ?? provider, to, bestEffort } : undefined;
}

function currentDelivery(delivery: JsonObject): JsonObject {
  return withoutNulls({ ...delivery, mode: delivery.mode === 'deliver' ? 'announce' : delivery.mode });
}

/** A job in the form that OpenClaw writes today. Files in use still have the older ones. What is malformed is left for the schema. */
export function inCurrentForm(stored: unknown): unknown {
  if (!isObject(stored) || !isObject(stored.payload)) return stored;
  const { jobId, ...job } = withoutNulls(stored);
  const { deliver, channel, provider, to, bestEffortDeliver, ...payload } = withoutNulls(stored.payload);
  const kind = payload.kind ?? (payload.text === undefined ? 'agentTurn' : 'systemEvent');
  const schedule = typeof job.schedule === 'string' ? { expr: job.schedule } : job.schedule;
  const delivery = job.delivery ?? deliveryIn({ deliver, channel, provider, to, bestEffortDeliver });
  return withoutNulls({
    ...job,
    id: job.id ?? jobId,
    schedule: isObject(schedule) ? currentSchedule(schedule) : schedule,
    sessionTarget: job.sessionTarget ?? (kind === 'systemEvent' ? 'main' : 'isolated'),
    payload: { ...payload, kind },
    delivery: isObject(delivery) ? currentDelivery(delivery) : delivery,
  });
}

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
  if (['on-exit', 'stream'].includes(String(given.schedule?.kind)))
    throw invalidRequest('Its schedule watches a command, and Threadkeep runs none.');
  if (['command', 'script'].includes(String(given.payload?.kind)))
    throw invalidRequest('It runs a command or a script, and Threadkeep runs none.');
  if (given.trigger) throw invalidRequest('A script decides whether it runs, and Threadkeep runs none.');
  if (given.payload?.kind === 'heartbeat')
    throw invalidRequest('It is a heartbeat; agents.defaults.heartbeat sets those.');
  if (given.payload?.externalContentSource)
    throw invalidRequest('Its message comes from outside, but a job runs as the owner.');
  if (given.delivery?.mode === 'webhook')
    throw invalidRequest('Its answer goes to a webhook, and Threadkeep sends only to channels.');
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
  const ofKind = (options: readonly z.ZodObject[], kind: string): z.ZodObject | undefined =>
    options.find(({ shape }) => shape.kind.value === kind);
  // OpenClaw writes this into every job of the operator's, and it restricts nothing.
  const isTrusted = (job.scheduledToolPolicy as { mode?: unknown } | undefined)?.mode === 'trusted';
  return [
    ...unread('', job, jobSchema).filter((name) => name !== 'scheduledToolPolicy' || !isTrusted),
    ...unread('schedule.', job.schedule, ofKind(schedule.options, job.schedule.kind)),
    ...unread('payload.', job.payload, ofKind(payload.options, job.payload.kind)),
    ...unread('delivery.', job.delivery, delivery),
    ...unread('failureAlert.', job.failureAlert, failureAlert),
  ];
}
