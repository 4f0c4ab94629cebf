import { readFile, realpath, rm, stat } from 'node:fs/promises';
import { basename, dirname, join, win32 } from 'node:path';
import { unescape } from 'node:querystring';
import { agentIdOf, type DumpedTranscript, type SessionRow, type TranscriptInfo } from '@threadkeep/sdk';
import { isThreadOf } from '@threadkeep/storage-kit';
import { ifMissing, namesIn, parseJson } from '@threadkeep/util';
import { syncFolders } from '../disk/durable.js';
import { firstRecord } from '../disk/lines.js';
import { type Layout, parseName } from '../layout.js';
import { placeOf, readLineage } from '../lineage.js';
import { readLog } from '../records.js';
import { storeCopies } from '../store/copies.js';
import { isRow } from '../store/edits.js';
import { readCopy } from '../store/snapshot.js';
import type { Store } from '../store/store.js';

/** A transcript, or an archive, checkpoint copy, trajectory or temporary file of one. */
interface SessionFile {
  path: string;
  sessionId: string;
  /** The key that its first line names. OpenClaw's transcripts name none, but its trajectories do. */
  key?: string;
  parentId?: string;
}

function sessionIdIn(path: string): string | undefined {
  const id = parseName(win32.basename(path))?.sessionId;
  return id && unescape(id.replace(/\.(trajectory|checkpoint\.[\w-]+)$/, ''));
}

async function describeFile(path: string): Promise<SessionFile[]> {
  const sessionId = sessionIdIn(path);
  if (!sessionId || !(await stat(path).catch(ifMissing))?.isFile()) return [];
  const { sessionKey, parentSession } = await firstRecord(path);
  const key = typeof sessionKey === 'string' ? sessionKey : undefined;
  // A transcript that came from PostgreSQL names its parent by the bare id.
  const parentId = typeof parentSession === 'string' ? (sessionIdIn(parentSession) ?? parentSession) : undefined;
  return [{ path, sessionId, key, parentId }];
}

/** The paths that the key's row, its older copies and its lineage give its transcripts. Archiving adds a suffix to them. */
async function recordedPaths(layout: Layout, store: Store, key: string): Promise<string[]> {
  const rows: (SessionRow | undefined)[] = [await store.get(key)];
  for (const copy of await storeCopies(store.paths)) {
    const row = (await readCopy(copy)).get(key);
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
  const paths = (await namesIn(folder)).sort().map((name) => join(folder, name));
  // Another folder may hold anything, so only what is named after a recorded path counts there.
  for (const path of new Set(recorded.filter((each) => dirname(each) !== folder)))
    for (const name of await namesIn(dirname(path)))
      if (name.startsWith(basename(path))) paths.push(join(dirname(path), name));
  const files: SessionFile[] = [];
  for (const path of paths) files.push(...(await describeFile(path)));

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
    erased.push(path);
  }
  for (const path of [layout.lineage(key), layout.deletedLineage(key)]) await rm(path, { force: true });
  await syncFolders(dirname(layout.lineage(key)), ...erased.map((path) => dirname(path)));
  return erased;
}
