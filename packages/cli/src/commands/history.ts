import { localTime, table } from '@threadkeep/library/internal';
import type { TranscriptInfo } from '@threadkeep/sdk';
import type { Command } from 'commander';
import { calling, reading } from './action.js';

export function addHistory(sessions: Command): void {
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
}
