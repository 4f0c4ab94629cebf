import { type Lease, ThreadkeepError } from '@threadkeep/sdk';
import { withDeadline } from '@threadkeep/util';
import type { Data } from './data.js';

export async function acquire(data: Data, key: string, timeoutMs: number, signal?: AbortSignal): Promise<Lease> {
  signal?.throwIfAborted();
  const giveUpAt = performance.now() + timeoutMs;
  for (let holder; (holder = data.holders.get(key)); ) {
    const { released } = holder;
    await withDeadline({ ms: Math.max(1, giveUpAt - performance.now()), what: key, signal }, () => released).catch(
      () => {
        signal?.throwIfAborted();
        throw new ThreadkeepError('SESSION_BUSY', `session busy: ${key} is held by another writer. Try again later.`);
      },
    );
  }
  let wake: () => void;
  const lease: Lease = {
    key,
    fence: ++data.fence,
    async release() {
      if (data.holders.get(key)?.lease === lease) data.holders.delete(key);
      wake();
    },
  };
  data.holders.set(key, { lease, released: new Promise((resolve) => (wake = resolve)) });
  return lease;
}

export function checkLease(data: Data, { key, fence }: Lease): void {
  if (data.holders.get(key)?.lease.fence !== fence) {
    throw new ThreadkeepError('LEASE_LOST', `The lease on ${key} has ended. Acquire the session again.`);
  }
}
