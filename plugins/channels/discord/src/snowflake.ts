// Discord's ids are 64-bit numbers that begin with the time. They are kept as strings, since a double would round them.
import { compareIds } from '@threadkeep/util';

const EPOCH_MS = 1_420_070_400_000;
const TIME_SHIFT = 22n;

export const isSnowflake = (text: string): boolean => /^\d{1,20}$/.test(text);

export const timeOf = (id: string): number => Number(BigInt(id) >> TIME_SHIFT) + EPOCH_MS;

/** The highest id that can have been made before a time. */
export const lastIdBefore = (ms: number): string => String((BigInt(Math.floor(ms) - EPOCH_MS) << TIME_SHIFT) - 1n);

export const isAfter = (id: string, other: string): boolean => compareIds(id, other) > 0;
