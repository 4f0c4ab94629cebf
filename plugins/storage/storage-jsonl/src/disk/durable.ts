import { existsSync, readFileSync, renameSync, statSync } from 'node:fs';
import { type FileHandle, mkdir, open, readFile, rm, writeFile } from 'node:fs/promises';
import { dirname } from 'node:path';
import { ThreadkeepError } from '@threadkeep/sdk';
import { codeOf, ifMissing, retry } from '@threadkeep/util';
import { stampOf } from './stamp.js';

export const PRIVATE_FILE = 0o600;
const PRIVATE_FOLDER = 0o700;
/** Up to this size, reading or writing the page cache takes less than a trip to the thread pool would. */
export const SMALL_SIZE = 65_536;
const RENAME_ATTEMPTS = 8;
/** On Windows, an open handle or a virus scanner blocks a rename for a moment. */
const RENAME_BLOCKED = new Set(['EPERM', 'EACCES', 'EBUSY']);
/** The folder is gone, may not be opened, or is on a volume that cannot sync folders, as some network and FUSE ones. */
const CANNOT_SYNC_FOLDER = new Set(['ENOENT', 'EACCES', 'EPERM', 'EISDIR', 'EINVAL', 'ENOTSUP', 'ENOSYS', 'EBADF']);

const FREE_SPACE = 'Free some space and try again; what was stored before is intact.';
const GRANT_ACCESS = "Check the file's owner and permissions.";
const FIXES: Record<string, string> = {
  ENOSPC: FREE_SPACE,
  EDQUOT: FREE_SPACE,
  EFBIG: 'Raise the limit on file size, or start a new session.',
  EACCES: GRANT_ACCESS,
  EPERM: GRANT_ACCESS,
  EROFS: 'Use a state directory that can be written.',
  ENOENT: 'Check the path.',
  ENOTDIR: 'Check the path: part of it is a file, not a directory.',
  EISDIR: 'Check the path: it is a directory, not a file.',
};

/** For `catch`: rethrows a failed system call with what could not be done, such as "read x", and the fix. */
export function cannot(action: string): (error: unknown) => never {
  return (error) => {
    if (!(error instanceof Error && 'syscall' in error)) throw error;
    const fix = FIXES[codeOf(error)] ?? 'Check the disk and try again.';
    throw new ThreadkeepError('STORAGE_FAILED', `Cannot ${action} (${error.message}). ${fix}`, { cause: error });
  };
}

/** A file's content, whole or in pieces. */
type Content = string | Buffer | Iterable<string> | AsyncIterable<string>;

export async function withFile<Result>(
  path: string,
  flags: string,
  work: (file: FileHandle) => Promise<Result>,
): Promise<Result> {
  const file = await open(path, flags, PRIVATE_FILE);
  try {
    return await work(file);
  } finally {
    await file.close();
  }
}

/** Undefined if there is no such file. Turns look for several that are absent, and an exception for each is slow. */
export async function readIfPresent(path: string): Promise<Buffer | undefined> {
  const size = statSync(path, { throwIfNoEntry: false })?.size;
  if (size === undefined) return undefined;
  try {
    return size <= SMALL_SIZE ? readFileSync(path) : await readFile(path);
  } catch (error) {
    return ifMissing(error);
  }
}

/** Folders whose sync failed. A second try finds its file there already, and would not know that its name is unsafe. */
const unsynced = new Set<string>();

/** Makes the names in these folders durable, and in those that failed before. Windows has no such call. */
export async function syncFolders(...paths: string[]): Promise<void> {
  if (process.platform === 'win32') return;
  try {
    for (const path of new Set([...unsynced, ...paths])) {
      await withFile(path, 'r', (folder) => folder.sync()).catch((error: unknown) => {
        if (!CANNOT_SYNC_FOLDER.has(codeOf(error))) throw error;
      });
      unsynced.delete(path);
    }
  } catch (error) {
    for (const path of paths) unsynced.add(path);
    throw error;
  }
}

export async function ensureFolder(path: string): Promise<void> {
  const first = existsSync(path) ? undefined : await mkdir(path, { recursive: true, mode: PRIVATE_FOLDER });
  const parents: string[] = [];
  for (let made = path; first && made.length >= first.length; made = dirname(made)) parents.push(dirname(made));
  await syncFolders(...parents);
}

/** Writes and syncs a file that is yet to be renamed into place, and returns its stamp. */
export async function stage(path: string, content: Content | ((file: FileHandle) => Promise<void>)): Promise<string> {
  try {
    return await withFile(path, 'w', async (file) => {
      await (typeof content === 'function' ? content(file) : writeFile(file, content));
      await file.datasync();
      return stampOf(await file.stat());
    });
  } catch (error) {
    await rm(path, { force: true });
    throw error;
  }
}

/** Renames durably, unless `allowed` objects. Nothing else in this process runs between the check and the rename. */
export async function publish(from: string, to: string, allowed = (): boolean => true): Promise<boolean> {
  const rename = async (): Promise<boolean> => {
    if (!allowed()) return false;
    renameSync(from, to);
    return true;
  };
  const isRenamed = await retry(rename, {
    firstMs: 10,
    longestMs: 1000,
    shouldRetry: (error, failures) => failures < RENAME_ATTEMPTS && RENAME_BLOCKED.has(codeOf(error)),
  });
  if (isRenamed) await syncFolders(dirname(to));
  return isRenamed;
}

/** Keeps a large file open while `replace` renames another over it, so that the rename does not block to free it. */
export async function whileOpen<Result>(path: string, replace: () => Promise<Result>): Promise<Result> {
  // Windows cannot replace an open file.
  const old = process.platform === 'win32' ? undefined : await open(path, 'r').catch(ifMissing);
  return replace().finally(() => old?.close());
}

/** Puts a whole file at `path` or leaves it as it was. The caller is the path's only writer. */
export async function replaceFile(path: string, content: Content): Promise<string> {
  const stamp = await stage(`${path}.tmp`, content);
  await publish(`${path}.tmp`, path);
  return stamp;
}
