// What a line of Claude Code's is, and the lines that older versions wrote in another way.
import { blocksIn } from '@threadkeep/formats/wire';
import { fieldsOf, type JsonObject, stringOf } from '@threadkeep/util';
import type { Placed } from './records.js';

const CAVEAT = /^(Caveat: |<local-command-caveat>)/;
const COMMAND = /^\s*<command-(name|message)>/;
const COMMAND_OUTPUT = /^\s*<local-command-std(out|err)>[^]*<\/local-command-std(out|err)>\s*$/;

export const messageIn = (line: JsonObject): JsonObject => fieldsOf(line.message);
export const isMessage = (line: JsonObject): boolean =>
  (line.type === 'user' || line.type === 'assistant') && messageIn(line).content !== undefined;
export const hasBlock = (line: JsonObject, type: string): boolean =>
  blocksIn(messageIn(line)).some((block) => block.type === type);
export const isPrompt = (line: JsonObject): boolean =>
  line.type === 'user' && !line.isMeta && !line.isCompactSummary && !hasBlock(line, 'tool_result');

/** The text of a message, a queued prompt or a note. */
export const wordsIn = (line: JsonObject): string =>
  blocksIn({ content: messageIn(line).content ?? fieldsOf(line.attachment).prompt ?? line.content })
    .map(({ text }) => stringOf(text))
    .join('');

/**
 * Makes `system` lines of a command that the terminal answered, such as /cost, as later versions do. It is known by
 * the caveat before it or the output after it. A command that the model answers has neither, and is a prompt.
 */
export function withLocalCommandsMarked(lines: Placed[]): Placed[] {
  const isCaveat = (line: JsonObject): boolean => Boolean(line.isMeta) && CAVEAT.test(wordsIn(line));
  const isOutput = (line: JsonObject): boolean => COMMAND_OUTPUT.test(wordsIn(line));
  const caveats = new Set(lines.flatMap(({ value }) => (isCaveat(value) && value.uuid) || []));
  const answered = new Set(lines.flatMap(({ value }) => (isOutput(value) && value.parentUuid) || []));
  const isLocal = (line: JsonObject): boolean =>
    COMMAND.test(wordsIn(line))
      ? caveats.has(line.parentUuid ?? '') || answered.has(line.uuid ?? '')
      : isCaveat(line) || isOutput(line);
  return lines.map(({ value, place }) => ({
    value: value.type === 'user' && isLocal(value) ? { ...value, type: 'system' } : value,
    place,
  }));
}

/** Whether what left the queue at an index also has a line of its own: an attachment, or a prompt with no response in between. */
function isWrittenElsewhere(lines: Placed[], index: number, words: string): boolean {
  const isTurn = (line: JsonObject): boolean => isPrompt(line) || line.type === 'assistant';
  const before = lines.findLast(({ value }, at) => at < index && isTurn(value));
  const after = lines.find(({ value }, at) => at > index && isTurn(value));
  const attached = lines.filter(({ value }) => fieldsOf(value.attachment).type === 'queued_command');
  return [before, after, ...attached].some(
    (line) => line && line.value.type !== 'assistant' && wordsIn(line.value) === words,
  );
}

/**
 * In older files, the only trace of what was typed during a turn is its removal from the queue. It becomes a prompt
 * before the next response, so that it never parts a call from its result.
 */
export function withQueuedPrompts(lines: Placed[]): Placed[] {
  const placed: Placed[] = [];
  const waiting: Placed[] = [];
  let responseId: unknown;
  for (const [index, { value, place }] of lines.entries()) {
    const { type, operation, content } = value;
    const isRemoval = type === 'queue-operation' && operation === 'remove';
    if (isRemoval && content && !isWrittenElsewhere(lines, index, wordsIn(value)))
      waiting.push({ value: { ...value, type: 'user', message: { content } }, place });
    const { id = index } = messageIn(value);
    if (isPrompt(value) || (type === 'assistant' && id !== responseId)) placed.push(...waiting.splice(0));
    if (type === 'assistant') responseId = id;
    placed.push({ value, place });
  }
  return [...placed, ...waiting];
}
