import { constants, copyFile, rm } from 'node:fs/promises';
import { publish, whileOpen, withFile } from '../disk/durable.js';
import { stampAt } from '../disk/stamp.js';
import type { StorePaths } from './paths.js';

const OLD_AFTER_MS = 10_000;

/** The last good copy of a store's file, from which a damaged one is filled in. */
export class RecoveryCopy {
  /** The stamp of the file as we last saved it, until it has been copied. */
  #uncopied: string | undefined;
  #copiedAt = -Infinity;

  constructor(private readonly paths: StorePaths) {}

  get isOld(): boolean {
    return performance.now() > this.#copiedAt + OLD_AFTER_MS;
  }

  noteSave(stamp: string): void {
    this.#uncopied = stamp;
  }

  /** Copies the file, unless someone else has changed it since our save: it may be damaged then. */
  async update(): Promise<void> {
    const { snapshot, lastGood } = this.paths;
    const isAsSaved = (): boolean => stampAt(snapshot) === this.#uncopied;
    if (!isAsSaved()) return;
    const staged = `${lastGood}.tmp`;
    try {
      await copyFile(snapshot, staged, constants.COPYFILE_FICLONE);
      // Otherwise ext4 would write the copy out during the rename, which blocks.
      await withFile(staged, 'r+', (file) => file.datasync());
      await whileOpen(lastGood, () => publish(staged, lastGood, isAsSaved));
    } finally {
      await rm(staged, { force: true });
    }
    this.#uncopied = undefined;
    this.#copiedAt = performance.now();
  }
}
