// Puts a message of OpenCode 2 into the shape of version 1, which has its `info` and a list of `parts`.
import { fieldsOf, type JsonObject, objectsIn, stringOf, valueAt } from '@threadkeep/util';
import type { Unread } from './unread.js';

/** A `system` message restates a part of the system prompt. */
const BOOKKEEPING = /^(idle|system|\w+-switched)$/;
/** OpenCode reads these itself, and sends what it read as text. */
export const READ_AS_TEXT: RegExp = /^(text\/plain|application\/x-directory)$/;

const textPart = (text: unknown): JsonObject[] => (text ? [{ type: 'text', text }] : []);

function attachedParts({ mime, data, uri, name }: JsonObject): JsonObject[] {
  if (READ_AS_TEXT.test(stringOf(mime))) return textPart(Buffer.from(stringOf(data), 'base64').toString());
  return [{ type: 'file', mime, data, url: uri, filename: name }];
}

function answerPart(part: JsonObject): JsonObject {
  if (part.type !== 'tool') return part;
  const { status, input, content, error } = fieldsOf(part.state);
  const output = objectsIn(content)
    .flatMap(({ text }) => stringOf(text) || [])
    .join('\n');
  const state = {
    status,
    input,
    output,
    error: [fieldsOf(error).message, output].filter(Boolean).join('\n'),
    attachments: objectsIn(content)
      .filter(({ type }) => type === 'file')
      .map(({ mime, uri, name }) => ({ mime, url: uri, filename: name })),
    time: { end: valueAt(part, ['time', 'completed']) },
  };
  return { type: 'tool', callID: part.id, tool: part.name, metadata: { providerExecuted: part.executed }, state };
}

function partsOf(message: JsonObject, unread: Unread, place: string): JsonObject[] {
  const { type, text, files, command, output } = message;
  if (type === 'assistant') return objectsIn(message.content).map(answerPart);
  if (type === 'user' || type === 'synthetic' || type === 'skill')
    return [...textPart(text), ...objectsIn(files).flatMap(attachedParts)];
  if (type === 'shell') return textPart(`$ ${stringOf(command)}\n${stringOf(fieldsOf(output).output)}`);
  if (type === 'compaction')
    return message.status === 'completed' ? [message.summary, message.recent].flatMap(textPart) : [];
  if (!BOOKKEEPING.test(stringOf(type))) unread.noteName('the message type', type, place);
  return [];
}

export const isOfVersion2 = ({ id, type, time }: JsonObject): boolean =>
  stringOf(id).startsWith('msg_') && Boolean(type && fieldsOf(time).created);

export function asVersion1(message: JsonObject, unread: Unread, place: string): JsonObject {
  const { id, type, time, status } = message;
  const { id: modelID, providerID } = fieldsOf(message.model);
  const role = type === 'assistant' ? type : 'user';
  const summary = type === 'compaction' && status === 'completed';
  return { info: { id, role, time, modelID, providerID, summary }, parts: partsOf(message, unread, place) };
}
