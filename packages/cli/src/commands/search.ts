import { setFlagsFromString } from 'node:v8';
import { localTime } from '@threadkeep/library/internal';
import type { Hit } from '@threadkeep/recall';
import type { Command } from 'commander';
import { calling, reading } from './action.js';

const describe = ({ sessionKey, role, timestamp, entryId, text }: Hit): string =>
  `${sessionKey}  ${localTime(timestamp)}  ${role}  ${entryId}\n${text.replace(/^/gm, '  ')}`;

/** Optimising SQLite's wasm takes V8 longer than one search runs, and exit waits for it. Long work still gets it. */
const optimiseWasmLate = (): void => setFlagsFromString('--wasm-tiering-budget=2000000000');

export function addSearch(sessions: Command): void {
  reading<{ hits: Hit[]; shortfall?: string }>(
    sessions
      .command('search')
      .description('search all history, compacted and reset too')
      .argument('<query>')
      .option('--session <key>', 'only this session')
      .hook('preAction', optimiseWasmLate),
    'sessions.search',
    ([query], { session, agent, allAgents, limit }) => ({ query, key: session, agentId: agent, allAgents, limit }),
    ({ hits, shortfall }) => {
      const found = hits.map(describe).join('\n\n') || 'Nothing matches.';
      if (!shortfall) return found;
      return `${found}\n\nNot all history was searched by meaning; \`threadkeep sessions index\` catches up. ${shortfall}`;
    },
  );
  calling<{ transcripts: number; passages: number }>(
    sessions
      .command('index')
      .description('bring the search index up to date now, embeddings too')
      .option('--session <key>', 'only this session'),
    'sessions.index',
    (_, { session, agent, allAgents }) => ({ key: session, agentId: agent, allAgents }),
    ({ transcripts, passages }) => `Up to date. Transcripts: ${transcripts}. Passages: ${passages}.`,
  );
}
