import { text as readAll } from 'node:stream/consumers';
import { type GlobalFlags, print, report } from '@threadkeep/library/internal';
import { type Delivery, type Origin, ThreadkeepError } from '@threadkeep/sdk';
import type { Sent, SessionSummary, Status } from '@threadkeep/session-methods';
import type { Command } from 'commander';
import { chatInLines } from '../chat/lines.js';
import { withClient, type Work } from '../client/client.js';
import { usageError } from './flags.js';

interface TurnFlags extends GlobalFlags {
  agent?: string;
  session?: string;
  model?: string;
  provider?: string;
}

interface Flags extends TurnFlags {
  channel?: string;
  from?: string;
  account?: string;
  group?: string;
  thread?: string;
}

/** Runs `work` on a client whose kernel has the model and the compaction provider that the flags name. */
function withAgent(flags: TurnFlags, work: Work<void>): Promise<void> {
  return withClient(flags, { provider: flags.provider, overrides: { 'agents.defaults.model': flags.model } }, work);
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

  await withAgent(flags, async (client) => {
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
  });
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

function chat(flags: TurnFlags): Promise<void> {
  return withAgent(flags, async (client, interrupt) => {
    const address = { agentId: flags.agent, sessionKey: flags.session ?? 'main' };
    const { sessionKey, model, modelProblem } = await client.call<Status>('status', { ...address, model: flags.model });
    if (modelProblem) throw new ThreadkeepError('NO_MODEL', modelProblem);
    const opened = { client, address, sessionKey, model, chosenModel: flags.model, interrupt };
    if (!process.stdin.isTTY || !process.stdout.isTTY || process.env.TERM === 'dumb') return chatInLines(opened);
    const { chatOnScreen } = await import('../chat/interactive.js');
    return chatOnScreen(opened);
  });
}

export function addChat(program: Command): void {
  program
    .command('chat')
    .description('chat with the agent')
    .option('--model <provider/id>', 'the model, such as ollama/llama3.2')
    .option('--provider <id>', 'the compaction provider')
    .option('--agent <id>', 'the agent')
    .option('--session <key>', 'the session')
    .action((_flags, command: Command) => chat(command.optsWithGlobals()));
}
