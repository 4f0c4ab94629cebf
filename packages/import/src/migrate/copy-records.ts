import { createHash } from 'node:crypto';
import type { Records } from '@threadkeep/sdk';
import { hashOf } from '@threadkeep/util';

/** The documents in which migrations keep their own records. They are never copied. */
export const OWN_DOCUMENTS = 'migration/';
/** Holds a hash of each document as both storages had it after the last migration. */
const AGREED = `${OWN_DOCUMENTS}documents`;

/** A hash of each thing as both storages had it after the last migration. It tells which of them has changed or deleted one since. */
export type Agreed = Map<string, string>;

/** Only what both record counts: the destination's last migration may have been with a third storage. */
export async function readAgreed(source: Records, target: Records, what: string): Promise<Agreed> {
  const read = async (records: Records): Promise<Agreed> =>
    new Map(Object.entries(((await records.readDocument(OWN_DOCUMENTS + what)) ?? {}) as Record<string, string>));
  const [ours, theirs] = [await read(source), await read(target)];
  return new Map([...theirs].filter(([name, hash]) => ours.get(name) === hash));
}

export async function writeAgreed(source: Records, target: Records, what: string, agreed: Agreed): Promise<void> {
  for (const records of [source, target])
    await records.updateDocument(OWN_DOCUMENTS + what, () => Object.fromEntries(agreed));
}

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

/** A document that has changed in the destination since the last migration is never overwritten. Returns the conflicts. */
export async function copyDocuments(source: Records, target: Records, names: readonly string[]): Promise<string[]> {
  const digestOf = (value: unknown): string | undefined =>
    value === undefined ? undefined : createHash('sha256').update(JSON.stringify(value)).digest('hex');
  const agreed = { ...((await target.readDocument(AGREED)) as Record<string, string | undefined>) };
  const conflicts: string[] = [];
  for (const name of names) {
    const value = await source.readDocument(name);
    const [ours, theirs] = [digestOf(value), digestOf(await target.readDocument(name))];
    if ([undefined, ours, agreed[name]].includes(theirs)) {
      await target.updateDocument(name, () => value);
      agreed[name] = ours;
    } else if (ours !== agreed[name]) conflicts.push(`${name} was not moved: it has changed in the destination too.`);
  }
  for (const storage of [source, target]) await storage.updateDocument(AGREED, () => agreed);
  return conflicts;
}
