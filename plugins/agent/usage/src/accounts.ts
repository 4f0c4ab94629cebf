import { randomUUID } from 'node:crypto';
import { type Host, messageOf, type Records } from '@threadkeep/sdk';
import { hashOf, Lanes, pacer } from '@threadkeep/util';
import { LRUCache } from 'lru-cache';
import { condense, type Point } from './counts.js';

const WRITE_AFTER_MS = 1000;
const MAX_BATCHES = 50;
/** The calls that wait in memory are condensed at this number, so an outage of the storage cannot fill it. */
const MAX_WAITING_POINTS = 1000;

/** One record of a session's log. Gateways only add their own batches, so none overwrites another's counts. */
interface Batch {
  /** A write that is repeated, because its outcome was unknown, counts once. */
  id: string;
  points: Point[];
  /** The batches that were merged into this one. They no longer count, even if a crash left them in the log. */
  replaces?: string[];
}

const FOLDER = 'usage/';

const nameOf = (key: string): string => FOLDER + hashOf(key);
const isBatch = (record: unknown): record is Batch => Array.isArray((record as Partial<Batch> | null)?.points);

const batchOf = (points: readonly Point[]): Batch => ({ id: randomUUID(), points: condense(points) });

function pointsIn(batches: readonly Batch[]): Point[] {
  const replaced = new Set(batches.flatMap(({ replaces }) => replaces ?? []));
  const byId = new Map(batches.map(({ id, points }) => [id, points]));
  return [...byId].flatMap(([id, points]) => (replaced.has(id) ? [] : points));
}

const readBatches = async (records: Records, key: string): Promise<Batch[]> =>
  (await records.readLog(nameOf(key))).filter(isBatch);

const deleteBatches = (records: Records, key: string): Promise<void> => records.removeFromLog(nameOf(key), () => true);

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
async function mergeBatches(records: Records, key: string): Promise<void> {
  const batches = await readBatches(records, key);
  if (batches.length < 2) return;
  const ids = new Set(batches.map(({ id }) => id));
  await records.appendLog(nameOf(key), { ...batchOf(pointsIn(batches)), replaces: [...ids] });
  await records.removeFromLog(nameOf(key), (record) => isBatch(record) && ids.has(record.id));
}

/** What this process has counted of a session and not stored yet. */
interface Unwritten {
  points: Point[];
  /** Being written, or to be written again under the same id. */
  batch?: Batch;
}

/** Each session's model calls. They are counted in memory and stored in batches, so none of our turns waits for a write. */
export class Accounts {
  readonly #unwritten = new Map<string, Unwritten>();
  readonly #merges = new Map<string, Promise<void>>();
  /** How many batches each log has, as far as this process knows. It saves reading the log after each write. */
  readonly #lengths = new LRUCache<string, number>({ max: 1000 });
  readonly #pricing = new Set<Promise<void>>();
  readonly #lanes = new Lanes();
  #timer?: NodeJS.Timeout;
  #isClosed = false;

  constructor(private readonly host: Host) {}

  /** Reads and deletions that come later wait for a point that is still being priced. */
  async add(key: string, priced: Promise<Point>): Promise<void> {
    const pricing = priced.then((point) => this.#count(key, point)).finally(() => this.#pricing.delete(pricing));
    this.#pricing.add(pricing);
    await pricing;
  }

  #count(key: string, point: Point): void {
    const unwritten = this.#unwritten.get(key) ?? { points: [] };
    this.#unwritten.set(key, unwritten);
    unwritten.points.push(point);
    if (unwritten.points.length > MAX_WAITING_POINTS) unwritten.points = condense(unwritten.points);
    this.#writeLater();
  }

  /** Stores a session's calls now, and leaves nothing of it held. What fails stays for the next try. */
  async flush(key: string): Promise<void> {
    await Promise.allSettled(this.#pricing);
    await this.#lanes.run(key, () => this.#write(key));
    await this.#merges.get(key);
  }

  /** Oldest first. */
  async read(key: string): Promise<Point[]> {
    await Promise.allSettled(this.#pricing);
    return this.#lanes.run(key, async () => {
      await this.#write(key);
      const stored = await readBatches(this.host.use('records'), key);
      const { batch, points = [] } = this.#unwritten.get(key) ?? {};
      return condense([...pointsIn(batch ? [...stored, batch] : stored), ...points]);
    });
  }

  /** Drops what is not stored yet. */
  async forget(key: string): Promise<void> {
    await Promise.allSettled(this.#pricing);
    this.#unwritten.delete(key);
  }

  async delete(key: string): Promise<void> {
    await this.forget(key);
    return this.#lanes.run(key, () => deleteBatches(this.host.use('records'), key));
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    clearTimeout(this.#timer);
    await this.flushAll();
    const lost = this.#unwritten.size;
    if (lost > 0) this.host.log.warn(`The latest usage of ${lost} sessions could not be stored.`);
    await Promise.all(this.#merges.values());
  }

  #writeLater(): void {
    if (this.#isClosed) return;
    this.#timer ??= setTimeout(() => {
      this.host.background('Storing usage', async () => {
        await this.flushAll();
        this.#timer = undefined;
        if (this.#unwritten.size > 0) this.#writeLater();
      });
    }, WRITE_AFTER_MS).unref();
  }

  /** One session at a time, to leave the storage to the turns. A failure ends it, since the rest would wait and fail too. */
  async flushAll(): Promise<void> {
    for (const key of Array.from(this.#unwritten.keys())) {
      if (!(await this.#lanes.run(key, () => this.#write(key)))) return;
    }
  }

  /** Says whether it succeeded. What fails stays in memory, behind the other sessions' calls. */
  async #write(key: string): Promise<boolean> {
    const unwritten = this.#unwritten.get(key);
    if (!unwritten) return true;
    const isCurrent = (): boolean => this.#unwritten.get(key) === unwritten;
    try {
      if (unwritten.batch) await this.#store(key, unwritten.batch);
      if (isCurrent() && unwritten.points.length > 0) {
        unwritten.batch = batchOf(unwritten.points.splice(0));
        await this.#store(key, unwritten.batch);
      }
      unwritten.batch = undefined;
      if (isCurrent() && unwritten.points.length === 0) this.#unwritten.delete(key);
      return true;
    } catch (error) {
      if (isCurrent()) {
        this.#unwritten.delete(key);
        this.#unwritten.set(key, unwritten);
      }
      this.host.log.info({ sessionKey: key }, `Usage is not stored yet. ${messageOf(error)}`);
      return false;
    }
  }

  async #store(key: string, batch: Batch): Promise<void> {
    const records = this.host.use('records');
    await records.appendLog(nameOf(key), batch, { mayBeLost: true });
    // A call can end after its session was deleted, here or on another gateway. Checking last leaves no gap.
    if (!(await this.host.use('storage').get(key))) return deleteBatches(records, key);
    const known = this.#lengths.get(key);
    const length = known === undefined ? (await readBatches(records, key)).length : known + 1;
    this.#lengths.set(key, length > MAX_BATCHES ? undefined : length);
    if (length > MAX_BATCHES) this.#startMerge(key);
  }

  /** Not awaited: it waits for the session, which a reader of the usage may be holding. */
  #startMerge(key: string): void {
    if (this.#merges.has(key)) return;
    const merge = this.host
      .hold(key, () => this.#lanes.run(key, () => mergeBatches(this.host.use('records'), key)))
      .catch((error: unknown) => this.host.log.info({ sessionKey: key }, `Usage was not merged. ${messageOf(error)}`))
      .finally(() => this.#merges.delete(key));
    this.#merges.set(key, merge);
  }
}
