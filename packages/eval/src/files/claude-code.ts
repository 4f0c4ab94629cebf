// Reads Claude Code's session files. Each line links to its parent, and a response has a line for each block.
import { isDeepStrictEqual } from 'node:util';
import { blocksIn, messagesFormat } from '@threadkeep/formats/wire';
import { fieldsOf, type JsonObject, stringOf, valueAt } from '@threadkeep/util';
import { knownAnthropicBlocks } from './api-items.js';
import { intactRecords, type JsonFormat, type Placed, readWithOrigins, timeOf, type WithOrigin } from './records.js';
import type { Unread } from './unread.js';

/** Lines that no model is sent. */
const BOOKKEEPING =
  /^(system|summary|progress|result|tag|queue-operation|last-prompt|content-replacement|(agent|file-history)-.+|(.+-)?(title|mode|snapshot|state|link|session))$/;
/** Attachments that restate settings or tools, as a system prompt does. */
const SETTINGS = /reminder|listing|delta|mode|permission|date|token|usage|budget|style|snapshot|^hook_(?!additional)/;
/** Notes on a command that the user ran in the terminal. Other meta lines, such as a skill's text, are conversation. */
const COMMAND_NOTE = /^(Caveat: |<(local-command|command-|system-reminder))/;

const messageIn = (line: JsonObject): JsonObject => fieldsOf(line.message);
const isMessage = (line: JsonObject): boolean =>
  (line.type === 'user' || line.type === 'assistant') && messageIn(line).content !== undefined;
const hasResults = (message: JsonObject): boolean => blocksIn(message).some(({ type }) => type === 'tool_result');
const isPrompt = (line: JsonObject): boolean =>
  line.type === 'user' && !line.isMeta && !line.isCompactSummary && !hasResults(messageIn(line));
const isOfSubAgent = (line: JsonObject): boolean => Boolean(line.isSidechain || line.parent_tool_use_id);

/** A sub-agent's lines are its own conversation, unless the file holds nothing else. */
function mainLines(lines: Placed[], unread: Unread): Placed[] {
  if (!lines.some(({ value }) => isMessage(value) && !isOfSubAgent(value))) return lines;
  for (const { value, place } of lines)
    if (isMessage(value) && isOfSubAgent(value)) unread.omit('a sub-agent’s message', place);
  return lines.filter(({ value }) => !isOfSubAgent(value));
}

/** Each line's parent, in the order written. A line that is written again, as on resuming, counts once. */
function linkLines(lines: Placed[]): Map<Placed, Placed | undefined> {
  const parents = new Map<Placed, Placed | undefined>();
  const byId = new Map<unknown, Placed>();
  let previous: Placed | undefined;
  for (const line of lines) {
    const { uuid, parentUuid, logicalParentUuid, subtype } = line.value;
    if (byId.has(uuid)) continue;
    const isRoot = parentUuid === null && subtype !== 'compact_boundary';
    // Some parents are never written, and the conversation before them must not be lost.
    parents.set(line, isRoot ? undefined : (byId.get(parentUuid ?? logicalParentUuid) ?? previous));
    if (uuid) byId.set(uuid, line);
    if (uuid || isMessage(line.value)) previous = line;
  }
  return parents;
}

/**
 * The lines that no rewind or retry has replaced. Parallel calls and progress lines fork the tree too, so the path to
 * the last message is not enough: a side branch is dropped only from a prompt on, or from an answer that was given anew.
 */
function liveLines(lines: Placed[], unread: Unread): Placed[] {
  const parents = linkLines(lines);
  const linked = [...parents.keys()];
  const path = new Set<Placed>();
  for (let line = linked.findLast(({ value }) => isMessage(value)); line; line = parents.get(line)) path.add(line);
  const answerTo = new Map<Placed | undefined, Placed>();
  for (const line of path) if (line.value.type === 'assistant') answerTo.set(parents.get(line), line);

  const dropped = new Set<Placed | undefined>();
  for (const [line, parent] of parents) {
    if (path.has(line)) continue;
    const isRetried = line.value.type === 'assistant' && parent?.value.type === 'user' && answerTo.has(parent);
    const responseId = messageIn(line.value).id;
    const isSameResponse = responseId && responseId === valueAt(answerTo.get(parent)?.value, ['message', 'id']);
    if (!dropped.has(parent) && !isPrompt(line.value) && (!isRetried || isSameResponse)) continue;
    dropped.add(line);
    if (isMessage(line.value)) unread.omit('a message that was rewound', line.place);
  }
  return linked.filter((line) => !dropped.has(line));
}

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
  const isCommandNote = line.isMeta && COMMAND_NOTE.test(stringOf(blocksIn(message)[0]?.text));
  // Claude Code writes errors as answers of this model.
  if (isCommandNote || message.model === '<synthetic>') return;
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
    const lines = liveLines(mainLines(intactRecords(file), unread), unread);
    return [readWithOrigins(messagesFormat, messagesIn(lines, unread))];
  },
};
