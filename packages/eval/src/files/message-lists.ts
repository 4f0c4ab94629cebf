// Reads lists of OpenAI's chat messages and question sets, as JSON or as one JSON value to a line.
import { chatFormat, type ChatMessage, partsOf, plainPart } from '@threadkeep/formats/openai-chat';
import { type Message, z } from '@threadkeep/sdk';
import { fieldsOf, parseJson, valueAt } from '@threadkeep/util';
import { completed, toBranch } from '../messages.js';
import { fromLocomo, isLocomo, questionsIn } from './question-sets.js';
import type { Conversation } from './read.js';
import { OtherFormat, quoted, type Unread } from './unread.js';

const call = z.looseObject({ name: z.string() });
const chatMessage = z.looseObject({
  role: z.enum(['system', 'developer', 'user', 'assistant', 'tool', 'function']),
  content: z.union([z.string(), z.array(z.looseObject({}))]).nullish(),
  tool_calls: z.array(z.looseObject({ function: call })).nullish(),
  function_call: call.nullish(),
});

const OTHER_FIELDS = ['refusal', 'name', 'tool_call_id', 'reasoning', 'reasoning_content', 'timestamp'];
const FIELDS = new Set([...Object.keys(chatMessage.shape), ...OTHER_FIELDS]);
const PART_FIELDS = new Set(['type', 'text', 'refusal', 'image_url']);
const PART_TYPES = new Set<unknown>([
  undefined,
  'text',
  'input_text',
  'output_text',
  'refusal',
  'image_url',
  'input_image',
]);
/** Beside a list of messages. The system prompt and the tools are no part of the history. */
const KNOWN_BESIDE = ['questions', 'system', 'tools', 'functions', 'tool_choice', 'response_format', 'metadata'];

const isInstruction = ({ role }: ChatMessage): boolean => role === 'system' || role === 'developer';

/** Notes what the format leaves out of a message that comes after the system prompt. */
function checkMessage(message: ChatMessage, unread: Unread, place: string): void {
  const { role, content, refusal } = message;
  if (isInstruction(message)) return unread.note(`a "${role}" message after the start`, place);
  unread.noteFields(message, FIELDS, place);
  for (const part of partsOf(message)) {
    if (PART_TYPES.has(part.type) && plainPart(part)) unread.noteFields(part, PART_FIELDS, place);
    else unread.noteBlock(part, place);
  }
  const hasCalls = [message.tool_calls, message.function_call].flat().some(Boolean);
  if (content === undefined && !hasCalls && !refusal) unread.note('a message without "content"', place, true);
  if (hasCalls && role !== 'assistant') unread.note(`a tool call in a message of the role "${role}"`, place);
}

/** The messages of a list, which may be bare or under a key. */
function messagesIn(item: unknown, place: string, unread: Unread): Message[] {
  const key = ['messages', 'traj'].find((name) => fieldsOf(item)[name]);
  const list = key ? fieldsOf(item)[key] : item;
  const { data, error } = z.array(chatMessage).safeParse(list);
  if (data) {
    if (key) unread.noteFields(item, new Set([key, ...KNOWN_BESIDE]), place);
    const start = data.findIndex((message) => !isInstruction(message));
    for (const [index, message] of data.entries())
      if (index >= start) checkMessage(message, unread, `${place}, message ${index + 1}`);
    return chatFormat
      .read(data)
      .flatMap(({ message }) => message ?? [])
      .map(completed);
  }
  const [number, ...field] = error.issues[0]?.path ?? [];
  if (number === undefined)
    throw new OtherFormat(` Its ${place} ${list === undefined ? 'is not JSON' : 'is no list of messages'}.`);
  const role = valueAt(list, [String(number), 'role']);
  const wrong = field[0] === 'role' && role ? `the role ${quoted(role)}` : `a wrong ${field.join('.') || 'shape'}`;
  throw new OtherFormat(` Its ${place} has ${wrong} in message ${Number(number) + 1}.`);
}

export function readMessageLists(path: string, text: string, unread: Unread): Omit<Conversation, 'name'>[] {
  const lines = text.split('\n').filter((line) => line.trim());
  const value = parseJson(text) ?? lines.map((line) => parseJson(line));
  const items: unknown[] = Array.isArray(value) && valueAt(value[0], ['role']) === undefined ? value : [value];
  const conversations = items.map((item, index) => {
    const where = `Conversation ${index + 1} of ${path}`;
    const { messages, questions } = isLocomo(item)
      ? fromLocomo(item, where)
      : { messages: messagesIn(item, `conversation ${index + 1}`, unread), questions: questionsIn(item, where) };
    return { branch: toBranch(messages), questions };
  });
  if (unread.hasOtherDialect) throw new OtherFormat();
  return conversations;
}
