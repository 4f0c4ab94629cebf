import { statSync } from 'node:fs';
import { type Branch, type Host, type Message, ThreadkeepError } from '@threadkeep/sdk';
import { buildContext, history, readConversation, textOf, toolCalls } from '@threadkeep/transcript';
import type { Command } from 'commander';
import { type GlobalFlags, loadSetup, withKernel } from '../boot.js';
import { count, report } from '../terminal.js';
import { openTranscript } from '../transcript-file.js';

interface Flags extends GlobalFlags {
  context?: boolean;
  limit?: number;
  agent?: string;
}

interface Source {
  sessionKey?: string;
  sessionId?: string;
  branch: Branch;
}

async function fromStorage(host: Host, sessionKey: string, flags: Flags): Promise<Source> {
  const { key } = await host.route({ text: '', sessionKey, agentId: flags.agent });
  const storage = host.use('storage');
  const row = await storage.get(key);
  if (!row) throw new ThreadkeepError('NO_SESSION', `There is no session ${key}. "threadkeep sessions" lists them.`);
  const branch = flags.context
    ? (await storage.readContext({ key })).branch
    : await readConversation(storage, key, 2 * (flags.limit ?? Infinity));
  return { sessionKey: key, sessionId: row.sessionId, branch };
}

async function fromFile(path: string): Promise<Source> {
  const { header, branch } = await openTranscript(path);
  return { sessionId: header?.id, branch };
}

function describe(message: Message, asContext: boolean | undefined): string[] {
  if (!asContext && message.role === 'compactionSummary')
    return [`── compacted at ${count(message.tokensBefore)} tokens ──`];
  if (!asContext && message.role === 'custom' && !message.display) return [];
  const speaker =
    message.role === 'toolResult' ? `${message.toolName} ${message.isError ? 'failed' : 'result'}` : message.role;
  const calls = toolCalls(message).map((call) => `→ ${call.name} ${JSON.stringify(call.arguments)}`);
  // Indented, so that a message's text cannot pass for another speaker's line.
  return [`${speaker}:\n${[textOf(message), ...calls].filter(Boolean).join('\n').replace(/^/gm, '  ')}`];
}

async function show(target: string, flags: Flags): Promise<void> {
  const isFile =
    /\.jsonl(\.|$)/.test(target) || (target.length < 255 && statSync(target, { throwIfNoEntry: false })?.isFile());
  const { branch, ...ids } = isFile
    ? await fromFile(target)
    : await withKernel(await loadSetup(flags), {}, (kernel) => fromStorage(kernel, target, flags));
  const all = flags.context ? buildContext(branch) : history(branch);
  const messages = all
    .filter((message) => flags.context || message.role !== 'compactionSummary')
    .slice(-(flags.limit ?? Infinity));
  const result = {
    sessionKey: ids.sessionKey,
    sessionId: ids.sessionId ?? null,
    leafId: branch.at(-1)?.id ?? null,
    messages,
  };
  report(result, flags.json, () => {
    const shown = messages[0] ? all.slice(all.indexOf(messages[0])) : [];
    return shown.flatMap((message) => describe(message, flags.context)).join('\n\n') || 'No messages.';
  });
}

export function addShow(sessions: Command): void {
  sessions
    .command('show')
    .description('print the history of a session or a transcript file')
    .argument('<key-or-file>')
    .option('--context', 'print what the model would be given instead')
    .action((target: string, _flags, command: Command) => show(target, command.optsWithGlobals()));
}
