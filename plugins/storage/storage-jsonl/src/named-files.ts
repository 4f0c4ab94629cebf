import type { Records } from '@threadkeep/sdk';
import { Lanes } from '@threadkeep/util';
import { cannot } from './disk/errors.js';
import type { LockWait } from './disk/mutex.js';
import { readDocument, updateDocument } from './documents.js';
import type { Layout } from './layout.js';
import { appendLog, readLog, removeFromLog, trimLog } from './logs.js';

/** Plugins' logs and documents, a file each. */
export class NamedFiles implements Records {
  readonly #writes = new Lanes();

  constructor(
    private readonly layout: Layout,
    private readonly acquireTimeoutMs: number,
  ) {}

  appendLog(name: string, record: unknown): Promise<void> {
    return this.#writes
      .run(name, () => appendLog(this.layout.named(name, 'jsonl'), record))
      .catch(cannot(`write the log ${name}`));
  }

  readLog(name: string): Promise<unknown[]> {
    return readLog(this.layout.named(name, 'jsonl')).catch(cannot(`read the log ${name}`));
  }

  trimLog(name: string, limits: Parameters<Records['trimLog']>[1]): Promise<void> {
    return this.#writes
      .run(name, () => trimLog(this.layout.named(name, 'jsonl'), limits))
      .catch(cannot(`trim the log ${name}`));
  }

  removeFromLog(name: string, matches: (record: unknown) => boolean): Promise<void> {
    return this.#writes
      .run(name, () => removeFromLog(this.layout.named(name, 'jsonl'), matches))
      .catch(cannot(`rewrite the log ${name}`));
  }

  readDocument(name: string): Promise<unknown> {
    return readDocument(this.layout.named(name, 'json')).catch(cannot(`read ${name}`));
  }

  updateDocument<Value>(name: string, change: (current: unknown) => Value): Promise<Value> {
    return this.#writes
      .run(name, () => updateDocument(this.layout.named(name, 'json'), change, this.#lockWait()))
      .catch(cannot(`write ${name}`));
  }

  async names(): ReturnType<Records['names']> {
    return { logs: await this.layout.allNamed('jsonl'), documents: await this.layout.allNamed('json') };
  }

  #lockWait(): LockWait {
    return { until: performance.now() + this.acquireTimeoutMs };
  }
}
