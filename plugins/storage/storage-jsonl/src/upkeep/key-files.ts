import { readFile, realpath, rm } from 'node:fs/promises';
import { basename, dirname } from 'node:path';
import { agentIdOf, type DumpedTranscript, type SessionRow, type TranscriptInfo } from '@threadkeep/sdk';
import { isThreadOf } from '@threadkeep/storage-kit';
import { ifMissing, parseJson } from '@threadkeep/util';
import { syncFolders } from '../disk/durable.js';
import type { Layout } from '../layout.js';
import { placeOf, readLineage } from '../lineage.js';
import { readLog } from '../records.js';
import { rowInCopy, storeCopies } from '../store/copies.js';
import { isRow } from '../store/edits.js';
import type { Store } from '../store/store.js';
import { type SessionFile, SessionFiles, sessionIdIn } from './session-files.js';

/** What earlier surveys have read. It goes when the store does. */
const surveyed = new WeakMap<Store, SessionFiles>();

/** The paths that the key's row, its older copies and its lineage give its transcripts. Archiving adds a suffix to them. */
async function recordedPaths(layout: Layout, store: Store, key: string): Promise<string[]> {
  const rows: (SessionRow | undefined)[] = [await store.get(key)];
  for (const copy of await storeCopies(store.paths)) {
    const row = await rowInCopy(store.paths, copy, key);
    if (isRow(row)) rows.push(row);
  }
  const earlier = (await readLog(layout.deletedLineage(key))) as TranscriptInfo[];
  for (const row of rows) earlier.push(...(await readLineage(layout, key, row)));
  return [...rows.filter(isRow), ...earlier.map(placeOf)].flatMap((place) => [
    layout.transcript(agentIdOf(key), place),
    layout.transcript(agentIdOf(key), { sessionId: place.sessionId }),
  ]);
}

async function survey(layout: Layout, store: Store, key: string): Promise<Record<'own' | 'others', SessionFile[]>> {
  const folder = layout.folder(agentIdOf(key));
  const recorded = await recordedPaths(layout, store, key);
  const sessionFiles = surveyed.get(store) ?? new SessionFiles();
  surveyed.set(store, sessionFiles);
  const files = await sessionFiles.in(folder);
  // Another folder may hold anything, so only what is named after a recorded path counts there.
  for (const path of new Set(recorded.filter((each) => dirname(each) !== folder)))
    files.push(...(await sessionFiles.in(dirname(path), basename(path))));

  const named = files.filter((file) => file.key === key).map(({ sessionId }) => sessionId);
  const ids = new Set([...recorded.map(sessionIdIn), ...named]);
  return {
    own: files.filter(({ sessionId }) => ids.has(sessionId)),
    others: files.filter(({ sessionId }) => !ids.has(sessionId)),
  };
}

/** The keys whose transcripts name one of this key's as their parent, and its deleted threads. */
export async function findForks(layout: Layout, store: Store, key: string): Promise<string[]> {
  const { own, others } = await survey(layout, store, key);
  const ids = new Set<string | undefined>(own.map(({ sessionId }) => sessionId));
  const found = new Set<string>();
  for (const { key: other, parentId } of others) {
    if (other && (ids.has(parentId) || (isThreadOf(key, other) && !(await store.get(other))))) found.add(other);
  }
  return [...found];
}

export async function* dumpFiles(layout: Layout, store: Store, key: string): AsyncGenerator<DumpedTranscript> {
  for (const { path, sessionId } of (await survey(layout, store, key)).own) {
    const text = path.endsWith('.lock') ? undefined : await readFile(path, 'utf8').catch(ifMissing);
    const lines = text?.split('\n').filter((line) => line.trim());
    if (lines) yield { name: basename(path), sessionId, records: lines.map((line) => parseJson(line.trim()) ?? line) };
  }
}

/** Deletes a key's files, other than those of a conversation that another row has too. */
export async function eraseFiles(layout: Layout, store: Store, key: string): Promise<string[]> {
  const { own } = await survey(layout, store, key);
  const erased: string[] = [];
  // Those that name the key go last: after a failure, they are how the rest is found.
  for (const { path, sessionId } of own.sort((a, b) => Number(a.key === key) - Number(b.key === key))) {
    if ((await store.withSessionId(sessionId)).some((sharer) => sharer.key !== key)) continue;
    const target = (await realpath(path).catch(ifMissing)) ?? path;
    for (const each of new Set([target, path])) await rm(each, { force: true });
    surveyed.get(store)?.forget(dirname(path), basename(path));
    erased.push(path);
  }
  for (const path of [layout.lineage(key), layout.deletedLineage(key)]) await rm(path, { force: true });
  await syncFolders(dirname(layout.lineage(key)), ...erased.map((path) => dirname(path)));
  return erased;
}
