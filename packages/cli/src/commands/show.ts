import { statSync } from 'node:fs';
import { count, type GlobalFlags, loadSetup, report, warn } from '@threadkeep/library/internal';
import { type Branch, type Entry, type Message, messageOf } from '@threadkeep/sdk';
import { buildContext, entryMessage, failureOf, history, imagesOf, textOf, toolCalls } from '@threadkeep/transcript';
import type { Command } from 'commander';
import { readOnce } from '../client/client.js';
import { conversationOption } from './flags.js';

interface Flags extends GlobalFlags {
  context?: boolean;
  limit?: number;
  agent?: string;
  id?: string;
  conversation?: number;
}

interface Source {
  sessionKey?: string;
  sessionId?: string;
  branch: Branch;
}

function fromStorage(key: string, flags: Flags): Promise<Source> {
  // Summaries take up some of what is read.
  const limit = flags.limit && 2 * flags.limit;
  return readOnce(flags, 'sessions.entries', {
    key,
    agentId: flags.agent,
    sessionId: flags.id,
    context: flags.context,
    limit,
  });
}

async function fromFile(path: string, flags: Flags): Promise<Source> {
  const { readConversation } = await import('@threadkeep/eval');
  // The config matters only for the formats that its plugins add.
  const setup = await loadSetup(flags, () => {}).catch((error: unknown) => {
    warn(`Only the built-in formats are read. ${messageOf(error)}`);
    return undefined;
  });
  const { header, branch } = await readConversation(setup, path, flags.conversation);
  return { sessionId: header?.id, branch };
}

function describe(message: Message, asContext: boolean | undefined): string[] {
  if (!asContext && message.role === 'compactionSummary')
    return [`── compacted at ${count(message.tokensBefore)} tokens ──`];
  if (!asContext && message.role === 'custom' && !message.display) return [];
  const speaker =
    message.role === 'toolResult' ? `${message.toolName} ${message.isError ? 'failed' : 'result'}` : message.role;
  const calls = toolCalls(message).map((call) => `→ ${call.name} ${JSON.stringify(call.arguments)}`);
  const images = imagesOf(message).map(({ mimeType }) => `[image: ${mimeType}]`);
  // Indented, so that a message's text cannot pass for another speaker's line.
  return [`${speaker}:\n${[textOf(message), ...images, ...calls].filter(Boolean).join('\n').replace(/^/gm, '  ')}`];
}

function describeEntry(entry: Entry): string[] {
  const failure = failureOf(entry);
  if (failure) return [`failed:\n${failure.message.replace(/^/gm, '  ')}`];
  const message = entryMessage(entry);
  return message ? describe(message, false) : [];
}

async function show(target: string, flags: Flags): Promise<void> {
  const isFile =
    /\.jsonl(\.|$)/.test(target) || (target.length < 255 && statSync(target, { throwIfNoEntry: false })?.isFile());
  const { branch, ...ids } = isFile ? await fromFile(target, flags) : await fromStorage(target, flags);
  const all = flags.context ? buildContext(branch) : history(branch);
  const messages = all
    .filter((message) => flags.context || message.role !== 'compactionSummary')
    .slice(-(flags.limit ?? Infinity));
  const start = flags.limit && messages[0] ? branch.findIndex((entry) => entryMessage(entry) === messages[0]) : 0;
  const entries = flags.context ? [] : branch.slice(start);
  const failures = entries.flatMap((entry) => {
    const failure = failureOf(entry);
    return failure ? { entryId: entry.id, timestamp: entry.timestamp, ...failure } : [];
  });
  const result = {
    sessionKey: ids.sessionKey,
    sessionId: ids.sessionId ?? null,
    leafId: branch.at(-1)?.id ?? null,
    messages,
    failures,
  };
  report(result, flags.json, () => {
    const blocks = flags.context
      ? messages.flatMap((message) => describe(message, true))
      : entries.flatMap(describeEntry);
    return blocks.join('\n\n') || 'No messages.';
  });
}

export function addShow(sessions: Command): void {
  sessions
    .command('show')
    .description('print the history of a session or a transcript file')
    .argument('<key-or-file>')
    .option('--id <session-id>', 'an earlier conversation of the key, from "sessions history"')
    .addOption(conversationOption())
    .option('--context', 'print what the model would be given instead')
    .action((target: string, _flags, command: Command) => show(target, command.optsWithGlobals()));
}
