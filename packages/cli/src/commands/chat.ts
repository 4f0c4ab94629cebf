import { createInterface } from 'node:readline';
import { type Delivery, isThreadkeepError, modelName } from '@threadkeep/sdk';
import type { Command } from 'commander';
import { type GlobalFlags, loadSetup, withKernel } from '../boot.js';
import { print, printable, printError } from '../terminal.js';

interface Flags extends GlobalFlags {
  agent?: string;
  session?: string;
  model?: string;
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

async function chat(flags: Flags): Promise<void> {
  await withKernel(
    await loadSetup(flags),
    { overrides: { 'agents.defaults.model': flags.model } },
    async (kernel, interrupt) => {
      const address = { agentId: flags.agent, sessionKey: flags.session };
      const { key, agentId, row } = await kernel.read((await kernel.route({ text: '', ...address })).key);
      const [model] = await kernel.use('models').chain(agentId, flags.model ? undefined : row);
      printError(
        `Talking to ${modelName(model)} in ${key}. /help lists the commands; Ctrl-C stops an answer; Ctrl-D leaves.`,
      );

      const { isTTY } = process.stdin;
      const lines = createInterface({
        input: process.stdin,
        output: isTTY ? process.stdout : undefined,
        prompt: '> ',
        signal: interrupt,
      });
      const { deliver, endLine } = streamPrinter();
      let answering: AbortController | undefined;
      let chosenModel = flags.model;
      let open = true;
      lines.on('close', () => (open = false));
      lines.on('SIGINT', () => (answering ? answering.abort() : process.emit('SIGINT')));
      // The loop below is busy while the agent answers, which is when /stop matters.
      lines.on('line', (line) => isTTY && line.trim() === '/stop' && answering?.abort());

      lines.prompt();
      for await (const text of lines) {
        if (/^\/(exit|quit)$/.test(text.trim())) break;
        if (/^\/model\s+\S/.test(text)) chosenModel = undefined;
        answering = new AbortController();
        try {
          const result = text.trim()
            ? await kernel.handle({ text, ...address, model: chosenModel }, { deliver, signal: answering.signal })
            : undefined;
          endLine();
          if (result?.status === 'aborted') printError('Stopped.');
          if (result?.error && !isTTY) process.exitCode = 1;
        } catch (error) {
          if (!isTTY || !isThreadkeepError(error)) throw error;
          printError(error.message);
        }
        answering = undefined;
        if (open) lines.prompt();
      }
      lines.close();
    },
  );
}

export function addChat(program: Command): void {
  program
    .command('chat')
    .description('chat with the agent')
    .option('--model <provider/id>', 'the model, such as ollama/llama3.2')
    .option('--agent <id>', 'the agent')
    .option('--session <key>', 'the session')
    .action((_flags, command: Command) => chat(command.optsWithGlobals()));
}
