import { text as readAll } from 'node:stream/consumers';
import { type GlobalFlags, print, report } from '@threadkeep/library/internal';
import { type Delivery, type Origin, ThreadkeepError } from '@threadkeep/sdk';
import type { Sent, SessionSummary } from '@threadkeep/session-methods';
import type { Command } from 'commander';
import { withClient } from '../client/client.js';
import { usageError } from './flags.js';

interface Flags extends GlobalFlags {
  agent?: string;
  session?: string;
  model?: string;
  provider?: string;
  channel?: string;
  from?: string;
  account?: string;
  group?: string;
  thread?: string;
}

function originOf({ channel, from, account, group, thread }: Flags): Origin | undefined {
  if ([channel, from, account, group, thread].every((flag) => flag === undefined)) return undefined;
  if (!channel || !from) throw usageError('A message from a channel needs both --channel and --from.');
  return {
    channel,
    senderId: from,
    accountId: account,
    ...(group !== undefined && { group: { id: group } }),
    threadId: thread,
  };
}

async function send(argument: string, flags: Flags): Promise<void> {
  const from = originOf(flags);
  const text = argument === '-' ? (await readAll(process.stdin)).replace(/\r?\n$/, '') : argument;
  if (!text.trim()) throw usageError('The message is empty.');

  await withClient(
    flags,
    { provider: flags.provider, overrides: { 'agents.defaults.model': flags.model } },
    async (client) => {
      const replies: string[] = [];
      const emit = (event: string, payload: unknown): void => {
        const { kind, text: delivered } = payload as Delivery;
        if (event !== 'delivery' || kind === 'draft' || kind === 'error') return;
        replies.push(delivered);
        if (!flags.json) print(delivered);
      };
      const message = {
        text,
        ...(from ? { from } : { owner: true }),
        agentId: flags.agent,
        ...(flags.session !== undefined && { sessionKey: flags.session }),
        model: flags.model,
      };
      const { sessionKey, status, error } = await client.call<Sent>('message.send', message, { emit });
      await client.settle();
      const { session } = await client.call<{ session?: SessionSummary }>('sessions.describe', { key: sessionKey });
      const result = {
        sessionKey,
        sessionId: session?.sessionId,
        status,
        replies,
        compactionCount: session?.compactionCount ?? 0,
        error: error?.message,
      };
      report(result, flags.json, () => '');
      if (error) throw new ThreadkeepError(error.code, error.message);
    },
  );
}

export function addSend(program: Command): void {
  program
    .command('send')
    .description('send one message or chat command')
    .argument('<text>', 'the message, or - to read it from standard input')
    .option('--provider <id>', 'the compaction provider')
    .option('--agent <id>', 'the agent')
    .option('--session <key>', 'the session')
    .option('--model <provider/id>', 'the model for this message')
    .option('--channel <name>', 'send it as if it came from this channel')
    .option('--from <id>', 'the sender on that channel')
    .option('--account <id>', 'which of your accounts on that channel received it')
    .option('--group <id>', 'the group it was written in')
    .option('--thread <id>', 'the thread it was written in')
    .action((text: string, _flags, command: Command) => send(text, command.optsWithGlobals()));
}
