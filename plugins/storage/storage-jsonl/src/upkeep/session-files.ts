import { statSync } from 'node:fs';
import { sep, win32 } from 'node:path';
import { unescape } from 'node:querystring';
import { namesIn, pacer } from '@threadkeep/util';
import { firstRecord } from '../disk/lines.js';
import { stampOf } from '../disk/stamp.js';
import { parseName } from '../layout.js';

/** A transcript, or an archive, checkpoint copy, trajectory or temporary file of one. */
export interface SessionFile {
  path: string;
  sessionId: string;
  /** The key that its first line names. OpenClaw's transcripts name none, but its trajectories do. */
  key?: string;
  parentId?: string;
}

export function sessionIdIn(path: string): string | undefined {
  const id = parseName(win32.basename(path))?.sessionId;
  return id && unescape(id.replace(/\.(trajectory|checkpoint\.[\w-]+)$/, ''));
}

async function describeFile(path: string, sessionId: string): Promise<SessionFile> {
  const { sessionKey, parentSession } = await firstRecord(path);
  const key = typeof sessionKey === 'string' ? sessionKey : undefined;
  // A transcript that came from PostgreSQL names its parent by the bare id.
  const parentId = typeof parentSession === 'string' ? (sessionIdIn(parentSession) ?? parentSession) : undefined;
  return { path, sessionId, key, parentId };
}

type Known = Map<string, { stamp: string; file: SessionFile }>;

/**
 * Says whose each file is. Other programs and people write to the folder too, so each survey lists it and looks at
 * every file's stamp. It reads only those that have changed since the last.
 */
export class SessionFiles {
  readonly #folders = new Map<string, Known>();

  /** The files whose names have this start, by name. */
  async in(folder: string, prefix = ''): Promise<SessionFile[]> {
    const before = this.#folders.get(folder);
    const known: Known = new Map();
    const pace = pacer();
    for (const name of (await namesIn(folder)).filter((each) => each.startsWith(prefix)).sort()) {
      const old = before?.get(name);
      const path = old?.file.path ?? folder + sep + name;
      const sessionId = old?.file.sessionId ?? sessionIdIn(name);
      const stats = sessionId ? statSync(path, { throwIfNoEntry: false }) : undefined;
      if (!sessionId || !stats?.isFile()) continue;
      const stamp = stampOf(stats);
      known.set(name, old?.stamp === stamp ? old : { stamp, file: await describeFile(path, sessionId) });
      await pace();
    }
    if (!prefix) this.#folders.set(folder, known);
    return Array.from(known.values(), ({ file }) => file);
  }

  forget(folder: string, name: string): void {
    this.#folders.get(folder)?.delete(name);
  }
}
