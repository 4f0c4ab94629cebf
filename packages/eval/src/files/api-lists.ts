// Reads a list of Anthropic's messages, of the Responses API's items, or of the AI SDK's model or UI messages.
import { messagesFormat, responsesFormat } from '@threadkeep/formats/wire';
import type { RecordedMessage } from '@threadkeep/sdk';
import { type JsonObject, objectsIn, stringOf } from '@threadkeep/util';
import { fromModelMessage, fromUiMessage, readPrompt } from './ai-sdk.js';
import { knownAnthropicBlocks, knownResponsesItem } from './api-items.js';
import { readWithOrigins, type WithOrigin } from './records.js';
import type { Unread } from './unread.js';

interface Dialect {
  /** Whether an item could be of no other dialect. Plain text reads the same in all, and is read as chat messages. */
  owns(this: void, item: JsonObject): boolean;
  roles: readonly unknown[];
  fields: string;
  prepare(item: WithOrigin, unread: Unread, place: string): WithOrigin[];
  read(items: WithOrigin[]): RecordedMessage[];
}

const hasBlock = ({ content }: JsonObject, test: (block: JsonObject) => unknown): boolean =>
  objectsIn(content).some(test);

const DIALECTS: readonly Dialect[] = [
  {
    owns: ({ parts, toolInvocations }) =>
      objectsIn(parts).some(({ type }) => type) || objectsIn(toolInvocations).length > 0,
    roles: ['user', 'assistant'],
    // Version 4 repeats the parts in the other fields.
    fields: 'parts content reasoning toolInvocations',
    prepare: (item, unread, place) =>
      (item.parts || item.toolInvocations ? fromUiMessage : fromModelMessage)(item, unread, place),
    read: readPrompt,
  },
  {
    owns: (item) =>
      (!item.role && Boolean(item.call_id ?? /^reasoning$|_call$/.test(stringOf(item.type)))) ||
      hasBlock(item, ({ type }) => type === 'input_file'),
    roles: ['user', 'assistant', undefined],
    fields: 'content summary encrypted_content name arguments input output action results tools',
    prepare: knownResponsesItem,
    read: (items) => readWithOrigins(responsesFormat, items),
  },
  {
    owns: (item) =>
      hasBlock(
        item,
        ({ type, source, thinking }) =>
          /(tool_(use|result)|redacted_thinking)$/.test(stringOf(type)) || source || stringOf(thinking),
      ),
    roles: ['user', 'assistant'],
    fields: 'content usage',
    prepare: (item, unread, place) => [{ ...item, content: knownAnthropicBlocks(item, unread, place) }],
    read: (items) => readWithOrigins(messagesFormat, items),
  },
  {
    owns: (item) =>
      hasBlock(
        item,
        ({ type, image, mediaType }) =>
          /^(tool-call|tool-result|reasoning)$/.test(stringOf(type)) || image || mediaType,
      ),
    roles: ['user', 'assistant', 'tool'],
    fields: 'content providerOptions',
    prepare: fromModelMessage,
    read: readPrompt,
  },
];

/** Undefined if the list is of none of these dialects. */
export function readApiList(items: WithOrigin[], unread: Unread, place: string): RecordedMessage[] | undefined {
  const dialect = DIALECTS.find(({ owns }) => items.some(owns));
  if (!dialect) return undefined;
  const fields = new Set(['role', 'origin', 'metadata', 'timestamp', ...dialect.fields.split(' ')]);
  const start = items.findIndex(({ role }) => role !== 'system' && role !== 'developer');
  const prepared = items.flatMap((item, index) => {
    const at = `${place}, message ${index + 1}`;
    if (index < start) return [];
    if (!dialect.roles.includes(item.role)) {
      unread.noteName('the role', item.role, at);
      return [];
    }
    unread.noteFields(item, fields, at);
    return dialect.prepare(item, unread, at);
  });
  return dialect.read(prepared);
}
