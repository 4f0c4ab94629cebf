import { constants, copyFile, open, rm } from 'node:fs/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import { type KeyedRow, type SessionRow, ThreadkeepError } from '@threadkeep/sdk';
import { publish, replaceFile, stage } from '../disk/durable.js';
import { ifMissing } from '../disk/errors.js';
import { Mutex } from '../disk/mutex.js';
import { MISSING, stampAt } from '../disk/stamp.js';
import { applyEdit, type Edit, isRow, newestFirst, type Rows, undoneEdits } from './edits.js';
import { Formatter } from './formatter.js';
import { Journal, readJournal } from './journal.js';
import type { StorePaths } from './paths.js';
import { readSnapshot, type Snapshot } from './snapshot.js';

/** An editor that saves leaves the file empty or absent for less than this. */
const EDITOR_SAVE_MS = 100;
const LAST_GOOD_MS = 10_000;
const REMEMBERED_EDITS = 10_000;

/** One store's rows in memory: its file, with the journal's edits applied. Only an owner records and saves. */
export class Store {
  readonly #mutex = new Mutex();
  readonly #journal: Journal;
  #rows: Rows = new Map();
  #formatter = new Formatter(this.#rows);
  #damaged: Snapshot['damaged'];
  /** The states of the files that `#rows` reflects. Replaced by each load. */
  #seen: { snapshot: string; journal: string } | undefined;
  #check: Promise<unknown> | undefined;
  #lastGoodAt = -Infinity;
  #owned = false;
  #unsaved: Edit[] = [];
  /** The latest edits that reached the file, in case an editor saves an older copy over it. */
  #saved: Edit[] = [];
  /** The edits that will share the next write and sync. */
  #batch: { edits: Edit[]; written: Promise<void> } | undefined;

  constructor(
    readonly paths: StorePaths,
    private readonly warn: (message: string) => void,
  ) {
    this.#journal = new Journal(paths.journal);
  }

  async get(key: string): Promise<SessionRow | undefined> {
    await this.#refresh();
    return this.peek(key);
  }

  /** The row as last seen, without a look at the file. */
  peek(key: string): SessionRow | undefined {
    const row = this.#rows.get(key);
    return isRow(row) ? row : undefined;
  }

