import { existsSync } from 'node:fs';
import { access, rm, stat } from 'node:fs/promises';
import { resolve } from 'node:path';
import { type KeyedRow, type SessionRow, ThreadkeepError } from '@threadkeep/sdk';
import { Lanes, pacer, pause } from '@threadkeep/util';
import { cannot, publish, replaceFile, stage, whileOpen } from '../disk/durable.js';
import { MISSING, stampAt } from '../disk/stamp.js';
import { type StorePaths, storePaths } from '../layout.js';
import { blank, findRow, readStamped } from './blanking.js';
import { RecoveryCopy } from './copies.js';
import { applyEdit, type Edit, isRow, type Rows, undoneEdits } from './edits.js';
import { Formatter } from './formatter.js';
import { Journal, readJournal } from './journal.js';
import { NewRows } from './new-rows.js';
import { RowIndex } from './row-index.js';
import { readSnapshot, type StoreFile } from './snapshot.js';

/** An editor that saves leaves the file empty or absent for less than this. */
const EDITOR_SAVE_MS = 100;
/** A file up to this size is saved after any edit. */
const SMALL_FILE_BYTES = 2 ** 20;
/** A larger one waits for an edit for each this many bytes, so an edit's share of a save is the same at any size. */
const BYTES_PER_EDIT = 128 * 2 ** 10;
const REMEMBERED_EDITS = 10_000;

/** One store's rows in memory: its file, with the journal's edits applied. Only an owner records and saves. */
export class Store {
  readonly recoveryCopy: RecoveryCopy;
  /** Whether memory holds changes that an editor's older copy took out of the file. */
  hasRestored = false;
  /** Called when that becomes so. */
  onRestored?: () => void;
  readonly #newRows: NewRows;
  readonly #lanes = new Lanes();
  readonly #journal: Journal;
  #rows: Rows = new Map();
  #formatter = new Formatter(this.#rows);
  #index = new RowIndex(this.#rows);
  #fileSize = 0;
  /** Whether the file is there, whole, and free of comments. */
  #isPlain = false;
  #damaged: StoreFile['damaged'];
  /** The states of the files that `#rows` reflects. Replaced by each load. */
  #seen: { snapshot: string; journal: string } | undefined;
  #check: Promise<unknown> | undefined;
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
    this.#newRows = new NewRows(paths);
    this.recoveryCopy = new RecoveryCopy(paths);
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

  /** The rows, or one agent's, most recently updated first. Callers share the array, and must not change it. */
  async list(agentId?: string, keyPrefix?: string): Promise<KeyedRow[]> {
    await this.#refresh();
    return keyPrefix ? this.#index.withKeyPrefix(keyPrefix, agentId) : this.#index.newestFirst(agentId);
  }

  async withSessionId(sessionId: string): Promise<KeyedRow[]> {
    return (await this.linkedTo(sessionId)).filter(({ row }) => row.sessionId === sessionId);
  }

  /** The rows that have this as their session id, or as the key of their parent. */
  async linkedTo(link: string): Promise<KeyedRow[]> {
    await this.#refresh();
    return this.#index.linkedTo(link);
  }

