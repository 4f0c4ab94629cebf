// Reads Claude Code's session files. Each line links to its parent, and a response has a line for each block.
import { isDeepStrictEqual } from 'node:util';
import { messagesFormat } from '@threadkeep/formats/wire';
import { fieldsOf, type JsonObject, stringOf } from '@threadkeep/util';
import { knownAnthropicBlocks } from './api-items.js';
import { liveLines } from './claude-code-branch.js';
import {
  isMessage,
  isPrompt,
  messageIn,
  withLocalCommandsMarked,
  withQueuedPrompts,
  wordsIn,
} from './claude-code-lines.js';
import { intactRecords, type JsonFormat, type Placed, readWithOrigins, timeOf, type WithOrigin } from './records.js';
import type { Unread } from './unread.js';

/** Lines that no model is sent. */
const BOOKKEEPING =
  /^(system|summary|progress|result|tag|queue-operation|last-prompt|content-replacement|(agent|file-history)-.+|(.+-)?(title|mode|snapshot|state|link|session))$/;
/** Attachments that restate settings or tools, as a system prompt does. */
const SETTINGS = /reminder|listing|delta|mode|permission|date|token|usage|budget|style|snapshot|^hook_(?!additional)/;
/** Other meta lines, such as a skill's text, are conversation. */
const REMINDER = /^<(command-|system-reminder)/;

/** The message that a line holds, if it holds one. */
function readLine({ value: line, place }: Placed, isFirst: boolean, unread: Unread): JsonObject | void {
  if (line.type === 'attachment') {
    const { type, prompt } = fieldsOf(line.attachment);
    if (type === 'queued_command') return { role: 'user', content: prompt };
    if (!SETTINGS.test(stringOf(type))) unread.omit('context that Claude Code attached', place);
    return;
  }
  if (BOOKKEEPING.test(stringOf(line.type))) return;
  if (!isMessage(line)) return unread.noteName('the entry type', line.type, place);
  // A file that starts with a summary has no other record of what came before.
  if (line.isCompactSummary && !isFirst) return unread.omit('the agent’s own summary', place);
  const message = messageIn(line);
  const isReminder = line.isMeta && REMINDER.test(wordsIn(line));
  // Claude Code writes errors as answers of this model.
  if (isReminder || message.model === '<synthetic>') return;
  return { ...message, role: line.type };
}

function messagesIn(lines: Placed[], unread: Unread): WithOrigin[] {
  const messages: WithOrigin[] = [];
  let response: { id: unknown; content: JsonObject[] } | undefined;
  for (const line of lines) {
    const message = readLine(line, messages.length === 0, unread);
    if (!message) continue;
    const { id, role, model } = message;
    const content = knownAnthropicBlocks(message, unread, line.place);
    // A tool may finish while its response still streams, so results can lie between the lines of one response.
    if (id && response?.id === id) {
      const earlier = response.content;
      earlier.push(...content.filter((block) => !earlier.some((each) => isDeepStrictEqual(each, block))));
      continue;
    }
    if (role === 'assistant') response = { id, content };
    else if (isPrompt(line.value)) response = undefined;
    const origin = { timestamp: timeOf(line.value.timestamp), model: stringOf(model), provider: 'anthropic' };
    if (role === 'assistant' || content.length > 0) messages.push({ role, content, origin });
  }
  return messages;
}

export const claudeCode: JsonFormat = {
  id: 'claude-code',
  label: 'Claude Code sessions',
  read(file) {
    const { records, unread } = file;
    const isOwn = (line: JsonObject): boolean =>
      (isMessage(line) && messageIn(line).role === line.type) || Boolean(line.leafUuid ?? line.isSnapshotUpdate);
    if (!records.some(({ value }) => isOwn(fieldsOf(value)))) return undefined;
    const lines = withQueuedPrompts(liveLines(withLocalCommandsMarked(intactRecords(file)), unread));
    return [readWithOrigins(messagesFormat, messagesIn(lines, unread))];
  },
};
