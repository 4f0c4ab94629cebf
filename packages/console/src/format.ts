const numbers = new Intl.NumberFormat('en-US', { maximumFractionDigits: 0 });
const dates = new Intl.DateTimeFormat(undefined, { dateStyle: 'medium', timeStyle: 'short' });

export const count = (value: number): string => numbers.format(value);

export const counted = (value: number, noun: string): string => `${count(value)} ${noun}${value === 1 ? '' : 's'}`;

export const short = (value: number): string => value.toLocaleString('en-US', { notation: 'compact' });

export const when = (time: number | undefined): string =>
  time && Number.isFinite(new Date(time).getTime()) ? dates.format(time) : '';

export const percent = (part: number, whole: number): string =>
  whole > 0 ? `${Math.round((100 * part) / whole)}%` : '–';

export function dollars(cost: number): string {
  if (cost > 0 && cost < 0.0001) return 'under $0.0001';
  return `$${cost.toFixed(cost < 1 ? 4 : 2)}`;
}

/** The default agent's keys are told apart by what follows its name. */
export const shortKey = (key: string): string => key.replace(/^agent:main:/, '');

export const oneLine = (text: string, chars: number): string => text.slice(0, chars).replace(/\s+/g, ' ').trim();
