// Reads lists of messages and question sets, as JSON or as one JSON value to a line.
import { chatFormat, type ChatMessage, partsOf, plainPart } from '@threadkeep/formats/openai-chat';
import { type Message, messageOf, z } from '@threadkeep/sdk';
import { fieldsOf, isObject, type JsonObject, stringOf, valueAt } from '@threadkeep/util';
import { completed, toBranch } from '../messages.js';
import { readApiList } from './api-lists.js';
import { fromLocomo, isLocomo, questionsIn } from './question-sets.js';
import type { Conversation } from './read.js';
import { type JsonFile, type Origin, readWithOrigins, timeOf } from './records.js';
import { OtherFormat, quoted, type Unread } from './unread.js';

const call = z.looseObject({ name: z.string() });
const chatMessage = z.looseObject({
  role: z.enum(['system', 'developer', 'user', 'assistant', 'tool', 'function']),
  content: z.union([z.string(), z.array(z.looseObject({}))]).nullish(),
  tool_calls: z.array(z.looseObject({ function: call })).nullish(),
  function_call: call.nullish(),
});

const OTHER_FIELDS = ['refusal', 'name', 'tool_call_id', 'reasoning', 'reasoning_content', 'timestamp', 'origin'];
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
const MEDIA = /file|image|audio|video/;
/** Beside a list of messages. The system prompt and the tools are no part of the history. */
const KNOWN_BESIDE = [
  'questions',
  'system',
  'instructions',
  'tools',
  'functions',
  'tool_choice',
  'response_format',
  'metadata',
];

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

/** The format names any part that it cannot read as a file, which is right only for media. */
function withoutUnknownParts(message: ChatMessage): ChatMessage {
  if (!Array.isArray(message.content)) return message;
  const content = partsOf(message).filter(({ type }) => PART_TYPES.has(type) || MEDIA.test(stringOf(type)));
  return { ...message, content };
}

/** No API has a place for a message's time or model, but apps often save them beside it or in its metadata. */
function originOf(message: JsonObject, holder: JsonObject): Origin {
  const { timestamp, createdAt, created_at: created, model, provider } = { ...fieldsOf(message.metadata), ...message };
  return {
    timestamp: timeOf(timestamp ?? createdAt ?? created),
    model: stringOf(model ?? holder.model),
    provider: stringOf(provider ?? holder.provider),
  };
}

/** The messages of a list, which may be bare or under a key. */
function messagesIn(item: unknown, place: string, unread: Unread): Message[] {
  const key = ['messages', 'traj', 'input'].find((name) => fieldsOf(item)[name]);
  const given = key ? fieldsOf(item)[key] : item;
  const items =
    Array.isArray(given) && given.every(isObject)
      ? given.map((message) => ({ ...message, origin: originOf(message, fieldsOf(item)) }))
      : undefined;
  if (key && items) unread.noteFields(item, new Set([key, ...KNOWN_BESIDE]), place);
  const ofOtherApi = items && readApiList(items, unread, place);
  if (ofOtherApi) return ofOtherApi.map(completed);
  const list = items ?? given;
  const { data, error } = z.array(chatMessage).safeParse(list);
  if (data) {
    const start = data.findIndex((message) => !isInstruction(message));
    for (const [index, message] of data.entries())
      if (index >= start) checkMessage(message, unread, `${place}, message ${index + 1}`);
    return readWithOrigins(chatFormat, data.map(withoutUnknownParts)).map(completed);
  }
  const [number, ...field] = error.issues[0]?.path ?? [];
  if (number === undefined)
    throw new OtherFormat(` Its ${place} ${list === undefined ? 'is not JSON' : 'is no list of messages'}.`);
  const role = valueAt(list, [String(number), 'role']);
  const wrong = field[0] === 'role' && role ? `the role ${quoted(role)}` : `a wrong ${field.join('.') || 'shape'}`;
  throw new OtherFormat(` Its ${place} has ${wrong} in message ${Number(number) + 1}.`);
}

/** Refuses a file that is no JSON, with the parser's reason. */
function requireJson(text: string): void {
  if (text.includes('\0')) throw new OtherFormat(' It is not UTF-8 text. Unpack it, or save it as UTF-8.');
  try {
    JSON.parse(text);
  } catch (error) {
    throw new OtherFormat(` It is not JSON: ${messageOf(error)}.`);
  }
}

export function readMessageLists({ path, text, records, unread }: JsonFile): Omit<Conversation, 'name'>[] {
  if (records.length > 0 && records[0]?.value === undefined) requireJson(text);
  const values = records.map(({ value }) => value);
  const isOneList = values.some((value) => fieldsOf(value).role ?? fieldsOf(value).call_id);
  const items = isOneList ? [values] : values;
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
