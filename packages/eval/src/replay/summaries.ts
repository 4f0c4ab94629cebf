import { setImmediate } from 'node:timers/promises';
import type { PluginApi } from '@threadkeep/sdk';

/**
 * Returns a function that waits for the summary under way. A recorded answer comes at once, so without
 * that, how many steps pass during a summary would depend on the machine's speed.
 */
export function watchSummaries(api: PluginApi): () => Promise<void> {
  let written: Promise<void> | undefined;
  let end = (): void => {};
  api.on(
    'beforeCompact',
    () => {
      end();
      written = new Promise((resolve) => (end = resolve));
    },
    { order: 'post' },
  );
  api.on('event', ({ type }) => {
    if (type === 'summaryWritten' || type === 'compactionFailed') end();
  });
  return async () => {
    // A summary starts just after the request that caused it, and is ready just after its event.
    await setImmediate();
    await setImmediate();
    await written;
    await setImmediate();
  };
}
