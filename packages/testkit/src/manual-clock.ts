import type { Clock } from '@threadkeep/sdk';

/** A clock that moves only when told to. */
export interface ManualClock extends Clock {
  set(time: string | number): void;
  advance(ms: number): void;
}

/** Starts at `start`: epoch milliseconds, or anything that `Date` parses. */
export function manualClock(start: string | number): ManualClock {
  let now = new Date(start).getTime();
  return {
    now: () => now,
    set(time) {
      now = new Date(time).getTime();
    },
    advance(ms) {
      now += ms;
    },
  };
}
