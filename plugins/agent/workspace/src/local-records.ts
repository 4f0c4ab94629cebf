import { mkdir, readFile, rename, writeFile } from 'node:fs/promises';
import { randomUUID } from 'node:crypto';
import { dirname, isAbsolute, relative } from 'node:path';
import { orIfMissing } from './notes.js';

// Each gateway has its own workspaces, so what it knows of them is in its state directory, whatever the storage.

export async function readRecord<Value>(file: string): Promise<Value | undefined> {
  const text = await readFile(file, 'utf8').catch(orIfMissing(undefined));
  return text === undefined ? undefined : (JSON.parse(text) as Value);
}

export async function writeRecord(file: string, value: unknown): Promise<void> {
  const temporary = `${file}.${randomUUID()}.tmp`;
  await mkdir(dirname(file), { recursive: true, mode: 0o700 });
  await writeFile(temporary, JSON.stringify(value), { mode: 0o600, flush: true });
  await rename(temporary, file);
}

/** Relative inside the state directory, so that an erasure in a copy of it leaves the original alone. */
export function recordedPath(stateDir: string, path: string): string {
  const inner = relative(stateDir, path);
  return inner.startsWith('..') || isAbsolute(inner) ? path : inner;
}
