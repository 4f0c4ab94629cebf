import { existsSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { isThreadkeepError } from '@threadkeep/sdk';
import { namesIn } from '../layout.js';
import type { Store } from '../store/store.js';
import { parseName } from './names.js';

/** The damaged stores that were kept, and that no rebuild has dealt with. */
export async function damagedCopies({ paths: { snapshot } }: Store): Promise<string[]> {
  const names = await namesIn(dirname(snapshot));
  return names
    .filter((name) => name.startsWith(`${basename(snapshot)}.damaged-`))
    .map((name) => join(dirname(snapshot), name));
}

/** Whether nothing at all could be read from the store's file. */
export function isUnreadable(store: Store): Promise<boolean> {
  return store.get('').then(
    () => false,
    (error: unknown) => isThreadkeepError(error, 'STORE_DAMAGED') || Promise.reject(error),
  );
}

/** Why rows may be missing from a store; undefined if none can be. */
export async function damageOf(store: Store): Promise<string | undefined> {
  const { snapshot, journal, lock } = store.paths;
  if ((await isUnreadable(store)) || store.isDamaged)
    return `The session store ${snapshot} is ${existsSync(snapshot) ? 'damaged' : 'missing'}.`;
  const [copy] = await damagedCopies(store);
  if (copy) return `The session store was damaged, and may lack rows; the original is ${copy}.`;
  const hasTranscripts = (await namesIn(dirname(snapshot))).some((name) => parseName(name)?.kind === 'transcript');
  // A new store's first transcript is written a moment before its first row, under the lock.
  return hasTranscripts && ![journal, lock, snapshot].some(existsSync)
    ? `The session store ${snapshot} is missing, but its transcripts are there.`
    : undefined;
}
