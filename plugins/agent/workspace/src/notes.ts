import { appendFile, mkdir, readdir } from 'node:fs/promises';
import { dirname } from 'node:path';
import type { Route, Workspace } from '@threadkeep/sdk';
import { type Area, notesFolder } from './area.js';
import { readText, type TrackedWrite } from './tools.js';

export function orIfMissing<Value>(fallback: Value): (error: NodeJS.ErrnoException) => Value {
  return (error) => {
    if (error.code === 'ENOENT') return fallback;
    throw error;
  };
}

/** OpenClaw also saves a conversation's notes under its date and a title or a time. */
const NOTE_NAME = /^\d{4}-\d\d-\d\d(-.+)?\.md$/;
const DATE_CHARS = 10;

type FileNotes = Required<Pick<Workspace, 'notePath' | 'readNote' | 'readDay' | 'noteDates' | 'appendNote'>>;

/** Daily notes as Markdown files in each key's folder. */
export function fileNotes(areaOf: (route: Route) => Area, tracked: TrackedWrite): FileNotes {
  const notePath = (route: Route, date: string): string => `${notesFolder(route)}/${date}.md`;
  // A crash may tear an append inside a character, and that must not stop the day's later notes.
  const read = async (route: Route, path: string): Promise<string> =>
    readText(await areaOf(route).locate(path), { fatal: false }).catch(orIfMissing(''));
  const readNote = (route: Route, date: string): Promise<string> => read(route, notePath(route, date));

  async function noteNames(route: Route): Promise<string[]> {
    const names = await readdir(await areaOf(route).locate(notesFolder(route))).catch(orIfMissing<string[]>([]));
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
      await tracked(route, areaOf(route), notePath(route, date), () =>
        appendFile(file, `${endsOpen ? '\n' : ''}${lines}\n`, { mode: 0o600, flush: true }),
      );
    },
  };
}
