import { z } from 'zod';

const MILLISECONDS = { ms: 1, s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000 };
const BYTES = {
  b: 1,
  kb: 2 ** 10,
  mb: 2 ** 20,
  gb: 2 ** 30,
  tb: 2 ** 40,
  k: 2 ** 10,
  m: 2 ** 20,
  g: 2 ** 30,
  t: 2 ** 40,
};

function quantity(
  units: Record<string, number>,
  bareUnit: string,
  example: string,
): z.ZodType<number, string | number> {
  return z.union([z.string(), z.number()]).transform((given, context) => {
    const text = String(given).toLowerCase().replaceAll(' ', '');
    const parts = /^(\d+(\.\d+)?[a-z]+)+$|^\d+(\.\d+)?$/.test(text) ? [...text.matchAll(/([\d.]+)([a-z]*)/g)] : [];
    const total = parts.reduce(
      (sum, [, amount, unit]) => sum + Number(amount) * (units[unit || bareUnit] ?? Number.NaN),
      0,
    );
    if (parts.length > 0 && Number.isFinite(total)) return Math.round(total);
    context.addIssue({ code: 'custom', message: `Cannot read "${given}"; give a value such as ${example}` });
    return z.NEVER;
  });
}

/** A schema for a time such as `"30d"` or `"1h30m"`, in milliseconds. A bare number is in `bareUnit`. */
export const duration = (bareUnit: keyof typeof MILLISECONDS): z.ZodType<number, string | number> =>
  quantity(MILLISECONDS, bareUnit, '"90s", "1h30m" or "30d"');

/** A schema for a size such as `"20mb"`, in bytes. */
export const byteSize: z.ZodType<number, string | number> = quantity(BYTES, 'b', '2000000 or "20mb"');

function isTimeZone(timeZone: string): boolean {
  try {
    return Boolean(new Intl.DateTimeFormat('en', { timeZone }));
  } catch {
    return false;
  }
}

/** A schema for an IANA time zone. */
export const timeZone: z.ZodString = z.string().refine(isTimeZone, 'Give a time zone such as "Europe/Paris"');
