import { createInterface } from 'node:readline';
import { type Delivery, isThreadkeepError, ThreadkeepError } from '@threadkeep/sdk';
import type { Sent, Status } from '@threadkeep/session-methods';
import type { Command } from 'commander';
import type { GlobalFlags } from '../boot.js';
import { withClient } from '../client/client.js';
import type { Client } from '../client/types.js';
import { print, printable, printError } from '../terminal.js';

interface Flags extends GlobalFlags {
  agent?: string;
  session?: string;
  model?: string;
  provider?: string;
}

/** Prints deliveries as they come. Drafts hold the whole text so far, so only the new part is written. */
function streamPrinter(): { deliver(this: void, delivery: Delivery): void; endLine(this: void): void } {
  let shown = '';
  const endLine = (): void => {
    if (shown) process.stdout.write('\n');
    shown = '';
  };
  const deliver = ({ kind, text }: Delivery): void => {
    if (kind !== 'draft' && kind !== 'reply') {
      endLine();
      return kind === 'error' ? printError(text) : print(text);
    }
    const visible = printable(
      text
        .trimEnd()
        .toWellFormed()
        .replace(/\ufffd$/, ''),
    );
    if (kind === 'draft' && shown.startsWith(visible)) return;
    if (!visible.startsWith(shown)) endLine();
    process.stdout.write(visible.slice(shown.length));
    shown = visible;
    if (kind === 'reply') endLine();
  };
  return { deliver, endLine };
}

async function converse(client: Client, flags: Flags, interrupt: AbortSignal): Promise<void> {
  const address = { agentId: flags.agent, sessionKey: flags.session };
  const { sessionKey, model, modelProblem } = await client.call<Status>('status', { ...address, model: flags.model });
  if (modelProblem) throw new ThreadkeepError('NO_MODEL', modelProblem);
  printError(`Talking to ${model} in ${sessionKey}. /help lists the commands; Ctrl-C stops an answer; Ctrl-D leaves.`);

  const { isTTY } = process.stdin;
  const lines = createInterface({
    input: process.stdin,
    output: isTTY ? process.stdout : undefined,
    prompt: '> ',
    signal: interrupt,
  });
  const { deliver, endLine } = streamPrinter();
  const emit = (event: string, payload: unknown): void => {
    if (event === 'delivery') deliver(payload as Delivery);
  };
  const send = (text: string, chosen?: string): Promise<Sent> =>
    client.call<Sent>('message.send', { text, ...address, owner: true, model: chosen }, { emit });
  const stop = (): void => void send('/stop').catch(() => {});
  let isAnswering = false;
  let isOpen = true;
  let chosenModel = flags.model;
  lines.on('close', () => {
    isOpen = false;
  });
  lines.on('SIGINT', () => {
    if (isAnswering) stop();
    else process.emit('SIGINT');
  });
  // The loop below is busy while the agent answers, which is when /stop matters.
  lines.on('line', (line) => {
    if (isTTY && isAnswering && line.trim() === '/stop') stop();
  });

  lines.prompt();
  for await (const text of lines) {
    if (/^\/(exit|quit)$/.test(text.trim())) break;
    if (/^\/model\s+\S/.test(text)) chosenModel = undefined;
    isAnswering = true;
    try {
      if (text.trim()) {
        const sent = await send(text, chosenModel);
        if (sent.error && !isTTY) process.exitCode = 1;
      }
    } catch (error) {
      if (!isTTY || !isThreadkeepError(error) || error.code === 'GATEWAY_UNREACHABLE') throw error;
      printError(error.message);
    }
    endLine();
    isAnswering = false;
    if (isOpen) lines.prompt();
  }
  lines.close();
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
