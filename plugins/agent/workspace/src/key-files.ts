import { isUtf8 } from 'node:buffer';
import { lstat, readFile, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { agentIdOf, type Leftover, parseKey, type Route } from '@threadkeep/sdk';
import { namesIn } from '@threadkeep/util';
import { type Area, hashOfKey, KEY_FOLDER, MEMORY } from './area.js';
import type { Folders } from './folders.js';
import { SharedFiles } from './shared-files.js';

const FOLDER_HASH = /-([0-9a-f]{16})$/i;

/** Enough to find a key's files, without the key, which may name a person. */
export interface FileOwner {
  hash: string;
  agentId: string;
  main: boolean;
}

export const fileOwnerOf = ({ key, main }: Route): FileOwner => ({
  hash: hashOfKey(key),
  agentId: agentIdOf(key),
  main,
});

/** The files and folders that only this key reaches, relative to the workspace. */
async function pathsOf(workspace: string, { hash, main }: FileOwner): Promise<string[]> {
  const isOwn = (name: string): boolean => {
    const folderHash = FOLDER_HASH.exec(name)?.[1];
    return folderHash ? hash.startsWith(folderHash) : main;
  };
  const notes = (await namesIn(join(workspace, 'memory'))).filter(isOwn).map((name) => `memory/${name}`);
  const longTerm = main ? (await namesIn(workspace)).filter((name) => name.toLowerCase() === 'memory.md') : [];
  return [...notes, ...longTerm];
}

/** A folder has changed if anything in it has. */
async function hasChangedSince(path: string, time: number): Promise<boolean> {
  const stats = await lstat(path);
  if (Math.floor(stats.mtimeMs) > time) return true;
  for (const name of stats.isDirectory() ? await namesIn(path) : [])
    if (await hasChangedSince(join(path, name), time)) return true;
  return false;
}

export type ExportedFile = { path: string } & ({ text: string } | { base64: string });

/** Links are not followed, since they may lead to another key's files. */
async function exportFiles(workspace: string, owner: FileOwner): Promise<ExportedFile[]> {
  const files: ExportedFile[] = [];
  const paths = await pathsOf(workspace, owner);
  for (const path of paths) {
    const stats = await lstat(join(workspace, path));
    if (stats.isDirectory()) paths.push(...(await namesIn(join(workspace, path))).map((name) => `${path}/${name}`));
    if (!stats.isFile()) continue;
    const bytes = await readFile(join(workspace, path));
    files.push(isUtf8(bytes) ? { path, text: bytes.toString() } : { path, base64: bytes.toString('base64') });
  }
  return files;
}

/** A key's files, in every workspace that its agent has had. */
export class KeyFiles {
  readonly #shared: SharedFiles;

  constructor(
    readonly folders: Folders,
    stateDir: string,
  ) {
    this.#shared = new SharedFiles(stateDir);
  }

  /** Every write goes through here, so that an erasure finds it. */
  async write<Result>(route: Route, area: Area, given: string, write: () => Promise<Result>): Promise<Result> {
    const owner = fileOwnerOf(route);
    const folder = this.folders.current(owner.agentId);
    const path = await area.pathOf(await area.locate(given));
    await this.folders.remember(owner.agentId);
    const isMemory = MEMORY.test(path);
    if (KEY_FOLDER.test(path)) return write();
    if (isMemory && this.#ownerIn(folder, owner).main) {
      const result = await write();
      await this.folders.noteUse(owner.agentId);
      return result;
    }
    return this.#shared.track(owner.hash, { folder, path, isNote: isMemory && /\.md$/i.test(path) }, write);
  }

  async export(owner: FileOwner): Promise<ExportedFile[]> {
    const files: ExportedFile[] = [];
    const current = this.folders.current(owner.agentId);
    const shown = (folder: string, path: string): string => (folder === current ? path : join(folder, path));
    const workspaces = await this.folders.all(owner.agentId);
    for (const folder of workspaces)
      for (const file of await exportFiles(folder, this.#ownerIn(folder, owner)))
        files.push({ ...file, path: shown(folder, file.path) });
    for await (const { folder, path, own } of this.#shared.contributions(owner.hash, workspaces))
      if (own) files.push({ path: shown(folder, path), text: own });
    return files;
  }

  /** Returns what has to stay. */
  async erase(owner: FileOwner): Promise<Leftover[]> {
    const workspaces = await this.folders.all(owner.agentId);
    const kept = await this.#shared.erase(owner.hash, workspaces);
    if (await this.folders.isUnknown(owner.agentId))
      kept.push({
        what: `any files in the workspace of agent "${owner.agentId}"`,
        why: 'the config no longer has the agent, and nothing records where its workspace was',
      });
    for (const folder of workspaces) {
      const leftAt = await this.folders.leftAt(owner.agentId, folder);
      for (const path of await pathsOf(folder, this.#ownerIn(folder, owner)))
        if (KEY_FOLDER.test(path) || !(await hasChangedSince(join(folder, path), leftAt)))
          await rm(join(folder, path), { recursive: true, force: true });
      if ((await pathsOf(folder, owner)).length > 0)
        kept.push({
          what: `the notes in ${folder}`,
          why: this.folders.isShared(owner.agentId, folder)
            ? 'agents share them, and only the lines that this session is known to have written were taken out'
            : 'they were changed after the agent last used that workspace, and may be someone else’s',
        });
    }
    return kept;
  }

  /** After `session.mainKey` has changed, the notes of the former main session are those of the new one. */
  async inherited(route: Route): Promise<Leftover[]> {
    if (route.main || parseKey(route.key).rest !== 'main') return [];
    const owner = { ...fileOwnerOf(route), main: true };
    const folder = this.folders.current(owner.agentId);
    if ((await pathsOf(folder, owner)).length === 0) return [];
    return [{ what: `the notes in ${folder}`, why: 'they belong to the session that session.mainKey now names' }];
  }

  /** In a workspace that agents share, the main session's notes are the other agents' too. */
  #ownerIn(folder: string, owner: FileOwner): FileOwner {
    return { ...owner, main: owner.main && !this.folders.isShared(owner.agentId, folder) };
  }
}
