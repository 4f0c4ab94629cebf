import type { Records } from '@threadkeep/sdk';

/** The documents in which migrations keep their own records. They are never copied. */
export const OWN_DOCUMENTS = 'migration/';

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
