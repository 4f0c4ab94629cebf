import { count, table } from '@threadkeep/library/internal';
import { type Counts, describeCost, type UsageReport } from '@threadkeep/usage';
import type { Command } from 'commander';
import { reading } from './action.js';

const COLUMNS = ['Calls', 'Uncached', 'Cache read', 'Cache write', 'Output', 'Cost'];

function line([name, counts]: [string, Counts]): string[] {
  const { calls, input, cacheRead, cacheWrite, output } = counts;
  return [name, ...[calls, input, cacheRead, cacheWrite, output].map(count), describeCost(counts)];
}

function breakdown({ sessions, total, totalCount }: UsageReport): string {
  const [first] = sessions;
  if (!first) return 'There are no sessions.';
  const totalLine = line(['Total', total]);
  if (first.series) {
    const purposes = [['Purpose', ...COLUMNS], ...Object.entries(first.byPurpose).map(line), totalLine];
    const models = [['Model', ...COLUMNS], ...Object.entries(first.byModel).map(line)];
    return `${first.key}\n${table([...purposes, [], ...models])}`;
  }
  const lines = sessions.map((session) => line([session.key, session.total]));
  return `The latest ${sessions.length} of ${totalCount} sessions\n${table([['Key', ...COLUMNS], ...lines, totalLine])}`;
}

function describe(usage: UsageReport): string {
  const { unreportedCalls, calls } = usage.total;
  if (unreportedCalls === 0) return breakdown(usage);
  return `${breakdown(usage)}\nThe provider gave no token counts for ${count(unreportedCalls)} of ${count(calls)} calls.`;
}

export function addUsage(sessions: Command): void {
  const command = sessions
    .command('usage')
    .description('show the tokens and cost of one session, or of the latest ones')
    .argument('[key]');
  reading<UsageReport>(
    command,
    'sessions.costs',
    ([key], { agent, allAgents, active, limit }) => ({ key, agentId: agent, allAgents, activeMinutes: active, limit }),
    describe,
  );
}
