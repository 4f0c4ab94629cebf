import { createInterface } from 'node:readline';
import { print, printable, printError } from '@threadkeep/library/internal';
import { type Delivery, isThreadkeepError } from '@threadkeep/sdk';
import type { Sent } from '@threadkeep/session-methods';
import type { Chat } from './types.js';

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
    // A draft may end in the middle of a character.
    const whole = text.trimEnd().toWellFormed();
    const visible = printable(whole.replace(/\ufffd$/, ''));
    if (kind === 'draft' && shown.startsWith(visible)) return;
    if (!visible.startsWith(shown)) endLine();
    process.stdout.write(visible.slice(shown.length));
    shown = visible;
    if (kind === 'reply') endLine();
  };
  return { deliver, endLine };
}

/** The chat for pipes and files: a line is a turn, and the output is plain. */
export async function chatInLines(chat: Chat): Promise<void> {
  const { client, address, sessionKey, model, interrupt } = chat;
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
  const send = (text: string, name?: string): Promise<Sent> =>
    client.call<Sent>('message.send', { text, ...address, owner: true, model: name }, { emit });
  const stop = (): void => void send('/stop').catch(() => {});
  let isAnswering = false;
  let isOpen = true;
  let { chosenModel } = chat;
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
      endLine();
      if (!isTTY || !isThreadkeepError(error) || error.code === 'GATEWAY_UNREACHABLE') throw error;
      printError(error.message);
    }
    endLine();
    isAnswering = false;
    if (isOpen) lines.prompt();
  }
  lines.close();
}
