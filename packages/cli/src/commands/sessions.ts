import { resolve } from 'node:path';
import { agentIdOf, type Host, type KeyedRow } from '@threadkeep/sdk';
import { readStoreFile } from '@threadkeep/storage-jsonl';
import type { Command } from 'commander';
import { type GlobalFlags, loadSetup, withKernel } from '../boot.js';
import { count, report, table, warn } from '../terminal.js';
import { limit, usageError, wholeNumber } from './flags.js';

interface Flags extends GlobalFlags {
  active?: number;
  limit: number;
  agent?: string;
  allAgents?: boolean;
  store?: string;
}

/** The rows of one store that match, and how many there are. */
interface Found {
  agentId: string;
  path: string;
  rows: KeyedRow[];
  total: number;
}

const LISTED_FIELDS =
  'label systemSent abortedLastRun thinkingLevel verboseLevel reasoningLevel elevatedLevel sendPolicy providerOverride modelOverride inputTokens outputTokens model modelProvider'.split(
    ' ',
  );

function listed({ key, row }: KeyedRow, now: number): Record<string, unknown> {
  const fresh = row.totalTokens !== undefined && row.totalTokensFresh !== false;
  const shared = /:(group|channel|room):/.test(key) || (row.chatType ?? 'direct') !== 'direct';
  return {
    key,
    updatedAt: row.updatedAt,
    ageMs: now - row.updatedAt,
    sessionId: row.sessionId,
    ...Object.fromEntries(LISTED_FIELDS.map((field) => [field, row[field]])),
    totalTokens: row.totalTokens ?? null,
    totalTokensFresh: fresh,
    contextTokens: row.contextTokens ?? null,
    compactionCount: row.compactionCount ?? 0,
    agentId: agentIdOf(key),
    kind: shared ? 'group' : /^agent:[^:]+:cron:/.test(key) ? 'cron' : 'direct',
  };
}

function age(ms: number): string {
  const minutes = Math.floor(ms / 60_000);
  if (minutes < 1) return 'just now';
  if (minutes < 60) return `${minutes}m ago`;
  return minutes < 48 * 60 ? `${Math.floor(minutes / 60)}h ago` : `${Math.floor(minutes / 1440)}d ago`;
}

function line({ key, row }: KeyedRow, now: number): string[] {
  const used =
    row.totalTokens === undefined ? '?' : (row.totalTokensFresh === false ? '~' : '') + count(row.totalTokens);
  const window = row.contextTokens ? count(row.contextTokens) : '?';
  return [
    key,
    age(now - row.updatedAt),
    String(row.model ?? ''),
    `${used}/${window}`,
    String(row.compactionCount ?? 0),
    row.sessionId,
  ];
}

async function findInStorage(host: Host, flags: Flags, updatedSince: number): Promise<Found[]> {
  const storage = host.use('storage');
  const agents = flags.allAgents
    ? await storage.agents()
    : [agentIdOf((await host.route({ text: '', agentId: flags.agent })).key)];
  const page = { limit: Number.isFinite(flags.limit) ? flags.limit : undefined, updatedSince };
  return Promise.all(
    agents.map(async (agentId) => ({
      agentId,
      path: storage.describe(agentId),
      ...(await storage.list(agentId, page)),
    })),
  );
}

async function findInFile(path: string, updatedSince: number): Promise<Found[]> {
  const rows = (await readStoreFile(path, warn)).filter(({ row }) => row.updatedAt >= updatedSince);
  return [{ agentId: agentIdOf(rows[0]?.key ?? ''), path, rows, total: rows.length }];
}

async function list(flags: Flags): Promise<void> {
  if ([flags.agent, flags.allAgents, flags.store].filter(Boolean).length > 1)
    throw usageError('Use only one of --agent, --all-agents and --store.');
  const now = Date.now();
  const since = flags.active ? now - flags.active * 60_000 : 0;
  const stores = flags.store
    ? await findInFile(resolve(flags.store), since)
    : await withKernel(await loadSetup(flags), {}, (kernel) => findInStorage(kernel, flags, since));

  const rows = stores
    .flatMap((store) => store.rows)
    .sort((a, b) => b.row.updatedAt - a.row.updatedAt)
    .slice(0, flags.limit);
  const totalCount = stores.reduce((sum, store) => sum + store.total, 0);
  const place = flags.allAgents
    ? { path: null, stores: stores.map(({ agentId, path }) => ({ agentId, path })), allAgents: true }
    : { path: stores[0]?.path };
  const result = {
    ...place,
    count: rows.length,
    totalCount,
    limitApplied: Number.isFinite(flags.limit) ? flags.limit : null,
    hasMore: totalCount > rows.length,
    activeMinutes: flags.active ?? null,
    sessions: rows.map((row) => listed(row, now)),
  };
  report(result, flags.json, () => {
    const heading = `${rows.length} of ${totalCount} sessions in ${stores.map((store) => store.path).join(', ') || 'no store'}`;
    const columns = ['Key', 'Updated', 'Model', 'Tokens', 'Compactions', 'Session id'];
    return rows.length > 0 ? `${heading}\n${table([columns, ...rows.map((row) => line(row, now))])}` : heading;
  });
}

/** Returns the `sessions` command, for its subcommands. Their `--agent` and `--limit` are parsed here. */
export function addSessions(program: Command): Command {
  return program
    .command('sessions')
    .description('list sessions, or work with one')
    .option('--active <minutes>', 'only those updated this recently', wholeNumber(1))
    .option('--limit <n>', 'at most this many, or "all"; a list shows 100 by default', limit)
    .option('--agent <id>', 'the agent')
    .option('--all-agents', 'every agent')
    .option('--store <path>', 'read this sessions.json instead')
    .action((_flags, command: Command) => list({ limit: 100, ...command.optsWithGlobals<Omit<Flags, 'limit'>>() }));
}
