import { randomUUID } from 'node:crypto';
import { defineTool, duration, type Origin, parseKey, type Tool, type ToolContext, z } from '@threadkeep/sdk';
import { localTime } from '@threadkeep/util';
import { Cron } from 'croner';
import { identityOf, type Job, nextRun } from './job.js';
import type { JobBook } from './jobs.js';
import { remindersOf, reminderText } from './reminders.js';
import type { CronApi } from './settings.js';

const DAY_MS = 86_400_000;
const TIME_LIMITS = { aheadMs: 10 * 366 * DAY_MS, betweenMs: 15 * 60_000 };
const GAPS_CHECKED = 10;
const LIMITS = { chars: 1000, perSession: 25, inAll: 5000 };
/** A model may make one call twice, a moment apart. */
const SAME_TIME_MS = 20_000;
const SHOWN_ID_CHARS = 8;

const DATE = /^\d{4}-\d\d-\d\d/;
const LOCAL_TIME = /^(\d{4}-\d\d-\d\d)[T ]((?:[01]\d|2[0-3]):[0-5]\d)(:[0-5]\d)?$/;
const WITH_OFFSET = /^\d{4}-\d\d-\d\dT[\d:.]+(Z|[+-]\d\d:\d\d)$/;
const TIME_OF_DAY = /^([01]?\d|2[0-3]):([0-5]\d)$/;
const CRON_EXPRESSION = /^(\S+ +){4}\S+$/;
/** "in 10 minutes" is "10m". Months have no fixed length, and must not pass for minutes. */
const UNIT_WORDS = /^(?:in |\+)|(?<=\d ?[smhd])(?:ec(?:ond)?|in(?:ute)?|(?:ou)?r|ay)s?\b/gi;

function instantOf(when: string, now: number, timezone: string | undefined): number | undefined {
  const [, date, time, seconds = ':00'] = LOCAL_TIME.exec(when) ?? [];
  const day = DATE.exec(when)?.[0];
  if (day && !new Date(day).toJSON()?.startsWith(day)) return undefined;
  if (date) return new Cron(`${date}T${time}${seconds}`, { timezone }).getOnce()?.getTime();
  if (WITH_OFFSET.test(when)) return Date.parse(when) || undefined;
  const [, hour, minute] = TIME_OF_DAY.exec(when) ?? [];
  if (hour) return new Cron(`${minute} ${hour} * * *`, { timezone }).nextRun(new Date(now))?.getTime();
  const wait = /[a-z]$/.test(when) ? duration('m').safeParse(when.replace(UNIT_WORDS, '')).data : undefined;
  return wait === undefined ? undefined : now + wait;
}

function checkGaps(schedule: Job['schedule'], now: number): void {
  let run = nextRun({ schedule, createdAtMs: now }, now);
  if (run === undefined) throw new Error('That schedule never comes due.');
  for (let gap = 0; gap < GAPS_CHECKED; gap++) {
    const next = nextRun({ schedule, createdAtMs: now }, run);
    if (next === undefined) return;
    if (next - run < TIME_LIMITS.betweenMs) throw new Error('A reminder can repeat at most every 15 minutes.');
    run = next;
  }
}

/** Reads the time that a model gave. What it throws tells the model how to correct the call. */
function scheduleFor(when: string, now: number, timeZone: string | undefined): Job['schedule'] {
  const at = instantOf(when, now, timeZone);
  if (at === undefined && CRON_EXPRESSION.test(when)) {
    const schedule = { kind: 'cron', expr: when, tz: timeZone } as const;
    checkGaps(schedule, now);
    return schedule;
  }
  if (at === undefined)
    throw new Error('Give "when" as a wait (90s, 10m, 2h, 3d), a local time (YYYY-MM-DD HH:MM) or a cron expression.');
  if (at < now) throw new Error(`That is in the past. It is now ${localTime(now, timeZone).text}.`);
  if (at > now + TIME_LIMITS.aheadMs) throw new Error('A reminder can be at most ten years ahead.');
  return { kind: 'at', at: new Date(at).toISOString() };
}

