/** An object of OpenClaw's, whose shape nothing promises. */
export type Fields = Record<string, unknown>;

export const isFields = (value: unknown): value is Fields =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

export const textIn = (value: unknown): string | undefined => (typeof value === 'string' && value ? value : undefined);

/** Epoch milliseconds, from those or from a date as text. Undefined for what no date can hold. */
export const timeIn = (value: unknown): number | undefined =>
  typeof value === 'number' || typeof value === 'string' ? new Date(value).getTime() || undefined : undefined;

/** Undefined unless it is a JSON object. */
export function parseFields(json: unknown): Fields | undefined {
  try {
    const value: unknown = JSON.parse(String(json));
    return isFields(value) ? value : undefined;
  } catch {
    return undefined;
  }
}