  /** Whether enough has changed to be worth writing the whole file. */
  get isSaveDue(): boolean {
    if (this.isDamaged || this.hasRestored || this.#fileSize <= SMALL_FILE_BYTES) return true;
    return this.#unsaved.length * BYTES_PER_EDIT >= this.#fileSize;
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
    // Our own edits need not be read back.
    if (this.#seen && this.#journal.isExact) this.#seen.journal = stampAt(this.paths.journal);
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
        for (const each of edits) this.#apply(each);
      });
      this.#batch = { edits, written };
    }
    this.#batch.edits.push(edit);
    return this.#batch.written;
  }

  /** Brings the file up to date. Edits go on meanwhile, and wait only for the rename. */
  async save(): Promise<void> {
    const { snapshot, staged } = this.paths;
    for (;;) {
      await this.#refresh();
      const seen = this.#seen;
      const count = this.#unsaved.length;
      if (count === 0 && !this.#damaged) return;
      if (this.#damaged) await replaceFile(this.#damaged.keepAt, this.#damaged.bytes);
      const stamp = await stage(staged, (file) => this.#formatter.write(file));
      const { size } = await stat(staged);
      const replace = async (): Promise<boolean> => {
        const edits = this.#unsaved.slice(0, count);
        await this.#newRows.beforeSave(edits, this.#rows);
        if (!(await publish(staged, snapshot, () => this.#seen === seen && !this.#isStale()))) return false;
        this.#seen = { snapshot: stamp, journal: MISSING };
        this.#fileSize = size;
        this.#isPlain = true;
        this.#damaged = undefined;
        this.hasRestored = false;
        this.#saved = [...new Set([...this.#saved, ...this.#unsaved.splice(0, count)])].slice(-REMEMBERED_EDITS);
        this.#newRows.afterSave(edits);
        this.recoveryCopy.noteSave(stamp);
        await this.#journal.restart(this.#unsaved);
        return true;
      };
      if (await whileOpen(snapshot, () => this.#exclusively(replace))) return;
      // A person has saved the file meanwhile, so merge again.
      await rm(staged);
    }
  }

  /** Removes a row, and its edits from the journal and from memory. */
  async erase(key: string): Promise<void> {
    const row = await this.get(key);
    const firstEdit = this.#unsaved.find((edit) => edit.key === key);
    const isInFile = firstEdit ? firstEdit.from !== undefined : this.#rows.has(key);
    const seen = this.#seen;
    // Recorded even without a row: what follows replaces the journal, damaged lines and all.
    const removal: Edit = { key, from: { sessionId: row?.sessionId, updatedAt: row?.updatedAt }, to: {}, remove: true };
    await this.record(removal);
    const isBlanked = await this.#exclusively(async () => this.#seen === seen && this.#blank(removal, isInFile));
    if (!isBlanked) await this.save();
    await this.#exclusively(async () => {
      this.#saved = this.#saved.filter((edit) => edit.key !== key || edit === removal);
      await rm(`${this.paths.journal}.tmp`, { force: true });
    });
  }

  /** Saves a removal alone, in place. False if it takes a whole save. */
  async #blank(removal: Edit, isInFile: boolean): Promise<boolean> {
    const { paths } = this;
    const { key } = removal;
    const seen = this.#seen;
    const wasInterrupted = existsSync(paths.blanking);
    if (!seen || !this.#isPlain || this.hasRestored || wasInterrupted || this.#rows.has(key) || this.#isStale())
      return false;
    const stored = await readStamped(paths.snapshot);
    const placed = findRow(stored.file, key);
    if (stored.stamp !== seen.snapshot || placed === 'unclear' || isInFile === (placed === 'absent')) return false;

    await this.#newRows.beforeSave([removal], this.#rows);
    if (placed !== 'absent') {
      const stamp = await blank(paths, stored, placed);
      if (!stamp) return false;
      this.recoveryCopy.noteBlanking(seen.snapshot, stamp);
      seen.snapshot = stamp;
    }
    this.#unsaved = this.#unsaved.filter((edit) => edit.key !== key);
    this.#saved = [...this.#saved, removal].slice(-REMEMBERED_EDITS);
    await this.#journal.restart(this.#unsaved);
    return true;
  }

  #apply(edit: Edit): void {
    applyEdit(this.#rows, edit);
    this.#formatter.touch(edit.key);
    this.#index.touch(edit.key);
    this.#unsaved.push(edit);
  }

  #exclusively<Result>(work: () => Promise<Result>): Promise<Result> {
    return this.#lanes.run(this.paths.snapshot, work);
  }

  #isStale(): boolean {
    if (this.#seen?.snapshot !== stampAt(this.paths.snapshot)) return true;
    return !this.#owned && this.#seen.journal !== stampAt(this.paths.journal);
  }

  /** Callers that arrive together share one look at the file, taken after the last of them. */
  #refresh(): Promise<unknown> {
    return (this.#check ??= Promise.resolve().then(async () => {
      this.#check = undefined;
      if (this.#isStale()) await this.#exclusively(() => this.#catchUp());
    }));
  }

  async #catchUp(): Promise<void> {
    if (!this.#isStale()) return;
    if (!(await this.#followJournal())) await this.#load();
  }

  /** Applies what another process has added to the journal. False if more than that has changed. */
  async #followJournal(): Promise<boolean> {
    const { paths } = this;
    const seen = this.#seen;
    if (seen?.snapshot !== stampAt(paths.snapshot)) return false;
    const stamp = stampAt(paths.journal);
    const { edits, isIntact } = await readJournal(paths.journal, this.warn);
    if (seen.snapshot !== stampAt(paths.snapshot)) return false;
    const pace = pacer();
    for (const [index, known] of this.#unsaved.entries()) {
      if (JSON.stringify(known) !== JSON.stringify(edits[index])) return false;
      await pace();
    }
    for (const edit of edits.slice(this.#unsaved.length)) {
      this.#apply(edit);
      await pace();
    }
    this.#journal.isExact = isIntact;
    seen.journal = stamp;
    return true;
  }

  async #load(): Promise<void> {
    const { paths } = this;
    const seen = { journal: stampAt(paths.journal), snapshot: stampAt(paths.snapshot) };
    // The journal comes first: if its owner saves between the two reads, edits are seen twice, not missed.
    const journal = this.#owned ? undefined : await readJournal(paths.journal, this.warn);
    const { rows, size, damaged, plain } = await readSnapshot(paths, this.#rows);
    if (damaged || (rows.size === 0 && this.#rows.size > 0 && this.#seen?.snapshot !== MISSING)) {
      await pause(EDITOR_SAVE_MS);
      if (stampAt(paths.snapshot) !== seen.snapshot) return this.#load();
    }

    const pending = journal?.edits ?? this.#unsaved;
    const replayed = undoneEdits(rows, this.#saved);
    const undone = [...replayed, ...(await this.#keepNewRows(rows, [...replayed, ...pending]))];
    const unsaved = [...new Set([...undone, ...pending])];
    const formatter = new Formatter(rows, plain);
    const pace = pacer();
    for (const edit of unsaved) {
      applyEdit(rows, edit);
      formatter.touch(edit.key);
      await pace();
    }
    if (damaged) this.#reportDamage(rows.size, damaged);
    this.#rows = rows;
    this.#formatter = formatter;
    this.#index = new RowIndex(rows);
    this.#fileSize = size;
    this.#isPlain = plain !== undefined;
    this.#damaged = damaged;
    this.#unsaved = unsaved;
    this.#seen = seen;
    this.#journal.isExact = journal?.isIntact === true && undone.length === 0;
    this.hasRestored = undone.length > 0 || (this.hasRestored && !journal);
    if (this.hasRestored) this.onRestored?.();
  }

  /** The edits that bring back the rows which an editor's copy may never have had, unless `pending` creates or removes them. */
  async #keepNewRows(rows: Rows, pending: readonly Edit[]): Promise<Edit[]> {
    const settled = new Set(pending.filter(({ from, remove }) => !from || remove).map(({ key }) => key));
    const kept = (await this.#newRows.missingFrom(rows, this.#rows)).filter(({ key }) => !settled.has(key));
    const keys = kept.slice(0, 10).map(({ key }) => key);
    if (kept.length > 0)
      this.warn(
        `${this.paths.snapshot} lacks ${kept.length} of its latest rows. It may have been saved from an older copy, so they stay: ${keys.join(', ')}. To remove one, call the method sessions.delete, or run "threadkeep sessions erase KEY --yes".`,
      );
    return kept;
  }

  #reportDamage(recovered: number, { keepAt, isMissing }: NonNullable<StoreFile['damaged']>): void {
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

/**
 * The rows of a `sessions.json` and its journal, most recently updated first. It writes nothing.
 * @param warn Told of damage that the read recovered from.
 */
export async function readStoreFile(
  path: string,
  warn = (message: string): void => process.emitWarning(message),
): Promise<KeyedRow[]> {
  const paths = storePaths(resolve(path));
  const failed = cannot(`read the session store ${path}`);
  if (!existsSync(paths.journal)) await access(path).catch(failed);
  return new Store(paths, warn).list().catch(failed);
}
