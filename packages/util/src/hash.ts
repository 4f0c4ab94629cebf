import { createHash } from 'node:crypto';

/** A short, stable name for some JSON values. */
export function hashOf(...values: unknown[]): string {
  return createHash('sha256').update(JSON.stringify(values)).digest('hex').slice(0, 32);
}
