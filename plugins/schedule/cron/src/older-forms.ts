import { isObject } from '@threadkeep/util';

type Fields = Record<string, unknown>;

/** An ISO date, or a date and time, that names no offset. */
const WITHOUT_OFFSET = /^\d{4}-\d\d-\d\dT[\d:.]+$/;

const withoutNulls = (fields: Fields): Fields =>
  Object.fromEntries(Object.entries(fields).filter(([, value]) => value !== null && value !== undefined));

function currentSchedule({ atMs, cron, ...schedule }: Fields): Fields {
  const time = schedule.at ?? atMs;
  const text = typeof time === 'number' ? new Date(time).toJSON() : time;
  const at = typeof text === 'string' && WITHOUT_OFFSET.test(text) ? `${text}Z` : text;
  const expr = schedule.expr ?? cron;
  const kind = schedule.kind ?? (at ? 'at' : expr ? 'cron' : 'every');
  return withoutNulls({ ...schedule, kind, at, expr, tz: schedule.tz || undefined });
}

/** Where the answer goes was once said in the payload. */
function deliveryIn({ deliver, channel, provider, to, bestEffortDeliver: bestEffort }: Fields): Fields | undefined {
  if (deliver === false) return { mode: 'none' };
  return deliver === true || to !== undefined ? { channel: channel ?? provider, to, bestEffort } : undefined;
}

function currentDelivery(delivery: Fields): Fields {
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
