import { type Entry, messageOf } from '@threadkeep/sdk';
import { entryMessage, textOf } from '@threadkeep/transcript';
import { backoffMs, sumOf } from '@threadkeep/util';
import type { Indexes, Sessions } from './search.js';
import type { RecallApi } from './settings.js';

const RETRY = { firstMs: 1000, longestMs: 600_000 };
/** A search catches up with this much text in a moment, so less is no reason to load an index. */
const SMALL_BACKLOG = 2 ** 20;
/** Opening a transcript takes as long as indexing this much text. */
const TRANSCRIPT_COST = 5000;

function sizeOf(entry: Entry): number {
  const message = entryMessage(entry);
  return message ? textOf(message).length : 0;
}

/**
 * Indexes changed sessions a while later, so that a search has little to catch up with. Nothing waits for it, not
 * even closing, and a command that ends sooner never starts it.
 */
export class BackgroundIndexing {
  readonly #changed = new Set<string>();
  #backlog = 0;
  #isSweepDue = false;
  #timer: NodeJS.Timeout | undefined;
  #running: Promise<void> | undefined;
  #failures = 0;

  constructor(
    private readonly api: RecallApi,
    private readonly indexes: Indexes,
    private readonly closing: AbortSignal,
  ) {}

  /** @param entries What was added. Without them, the change counts as a large one. */
  noteChange(key: string, entries?: readonly Entry[]): void {
    if (!this.#changed.has(key)) this.#backlog += TRANSCRIPT_COST;
    this.#backlog += entries ? sumOf(entries, sizeOf) : Infinity;
    this.#changed.add(key);
    this.#schedule();
  }

  /** Has every session looked at, for what happened while nothing was running. */
  sweep(): void {
    this.#isSweepDue = true;
    this.#schedule();
  }

  /** Call it once `closing` has aborted. */
  async stop(): Promise<void> {
    clearTimeout(this.#timer);
    await this.#running;
  }

  #schedule(): void {
    if (this.#timer || this.closing.aborted || !(this.#isSweepDue || this.#isWorthwhile(this.#backlog))) return;
    const delayMs = this.api.options.indexDelayMs + (this.#failures > 0 ? backoffMs(RETRY, this.#failures) : 0);
    this.#timer = setTimeout(() => void (this.#running = this.#run()), delayMs).unref();
  }

  async #run(): Promise<void> {
    const keys = this.#isWorthwhile(this.#backlog) ? [...this.#changed] : [];
    const isSweep = this.#isSweepDue;
    this.#isSweepDue = false;
    if (keys.length > 0) {
      this.#changed.clear();
      this.#backlog = 0;
    }
    try {
      const sessions = [...keys.map((key) => ({ key })), ...(isSweep ? await this.#allSessions() : [])];
      if (sessions.length > 0) await this.indexes.useUsual((searcher) => searcher.catchUp(sessions, this.closing));
      this.#failures = 0;
    } catch (error) {
      if (this.closing.aborted) return;
      if (this.#failures++ === 0) this.api.log.warn(`Indexing for search will be tried again. ${messageOf(error)}`);
      for (const key of keys) this.noteChange(key);
      this.#isSweepDue ||= isSweep;
    }
    this.#timer = undefined;
    this.#schedule();
  }

  /** Embedding is slow, so with a model every change is worth it. */
  #isWorthwhile(backlog: number): boolean {
    return backlog > (this.api.options.embedding ? 0 : SMALL_BACKLOG);
  }

  /** None if the whole history is small. */
  async #allSessions(): Promise<Sessions[]> {
    const storage = this.api.use('storage');
    const agentIds = await storage.agents();
    let size = 0;
    for (const agentId of agentIds) {
      size += TRANSCRIPT_COST * (await storage.list(agentId, { limit: 1 })).total;
      if (this.#isWorthwhile(size)) break;
      for (const { bytes } of (await this.api.find('upkeep')?.artifacts(agentId)) ?? []) size += bytes;
    }
    return this.#isWorthwhile(size) ? [{ agentIds }] : [];
  }
}
