const WEEKDAYS = ['Sun', 'Mon', 'Tue', 'Wed', 'Thu', 'Fri', 'Sat'];
const MINUTE_MS = 60_000;

/** A moment, as a clock and calendar in some place show it. */
export interface LocalTime {
  /** `YYYY-MM-DD`. */
  date: string;
  /** `HH:MM`. */
  time: string;
  /** Such as `Tue 2027-01-05 13:00 UTC+01:00`. */
  text: string;
}

const formats = new Map<string, Intl.DateTimeFormat>();

/** Minutes ahead of UTC. Host time does without `Intl`, whose data costs megabytes of memory. */
function offsetAt(at: number, timeZone: string | undefined): number {
  if (!timeZone) return -new Date(at).getTimezoneOffset();
  const format = formats.get(timeZone) ?? new Intl.DateTimeFormat('en', { timeZone, timeZoneName: 'longOffset' });
  formats.set(timeZone, format);
  const [, sign = '+', hours = 0, minutes = 0] = /GMT([+-])(\d\d):(\d\d)/.exec(format.format(at)) ?? [];
  return (sign === '+' ? 1 : -1) * (Number(hours) * 60 + Number(minutes));
}

const clockTime = (ms: number): string => new Date(ms).toISOString().slice(11, 16);

/** The local time in an IANA zone, or on the host. */
export function localTime(at: number, timeZone?: string): LocalTime {
  const offset = offsetAt(at, timeZone);
  const shifted = new Date(at + offset * MINUTE_MS);
  const [date, time] = [shifted.toISOString().slice(0, 10), clockTime(shifted.getTime())];
  const zone = offset === 0 ? 'UTC' : `UTC${offset < 0 ? '-' : '+'}${clockTime(Math.abs(offset) * MINUTE_MS)}`;
  return { date, time, text: `${WEEKDAYS[shifted.getUTCDay()]} ${date} ${time} ${zone}` };
}
