import { duration, z } from '@threadkeep/sdk';

/**
 * A schema for how long something is kept before it is deleted. It refuses the values that would delete at once
 * what the user may have meant to keep: zero, which often stands for "never", and `M`, which often stands for months.
 * @param toKeep How to keep it for ever, for the error.
 */
export function retention(bareUnit: 'd' | 'h', toKeep: string): z.ZodType<number, string | number> {
  return z
    .union([z.string(), z.number()])
    .refine(
      (given) => !/M(?![sS])/.test(String(given)),
      'Months are not a unit; give days, as in "180d", or "m" for minutes',
    )
    .pipe(duration(bareUnit))
    .refine((ms) => ms !== 0, `Zero would delete everything at once; give a time such as "30d", or ${toKeep}`);
}

/** Like `retention`, where `false` keeps it for ever. */
export function retentionOrFalse(bareUnit: 'd' | 'h'): z.ZodType<number | false, string | number | false> {
  const time = retention(bareUnit, 'false to keep them');
  // A union of the two would hide the reason behind "Invalid input".
  return z.union([z.literal(false), z.string(), z.number()]).transform((given, context) => {
    if (given === false) return false;
    const { data, error } = time.safeParse(given);
    for (const { message } of error?.issues ?? []) context.addIssue({ code: 'custom', message });
    return data ?? z.NEVER;
  });
}
