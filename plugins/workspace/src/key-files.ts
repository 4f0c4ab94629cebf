import { isUtf8 } from 'node:buffer';

import { lstat, readdir, readFile, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { agentIdOf, type Route } from '@threadkeep/sdk';
import { hashOfKey } from './area.js';
import { orIfMissing } from './notes.js';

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

const namesIn = (folder: string): Promise<string[]> => readdir(folder).catch(orIfMissing<string[]>([]));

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

export async function eraseFiles(workspace: string, owner: FileOwner): Promise<void> {
  for (const path of await pathsOf(workspace, owner)) await rm(join(workspace, path), { recursive: true, force: true });
}

/** A file in an export. */
export type ExportedFile = { path: string } & ({ text: string } | { base64: string });

/** Links are not followed, since they may lead to another key's files. */
export async function exportFiles(workspace: string, owner: FileOwner): Promise<ExportedFile[]> {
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
