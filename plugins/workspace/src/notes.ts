import { appendFile, mkdir, readdir } from 'node:fs/promises';
import { dirname } from 'node:path';
import type { Route, Workspace } from '@threadkeep/sdk';
import { type Area, notesFolder } from './area.js';
import { readText } from './tools.js';

export function orIfMissing<Value>(fallback: Value): (error: NodeJS.ErrnoException) => Value {
  return (error) => {
    if (error.code === 'ENOENT') return fallback;
    throw error;
  };
}

/** Daily notes as Markdown files in each key's folder. */
export function fileNotes(areaOf: (route: Route) => Area): Omit<Workspace, 'access'> {
  const notePath = (route: Route, date: string): string => `${notesFolder(route)}/${date}.md`;
  // A crash may tear an append inside a character, and that must not stop the day's later notes.
  const readNote = async (route: Route, date: string): Promise<string> =>
    readText(await areaOf(route).locate(notePath(route, date)), { fatal: false }).catch(orIfMissing(''));
  return {
    notePath,
    readNote,
    async noteDates(route) {
      const names = await readdir(await areaOf(route).locate(notesFolder(route))).catch(orIfMissing<string[]>([]));
      return names.flatMap((name) => /^(\d{4}-\d\d-\d\d)\.md$/.exec(name)?.[1] ?? []).sort();
    },
    async appendNote(route, date, lines) {
      const file = await areaOf(route).locate(notePath(route, date));
      const endsOpen = /[^\n]$/.test((await readNote(route, date)).slice(-1));
      await mkdir(dirname(file), { recursive: true, mode: 0o700 });
      await appendFile(file, `${endsOpen ? '\n' : ''}${lines}\n`, { mode: 0o600, flush: true });
    },
  };
}
