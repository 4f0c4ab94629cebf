import { duration } from '@threadkeep/sdk';
import { localTime } from '@threadkeep/util';
import { Cron } from 'croner';
import { type Job, nextRun } from './job.js';

const DAY_MS = 86_400_000;
const LIMITS = { aheadMs: 10 * 366 * DAY_MS, betweenMs: 15 * 60_000 };
const GAPS_CHECKED = 10;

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
    if (next - run < LIMITS.betweenMs) throw new Error('A reminder can repeat at most every 15 minutes.');
    run = next;
  }
}

/** Reads the time that a model gave. What it throws tells the model how to correct the call. */
export function scheduleFor(when: string, now: number, timeZone: string | undefined): Job['schedule'] {
  const at = instantOf(when, now, timeZone);
  if (at === undefined && CRON_EXPRESSION.test(when)) {
    const schedule = { kind: 'cron', expr: when, tz: timeZone } as const;
    checkGaps(schedule, now);
    return schedule;
  }
  if (at === undefined)
    throw new Error('Give "when" as a wait (90s, 10m, 2h, 3d), a local time (YYYY-MM-DD HH:MM) or a cron expression.');
  if (at < now) throw new Error(`That is in the past. It is now ${localTime(now, timeZone).text}.`);
  if (at > now + LIMITS.aheadMs) throw new Error('A reminder can be at most ten years ahead.');
  return { kind: 'at', at: new Date(at).toISOString() };
}
