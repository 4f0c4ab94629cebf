import { isUtf8 } from 'node:buffer';
import { constants, copyFile, readFile, rm, stat } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { ifMissing, namesIn } from '@threadkeep/util';
import { publish, replaceFile, syncFolders, whileOpen, withFile } from '../disk/durable.js';
import { stampAt } from '../disk/stamp.js';
import type { StorePaths } from '../layout.js';
import { blank, findRow, readStamped } from './blanking.js';
import { parseStore, readCopy, ROW_START } from './snapshot.js';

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

  noteBlanking(before: string, after: string): void {
    if (this.#uncopied === before) this.#uncopied = after;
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

/** The recovery copy, and the damaged stores and backups that lie beside the store. */
export async function storeCopies({ snapshot, lastGood }: StorePaths): Promise<string[]> {
  const names = await namesIn(dirname(snapshot));
  const beside = names.filter((name) => name.startsWith(basename(snapshot)) && name !== basename(snapshot));
  const copies: string[] = [];
  for (const path of [lastGood, ...beside.map((name) => join(dirname(snapshot), name))])
    if ((await stat(path).catch(ifMissing))?.isFile()) copies.push(path);
  return copies;
}

/** A key's row in a copy. We laid out the recovery copy, so the row is found there without parsing the others. */
export async function rowInCopy(paths: StorePaths, path: string, key: string): Promise<unknown> {
  const file = path === paths.lastGood ? await readFile(path).catch(ifMissing) : undefined;
  const placed = file ? findRow(file, key) : 'unclear';
  if (placed === 'unclear') return (await readCopy(path)).get(key);
  return placed === 'absent' ? undefined : placed.row;
}

/** False if the copy must be written anew. */
async function blankInRecoveryCopy(paths: StorePaths, key: string): Promise<boolean> {
  const stored = await readStamped(paths.lastGood);
  const placed = isUtf8(stored.file) ? findRow(stored.file, key) : 'unclear';
  if (placed === 'unclear') return false;
  return placed === 'absent' || (await blank(paths, stored, placed)) !== undefined;
}

/** Cuts from the row's key to the next row's. Decoding as Latin-1 keeps all other bytes, whatever their encoding. */
function cutFromDamaged(bytes: Buffer, key: string): Buffer {
  const isUtf16 = bytes[0] === 0xff && bytes[1] === 0xfe;
  const encoding = isUtf16 ? 'utf16le' : 'latin1';
  const quoted = JSON.stringify(key);
  const spellings = [quoted, Buffer.from(quoted).toString('latin1')];
  const pieces = bytes.toString(encoding).split(ROW_START);
  const kept = pieces.filter((piece) => !spellings.some((spelling) => piece.startsWith(spelling)));
  if (kept.length === pieces.length) return bytes;
  const hasLostClosingBrace = kept.at(-1) !== pieces.at(-1) && /\}\s*\}\s*$/.test(pieces.at(-1) ?? '');
  return Buffer.from(kept.join('') + (hasLostClosingBrace ? '}\n' : ''), encoding);
}

async function withoutRow(bytes: Buffer, key: string): Promise<Buffer> {
  const parsed = isUtf8(bytes) ? await parseStore(bytes) : undefined;
  if (!parsed) return cutFromDamaged(bytes, key);
  if (!parsed.rows.delete(key)) return bytes;
  return Buffer.from(`${JSON.stringify(Object.fromEntries(parsed.rows), null, 2)}\n`);
}

/** Takes a row out of every copy of the store, and deletes what a crash left half written. No save may run meanwhile. */
export async function eraseFromCopies(paths: StorePaths, key: string): Promise<void> {
  for (const path of [paths.staged, `${paths.lastGood}.tmp`, `${paths.newRows}.tmp`]) await rm(path, { force: true });
  for (const path of await storeCopies(paths)) {
    if (path === paths.lastGood && (await blankInRecoveryCopy(paths, key))) continue;
    const bytes = await readFile(path).catch(ifMissing);
    const rest = bytes && (await withoutRow(bytes, key));
    if (rest && rest !== bytes) await replaceFile(path, rest);
  }
  await rm(paths.blanking, { force: true });
  await syncFolders(paths.folder);
}
