import { writeFileSync } from 'node:fs';
import { type FileHandle, open, readFile, rm } from 'node:fs/promises';
import { dirname } from 'node:path';
import { crc32 } from 'node:zlib';
import { ifMissing, pacer } from '@threadkeep/util';
import { PRIVATE_FILE, replaceFile, syncFolders } from '../disk/durable.js';
import type { Edit } from './edits.js';

const checksum = (json: string): string => crc32(json).toString(16).padStart(8, '0');

function encode(edits: readonly Edit[]): string {
  return edits
    .map((edit) => JSON.stringify(edit))
    .map((json) => `${checksum(json)} ${json}\n`)
    .join('');
}

/** Losing these to a power cut loses nothing that was asked for, and the next turn sets them again. */
const STATISTICS = /^(updatedAt|(input|output|total)Tokens|totalTokensFresh|cacheRead|cacheWrite)$/;

const onlyTouches = ({ from, to }: Edit): boolean =>
  Object.keys({ ...from, ...to }).every((name) => STATISTICS.test(name));

/** A journal's edits. It is intact if no line is damaged or torn. */
export async function readJournal(
  path: string,
  warn: (text: string) => void,
): Promise<{ edits: Edit[]; isIntact: boolean }> {
  const lines = ((await readFile(path, 'utf8').catch(ifMissing)) ?? '').split('\n');
  // What follows the last newline is a write that was never acknowledged.
  const isTorn = lines.pop() !== '';
  const edits: Edit[] = [];
  const pace = pacer();
  let force = false;
  for (const [index, line] of lines.entries()) {
    const json = line.slice(9).trimEnd();
    if (line.startsWith(`${checksum(json)} {`)) edits.push({ ...(JSON.parse(json) as Edit), ...(force && { force }) });
    else {
      warn(`Damaged journal ${path}, line ${index + 1}: skipped a row change whose checksum is wrong.`);
      force = true;
    }
    await pace();
  }
  return { edits, isIntact: !isTorn && !force };
}

/** Writes the edits that the store file lacks. Only the store's owner uses it, one call at a time. */
export class Journal {
  /** Whether the file is known to hold exactly the unsaved edits. If not, the next append writes it anew. */
  isExact = false;
  #file: FileHandle | undefined;

  constructor(private readonly path: string) {}

  async append(edits: readonly Edit[], unsaved: readonly Edit[]): Promise<void> {
    try {
      if (this.isExact && unsaved.length > 0) await this.#extend(edits);
      else await this.#replace([...unsaved, ...edits]);
    } catch (error) {
      this.isExact = false;
      throw error;
    }
  }

  /** Drops everything but `unsaved`. */
  async restart(unsaved: readonly Edit[]): Promise<void> {
    this.isExact = false;
    await this.close();
    await (unsaved.length > 0 ? this.#replace(unsaved) : rm(this.path, { force: true }));
  }

  async close(): Promise<void> {
    const file = this.#file;
    this.#file = undefined;
    await file?.close();
  }

  async #extend(edits: readonly Edit[]): Promise<void> {
    if (!this.#file) {
      // The file may be from a process that died before it had synced the name.
      await syncFolders(dirname(this.path));
      this.#file = await open(this.path, 'a', PRIVATE_FILE);
    }
    // Writing to the page cache takes less than a trip to the thread pool would.
    writeFileSync(this.#file.fd, encode(edits));
    if (!edits.every(onlyTouches)) await this.#file.datasync();
  }

  async #replace(edits: readonly Edit[]): Promise<void> {
    await this.close();
    await replaceFile(this.path, encode(edits));
    this.#file = await open(this.path, 'a');
    this.isExact = true;
  }
}
