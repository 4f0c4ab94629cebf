import { createHash } from 'node:crypto';
import { lstat, realpath } from 'node:fs/promises';
import { basename, dirname, join, relative, resolve, sep } from 'node:path';
import { parseKey, type Route, ThreadkeepError } from '@threadkeep/sdk';
import { codeOf, liesIn } from '@threadkeep/util';

/** Folders of keys end in a hash, which tells them from folders that a person made under `memory/`. */
export const KEY_FOLDER = /^memory\/[^/]*-[0-9a-f]{16}(\/|$)/i;
const DAILY_NOTE = /^memory\/(.*\/)?\d{4}-\d\d-\d\d[^/]*\.md$/i;
const LONG_TERM_MEMORY = /^memory\.md$/i;
export const MEMORY = /^memory(\.md$|\/|$)/i;

/** A key's folder ends in the first half of this, by which an erasure finds it. */
export const hashOfKey = (key: string): string => createHash('sha256').update(key).digest('hex').slice(0, 32);

/** Where a session's notes go, relative to the workspace. The hash keeps keys apart on any file system. */
export function notesFolder({ key, main }: Pick<Route, 'key' | 'main'>): string {
  if (main) return 'memory';
  const readable = parseKey(key)
    .rest.toLowerCase()
    .replace(/[^a-z0-9]+/g, '-')
    .slice(0, 48);
  return `memory/${readable}-${hashOfKey(key).slice(0, 16)}`;
}

const innerPath = (folder: string, path: string): string => relative(folder, path).split(sep).join('/');

/** Follows the links of a path whose end may not exist yet. */
async function followLinks(path: string): Promise<string> {
  try {
    return await realpath(path);
  } catch (error) {
    if (codeOf(error) !== 'ENOENT') throw error;
    // Writing through a dangling link would create its target, wherever that is.
    if (await lstat(path).catch(() => undefined))
      throw new ThreadkeepError('OUTSIDE_WORKSPACE', 'That path is a broken link.');
    return join(await followLinks(dirname(path)), basename(path));
  }
}

/**
 * The files that one session's tools reach. The owner's own sessions have the workspace, less other
 * keys' notes. A stranger or a group has only the folder of its key, so nothing written passes between people.
 */
export class Area {
  readonly confined: boolean;
  readonly notes: string;
  /** Whether it has `MEMORY.md`: the main session, and the owner's direct chats and their threads. */
  readonly hasMemory: boolean;

  constructor(
    private readonly workspace: string,
    private readonly stateDir: string,
    private readonly route: Route,
  ) {
    this.confined = route.confined === true || (!route.main && !route.ownerOnly);
    const { chatType, isThread } = parseKey(route.key);
    this.hasMemory = !this.confined && (route.main || chatType === 'direct' || isThread);
    this.notes = notesFolder({ key: route.key, main: route.main && !this.confined });
  }

  /** The real location of a path that a model gave. Fails unless this session may touch it. */
  async locate(path: string): Promise<string> {
    const [workspace, state] = await Promise.all([followLinks(this.workspace), followLinks(this.stateDir)]);
    const isRelativeToNotes = this.confined && !`${path}/`.startsWith(`${this.notes}/`);
    const target = await followLinks(resolve(workspace, isRelativeToNotes ? this.notes : '', path));
    // A workspace such as the home folder contains the state directory, with every session's history.
    const isState = liesIn(workspace, state) && liesIn(state, target);
    if (liesIn(workspace, target) && !isState && this.#reaches(innerPath(workspace, target))) return target;
    throw new ThreadkeepError('OUTSIDE_WORKSPACE', `"${path}" is outside this session's workspace.`);
  }

  /** A located file's path in the workspace. */
  async pathOf(file: string): Promise<string> {
    return innerPath(await followLinks(this.workspace), file);
  }

  /** Whether a located file is a daily note, in any folder under `memory/`. */
  async isDailyNote(file: string): Promise<boolean> {
    return DAILY_NOTE.test(await this.pathOf(file));
  }

  #reaches(inner: string): boolean {
    if (this.route.main && !this.confined) return !KEY_FOLDER.test(inner);
    if (LONG_TERM_MEMORY.test(inner)) return this.hasMemory;
    return `${inner}/`.startsWith(`${this.notes}/`) || (!this.confined && !MEMORY.test(inner));
  }
}
