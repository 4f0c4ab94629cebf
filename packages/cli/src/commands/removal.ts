// The commands that remove what is stored, and the export that shows what an erasure would remove.
import { access, writeFile } from 'node:fs/promises';
import { dirname, resolve } from 'node:path';
import type { Erased, Exported } from '@threadkeep/erasure';
import {
  count,
  cronRetention,
  type GlobalFlags,
  maintenance,
  print,
  printable,
  report,
  routing,
  storageJsonl,
  table,
  warn,
} from '@threadkeep/library/internal';
import type { CleanupReport } from '@threadkeep/maintenance';
import type { Command } from 'commander';
import { type Client, readOnce, withClient, withLocalClient, withReader } from '../client/client.js';
import { calling } from './action.js';
import { requireOneStore, type StoreFlags, usageError } from './flags.js';

interface Flags extends GlobalFlags, StoreFlags {
  dryRun?: boolean;
  enforce?: boolean;
  fixMissing?: boolean;
  activeKey?: string;
}

type Result = CleanupReport | { stores: CleanupReport[] };

function describeCleanup({
  storePath,
  applied,
  dryRun,
  rows,
  files,
  beforeCount,
  afterCount,
  history,
  warnings,
}: CleanupReport): string {
  const lines = [
    ...rows.map(({ key, reason }) => ['session', key, reason]),
    ...files.map(({ kind, name, reason }) => [kind, name, reason]),
  ];
  const bytes = files.reduce((sum, file) => sum + file.bytes, 0);
  const total = `${applied ? 'Removed' : 'Would remove'} ${beforeCount - afterCount} of ${beforeCount} sessions and ${files.length} files (${count(bytes)} bytes).`;
  const losses = history.map(({ text }) => `  ${printable(text)}`);
  return [
    storePath,
    table(lines),
    losses.length > 0 && [`History that ${applied ? 'was' : 'would be'} deleted for good:`, ...losses].join('\n'),
    lines.length > 0
      ? total + (applied || dryRun ? '' : ' The mode is "warn"; add --enforce to do it.')
      : 'Nothing to remove.',
    ...warnings,
  ]
    .filter(Boolean)
    .join('\n');
}

/** Works on the named file in this process, as if the directory around it were the state directory. */
async function cleanStore(path: string, flags: Flags, params: object): Promise<Result> {
  await access(path);
  const stateDir = dirname(path).replace(/[\\/]agents[\\/][^\\/]+[\\/]sessions$/, '');
  const { stores } = await withLocalClient(
    flags,
    {
      stateDir,
      onlyKeys: ['session.maintenance', 'session.mainKey', 'session.writeLock', 'cron'],
      overrides: { 'session.store': path },
      plugins: [storageJsonl, routing, maintenance, cronRetention],
    },
    (client) => client.call<{ stores: CleanupReport[] }>('sessions.cleanup', { ...params, allAgents: true }),
  );
  return stores[0] && stores.length === 1 ? stores[0] : { stores };
}

async function cleanUp(flags: Flags): Promise<void> {
  requireOneStore(flags);
  const { agent, allAgents, store, dryRun, enforce, fixMissing, activeKey } = flags;
  const params = { agent, allAgents, dryRun, enforce, fixMissing, activeKey };
  const clean = (client: Client): Promise<Result> => client.call<Result>('sessions.cleanup', params);
  const cleanConfigured = (): Promise<Result> => (dryRun ? withReader(flags, clean) : withClient(flags, {}, clean));
  const result = await (store ? cleanStore(resolve(store), flags, params) : cleanConfigured());
  report(result, flags.json, () => ('stores' in result ? result.stores : [result]).map(describeCleanup).join('\n\n'));
}

export function addCleanup(sessions: Command): void {
  sessions
    .command('cleanup')
    .description('remove what is past the limits of session.maintenance')
    .option('--dry-run', 'print the plan, and change nothing')
    .option('--enforce', 'carry it out, even if the mode is "warn"')
    .option('--fix-missing', 'also remove rows whose transcript is gone')
    .option('--active-key <key>', 'a session to keep')
    .action((_flags, command: Command) => cleanUp(command.optsWithGlobals()));
}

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
