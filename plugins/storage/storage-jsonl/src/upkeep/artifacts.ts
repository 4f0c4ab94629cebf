import { existsSync } from 'node:fs';
import { lstat, realpath, rm } from 'node:fs/promises';
import { basename, dirname, join, relative, sep } from 'node:path';
import { agentIdOf, type Artifact, isThreadkeepError, type KeyedRow, ThreadkeepError } from '@threadkeep/sdk';
import { ifMissing, namesIn, pacer } from '@threadkeep/util';
import { isStale } from '../disk/file-lock.js';
import { isInside, type Layout, parseName } from '../layout.js';
import { inheritedLineage, placeOf, readLineage } from '../lineage.js';
import { STALE_AFTER_MS } from '../session-writer.js';
import type { Store } from '../store/store.js';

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

/** Keys by what refers to a file: `current` by its path from the folder, `earlier` by a session id or a file's stem. */
interface Owners {
  current: Map<string, string>;
  earlier: Map<string, string>;
}

async function findOwners(layout: Layout, folder: string, rows: readonly KeyedRow[]): Promise<Owners> {
  const owners: Owners = { current: new Map(), earlier: new Map() };
  const logs = new Set(rows[0] ? await namesIn(dirname(layout.lineage(rows[0].key))) : []);
  const pace = pacer();
  // The newest row wins a file that two of them name.
  for (const { key, row } of rows.toReversed()) {
    await pace();
    owners.current.set(relative(folder, layout.transcript(agentIdOf(key), row)), key);
    owners.earlier.set(row.sessionId, key);
    const hasLog = logs.size > 0 && logs.has(basename(layout.lineage(key)));
    const earlier = await (hasLog ? readLineage : inheritedLineage)(layout, key, row);
    for (const { sessionId, sessionFile } of earlier.map(placeOf))
      owners.earlier.set(sessionId, key).set(sessionFile.replace(/\.jsonl$/, ''), key);
    const checkpoints = JSON.stringify(row.compactionCheckpoints ?? '');
    for (const [copy] of checkpoints.matchAll(/[\w.-]+\.checkpoint\.[\w-]+\.jsonl/g)) owners.earlier.set(copy, key);
  }
  return owners;
}

/** The files in a store's folder, and the transcripts that its rows keep elsewhere, whether or not the store is sound. */
export async function surveyFolder(layout: Layout, store: Store): Promise<Artifact[]> {
  const folder = dirname(store.paths.snapshot);
  const names = new Set(await namesIn(folder));
  if (names.size === 0) return [];
  const { current, earlier } = await findOwners(layout, folder, await store.list());
  const stateDir = await realpath(layout.stateDir).catch(() => layout.stateDir);
  const isOurs = isInside(stateDir, join(await realpath(folder), 'file'));
  const artifacts: Artifact[] = [];
  const elsewhere = [...current.keys()].filter((id) => id.includes(sep));
  for (const id of [...names, ...elsewhere]) {
    const named =
      id === basename(store.paths.snapshot) ? { kind: 'store' as const, stem: '', sessionId: '' } : parseName(id);
    const stats = named && (await lstat(join(folder, id)).catch(ifMissing));
    if (!named || !stats || stats.isDirectory()) continue;
    const { kind, stem, sessionId, archivedAt = stats.mtimeMs } = named;
    const now = current.get(id) ?? (kind === 'trajectory' ? current.get(`${stem}.jsonl`) : undefined);
    let before: string | undefined;
    if (kind === 'checkpoint') before = earlier.get(id);
    else if (kind !== 'temporary') before = earlier.get(sessionId) ?? earlier.get(stem);
    artifacts.push({
      id,
      kind: current.has(id) ? 'transcript' : kind,
      bytes: stats.size,
      modifiedAt: archivedAt,
      key: kind === 'store' ? undefined : (now ?? before),
      current: now !== undefined,
      locked: names.has(`${stem}.jsonl.lock`) && !isStale(join(folder, `${stem}.jsonl.lock`), STALE_AFTER_MS),
      pinned: kind === 'store' || !isOurs || !names.has(id) || !stats.isFile(),
    });
  }
  return artifacts;
}

export async function listArtifacts(layout: Layout, store: Store): Promise<Artifact[]> {
  const damage = await damageOf(store);
  if (damage)
    throw new ThreadkeepError(
      'STORE_DAMAGED',
      `${damage} Nothing is deleted until "threadkeep doctor --fix" has recovered it.`,
    );
  return surveyFolder(layout, store);
}

export async function removeArtifacts(layout: Layout, store: Store, ids: readonly string[]): Promise<string[]> {
  const wanted = new Set(ids);
  const doomed = (await listArtifacts(layout, store)).filter(
    ({ id, current, locked, pinned }) => wanted.has(id) && !current && !locked && !pinned,
  );
  for (const { id } of doomed) await rm(join(dirname(store.paths.snapshot), id), { force: true });
  return doomed.map(({ id }) => id);
}
