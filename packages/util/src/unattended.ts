import type { Caller } from '@threadkeep/sdk';

/** For a method that the program calls itself: this caller never leaves, and ignores events. */
export const unattendedCaller = (): Caller => ({ signal: new AbortController().signal, emit() {} });
