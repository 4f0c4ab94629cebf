import { resolve } from 'node:path';
import { count, type GlobalFlags, report, table, warn } from '@threadkeep/library/internal';
import { type SessionSummary, summarize } from '@threadkeep/session-methods';
import { readStoreFile } from '@threadkeep/storage-jsonl';
import type { Command } from 'commander';
import { withReader } from '../client/client.js';
import { limit, requireOneStore, type StoreFlags, usageError, wholeNumber } from './flags.js';

interface Flags extends GlobalFlags, StoreFlags {
  active?: number;
  limit: number;
}

interface Listing {
  path: string;
  stores?: { agentId: string; path: string }[];
  totalCount: number;
  sessions: SessionSummary[];
}

function age(ms: number): string {
  const minutes = Math.floor(ms / 60_000);
  if (minutes < 1) return 'just now';
  if (minutes < 60) return `${minutes}m ago`;
  return minutes < 48 * 60 ? `${Math.floor(minutes / 60)}h ago` : `${Math.floor(minutes / 1440)}d ago`;
}

function line({
  key,
  ageMs,
  model,
  totalTokens,
  totalTokensFresh,
  contextTokens,
  compactionCount,
  sessionId,
}: SessionSummary): string[] {
  const used = totalTokens === null ? '?' : (totalTokensFresh ? '' : '~') + count(totalTokens);
  return [
    key,
    age(ageMs),
    String(model ?? ''),
    `${used}/${contextTokens ? count(contextTokens) : '?'}`,
    String(compactionCount),
    sessionId,
  ];
}

function fromStorage(flags: Flags): Promise<Listing> {
  return withReader(flags, async (client) => {
    const agentId = flags.allAgents
      ? undefined
      : (flags.agent ?? (await client.call<{ agentId: string }>('sessions.route')).agentId);
    return client.call<Listing>('sessions.list', { agentId, limit: flags.limit, activeMinutes: flags.active });
  });
}

async function fromFile(path: string, flags: Flags): Promise<Listing> {
  const all = (await readStoreFile(path, warn)).map((row) => summarize(row, Date.now()));
  const active = all.filter(({ ageMs }) => !flags.active || ageMs <= flags.active * 60_000);
  return { path, totalCount: active.length, sessions: active.slice(0, flags.limit) };
}

async function list(flags: Flags): Promise<void> {
  requireOneStore(flags);
  const { path, stores, totalCount, sessions } = await (flags.store
    ? fromFile(resolve(flags.store), flags)
    : fromStorage(flags));
  const result = {
    ...(flags.allAgents ? { path: null, stores, allAgents: true } : { path }),
    count: sessions.length,
    totalCount,
    limitApplied: flags.limit === limit('all') ? null : flags.limit,
    hasMore: totalCount > sessions.length,
    activeMinutes: flags.active ?? null,
    sessions,
  };
  report(result, flags.json, () => {
    const heading = `${sessions.length} of ${totalCount} sessions in ${flags.allAgents ? 'all stores' : path}`;
    const columns = ['Key', 'Updated', 'Model', 'Tokens', 'Compactions', 'Session id'];
    return sessions.length > 0 ? `${heading}\n${table([columns, ...sessions.map(line)])}` : heading;
  });
}

/** Every subcommand inherits `--store`. One that ignored it would read, or erase, other sessions than those meant. */
function refuseUnusedStore(sessions: Command, chosen: Command): void {
  if (sessions.opts<StoreFlags>().store === undefined || chosen === sessions || chosen.name() === 'cleanup') return;
  throw usageError(
    `"sessions ${chosen.name()}" does not take --store, which is for the list and "sessions cleanup". Use --state-dir, or give "sessions show" a transcript file.`,
  );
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
    .option('--store <path>', 'list or clean up this sessions.json instead')
    .hook('preAction', refuseUnusedStore)
    .action((_flags, command: Command) => list({ limit: 100, ...command.optsWithGlobals<Omit<Flags, 'limit'>>() }));
}
