import type { Host, Tap } from '@threadkeep/sdk';

/**
 * Enforces `maxEntries` a batch at a time, so that no single write pays for a cleanup. It counts new rows, and
 * looks at the store only when they could have reached the high-water mark.
 * @param sweep Cleans an agent's store up, and returns the number of rows that are left.
 */
export function capRowsInBatches(
  host: Host,
  maxEntries: number,
  sweep: (agentId: string) => Promise<number>,
): Tap<'openSession'> {
  const batch = maxEntries < 50 ? 1 : Math.max(25, Math.ceil(maxEntries / 10));
  const highWater = maxEntries + batch;
  const rowsUntilCheck = new Map<string, number>();
  const beingChecked = new Set<string>();

  async function check(agentId: string, newKey: string): Promise<void> {
    let total = 0;
    try {
      // The new row is there once its turn has ended.
      total = await host.hold(newKey, async () => (await host.use('storage').list(agentId, { limit: 1 })).total);
      if (total >= highWater) total = await sweep(agentId);
    } finally {
      // A store that stays too full, as under `warn`, is looked at again when it has grown by a tenth.
      rowsUntilCheck.set(agentId, total < highWater ? highWater - total : Math.max(batch, total / 10));
      beingChecked.delete(agentId);
    }
  }

  return (_change, { session: { row, agentId, key } }) => {
    if (row || beingChecked.has(agentId)) return;
    const left = (rowsUntilCheck.get(agentId) ?? 0) - 1;
    rowsUntilCheck.set(agentId, left);
    if (left > 0) return;
    beingChecked.add(agentId);
    host.background('Session maintenance', () => check(agentId, key));
  };
}
