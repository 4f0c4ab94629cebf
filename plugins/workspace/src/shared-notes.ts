import { createHash } from 'node:crypto';
import { mkdir, readFile, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import type { Host, Route, Workspace } from '@threadkeep/sdk';
import { Lanes } from '@threadkeep/util';
import { orIfMissing } from './notes.js';

type Notes = Omit<Workspace, 'access'>;

/**
 * Gateways that share a storage have separate workspaces. So each addition to a note goes to a log in the
 * storage, and each gateway copies what is new there into its own files before it reads them.
 */
export function sharedNotes(
  host: Host,
  stateDir: string,
  files: Notes,
): Notes & { catchUp(route: Route): Promise<void> } {
  const lanes = new Lanes();
  const logOf = ({ key }: Route): string => `notes/${createHash('sha256').update(key).digest('hex').slice(0, 32)}`;

  const catchUp = (route: Route): Promise<void> =>
    lanes.run(route.key, async () => {
      const additions = ((await host.find('records')?.readLog(logOf(route))) ?? []) as {
        date: string;
        lines: string;
      }[];
      if (additions.length === 0) return;
      // The count keeps a line that a person deleted from coming back.
      const counter = join(stateDir, '.threadkeep', logOf(route));
      const copied = Number(await readFile(counter, 'utf8').catch(orIfMissing('0')));
      if (copied === additions.length) return;
      for (const { date, lines } of additions.slice(copied < additions.length ? copied : 0)) {
        if (!(await files.readNote(route, date)).includes(`${lines}\n`)) await files.appendNote(route, date, lines);
      }
      await mkdir(dirname(counter), { recursive: true, mode: 0o700 });
      await writeFile(counter, String(additions.length), { mode: 0o600 });
    });

  return {
    catchUp,
    notePath: (route, date) => files.notePath(route, date),
    noteDates: (route) => catchUp(route).then(() => files.noteDates(route)),
    readNote: (route, date) => catchUp(route).then(() => files.readNote(route, date)),
    async appendNote(route, date, lines) {
      if (!host.find('storage')?.isShared) return files.appendNote(route, date, lines);
      await host.use('records').appendLog(logOf(route), { date, lines });
      return catchUp(route);
    },
  };
}
