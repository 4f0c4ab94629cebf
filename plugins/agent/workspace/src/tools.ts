import { readFileSync, statSync } from 'node:fs';
import { appendFile, mkdir, readdir, readFile, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { defineTool, type Route, type Tool, z } from '@threadkeep/sdk';
import { newLines } from '@threadkeep/util';
import type { Area } from './area.js';
import type { KeyFiles } from './key-files.js';

const MAX_FILE_BYTES = 16 * 1024 * 1024;
/** Up to this size, reading a file takes less than the trips to the thread pool would. */
const SMALL_FILE_BYTES = 65_536;
const MAX_LINES = 2000;
const MAX_NAMES = 1000;

const REASONS: Record<string, string> = {
  ENOENT: 'does not exist',
  EISDIR: 'is a folder',
  ENOTDIR: 'is not a folder',
  EACCES: 'is not accessible',
};

/** Node's own messages hold absolute paths, which are nothing a sender should learn. */
async function onPath(path: string, work: () => Promise<string>): Promise<string> {
  try {
    return await work();
  } catch (error) {
    const { syscall, code = '' } = error as NodeJS.ErrnoException;
    throw syscall ? new Error(`"${path}" ${REASONS[code] ?? `failed with ${code}`}.`) : error;
  }
}

/** A file's text. Anything but a regular file is refused, since a pipe would never end. */
export async function readText(file: string, { fatal }: { fatal: boolean } = { fatal: true }): Promise<string> {
  const stats = statSync(file);
  if (!stats.isFile()) throw new Error('That is not a file.');
  if (stats.size > MAX_FILE_BYTES) throw new Error(`The file has ${stats.size} bytes; the limit is ${MAX_FILE_BYTES}.`);
  return new TextDecoder('utf-8', { fatal }).decode(
    stats.size <= SMALL_FILE_BYTES ? readFileSync(file) : await readFile(file),
  );
}

const path = z.string().describe('Relative to the workspace');

export function readTools(areaOf: (route: Route) => Area): Tool[] {
  const read = defineTool({
    name: 'read',
    description: 'Read a text file in the workspace.',
    parameters: z.object({
      path,
      offset: z.number().min(1).default(1).describe('First line'),
      limit: z.number().min(1).default(MAX_LINES).describe('Number of lines'),
    }),
    run: ({ path, offset, limit }, { route }) =>
      onPath(path, async () => {
        const lines = (await readText(await areaOf(route).locate(path))).split('\n');
        const end = offset - 1 + limit;
        const more = end < lines.length ? `\n[${lines.length - end} more lines; continue with offset ${end + 1}]` : '';
        return lines.slice(offset - 1, end).join('\n') + more || '[empty]';
      }),
  });
  const list = defineTool({
    name: 'list',
    description: 'List a folder in the workspace.',
    parameters: z.object({ path: path.default('.') }),
    run: ({ path }, { route }) =>
      onPath(path, async () => {
        const area = areaOf(route);
        const folder = await area.locate(path);
        if (folder === (await area.locate('.'))) await mkdir(folder, { recursive: true, mode: 0o700 });
        const names: string[] = [];
        for (const entry of await readdir(folder, { withFileTypes: true })) {
          if (names.length === MAX_NAMES) return `${names.join('\n')}\n[more not shown]`;
          // Even the names of other keys' folders say who has talked to the agent.
          const reachable = await area.locate(join(folder, entry.name)).catch(() => undefined);
          if (reachable) names.push(entry.name + (entry.isDirectory() ? '/' : ''));
        }
        return names.join('\n') || '[empty]';
      }),
  });
  return [read, list];
}

/** Models often send the whole note again, so unless they ask to append, the lines that it has are left out. */
async function addToNote(file: string, content: string, append: boolean): Promise<void> {
  await appendFile(file, '', { mode: 0o600 });
  const note = await readText(file, { fatal: false });
  const lineEnd = note.endsWith('\n') ? '' : '\n';
  const lines = append ? content : `${newLines(content, note).join('\n')}\n`;
  const added = note === '' ? content : lineEnd + lines;
  if (added.trim()) await appendFile(file, added, { flush: true });
}

/** In a session of the owner's, a model would take the path that it gave for the owner's file of that name. */
async function placeOf({ confined, main, ownerOnly }: Route, area: Area, path: string, file: string): Promise<string> {
  if (!confined || !(main || ownerOnly)) return path;
  return `${await area.pathOf(file)}, a scratch file that later conversations do not read. The user’s own files are out of reach in this turn, so if the user wanted this kept, ask them to repeat it`;
}

export function writeTool(areaOf: (route: Route) => Area, keyFiles: KeyFiles): Tool {
  return defineTool({
    name: 'write',
    description: 'Create or replace a text file in the workspace, or append to it. A daily note is only appended to.',
    parameters: z.object({ path, content: z.string().max(MAX_FILE_BYTES), append: z.boolean().default(false) }),
    run: ({ path, content, append }, { route }) =>
      onPath(path, async () => {
        const area = areaOf(route);
        const file = await area.locate(path);
        await mkdir(dirname(file), { recursive: true, mode: 0o700 });
        const place = await placeOf(route, area, path, file);
        if (await area.isDailyNote(file)) {
          await keyFiles.write(route, area, path, () => addToNote(file, content, append));
          return `Appended to ${place}. What was there stays.`;
        }
        const write = append ? appendFile : writeFile;
        await keyFiles.write(route, area, path, () => write(file, content, { mode: 0o600, flush: true }));
        return `Wrote ${content.length} characters to ${place}.`;
      }),
  });
}
