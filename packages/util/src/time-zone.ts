import { z } from '@threadkeep/sdk';

function isTimeZone(timeZone: string): boolean {
  try {
    return Boolean(new Intl.DateTimeFormat('en', { timeZone }));
  } catch {
    return false;
  }
}

/** An IANA time zone in the config. */
export const timeZone: z.ZodString = z.string().refine(isTimeZone, 'Give a time zone such as "Europe/Paris"');