const parameters = z.object({
  action: z.enum(['set', 'list', 'cancel']),
  text: z.string().trim().max(LIMITS.chars).optional().describe('Sent word for word'),
  when: z
    .string()
    .trim()
    .max(100)
    .optional()
    .describe('A wait (10m, 2h, 3d), a local time (YYYY-MM-DD HH:MM), or a cron expression to repeat'),
  id: z.string().optional().describe('To cancel'),
});

/** The chat, without the message that was written there. */
function addressOf({ channel, senderId, accountId, group, threadId }: Origin): Origin {
  return { channel, senderId, accountId, group: group && { id: group.id, type: group.type }, threadId };
}

/**
 * The tool reaches only the reminders of the conversation that calls it.
 * @param isScheduling Whether a gateway is known to fire jobs.
 */
export function reminderTool(api: CronApi, book: JobBook, isScheduling: () => boolean): Tool {
  const timeZone = api.config['agents.defaults.userTimezone'];

  async function set(text: string, when: string, { route, sender }: ToolContext): Promise<string> {
    const now = api.clock.now();
    const job: Job = {
      id: randomUUID(),
      name: 'reminder',
      enabled: true,
      createdAtMs: now,
      deleteAfterRun: true,
      schedule: scheduleFor(when, now, timeZone),
      sessionTarget: 'current',
      sessionKey: route.key,
      wakeMode: 'now',
      payload: { kind: 'systemEvent', text },
      reminder: { from: sender && addressOf(sender) },
    };
    const nextRunAtMs = nextRun(job, now) ?? now;
    const twin = (await remindersOf(book, route.key)).find(
      (other) =>
        reminderText(other) === text &&
        other.schedule.expr === job.schedule.expr &&
        other.reminder?.from?.senderId === sender?.senderId &&
        Math.abs((nextRun(other, now) ?? 0) - nextRunAtMs) < SAME_TIME_MS,
    );
    if (twin) return `Already set: ${describe(twin)}`;

    await book.change((jobs) => {
      const reminders = jobs.filter((each) => each?.reminder);
      if (reminders.filter((each) => each?.sessionKey === route.key).length >= LIMITS.perSession)
        throw new Error(`This conversation already has ${LIMITS.perSession} reminders, the limit. Cancel one first.`);
      if (reminders.length >= LIMITS.inAll) throw new Error('No more reminders can be set for now.');
      return [...jobs, job];
    });
    await book.note(job.id, { nextRunAtMs }, identityOf(job));
    return `Set: ${describe(job)}`;
  }

  async function list({ route }: ToolContext): Promise<string> {
    return (await remindersOf(book, route.key)).map(describe).join('\n') || 'There are none.';
  }

  async function cancel(id: string, { route, sender }: ToolContext): Promise<string> {
    const job = (await remindersOf(book, route.key)).find((each) => each.id.slice(0, SHOWN_ID_CHARS) === id);
    if (!job) throw new Error('This conversation has no such reminder. "list" shows their ids.');
    if (sender?.group && !route.owner && job.reminder?.from?.senderId !== sender.senderId)
      throw new Error('Someone else set that reminder. Only they or the owner can cancel it.');
    await book.remove(job.id);
    return `Cancelled: ${describe(job)}`;
  }

  function describe(job: Job): string {
    const next = localTime(nextRun(job, api.clock.now()) ?? 0, timeZone).text;
    const repeats = job.schedule.kind === 'cron' ? `, repeating (${job.schedule.expr})` : '';
    return `id ${job.id.slice(0, SHOWN_ID_CHARS)}, ${next}${repeats}: ${JSON.stringify(reminderText(job))}`;
  }

  return defineTool({
    name: 'reminder',
    description: 'Set, list or cancel reminders, which are sent to this chat at their time.',
    parameters,
    offeredTo: ({ key, verbatim }) => !verbatim && !parseKey(key).automation,
    async run({ action, text, when, id }, context) {
      if (context.route.confined) throw new Error('A message from outside cannot use this conversation’s reminders.');
      if (action === 'list') return list(context);
      if (action === 'cancel') return cancel(id ?? '', context);
      if (!text || !when) throw new Error('Give "text" and "when".');
      const result = await set(text, when, context);
      return isScheduling()
        ? result
        : `${result}\nTell the user that it is sent only if "threadkeep gateway" is running.`;
    },
  });
}
