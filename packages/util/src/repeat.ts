import type { Host } from '@threadkeep/sdk';
import { LONGEST_TIMER_MS } from './abort.js';

/** Runs `work` in the background every `ms`, never twice at once. Returns how to stop, for `onServe`. */
export function repeat(host: Host, what: string, ms: number, work: () => Promise<unknown>): () => Promise<unknown> {
  let running: Promise<unknown> | undefined;
  const start = (): void => {
    if (!running) host.background(what, () => (running = work().finally(() => (running = undefined))));
  };
  const timer = setInterval(start, Math.min(ms, LONGEST_TIMER_MS));
  return () => {
    clearInterval(timer);
    return Promise.allSettled([running]);
  };
}
