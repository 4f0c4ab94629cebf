import { type Entry, ThreadkeepError, type TranscriptHeader } from '@threadkeep/sdk';

/** The most that one entry may take as JSON. */
export const MAX_ENTRY_BYTES: number = 64 * 2 ** 20;
/** Well below the depth at which recursive code, `JSON.stringify` included, runs out of stack. */
const MAX_NESTING = 256;

/** Whether a value has more levels than an entry may. */
export function nestsTooDeep(value: unknown, levels: number = MAX_NESTING): boolean {
  if (typeof value !== 'object' || value === null) return false;
  if (levels === 0) return true;
  for (const key in value) if (nestsTooDeep(value[key as never], levels - 1)) return true;
  return false;
}

/** An entry as JSON. Fails with `ENTRY_TOO_LARGE` for what a storage would not read back. */
export function serializeEntry(entry: Entry | TranscriptHeader): string {
  const text = nestsTooDeep(entry) ? undefined : JSON.stringify(entry);
  if (text !== undefined && Buffer.byteLength(text) <= MAX_ENTRY_BYTES) return text;
  throw new ThreadkeepError(
    'ENTRY_TOO_LARGE',
    `A transcript entry cannot exceed ${MAX_ENTRY_BYTES / 2 ** 20} MiB or ${MAX_NESTING} levels of nesting. Send less at once.`,
  );
}
