import type { Records } from '@threadkeep/sdk';
import { hashOf } from '@threadkeep/util';
import { readAgreed, writeAgreed } from './agreed.js';

const linesOf = (records: readonly unknown[]): Set<string> => new Set(records.map((record) => JSON.stringify(record)));

/** A log that only the source has changed since the last migration is mirrored, deletions included. One that both have changed is merged. */
export async function copyLogs(source: Records, target: Records): Promise<void> {
  const agreed = await readAgreed(source, target, 'logs');
  for (const name of new Set([...(await source.names()).logs, ...agreed.keys()])) {
    const [ours, theirs] = [await source.readLog(name), await target.readLog(name)];
    if (hashOf(ours) === agreed.get(name)) continue;
    const [wanted, present] = [linesOf(ours), linesOf(theirs)];
    if (hashOf(theirs) === agreed.get(name))
      await target.removeFromLog(name, (record) => !wanted.has(JSON.stringify(record)));
    for (const record of ours) if (!present.has(JSON.stringify(record))) await target.appendLog(name, record);

    const isSame = hashOf(await target.readLog(name)) === hashOf(ours);
    if (isSame && ours.length > 0) agreed.set(name, hashOf(ours));
    else agreed.delete(name);
  }
  await writeAgreed(source, target, 'logs', agreed);
}
