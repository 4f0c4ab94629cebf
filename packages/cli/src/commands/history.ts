import { setFlagsFromString } from 'node:v8';
import { count, localTime, table } from '@threadkeep/library/internal';
import type { Hit } from '@threadkeep/recall';
import type { Checkpoint, TranscriptInfo } from '@threadkeep/sdk';
import type { Command } from 'commander';
import { calling, reading } from './action.js';

function describeCheckpoints({ checkpoints }: { checkpoints: Checkpoint[] }): string {
  const rows = checkpoints.map((checkpoint) => [
    checkpoint.checkpointId,
    new Date(checkpoint.createdAt || 0).toISOString(),
    checkpoint.reason ?? '',
    (checkpoint.provider ?? '') + (checkpoint.degraded ? ' (degraded)' : ''),
    `${count(checkpoint.tokensBefore)} → ${checkpoint.tokensAfter === undefined ? '?' : count(checkpoint.tokensAfter)}`,
  ]);
  return rows.length > 0 ? table([['Checkpoint', 'Made', 'Reason', 'Provider', 'Tokens'], ...rows]) : 'No checkpoints.';
}

const describeHit = ({ sessionKey, role, timestamp, entryId, text }: Hit): string =>
  `${sessionKey}  ${localTime(timestamp)}  ${role}  ${entryId}\n${text.replace(/^/gm, '  ')}`;

/** Optimising SQLite's wasm takes V8 longer than one search runs, and exit waits for it. Long work still gets it. */
const optimiseWasmLate = (): void => setFlagsFromString('--wasm-tiering-budget=2000000000');

/** The commands that search a session's history, list its earlier states, and go back to one. */
export function addHistory(sessions: Command): void {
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
      const found = hits.map(describeHit).join('\n\n') || 'Nothing matches.';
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

  const atCheckpoint = (name: string, description: string): Command =>
    sessions
      .command(name)
      .description(description)
      .argument('<key>')
      .argument('<checkpoint>', 'its id, or the start of it');

  reading<{ conversations: (TranscriptInfo & { preview: string })[] }>(
    sessions
      .command('history')
      .description('list a session’s conversations, newest first')
      .argument('[key]', 'the session', 'main'),
    'sessions.history',
    ([key], { agent, limit }) => ({ key, agentId: agent, limit }),
    ({ conversations }) =>
      table([
        ['Session id', 'Started', 'Ended', 'Last request'],
        ...conversations.map(({ sessionId, startedAt, endedAt, preview }) => [
          sessionId,
          localTime(startedAt),
          localTime(endedAt) || 'current',
          preview,
        ]),
      ]),
  );
  calling<{ sessionKey: string; resumedSessionId: string }>(
    sessions
      .command('resume')
      .description('go on with an earlier conversation')
      .argument('[key]', 'the session', 'main')
      .argument('[session-id]', 'or the start of it; the latest by default'),
    'sessions.resume',
    ([key, sessionId], { agent }) => ({ key, sessionId, agentId: agent }),
    ({ sessionKey, resumedSessionId }) => `${sessionKey} goes on from ${resumedSessionId}.`,
  );
  reading(
    sessions
      .command('checkpoints')
      .description('list a session’s compactions, newest first')
      .argument('[key]', 'the session', 'main'),
    'sessions.compaction.list',
    ([key], { agent }) => ({ key, agentId: agent }),
    describeCheckpoints,
  );
  calling<{ key: string }>(
    atCheckpoint('restore', 'wind a session back to just before a compaction'),
    'sessions.compaction.restore',
    ([key, checkpointId], { agent }) => ({ key, checkpointId, agentId: agent }),
    ({ key }) => `Restored ${key}. Its later messages stay in the previous transcript.`,
  );
  calling<{ key: string }>(
    atCheckpoint('branch', 'start a new session from just before a compaction').option(
      '--key <key>',
      'the new session’s key',
    ),
    'sessions.compaction.branch',
    ([key, checkpointId], flags) => ({ key, checkpointId, agentId: flags.agent, newKey: flags.key }),
    ({ key }) => `Branched to ${key}.`,
  );
}
