import { access } from 'node:fs/promises';
import { dirname, resolve } from 'node:path';
import {
  count,
  cronRetention,
  type GlobalFlags,
  maintenance,
  printable,
  report,
  routing,
  storageJsonl,
  table,
} from '@threadkeep/library/internal';
import type { CleanupReport } from '@threadkeep/maintenance';
import type { Command } from 'commander';
import { type Client, withClient, withLocalClient, withReader } from '../client/client.js';
import { requireOneStore, type StoreFlags } from './flags.js';

interface Flags extends GlobalFlags, StoreFlags {
  dryRun?: boolean;
  enforce?: boolean;
  fixMissing?: boolean;
  activeKey?: string;
}

type Result = CleanupReport | { stores: CleanupReport[] };

function describe({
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
  report(result, flags.json, () => ('stores' in result ? result.stores : [result]).map(describe).join('\n\n'));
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
