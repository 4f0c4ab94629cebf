import { once } from 'node:events';
import { isThreadkeepError } from '@threadkeep/sdk';
import { type Backoff, pause, waitAfter } from '@threadkeep/util';
import type { Account } from './account.js';
import type { Intake } from './intake.js';
import type { Listening } from './platform.js';

const BACKOFF: Backoff = { firstMs: 500, longestMs: 15_000 };
/** A connection that lasted this long starts a new backoff when it ends. */
const HEALTHY_MS = 30_000;
/** How long a stop waits for the platform's code to let go. */
const LONGEST_STOP_MS = 5000;

async function listenAndRetry(account: Account, intake: Intake, stop: AbortSignal): Promise<void> {
  const { log } = account.api;
  const receive: Listening['receive'] = (event) => {
    const received = intake.receive(event, stop);
    // A platform without acknowledgements does not await it.
    received.catch((error: unknown) => log.warn(`A message was not saved. ${account.describe(error)}`));
    return received;
  };
  for (let failures = 0; !stop.aborted; ) {
    const attempt = new AbortController();
    const end = (): void => attempt.abort();
    const began = performance.now();
    stop.addEventListener('abort', end);
    try {
      await (await account.platform()).listen({ receive, signal: attempt.signal });
      return;
    } catch (error) {
      if (stop.aborted) return;
      stop.removeEventListener('abort', end);
      end();
      if (isThreadkeepError(error) && !error.retryable) return log.error(account.describe(error));
      if (performance.now() - began > HEALTHY_MS) failures = 0;
      log.warn(account.describe(error));
      await pause(waitAfter(error, BACKOFF, ++failures), stop);
    }
  }
}

/** Keeps an account listening, through every failure that may pass. Resolves once it has stopped. */
export async function keepListening(account: Account, intake: Intake, stop: AbortSignal): Promise<void> {
  const listening = listenAndRetry(account, intake, stop);
  await once(stop, 'abort');
  const ended = new AbortController();
  void listening.finally(() => ended.abort());
  await pause(LONGEST_STOP_MS, ended.signal);
}
