import { dirname } from 'node:path';
import type { IdentifiedMessage, Queue } from '@threadkeep/sdk';
import { ensureFolder, replaceFile } from './disk/durable.js';
import { cannot } from './disk/errors.js';
import { appendLog, readLog } from './logs.js';

/** Finished ids that are remembered, so that a repeat is recognised. */
const REMEMBERED = 10_000;
/** A longer log is rewritten without the finished messages. */
const MAX_LOG_CHARS = 4_000_000;

type Line = { put: IdentifiedMessage } | { finish: string; forget?: boolean };

/** The queue as a log with group commit. Only the process that serves the directory uses it. */
export class FileQueue implements Queue {
  readonly #waiting = new Map<string, IdentifiedMessage>();
  readonly #finished = new Set<string>();
  #inherited: IdentifiedMessage[] = [];
  #loaded?: Promise<void>;
  #lastWrite: Promise<unknown> = Promise.resolve();
  #batch?: { lines: Line[]; written: Promise<void> };
  #grown = 0;

  constructor(private readonly path: string) {}

  async put(message: IdentifiedMessage): Promise<'new' | 'waiting' | 'finished'> {
    await this.#load();
    if (this.#finished.has(message.id)) return 'finished';
    if (this.#waiting.has(message.id)) return 'waiting';
    await this.#write({ put: message });
    return 'new';
  }

  /** One process serves a directory. */
  async owns(): Promise<boolean> {
    return true;
  }

  async finish(id: string, options?: { forget?: boolean }): Promise<void> {
    await this.#load();
    await this.#write({ finish: id, ...options });
  }

  async reclaim(): Promise<IdentifiedMessage[]> {
    await this.#load();
    return this.#inherited.splice(0);
  }

  #apply(line: Line): void {
    if ('put' in line) return void this.#waiting.set(line.put.id, line.put);
    this.#waiting.delete(line.finish);
    if (!line.forget) this.#finished.add(line.finish);
    if (this.#finished.size > REMEMBERED) this.#finished.delete(this.#finished.values().next().value as string);
  }

  #load(): Promise<void> {
    this.#loaded ??= readLog(this.path).then(
      (batches) => {
        for (const line of batches.filter(Array.isArray).flat() as Line[]) this.#apply(line);
        this.#inherited = [...this.#waiting.values()];
        this.#grown = batches.length > 1 ? Infinity : 0;
      },
      cannot(`read ${this.path}`),
    );
    return this.#loaded;
  }

  #write(line: Line): Promise<void> {
    if (!this.#batch) {
      const lines: Line[] = [];
      const written = this.#lastWrite.then(() => this.#flush(lines)).catch(cannot('store the message'));
      this.#lastWrite = written.catch(() => {});
      this.#batch = { lines, written };
    }
    this.#batch.lines.push(line);
    return this.#batch.written;
  }

  async #flush(lines: Line[]): Promise<void> {
    this.#batch = undefined;
    if (this.#grown > MAX_LOG_CHARS) {
      const state: Line[] = [
        ...[...this.#finished].map((finish) => ({ finish })),
        ...[...this.#waiting.values()].map((put) => ({ put })),
      ];
      await ensureFolder(dirname(this.path));
      await replaceFile(this.path, `${JSON.stringify(state)}\n`);
      this.#grown = 0;
    }
    await appendLog(this.path, lines);
    this.#grown += JSON.stringify(lines).length;
    for (const line of lines) this.#apply(line);
  }
}
