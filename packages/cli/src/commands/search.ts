import type { Hit } from '@threadkeep/recall';
import type { Command } from 'commander';
import { localTime } from '../terminal.js';
import { calling } from './action.js';

const describe = ({ sessionKey, role, timestamp, entryId, text }: Hit): string =>
  `${sessionKey}  ${localTime(timestamp)}  ${role}  ${entryId}\n${text.replace(/^/gm, '  ')}`;

export function addSearch(sessions: Command): void {
  calling<{ hits: Hit[] }>(
    sessions
      .command('search')
      .description('search all history, compacted and reset too')
      .argument('<query>')
      .option('--session <key>', 'only this session'),
    'sessions.search',
    ([query], { session, agent, allAgents, limit }) => ({ query, key: session, agentId: agent, allAgents, limit }),
    ({ hits }) => hits.map(describe).join('\n\n') || 'Nothing matches.',
  );
}
