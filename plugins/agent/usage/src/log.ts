import { randomUUID } from 'node:crypto';
import type { Host, Records } from '@threadkeep/sdk';
import { hashOf, pacer } from '@threadkeep/util';
import { condense, type Point } from './counts.js';

/** One record of a session's log. Gateways only add their own batches, so none overwrites another's counts. */
export interface Batch {
  /** A write that is repeated, because its outcome was unknown, counts once. */
  id: string;
  points: Point[];
  /** The batches that were merged into this one. They no longer count, even if a crash left them in the log. */
  replaces?: string[];
}

const FOLDER = 'usage/';

const nameOf = (key: string): string => FOLDER + hashOf(key);
const isBatch = (record: unknown): record is Batch => Array.isArray((record as Partial<Batch> | null)?.points);

export const batchOf = (points: readonly Point[]): Batch => ({ id: randomUUID(), points: condense(points) });

export function pointsIn(batches: readonly Batch[]): Point[] {
  const replaced = new Set(batches.flatMap(({ replaces }) => replaces ?? []));
  const byId = new Map(batches.map(({ id, points }) => [id, points]));
  return [...byId].flatMap(([id, points]) => (replaced.has(id) ? [] : points));
}

export const appendBatch = (records: Records, key: string, batch: Batch): Promise<void> =>
  records.appendLog(nameOf(key), batch);

export const readBatches = async (records: Records, key: string): Promise<Batch[]> =>
  (await records.readLog(nameOf(key))).filter(isBatch);

export const deleteBatches = (records: Records, key: string): Promise<void> =>
  records.removeFromLog(nameOf(key), () => true);

/** Deletes the logs of sessions that went without this plugin's knowledge. */
export async function deleteOrphanedLogs(host: Host): Promise<void> {
  const [storage, records, upkeep] = [host.use('storage'), host.find('records'), host.find('upkeep')];
  if (!records || !upkeep) return;
  // The logs are listed before the rows, so that a new session's log cannot look orphaned.
  const orphaned = new Set((await records.names()).logs.filter((name) => name.startsWith(FOLDER)));
  const agents = orphaned.size > 0 ? await storage.agents() : [];
  const pace = pacer();
  for (const agentId of agents) {
    for (const { key } of (await storage.list(agentId)).rows) {
      orphaned.delete(nameOf(key));
      await pace();
    }
  }
  if (orphaned.size === 0) return;
  // This rejects while a store is damaged, and rows may only be missing.
  for (const agentId of agents) await upkeep.artifacts(agentId);
  for (const name of orphaned) await records.removeFromLog(name, () => true);
}

/** Replaces a log's batches by one. The caller holds the session, since two merges of one batch would count it twice. */
export async function mergeBatches(records: Records, key: string): Promise<void> {
  const batches = await readBatches(records, key);
  if (batches.length < 2) return;
  const ids = new Set(batches.map(({ id }) => id));
  await appendBatch(records, key, { ...batchOf(pointsIn(batches)), replaces: [...ids] });
  await records.removeFromLog(nameOf(key), (record) => isBatch(record) && ids.has(record.id));
}
