export const count = (value: number): string => Math.round(value).toLocaleString('en-US');

export const counted = (value: number, noun: string): string => `${count(value)} ${noun}${value === 1 ? '' : 's'}`;

export const short = (value: number): string => value.toLocaleString('en-US', { notation: 'compact' });

export const when = (time: number): string =>
  time
    ? new Date(time).toLocaleString(undefined, { month: 'short', day: 'numeric', hour: '2-digit', minute: '2-digit' })
    : '';

export const linkTo = (key: string, entryId?: string): string =>
  `#/session/${[key, ...(entryId ? [entryId] : [])].map(encodeURIComponent).join('/')}`;
