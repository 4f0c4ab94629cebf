import { once } from 'node:events';
import { Worker } from 'node:worker_threads';
import { gunzipSync } from 'node:zlib';
import { ThreadkeepError } from '@threadkeep/sdk';
import type { Reply, Request } from './worker/main.js';

declare const WebAssembly: { compile(bytes: Uint8Array): Promise<unknown> };

/** All threads share it, so that V8 optimises SQLite once. That takes over half a second. */
let compiled: Promise<unknown> | undefined;

/** A reader keeps only a page of rows, and V8 collects a small heap sooner. */
const READER_HEAP = { maxYoungGenerationSizeMb: 3, maxOldGenerationSizeMb: 512 };

/** The thread that SQLite runs in. It starts at the first request, takes one at a time, and keeps no process alive. */
export class Thread {
  #worker: Worker | undefined;

  /** @param isIndex Whether the file is our index, or another program's database. */
  constructor(
    private readonly path: string | undefined,
    private readonly isIndex = true,
  ) {}

  get isRunning(): boolean {
    return this.#worker !== undefined;
  }

  async send(request: Request): Promise<unknown> {
    const worker = (this.#worker ??= await this.#start());
    worker.ref();
    worker.postMessage(request);
    const [reply] = (await once(worker, 'message').catch((error: unknown) => {
      this.#worker = undefined;
      return [{ failure: String(error) }];
    })) as [Reply];
    worker.unref();
    if ('result' in reply) return reply.result;
    if (!this.isIndex) throw new ThreadkeepError('DATABASE_UNREADABLE', reply.failure);
    throw new ThreadkeepError('INDEX_FAILED', `The search index in ${this.path ?? 'memory'} failed: ${reply.failure}`);
  }

  async stop(): Promise<void> {
    const worker = this.#worker;
    this.#worker = undefined;
    await worker?.terminate();
  }

  async #start(): Promise<Worker> {
    const { script, wasm } = await import('./worker-source.js');
    compiled ??= WebAssembly.compile(gunzipSync(Buffer.from(wasm, 'base64')));
    // The program's own flags, such as --input-type or a loader, are not meant for this script.
    const workerData = { path: this.path, isIndex: this.isIndex, wasm: await compiled };
    return new Worker(script, {
      eval: true,
      execArgv: [],
      workerData,
      resourceLimits: this.isIndex ? {} : READER_HEAP,
    });
  }
}
