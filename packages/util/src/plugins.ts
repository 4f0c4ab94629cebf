// For the plugins that are released together with the kernel.
import { type Host, type Plugin, type SessionEvent, VERSION } from '@threadkeep/sdk';
import { LONGEST_TIMER_MS } from './abort.js';

/** What each of them declares. */
export const BUNDLED: Pick<Plugin, 'bundled' | 'version' | 'kernel' | 'uses'> = {
  bundled: true,
  version: VERSION,
  kernel: `^${VERSION}`,
  uses: [],
};

/** What happened, on this gateway or another. */
export const typeOfEvent = (event: SessionEvent): string => (event.type === 'relayed' ? event.what : event.type);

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
