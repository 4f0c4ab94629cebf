import { writeFile } from 'node:fs/promises';
import type { Erased, Exported } from '@threadkeep/erasure';
import { type GlobalFlags, print, report, warn } from '@threadkeep/library/internal';
import type { Command } from 'commander';
import { readOnce } from '../client/client.js';
import { calling } from './action.js';
import { usageError } from './flags.js';

type ExportFlags = GlobalFlags & { agent?: string; forks: boolean; out?: string };

function describeErased({ key, hadSession, erased, kept }: Erased): string {
  const exception = kept.length > 0 ? ', but for what is named below' : '';
  return [
    hadSession
      ? `Erased ${key}${exception}.`
      : `There was no session ${key}. What was stored for it is erased${exception}.`,
    ...erased.slice(1).map((fork) => `Erased its thread or fork ${fork}.`),
    ...kept.map(({ what, why }) => `Not erased: ${what}, because ${why}.`),
  ].join('\n');
}

async function exportKey(named: string, flags: ExportFlags): Promise<void> {
  const { agent: agentId, forks, out: path } = flags;
  const exported = await readOnce<Exported>(flags, 'sessions.export', { key: named, agentId, forks });
  const { key, sessions } = exported;
  if (!sessions[0]?.row) warn(`There is no session ${key}. The export has whatever else is stored for it.`);
  const text = JSON.stringify(exported, null, 2);
  if (path === undefined) return print(text);
  await writeFile(path, `${text}\n`, { mode: 0o600, flag: 'wx' });
  report({ key, path, keys: sessions.map((each) => each.key) }, flags.json, () => `Exported ${key} to ${path}.`);
}

export function addErasure(sessions: Command): void {
  const ofKey = (name: string, description: string): Command =>
    sessions
      .command(name)
      .description(description)
      .argument('<key>')
      .option('--no-forks', 'leave out its threads and the sessions forked from it');

  calling<Erased>(
    ofKey('erase', 'delete all that is stored for a key').option('--yes', 'confirm it; it cannot be undone'),
    'sessions.erase',
    ([key], { agent, forks, yes }) => {
      if (!yes) throw usageError('Erasing cannot be undone. Add --yes. "sessions export" shows what would go.');
      return { key, agentId: agent, forks };
    },
    describeErased,
  );
  ofKey('export', 'write all that is stored for a key as one JSON document')
    .option('--out <file>', 'a new file to write, in place of standard output')
    .action((key: string, _flags, command: Command) => exportKey(key, command.optsWithGlobals()));
}
