import { writeFileSync } from 'node:fs';
import { type FileHandle, open, readFile, rm } from 'node:fs/promises';
import { crc32 } from 'node:zlib';
import { replaceFile } from '../disk/durable.js';
import { ifMissing } from '../disk/errors.js';
import type { Edit } from './edits.js';

const checksum = (json: string): string => crc32(json).toString(16).padStart(8, '0');

function encode(edits: readonly Edit[]): string {
  return edits
    .map((edit) => JSON.stringify(edit))
    .map((json) => `${checksum(json)} ${json}\n`)
    .join('');
}

/** Losing such an edit to a power cut loses nothing that was asked for. */
const onlyTouches = ({ from, to }: Edit): boolean =>
  Object.keys({ ...from, ...to }).every((name) => name === 'updatedAt');

export async function readJournal(path: string, warn: (message: string) => void): Promise<Edit[]> {
  const text = (await readFile(path, 'utf8').catch(ifMissing)) ?? '';
  const edits: Edit[] = [];
  let force = false;
  // What follows the last newline is a write that was never acknowledged.
  for (const [index, line] of text.split('\n').slice(0, -1).entries()) {
    const json = line.slice(9).trimEnd();
    if (line.startsWith(`${checksum(json)} {`)) edits.push({ ...(JSON.parse(json) as Edit), ...(force && { force }) });
    else {
      warn(`Damaged journal ${path}, line ${index + 1}: skipped a row change whose checksum is wrong.`);
      force = true;
    }
  }
  return edits;
}

/** Writes the edits that the store file lacks. Only the store's owner uses it, one call at a time. */
export class Journal {
  /** Open only while the file is known to hold exactly the unsaved edits. */
  #file: FileHandle | undefined;

  constructor(private readonly path: string) {}

  async append(edits: readonly Edit[], unsaved: readonly Edit[]): Promise<void> {
    if (!this.#file) {
      await replaceFile(this.path, encode([...unsaved, ...edits]));
      this.#file = await open(this.path, 'a');
      return;
    }
    try {
      // Writing to the page cache takes less than a trip to the thread pool would.
      writeFileSync(this.#file.fd, encode(edits));
      if (!edits.every(onlyTouches)) await this.#file.datasync();
    } catch (error) {
      await this.close();
      throw error;
    }
  }

  /** Drops everything but `unsaved`. */
  async restart(unsaved: readonly Edit[]): Promise<void> {
    await this.close();
    await (unsaved.length > 0 ? this.append([], unsaved) : rm(this.path, { force: true }));
  }

  async close(): Promise<void> {
    const file = this.#file;
    this.#file = undefined;
    await file?.close();
  }
}
