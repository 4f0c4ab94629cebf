import { parseObject } from '@threadkeep/util';

/** An object of OpenClaw's, whose shape nothing promises. */
export type Fields = Record<string, unknown>;

export const textIn = (value: unknown): string | undefined => (typeof value === 'string' && value ? value : undefined);

/** Epoch milliseconds, from those or from a date as text. Undefined for what no date can hold. */
export const timeIn = (value: unknown): number | undefined =>
  typeof value === 'number' || typeof value === 'string' ? new Date(value).getTime() || undefined : undefined;

/** Undefined unless it is a JSON object. */
export const parseFields = (json: unknown): Fields | undefined => parseObject(String(json));

export const listIn = (value: unknown): unknown[] => (Array.isArray(value) ? value : []);