  async list(): Promise<KeyedRow[]> {
    await this.#refresh();
    return newestFirst(this.#rows);
  }

  async some(test: (row: SessionRow) => boolean): Promise<boolean> {
    await this.#refresh();
    return [...this.#rows.values()].some((row) => isRow(row) && test(row));
  }

  /** Whether the file was damaged when it was last read, and has not been replaced since. */
  get isDamaged(): boolean {
    return this.#damaged !== undefined;
  }

  /** Call it once the store's lock is taken. */
  async own(): Promise<void> {
    await this.#refresh();
    this.#owned = true;
  }

  /** Call it before the lock is released. It takes effect at once. */
  disown(): Promise<void> {
    this.#owned = false;
    return this.#journal.close();
  }

  /** Makes an edit durable, and only then visible. */
  record(edit: Edit): Promise<void> {
    if (!this.#batch) {
      const edits: Edit[] = [];
      const written = this.#exclusively(async () => {
        this.#batch = undefined;
        await this.#journal.append(edits, this.#unsaved);
        for (const each of edits) {
          applyEdit(this.#rows, each);
          this.#formatter.touch(each.key);
          this.#unsaved.push(each);
        }
      });
      this.#batch = { edits, written };
    }
    this.#batch.edits.push(edit);
    return this.#batch.written;
  }

  /**
   * Brings the file up to date. Edits go on meanwhile, and wait only for the rename.
   * @param isBusy Whether another save will follow, so that the copy for recovery can wait.
   */
  async save(isBusy: () => boolean): Promise<void> {
    const { snapshot, staged, lastGood } = this.paths;
    for (let done = false; !done; ) {
      await this.#refresh();
      const [seen, damaged, count] = [this.#seen, this.#damaged, this.#unsaved.length];
      if (count === 0 && !damaged) return;
      if (damaged) await replaceFile(damaged.keepAt, damaged.bytes);
      const stamp = await stage(staged, (file) => this.#formatter.write(file));
      const isCopied = !isBusy() || performance.now() > this.#lastGoodAt + LAST_GOOD_MS;
      if (isCopied) await copyFile(staged, `${lastGood}.tmp`, constants.COPYFILE_FICLONE);
      // While the old file is open, the rename does not have to free it. Windows cannot replace an open file.
      const old = process.platform === 'win32' ? undefined : await open(snapshot, 'r').catch(ifMissing);
      done = await this.#exclusively(async () => {
        // If a person has saved the file meanwhile, merge again.
        if (!(await publish(staged, snapshot, () => this.#seen === seen && !this.#isStale()))) return false;
        this.#seen = { snapshot: stamp, journal: MISSING };
        this.#damaged = undefined;
        this.#saved = [...new Set([...this.#saved, ...this.#unsaved.splice(0, count)])].slice(-REMEMBERED_EDITS);
        await this.#journal.restart(this.#unsaved);
        return true;
      }).finally(() => old?.close());
      if (!done) await rm(staged);
      else if (isCopied) await publish(`${lastGood}.tmp`, lastGood).then(() => (this.#lastGoodAt = performance.now()));
    }
  }

  #exclusively<Result>(work: () => Promise<Result>): Promise<Result> {
    return this.#mutex.run(this.paths.snapshot, work);
  }

  #isStale(): boolean {
    if (this.#seen?.snapshot !== stampAt(this.paths.snapshot)) return true;
    return !this.#owned && this.#seen.journal !== stampAt(this.paths.journal);
  }

  /** Callers that arrive together share one look at the file, taken after the last of them. */
  #refresh(): Promise<unknown> {
    return (this.#check ??= Promise.resolve().then(() => {
      this.#check = undefined;
      return this.#isStale() && this.#exclusively(async () => this.#isStale() && this.#load());
    }));
  }

  async #load(): Promise<void> {
    const { paths } = this;
    const seen = { journal: stampAt(paths.journal), snapshot: stampAt(paths.snapshot) };
    // The journal comes first: if its owner saves between the two reads, edits are seen twice, not missed.
    const journalled = this.#owned ? this.#unsaved : await readJournal(paths.journal, this.warn);
    const { rows, damaged, plain } = await readSnapshot(paths, this.#rows);
    if (damaged || (rows.size === 0 && this.#rows.size > 0 && this.#seen?.snapshot !== MISSING)) {
      await sleep(EDITOR_SAVE_MS);
      if (stampAt(paths.snapshot) !== seen.snapshot) return this.#load();
    }

    const unsaved = [...new Set([...undoneEdits(rows, this.#saved), ...journalled])];
    const formatter = new Formatter(rows, plain);
    for (const edit of unsaved) {
      applyEdit(rows, edit);
      formatter.touch(edit.key);
    }
    if (damaged) this.#reportDamage(rows.size, damaged);
    else this.#reportRemovals(rows);
    [this.#rows, this.#damaged, this.#unsaved, this.#seen] = [rows, damaged, unsaved, seen];
    this.#formatter = formatter;
    await this.#journal.close();
  }

  /** An editor's copy from before a row was made looks just like one from which the row was deleted. */
  #reportRemovals(rows: Rows): void {
    const gone = this.#saved.flatMap(({ key, from }) => (!from && this.#rows.has(key) && !rows.has(key) ? [key] : []));
    const named = gone.slice(0, 10).map((key) => `${key} (${this.peek(key)?.sessionFile})`);
    if (gone.length > 0)
      this.warn(
        `${gone.length} recent rows were removed from ${this.paths.snapshot} by another program. Their transcripts were ${named.join(', ')}.`,
      );
  }

  #reportDamage(recovered: number, { keepAt, isMissing }: NonNullable<Snapshot['damaged']>): void {
    if (isMissing)
      return this.warn(
        `The session store ${this.paths.snapshot} is missing, so sessions start afresh. "threadkeep doctor --fix" brings its rows back. If you meant it, delete ${keepAt} once it appears.`,
      );
    const problem = `The session store ${this.paths.snapshot} is damaged: it is not a JSON object in UTF-8.`;
    if (recovered === 0) {
      throw new ThreadkeepError(
        'STORE_DAMAGED',
        `${problem} No row could be recovered, and nothing was changed. Repair or restore the file, or run "threadkeep doctor --fix" to rebuild it from the transcripts.`,
      );
    }
    this.warn(
      `${problem} Rows recovered: ${recovered}. The next write keeps the original as ${keepAt}. "threadkeep doctor --fix" rebuilds any other rows from their transcripts.`,
    );
  }
}
