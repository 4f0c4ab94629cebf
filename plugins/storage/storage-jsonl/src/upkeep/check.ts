// What `doctor` finds in a store, and how it rebuilds a damaged one.
import { existsSync } from 'node:fs';
import { readFile, stat } from 'node:fs/promises';
import { dirname, join, win32 } from 'node:path';
import type { Finding, KeyedRow } from '@threadkeep/sdk';
import type { LockWait } from '@threadkeep/storage-kit';
import { publish } from '../disk/durable.js';
import { firstRecord } from '../disk/lines.js';
import { type Layout, parseName } from '../layout.js';
import { recordEnd } from '../lineage.js';
import { editBetween } from '../store/edits.js';
import type { Ownership } from '../store/ownership.js';
import { RowIndex } from '../store/row-index.js';
import { damagedPath, readCopy } from '../store/snapshot.js';
import type { Store } from '../store/store.js';
import { streamEntries } from '../transcript/forward.js';
import { describeDamage } from '../transcript/records.js';
import { damagedCopies, damageOf, isUnreadable, surveyFolder } from './artifacts.js';

const NAMED = 3;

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
  const lastGood: KeyedRow[] = [];
  for (const copy of copies)
    for (const keyed of await new RowIndex(await readCopy(copy)).newestFirst()) lastGood.push(keyed);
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

const some = (names: readonly string[]): string =>
  names.slice(0, NAMED).join(', ') + (names.length > NAMED ? ` and ${names.length - NAMED} more` : '');

async function firstDamage(path: string): Promise<string | undefined> {
  const found: string[] = [];
  for await (const _entry of streamEntries(path, (damage) => found.push(describeDamage(path, damage))))
    if (found.length > 0) break;
  return found[0];
}

/** @param repair Rebuilds a damaged store, and says how many rows that added. */
export async function checkStore(layout: Layout, store: Store, repair?: () => Promise<number>): Promise<Finding[]> {
  const findings: Finding[] = [];
  const damage = await damageOf(store);
  if (damage && !repair)
    return [{ level: 'error', message: `${damage} "threadkeep doctor --fix" rebuilds it from the transcripts.` }];
  if (damage && repair)
    findings.push({ level: 'error', fixed: true, message: `${damage} Rows rebuilt: ${await repair()}.` });

  const folder = dirname(store.paths.snapshot);
  const transcripts = (await surveyFolder(layout, store)).filter(({ kind }) => kind === 'transcript');
  const live = transcripts.filter(({ current }) => current);
  const stored = new Set(live.map(({ key }) => key));
  const bare = (await store.list()).map(({ key }) => key).filter((key) => !stored.has(key));
  const orphans = transcripts.filter(({ key }) => !key).map(({ id }) => id);
  const warn = (message: string): void => void findings.push({ level: 'warning', message });
  if (bare.length > 0)
    warn(
      `No transcript in ${folder} belongs to ${some(bare)}. Put the files back, or remove the rows with "threadkeep sessions cleanup --fix-missing --enforce".`,
    );
  if (orphans.length > 0)
    warn(
      `No row refers to ${some(orphans)} in ${folder}. "threadkeep sessions show <file>" reads one; an enforced cleanup removes them after pruneAfter.`,
    );
  for (const { id, locked } of live) {
    const first = !locked && (await firstDamage(join(folder, id)));
    if (first) warn(`Damaged transcript ${first} Its readable entries are in use, and the file is left as it is.`);
  }
  return findings;
}
