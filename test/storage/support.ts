import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { createKernel, type KernelOptions } from '@threadkeep/kernel';
import type { Branch, Change, Entry } from '@threadkeep/sdk';
import { storageJsonl } from '@threadkeep/storage-jsonl';
import { history, textOf } from '@threadkeep/transcript';
import { onTestFinished } from 'vitest';
import { tempDir } from '../support/files.js';

export const KEY = 'agent:main:main';
export const TIME = '2026-03-01T10:00:00.000Z';
export const HEADER = { type: 'session', version: 3, id: 's1', timestamp: TIME, cwd: '/' };
export const impatient = { session: { writeLock: { acquireTimeoutMs: 60 } } };

/** A kernel with only a storage, closed when the test ends. */
export async function open(options: Partial<KernelOptions> = {}) {
  const warnings: string[] = [];
  const log = { write: (line: string) => warnings.push(JSON.parse(line).msg) };
  const kernel = await createKernel({ plugins: [storageJsonl], log, ...options });
  onTestFinished(() => kernel.close());
  const storage = kernel.use('storage');
  return {
    storage,
    records: kernel.use('records'),
    warnings,
    close: () => kernel.close(),
    async commit(change: Change, key = KEY) {
      const lease = await storage.acquire(key);
      return storage.commit(lease, change).finally(() => lease.release());
    },
    /** Appends user messages at the leaf, as a turn does. */
    say: (...said: string[]) =>
      kernel.hold(KEY, (session) =>
        session.commit({
          append: said.map((content) => ({ type: 'message', message: { role: 'user', content, timestamp: 0 } })),
        }),
      ),
    context: async (key = KEY) => texts((await storage.readContext({ key })).branch),
  };
}

export const start = (sessionId: string) => ({ sessionId, previous: 'archive' }) as const;
export const texts = (branch: Branch) => history(branch).map(textOf);
export const ids = (entries: Branch) => entries.map((entry) => entry.id);
export const jsonl = (records: unknown[]) => records.map((record) => `${JSON.stringify(record)}\n`).join('');
export const readJson = (path: string) => JSON.parse(readFileSync(path, 'utf8'));

/** A user message whose text is its id. */
export function message(id: string, parentId: string | null, content = id): Entry {
  return { type: 'message', id, parentId, timestamp: TIME, message: { role: 'user', content, timestamp: 0 } };
}

export function compaction(id: string, parentId: string | null, firstKeptEntryId: string): Entry {
  return { type: 'compaction', id, parentId, timestamp: TIME, summary: id, firstKeptEntryId, tokensBefore: 1 };
}

export const chain = (...names: string[]) => names.map((id, index) => message(id, names[index - 1] ?? null));

export async function collect(entries: AsyncIterable<Entry>) {
  const all: Entry[] = [];
  for await (const entry of entries) all.push(entry);
  return all;
}

/** The paths of a state directory that is still empty. */
export function emptyState(stateDir = tempDir()) {
  const folder = join(stateDir, 'agents/main/sessions');
  return {
    stateDir,
    folder,
    store: join(folder, 'sessions.json'),
    journal: join(folder, '.threadkeep/sessions.json.journal'),
    ownerLock: join(folder, '.threadkeep/sessions.json.lock'),
    transcript: join(folder, 's1.jsonl'),
  };
}

/** A state directory as another program left it, with one session. */
export function stateWith(transcript = jsonl([HEADER, ...chain('a', 'b')]), row: object = {}) {
  const state = emptyState();
  mkdirSync(state.folder, { recursive: true });
  writeFileSync(state.store, JSON.stringify({ [KEY]: { sessionId: 's1', updatedAt: 1, ...row } }, null, 2));
  writeFileSync(state.transcript, transcript);
  return state;
}
