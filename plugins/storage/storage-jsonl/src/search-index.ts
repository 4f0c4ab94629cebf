import { existsSync } from 'node:fs';
import { join } from 'node:path';
import type { Storage } from '@threadkeep/sdk';
import { SqliteIndex } from '@threadkeep/storage-kit';
import { ensureFolder } from './disk/durable.js';
import { lockFile } from './disk/file-lock.js';
import { MISSING } from './disk/stamp.js';

/** A search has another way to go, so it waits less for another process than an erasure does. */
const SEARCH_WAIT_MS = 5000;

/** The search index of a state directory. It loses whatever the storage deletes, also while nothing fills it. */
export class FileIndex extends SqliteIndex {
  constructor(
    private readonly folder: string,
    private readonly storage: Required<Pick<Storage, 'get' | 'revisions'>>,
    erasureWaitMs: number,
  ) {
    super({
      path: join(folder, 'index.sqlite'),
      async lock(purpose) {
        await ensureFolder(folder);
        const waitMs = purpose === 'search' ? Math.min(SEARCH_WAIT_MS, erasureWaitMs) : erasureWaitMs;
        return lockFile(join(folder, 'index.lock'), Infinity, { until: performance.now() + waitMs });
      },
      async isStored(batch) {
        if (!(await storage.get(batch.key))) return false;
        return batch.passages.length === 0 || (await storage.revisions([batch]))[0] !== MISSING;
      },
    });
  }

  /** Call it once the key's row and files are gone, after which nothing more of them is accepted. */
  override async erase(key: string): Promise<void> {
    if (existsSync(this.folder)) await super.erase(key);
  }

  /** Removes the transcripts whose files are gone. */
  async prune(): Promise<void> {
    if (!existsSync(this.folder)) return;
    const indexed = await this.transcripts();
    const revisions = await this.storage.revisions(indexed);
    await this.remove(indexed.filter((_, index) => revisions[index] === MISSING).map(({ number }) => number));
    await this.release();
  }
}
