import { createHash } from 'node:crypto';
import { rm, writeFile } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import type { Leftover } from '@threadkeep/sdk';
import { Lanes } from '@threadkeep/util';
import { readRecord, recordedPath, writeRecord } from './folders.js';
import { readText } from './tools.js';

/** What a key has done to a file that other sessions reach too. It holds none of the text. */
interface Written {
  folder: string;
  path: string;
  /** The file's digest after the key's last write, if the key made it and nobody else had changed it. */
  ownDigest?: string;
  /** In a note: the digest of each line that the key added, in writes that left the lines of others as they were. */
  lines?: string[];
  /** Some of the key's text may be in lines that are others' too. */
  isMixed?: boolean;
}

/** A file that a key has written, with the part of it that is still the key's alone. */
export interface Contribution {
  folder: string;
  path: string;
  own: string;
  /** What would be left of it. Undefined if it is no text. */
  rest?: string;
  /** What would be left may hold text of the key's that cannot be told from that of others. */
  isMixed: boolean;
}

const digestOf = (text: string): string => createHash('sha256').update(text).digest('base64url').slice(0, 22);
/** Undefined if there is no such file, and null if it is not one that can be read as text. */
const textOf = (file: string): Promise<string | null | undefined> =>
  readText(file).catch(({ code }: NodeJS.ErrnoException) => (code === 'ENOENT' ? undefined : null));
const linesOf = (text?: string | null): string[] => text?.match(/[^\n]*\n|[^\n]+/g) ?? [];
const digestOfLine = (line: string): string => digestOf(line.trim());
const digestsOfLines = (text?: string | null): string[] =>
  linesOf(text).flatMap((line) => (line.trim() ? digestOfLine(line) : []));

/** The key's lines after a write. One that replaces a line of someone else's may only have reworded it. */
function linesAfter(
  earlier: Written | undefined,
  before: string[],
  after: string[],
): Pick<Written, 'lines' | 'isMixed'> {
  const [own, old, now] = [new Set(earlier?.lines), new Set(before), new Set(after)];
  const removed = new Set(before.filter((line) => !now.has(line)));
  const lines = [...own].filter((line) => !removed.has(line));
  if ([...removed].some((line) => !own.has(line))) return { lines, isMixed: true };
  return { lines: [...new Set([...lines, ...after.filter((line) => !old.has(line))])], isMixed: earlier?.isMixed };
}

function split(
  text: string | null,
  { ownDigest, lines, isMixed = false }: Written,
): Omit<Contribution, 'folder' | 'path'> {
  if (text === null) return { own: '', isMixed: true };
  if (digestOf(text) === ownDigest) return { own: text, rest: '', isMixed: false };
  if (!lines) return { own: '', rest: text, isMixed: true };
  const [added, present] = [new Set(lines), new Set(digestsOfLines(text))];
  const part = (isOwn: boolean): string =>
    linesOf(text)
      .filter((line) => added.has(digestOfLine(line)) === isOwn)
      .join('');
  // A line that is gone may have been edited.
  return { own: part(true), rest: part(false), isMixed: isMixed || lines.some((line) => !present.has(line)) };
}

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
      const ownDigest = isOwn && typeof after === 'string' ? digestOf(after) : undefined;
      const written = {
        ...place,
        ownDigest,
        ...(isNote && linesAfter(earlier, digestsOfLines(before), digestsOfLines(after))),
      };
      await writeRecord(this.#record(hash), [...all.filter((each) => each !== earlier), written]);
      return result;
    });
  }

  /** @param workspaces All that the agent has had. A file may have been moved or copied from one to another. */
  async *contributions(hash: string, workspaces: readonly string[]): AsyncGenerator<Contribution> {
    for (const written of await this.#read(hash)) {
      const { path } = written;
      const recorded = resolve(this.stateDir, written.folder);
      const hasMoved = (await textOf(join(recorded, path))) === undefined;
      for (const folder of new Set([recorded, ...workspaces])) {
        const text = await textOf(join(folder, path));
        if (text === undefined) continue;
        const parts = split(text, written);
        if (folder === recorded || hasMoved || parts.own) yield { folder, path, ...parts };
      }
    }
  }

  /** Returns the files that have to stay. They remain on record, so that a repeat names them again. */
  erase(hash: string, workspaces: readonly string[]): Promise<Leftover[]> {
    return this.#lanes.run('', async () => {
      const staying = new Map<string, Written>();
      for await (const { folder, path, own, rest, isMixed } of this.contributions(hash, workspaces)) {
        const file = join(folder, path);
        if (rest?.trim() === '') {
          await rm(file, { force: true });
          staying.delete(file);
          continue;
        }
        if (own && rest) await writeFile(file, rest, { flush: true });
        if (isMixed) staying.set(file, { folder: recordedPath(this.stateDir, folder), path, isMixed });
      }
      const left = [...staying.values()];
      await (left.length > 0 ? writeRecord(this.#record(hash), left) : rm(this.#record(hash), { force: true }));
      return [...staying.keys()].map((what) => ({ what, why: 'the session wrote to it, and so did others' }));
    });
  }

  async #read(hash: string): Promise<Written[]> {
    return (await readRecord<Written[]>(this.#record(hash))) ?? [];
  }

  #record(hash: string): string {
    return join(this.stateDir, '.threadkeep', 'written', `${hash}.json`);
  }
}
