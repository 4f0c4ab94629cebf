import type { GlobalFlags } from '@threadkeep/library/internal';
import { ThreadkeepError } from '@threadkeep/sdk';
import type { Status } from '@threadkeep/session-methods';
import type { Command } from 'commander';
import { chatInLines } from '../chat/lines.js';
import { withClient } from '../client/client.js';
import type { Client } from '../client/types.js';

interface Flags extends GlobalFlags {
  agent?: string;
  session?: string;
  model?: string;
  provider?: string;
}

async function converse(client: Client, flags: Flags, interrupt: AbortSignal): Promise<void> {
  const address = { agentId: flags.agent, sessionKey: flags.session ?? 'main' };
  const { sessionKey, model, modelProblem } = await client.call<Status>('status', { ...address, model: flags.model });
  if (modelProblem) throw new ThreadkeepError('NO_MODEL', modelProblem);
  const opened = { client, address, sessionKey, model, chosenModel: flags.model, interrupt };
  if (!process.stdin.isTTY || !process.stdout.isTTY || process.env.TERM === 'dumb') return chatInLines(opened);
  const { chatOnScreen } = await import('../chat/interactive.js');
  return chatOnScreen(opened);
}

function chat(flags: Flags): Promise<void> {
  return withClient(
    flags,
    { provider: flags.provider, overrides: { 'agents.defaults.model': flags.model } },
    (client, interrupt) => converse(client, flags, interrupt),
  );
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
