import { setImmediate } from 'node:timers/promises';

const SLICE_MS = 2;

/** A function to await inside a long loop. It lets other sessions' turns run every few milliseconds. */
export function pacer(): () => Promise<void> | undefined {
  let due = performance.now() + SLICE_MS;
  return () =>
    performance.now() < due ? undefined : setImmediate().then(() => void (due = performance.now() + SLICE_MS));
}
