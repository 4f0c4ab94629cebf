import { existsSync } from 'node:fs';
import { readFile, stat } from 'node:fs/promises';
import { dirname, join, win32 } from 'node:path';
import type { KeyedRow } from '@threadkeep/sdk';
import { publish } from '../disk/durable.js';
import { firstRecord } from '../disk/first-record.js';
import type { LockWait } from '../disk/mutex.js';
import type { Layout } from '../layout.js';
import { recordEnd } from '../lineage.js';
import { editBetween } from '../store/edits.js';
import type { Ownership } from '../store/ownership.js';
import { RowIndex } from '../store/row-index.js';
import { damagedPath, readCopy } from '../store/snapshot.js';
import { surveyFolder } from './artifacts.js';
import { damagedCopies, isUnreadable } from './damage.js';
import { parseName } from './names.js';

/** A row for a transcript. Our headers name their key; for OpenClaw's, the trajectory beside it may. */
async function rowFor(folder: string, name: string, agentId: string): Promise<KeyedRow & { parent: string }> {
  const sessionFile = join(folder, name);
  const header = await firstRecord(sessionFile);
  const named = header.sessionKey ?? (await firstRecord(sessionFile.replace(/jsonl$/, 'trajectory.jsonl'))).sessionKey;
  const sessionId =
    header.type === 'session' && typeof header.id === 'string' ? header.id : (parseName(name)?.sessionId ?? name);
  const isNamed = typeof named === 'string' && named.startsWith('agent:');
  const updatedAt = Math.round((await stat(sessionFile)).mtimeMs);
  return {
    key: isNamed ? named.replace(/(:cron:[^:]+):run:.*/, '$1') : `agent:${agentId}:recovered:${sessionId}`,
    row: {
      sessionId,
      sessionFile,
      updatedAt,
      sessionStartedAt: Date.parse(String(header.timestamp)) || updatedAt,
      lastInteractionAt: updatedAt,
    },
    parent: typeof header.parentSession === 'string' ? win32.basename(header.parentSession) : '',
  };
}

/** Gives every transcript that no row refers to a row, or a place among its key's earlier ones. Returns how many rows it added. */
export async function rebuildStore(
  layout: Layout,
  owner: Ownership,
  agentId: string,
  lockWait: LockWait,
): Promise<number> {
  const { store } = owner;
  const { snapshot } = store.paths;
  const folder = dirname(snapshot);
  // Nobody can be writing a store that cannot be read.
  if (await isUnreadable(store)) await publish(snapshot, damagedPath(store.paths, await readFile(snapshot)));
  const copies = [...(existsSync(snapshot) ? [] : [store.paths.lastGood]), ...(await damagedCopies(store))];
  const lastGood = (
    await Promise.all(copies.map(async (copy) => new RowIndex(await readCopy(copy)).newestFirst()))
  ).flat();
  let added = 0;
  const add = async ({ key, row }: KeyedRow): Promise<void> => {
    await store.record(editBetween(key, undefined, row));
    added++;
  };

  await owner.enter(lockWait);
  try {
    for (const keyed of lastGood)
      if (!(await store.get(keyed.key)) && existsSync(layout.transcript(agentId, keyed.row))) await add(keyed);
    const found = [];
    for (const { id, kind, key, locked } of await surveyFolder(layout, store))
      if (kind === 'transcript' && !key && !locked) found.push({ id, ...(await rowFor(folder, id, agentId)) });
    const parents = new Set(found.map(({ parent }) => parent));
    found.sort(
      (a, b) =>
        b.row.sessionStartedAt! - a.row.sessionStartedAt! || Number(parents.has(a.id)) - Number(parents.has(b.id)),
    );

    const earlier = [];
    for (const keyed of found) {
      if (await store.get(keyed.key)) earlier.unshift(keyed);
      else await add(keyed);
    }
    for (const { key, row } of earlier) await recordEnd(layout, key, row, row.updatedAt);
  } finally {
    owner.leave();
  }
  await owner.settle();
  for (const copy of await damagedCopies(store)) await publish(copy, copy.replace(/\.damaged-(?=\w+$)/, '.recovered-'));
  return added;
}
