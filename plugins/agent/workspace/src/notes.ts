// Daily notes: their files, and how gateways that share a storage share them.
import { randomUUID } from 'node:crypto';
import { appendFile, mkdir, readFile, rm, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import type { Leftover, PluginApi, Route, SessionErasure, Workspace } from '@threadkeep/sdk';
import { ifMissing, Lanes, namesIn } from '@threadkeep/util';
import { type Area, notesFolder } from './area.js';
import { type FileOwner, fileOwnerOf, type KeyFiles } from './key-files.js';
import { readText } from './tools.js';

/** OpenClaw also saves a conversation's notes under its date and a title or a time. */
const NOTE_NAME = /^\d{4}-\d\d-\d\d(-.+)?\.md$/;
const DATE_CHARS = 10;
const NOTES = 'notes/';
const ERASURES = 'erased-notes/';
/** The documents that `storage migrate` leaves in both storages. */
const MOVES = 'migration/';

type FileNotes = Required<Pick<Workspace, 'notePath' | 'readNote' | 'readDay' | 'noteDates' | 'appendNote'>>;

/** Daily notes as Markdown files in each key's folder. */
export function fileNotes(areaOf: (route: Route) => Area, keyFiles: KeyFiles): FileNotes {
  const notePath = (route: Route, date: string): string => `${notesFolder(route)}/${date}.md`;
  // A crash may tear an append inside a character, and that must not stop the day's later notes.
  const read = async (route: Route, path: string): Promise<string> =>
    (await readText(await areaOf(route).locate(path), { fatal: false }).catch(ifMissing)) ?? '';
  const readNote = (route: Route, date: string): Promise<string> => read(route, notePath(route, date));

  async function noteNames(route: Route): Promise<string[]> {
    const names = await namesIn(await areaOf(route).locate(notesFolder(route)));
    return names.filter((name) => NOTE_NAME.test(name)).sort();
  }

  return {
    notePath,
    readNote,
    async readDay(route, date) {
      const titled = (await noteNames(route)).filter((name) => name.startsWith(`${date}-`));
      const paths = [notePath(route, date), ...titled.map((name) => `${notesFolder(route)}/${name}`)];
      return (await Promise.all(paths.map((path) => read(route, path)))).join('\n');
    },
    noteDates: async (route) => [...new Set((await noteNames(route)).map((name) => name.slice(0, DATE_CHARS)))],
    async appendNote(route, date, lines) {
      const file = await areaOf(route).locate(notePath(route, date));
      const endsOpen = /[^\n]$/.test((await readNote(route, date)).slice(-1));
      await mkdir(dirname(file), { recursive: true, mode: 0o700 });
      await keyFiles.write(route, areaOf(route), notePath(route, date), () =>
        appendFile(file, `${endsOpen ? '\n' : ''}${lines}\n`, { mode: 0o600, flush: true }),
      );
    },
  };
}

interface Addition {
  date: string;
  lines: string;
}

/** Tells the other gateways to delete their copies of a key's files, each time that the token is new. */
type Erasure = FileOwner & { token: string };

const readMarker = async (path: string): Promise<string> => (await readFile(path, 'utf8').catch(ifMissing)) ?? '';

async function writeMarker(path: string, text: string): Promise<void> {
  await mkdir(dirname(path), { recursive: true, mode: 0o700 });
  await writeFile(path, text, { mode: 0o600 });
}

/**
 * Gateways that share a storage have separate workspaces. So each addition to a note goes to a log in the
 * storage, and each gateway copies what is new there into its own files before it reads them. Erasures travel the same way.
 */
export class SharedNotes {
  readonly #lanes = new Lanes();

  constructor(
    private readonly host: PluginApi,
    private readonly files: Omit<Workspace, 'access'>,
    private readonly keyFiles: KeyFiles,
  ) {}

  /** Brings this gateway's files of a key up to date. */
  catchUp(route: Route): Promise<void> {
    return this.#inLane(route, () => this.#catchUp(route));
  }

  append(route: Route, date: string, lines: string): Promise<void> {
    const { host } = this;
    return this.#inLane(route, async ({ hash }) => {
      const storage = host.find('storage');
      if (!storage?.isShared) return this.files.appendNote(route, date, lines);
      // This gateway has missed the news of an erasure, and its flush has gone on.
      if ((await this.#erasure(hash)) && !(await storage.get(route.key))) return;
      await host.use('records').appendLog(NOTES + hash, { date, lines });
      await this.#catchUp(route);
    });
  }

  /** Catches up, then adds to a shared storage's log the lines that only this gateway's files have. */
  sync(route: Route): Promise<void> {
    return this.#inLane(route, async ({ hash }) => {
      await this.#catchUp(route);
      if (!this.host.find('storage')?.isShared) return;
      const additions = await this.#additions(hash);
      for (const date of await this.files.noteDates(route)) {
        const known = new Set(additions.filter((each) => each.date === date).flatMap((each) => each.lines.split('\n')));
        const note = await this.files.readNote(route, date);
        const unshared = note.split('\n').filter((line) => !known.has(line));
        const addition = { date, lines: unshared.join('\n').trimEnd() };
        if (!addition.lines) continue;
        await this.host.use('records').appendLog(NOTES + hash, addition);
        await writeMarker(this.#counter(hash), String(additions.push(addition)));
      }
    });
  }

  /** What the storage has of a key's notes. It may hold lines that a person has deleted from the files. */
  logged(route: Route): Promise<Addition[]> {
    return this.#additions(fileOwnerOf(route).hash);
  }

  erase({ route, keep, isOldCopy }: SessionErasure): Promise<void> {
    return this.#inLane(route, async (owner) => {
      const records = this.host.find('records');
      await records?.removeFromLog(NOTES + owner.hash, () => true);
      // The workspace is the same for both storages, and may have newer files by now.
      if (isOldCopy) return;
      const hasPeers = await this.#mayHavePeers();
      if (hasPeers)
        await records?.appendLog(ERASURES + owner.hash, { ...owner, token: randomUUID() } satisfies Erasure);
      const kept = hasPeers ? await this.#applyErasure(owner.hash) : await this.#eraseHere(owner);
      for (const leftover of [...kept, ...(await this.keyFiles.inherited(route))]) keep(leftover);
    });
  }

  /** Files that have been moved from or to a database may go there again, and take the news of an erasure along. */
  async #mayHavePeers(): Promise<boolean> {
    const records = this.host.find('records');
    if (!records) return false;
    return (
      this.host.find('storage')?.isShared ||
      (await records.names(MOVES)).documents.some((name) => name.startsWith(MOVES))
    );
  }

  /** Carries out the erasures that were made while this gateway was away. */
  async applyErasures(signal: AbortSignal): Promise<void> {
    const { logs = [] } = (await this.host.find('records')?.names()) ?? {};
    for (const name of logs.filter((each) => each.startsWith(ERASURES))) {
      signal.throwIfAborted();
      const hash = name.slice(ERASURES.length);
      await this.#lanes.run(hash, () => this.#applyErasure(hash));
    }
  }

  #inLane(route: Route, work: (owner: FileOwner) => Promise<void>): Promise<void> {
    const owner = fileOwnerOf(route);
    return this.#lanes.run(owner.hash, () => work(owner));
  }

  async #catchUp(route: Route): Promise<void> {
    const { files } = this;
    const { hash } = fileOwnerOf(route);
    await this.#applyErasure(hash);
    const additions = await this.#additions(hash);
    if (additions.length === 0) return;
    const copied = Number(await readMarker(this.#counter(hash)));
    if (copied === additions.length) return;
    for (const { date, lines } of additions.slice(copied < additions.length ? copied : 0)) {
      if (!(await files.readNote(route, date)).includes(`${lines}\n`)) await files.appendNote(route, date, lines);
    }
    await writeMarker(this.#counter(hash), String(additions.length));
  }

  async #applyErasure(hash: string): Promise<Leftover[]> {
    const erasure = await this.#erasure(hash);
    if (!erasure) return [];
    // In the workspace, which gateways may share: one that joins later must not delete what was written since.
    const marker = join(this.keyFiles.folders.current(erasure.agentId), '.threadkeep', ERASURES, hash);
    if ((await readMarker(marker)) === erasure.token) return [];
    const kept = await this.#eraseHere(erasure);
    await writeMarker(marker, erasure.token);
    return kept;
  }

  async #eraseHere(owner: FileOwner): Promise<Leftover[]> {
    const kept = await this.keyFiles.erase(owner);
    await rm(this.#counter(owner.hash), { force: true });
    return kept;
  }

  async #erasure(hash: string): Promise<Erasure | undefined> {
    return (await this.host.find('records')?.readLog(ERASURES + hash))?.at(-1) as Erasure | undefined;
  }

  async #additions(hash: string): Promise<Addition[]> {
    return ((await this.host.find('records')?.readLog(NOTES + hash)) ?? []) as Addition[];
  }

  /** How many additions this gateway has copied. The count keeps a line that a person deleted from coming back. */
  #counter(hash: string): string {
    return join(this.host.stateDir, '.threadkeep', NOTES, hash);
  }
}
