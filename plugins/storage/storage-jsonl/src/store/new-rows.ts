import { readFile } from 'node:fs/promises';
import { fieldsOf, ifMissing, parseJson } from '@threadkeep/util';
import { replaceFile } from '../disk/durable.js';
import type { StorePaths } from '../layout.js';
import { type Edit, isRow, type Rows } from './edits.js';
import { readCopy } from './snapshot.js';

const REMEMBERED_ROWS = 500;

const timeOf = (row: unknown): number => (isRow(row) ? Number(row.updatedAt) || 0 : -1);

/**
 * Tells a row that a person deleted from one that their editor's copy never had. For each of the latest rows it
 * keeps the newest `updatedAt` that the file had before the row came. A file with nothing newer may be a copy from then.
 */
export class NewRows {
  #addedAfter = new Map<string, number>();
  #newestInFile = 0;

  constructor(private readonly paths: StorePaths) {}

  /**
   * The edits that bring back the rows which the file may never have had. A file with no rows was emptied on purpose.
   * @param known The rows last seen.
   */
  async missingFrom(file: Rows, known: Rows): Promise<Edit[]> {
    const stored = parseJson((await readFile(this.paths.newRows, 'utf8').catch(ifMissing)) ?? '');
    this.#addedAfter = new Map(Object.entries(fieldsOf(stored) as Record<string, number>));
    this.#newestInFile = 0;
    for (const row of file.values()) this.#newestInFile = Math.max(this.#newestInFile, timeOf(row));

    const isUnseen = (key: string): boolean => (this.#addedAfter.get(key) ?? -1) >= this.#newestInFile;
    const missing = [...this.#addedAfter.keys()].filter((key) => !file.has(key) && isUnseen(key));
    if (missing.length === 0 || file.size === 0) return [];
    const lastGood = await readCopy(this.paths.lastGood);
    return missing.flatMap((key) => {
      const row = timeOf(lastGood.get(key)) > timeOf(known.get(key)) ? lastGood.get(key) : known.get(key);
      return isRow(row) ? [{ key, to: row }] : [];
    });
  }

  /** Call it before the file is replaced: a reader must never find a row listed here that we have removed there. */
  async beforeSave(edits: readonly Edit[], rows: Rows): Promise<void> {
    const addedAfter = new Map(this.#addedAfter);
    for (const { key, from, remove } of edits) {
      if (remove) addedAfter.delete(key);
      else if (!from && !addedAfter.has(key)) addedAfter.set(key, this.#newestInFile);
    }
    const kept = [...addedAfter].filter(([key]) => rows.has(key)).slice(-REMEMBERED_ROWS);
    const text = JSON.stringify(Object.fromEntries(kept));
    if (text !== JSON.stringify(Object.fromEntries(this.#addedAfter))) await replaceFile(this.paths.newRows, text);
    this.#addedAfter = new Map(kept);
  }

  afterSave(edits: readonly Edit[]): void {
    for (const { to } of edits) this.#newestInFile = Math.max(this.#newestInFile, Number(to.updatedAt) || 0);
  }
}
