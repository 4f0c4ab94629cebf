import { createHash } from 'node:crypto';
import { rm, writeFile } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import type { Leftover } from '@threadkeep/sdk';
import { Lanes } from '@threadkeep/util';
import { readRecord, recordedPath, writeRecord } from './local-records.js';
import { readText } from './tools.js';

/** What a key has done to a file that other sessions reach too. It holds none of the text. */
interface Written {
  folder: string;
  path: string;
  /** The file's digest after the key's last write, if the key made it and nobody else had changed it. */
  ownDigest?: string;
  /** In a note: the digest of each line that the key added. */
  lines?: string[];
}

/** A file that a key has written, with the part of it that is still the key's alone. */
export interface Contribution {
  folder: string;
  path: string;
  own: string;
  /** What would be left of it. Undefined if the key's text cannot be told from that of others. */
  rest?: string;
}

const digestOf = (text: string): string => createHash('sha256').update(text).digest('base64url').slice(0, 22);
/** Undefined if there is no such file, and null if it is not one that can be read as text. */
const textOf = (file: string): Promise<string | null | undefined> =>
  readText(file).catch(({ code }: NodeJS.ErrnoException) => (code === 'ENOENT' ? undefined : null));
const linesOf = (text?: string | null): string[] => text?.match(/[^\n]*\n|[^\n]+/g) ?? [];
const digestOfLine = (line: string): string => digestOf(line.trim());

/** Remembers who wrote what outside a key's own folder, so that an erasure can take it back or name it. */
export class SharedFiles {
  readonly #lanes = new Lanes();

  constructor(private readonly stateDir: string) {}

  /** @param target.isNote Its lines stand alone, so each can be taken back without spoiling the others. */
  track<Result>(
    hash: string,
    { folder, path, isNote }: { folder: string; path: string; isNote: boolean },
    write: () => Promise<Result>,
  ): Promise<Result> {
    // One lane for all keys, since each compares the file before and after its own write.
    return this.#lanes.run('', async () => {
      const before = await textOf(join(folder, path));
      const result = await write();
      const after = await textOf(join(folder, path));
      const all = await this.#read(hash);
      const place = { folder: recordedPath(this.stateDir, folder), path };
      const earlier = all.find((each) => each.folder === place.folder && each.path === path);
      const isOwn = before === undefined || (before !== null && earlier?.ownDigest === digestOf(before));
      const known = new Set(linesOf(before).map(digestOfLine));
      const added = linesOf(after).flatMap((line) => (line.trim() ? digestOfLine(line) : []));
      const lines = [...new Set([...(earlier?.lines ?? []), ...added.filter((line) => !known.has(line))])];
      const ownDigest = isOwn && typeof after === 'string' ? digestOf(after) : undefined;
      const written = { ...place, ownDigest, lines: isNote ? lines : undefined };
      await writeRecord(this.#record(hash), [...all.filter((each) => each !== earlier), written]);
      return result;
    });
  }

  async contributions(hash: string): Promise<Contribution[]> {
    const found: Contribution[] = [];
    for (const { path, ownDigest, lines, ...written } of await this.#read(hash)) {
      const folder = resolve(this.stateDir, written.folder);
      const text = await textOf(join(folder, path));
      if (text === undefined) continue;
      const added = new Set(lines);
      const part = (isOwn: boolean): string =>
        linesOf(text)
          .filter((line) => added.has(digestOfLine(line)) === isOwn)
          .join('');
      if (text !== null && digestOf(text) === ownDigest) found.push({ folder, path, own: text, rest: '' });
      else if (text !== null && lines) found.push({ folder, path, own: part(true), rest: part(false) });
      else found.push({ folder, path, own: '' });
    }
    return found;
  }

  /** Returns the files that have to stay. They remain on record, so that a repeat names them again. */
  erase(hash: string): Promise<Leftover[]> {
    return this.#lanes.run('', async () => {
      const staying: string[] = [];
      for (const { folder, path, own, rest } of await this.contributions(hash)) {
        const file = join(folder, path);
        if (rest === undefined) staying.push(file);
        else if (!rest.trim()) await rm(file, { force: true });
        else if (own) await writeFile(file, rest, { flush: true });
      }
      const left = (await this.#read(hash)).filter(({ folder, path }) =>
        staying.includes(resolve(this.stateDir, folder, path)),
      );
      await (left.length > 0 ? writeRecord(this.#record(hash), left) : rm(this.#record(hash), { force: true }));
      return staying.map((what) => ({ what, why: 'the session wrote to it, and so did others' }));
    });
  }

  async #read(hash: string): Promise<Written[]> {
    return (await readRecord<Written[]>(this.#record(hash))) ?? [];
  }

  #record(hash: string): string {
    return join(this.stateDir, '.threadkeep', 'written', `${hash}.json`);
  }
}
