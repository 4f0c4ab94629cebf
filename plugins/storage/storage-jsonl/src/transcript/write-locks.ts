import { existsSync } from 'node:fs';
import { dirname } from 'node:path';
import type { Logger } from '@threadkeep/sdk';
import type { LockWait } from '@threadkeep/storage-kit';
import { ensureFolder } from '../disk/durable.js';
import { lockFile } from '../disk/file-lock.js';

export const STALE_AFTER_MS = 30 * 60_000;
const WARN_AFTER_MS = 5 * 60_000;

/** The transcript locks of one lease. Each is taken when first needed and kept to the end. */
export class WriteLocks {
  readonly #releases = new Map<string, () => void>();

  constructor(private readonly log: Logger) {}

  async take(transcript: string, lockWait: LockWait): Promise<void> {
    if (this.#releases.has(transcript)) return;
    await ensureFolder(dirname(transcript));
    const unlock = await lockFile(`${transcript}.lock`, STALE_AFTER_MS, lockWait);
    const warning = `The write lock on ${transcript} has been held for ${WARN_AFTER_MS / 60_000} minutes.`;
    const watchdog = setTimeout(() => this.log.warn(warning), WARN_AFTER_MS).unref();
    this.#releases.set(transcript, () => {
      clearTimeout(watchdog);
      unlock();
    });
  }

  /** Lets another program finish its turn, so that ours reads what that one wrote. */
  async takeIfContended(transcript: string, lockWait: LockWait): Promise<void> {
    if (existsSync(`${transcript}.lock`)) await this.take(transcript, lockWait);
  }

  releaseAll(): void {
    for (const release of this.#releases.values()) release();
    this.#releases.clear();
  }
}
