import type { Records } from '@threadkeep/sdk';

/** A log, so that it moves with the sessions to another storage. */
const LOG = 'import/openclaw';

/** What an import noted of one thing. It holds only hashes, so that an erasure leaves no name here. */
export interface Noted {
  id: string;
  /** Absent while a session is being copied. */
  isDone?: boolean;
  /** The session is under a key of its own, because its key was taken. */
  isBeside?: boolean;
  /** The session as OpenClaw had it, if all of it could be read. */
  source?: string;
  /** The session's row as the import left it. */
  target?: string;
}

/** Remembers what was imported, so that no later run brings back what has been deleted since. */
export class Ledger {
  #noted = new Map<string, Noted>();

  constructor(
    private readonly records: Records,
    private readonly dryRun: boolean,
  ) {}

  async load(): Promise<this> {
    this.#noted = new Map(((await this.records.readLog(LOG)) as Noted[]).map((noted) => [noted.id, noted]));
    return this;
  }

  get(id: string): Noted | undefined {
    return this.#noted.get(id);
  }

  async note(noted: Noted): Promise<void> {
    if (this.dryRun || JSON.stringify(noted) === JSON.stringify(this.get(noted.id))) return;
    await this.records.appendLog(LOG, noted);
    this.#noted.set(noted.id, noted);
  }
}
