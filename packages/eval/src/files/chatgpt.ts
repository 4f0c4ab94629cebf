// Reads conversations.json of a ChatGPT export. A conversation is a tree, with a branch for each edit and retry.
import { responsesFormat } from '@threadkeep/formats/wire';
import { fieldsOf, isObject, type JsonObject, listIn, objectsIn, stringOf, valueAt } from '@threadkeep/util';
import { intactRecords, type JsonFormat, readWithOrigins, timeOf, type WithOrigin } from './records.js';
import type { Unread } from './unread.js';

/** Custom instructions, memories and "Thought for 5 seconds". */
const BOOKKEEPING = /_editable_context$|^reasoning_recap$/;

/** The messages on the branch that was last shown. */
function branchOf({ mapping, current_node: current }: JsonObject, unread: Unread, place: string): JsonObject[] {
  const nodes = new Map<unknown, JsonObject>(
    Object.entries(fieldsOf(mapping)).map(([id, node]) => [id, fieldsOf(node)]),
  );
  const parents = new Set([...nodes.values()].map(({ parent }) => parent));
  const leaves = [...nodes].flatMap(([id, node]) => (parents.has(id) ? [] : [node]));
  const createdAt = (node: JsonObject): number => timeOf(valueAt(node, ['message', 'create_time'])) ?? 0;
  const leaf = nodes.get(current) ?? leaves.sort((one, other) => createdAt(one) - createdAt(other)).at(-1);
  if (leaves.length > 1) unread.omit('what was edited or answered anew', place);
  const path = new Set<JsonObject>();
  for (let node = leaf; node && !path.has(node); node = nodes.get(node.parent)) path.add(node);
  return objectsIn([...path].reverse().map(({ message }) => message));
}

/** A message's content, as parts of the Responses API. An export holds only a pointer to an image. */
function partsIn(content: JsonObject, unread: Unread, place: string): JsonObject[] {
  const thoughts = content.thoughts && objectsIn(content.thoughts).map((thought) => thought.content);
  const given = content.parts ?? thoughts ?? content.text ?? content.result;
  if (given === undefined) unread.noteName('the content type', content.content_type, place);
  return listIn([given ?? []].flat()).flatMap((part): JsonObject[] => {
    const { text = part, asset_pointer: pointer, content_type: type } = fieldsOf(part);
    if (typeof text === 'string') return text ? [{ type: 'input_text', text }] : [];
    if (type === 'image_asset_pointer') return [{ type: 'input_image', file_id: pointer }];
    // Speech has its transcription beside it.
    if (!stringOf(type).includes('audio')) unread.noteName('the content type', type, place);
    return [];
  });
}

/** An export names the files that were uploaded. An image among them is a part of the message already. */
function attachedParts(metadata: JsonObject, parts: JsonObject[], unread: Unread, place: string): JsonObject[] {
  return objectsIn(metadata.attachments).flatMap(({ id, name }) => {
    if (id && parts.some((part) => stringOf(part.file_id).endsWith(stringOf(id)))) return [];
    unread.omit('an attached file, but for its name and what a tool quoted,', place);
    return { type: 'input_file', filename: name, file_id: id };
  });
}

/** A call to `web` is answered by `web.run`. */
const toolOf = (name: unknown): string | undefined => stringOf(name).split('.')[0];

/** A result names its tool, and not its call. Removes that call from those that are open. */
function takeCall(calls: JsonObject[], name: unknown): JsonObject | undefined {
  const exact = calls.findIndex((call) => !name || call.name === name);
  const index = exact >= 0 ? exact : calls.findIndex((call) => toolOf(call.name) === toolOf(name));
  return index >= 0 ? calls.splice(index, 1)[0] : undefined;
}

function itemsIn(conversation: JsonObject, unread: Unread, place: string): WithOrigin[] {
  const items: WithOrigin[] = [];
  /** The calls that have no result yet. */
  let calls: JsonObject[] = [];
  for (const message of branchOf(conversation, unread, place)) {
    const { role, name } = fieldsOf(message.author);
    const [content, metadata] = [fieldsOf(message.content), fieldsOf(message.metadata)];
    const tool = message.recipient === 'all' ? '' : stringOf(message.recipient);
    // The model sees calls and results that the page hides.
    const isHidden = metadata.is_visually_hidden_from_conversation && !tool && role !== 'tool';
    if (role === 'system' || isHidden || BOOKKEEPING.test(stringOf(content.content_type))) continue;
    const parts = partsIn(content, unread, place);
    parts.push(...attachedParts(metadata, parts, unread, place));
    const model = stringOf(metadata.model_slug ?? conversation.default_model_slug);
    const origin = { timestamp: timeOf(message.create_time), model, provider: 'openai' };
    const last = items.at(-1);
    const call = { type: 'function_call', call_id: message.id ?? `call_${items.length}`, origin };
    const result = { type: 'function_call_output', name, output: parts, origin };
    const answered = role === 'tool' ? takeCall(calls, name) : undefined;
    if (role === 'assistant' && tool) {
      calls.push({ ...call, name: tool });
      items.push({ ...call, name: tool, arguments: parts.map(({ text }) => stringOf(text)).join('') });
    } else if (answered) items.push({ ...result, call_id: answered.call_id });
    else if (parts.length === 0) continue;
    else if (role === 'tool' && Array.isArray(last?.output) && last.name === name) last.output.push(...parts);
    // ChatGPT reads uploads and draws images with no call on record, and a result needs one.
    else if (role === 'tool')
      items.push({ ...call, name: name ?? 'tool', arguments: '{}' }, { ...result, call_id: call.call_id });
    else if (content.thoughts) items.push({ type: 'reasoning', summary: parts, origin });
    else if (role === 'user' || role === 'assistant') items.push({ role, content: parts, origin });
    else unread.noteName('the role', role, place);
    if (role === 'user') calls = [];
  }
  return items;
}

const isConversation = (value: unknown): boolean =>
  Object.values(fieldsOf(fieldsOf(value).mapping)).some((node) => isObject(valueAt(node, ['message', 'author'])));

export const chatGpt: JsonFormat = {
  id: 'chatgpt',
  label: 'conversations.json of a ChatGPT export',
  read(file) {
    if (!file.records.some(({ value }) => isConversation(value))) return undefined;
    return intactRecords(file).map(({ value }, index) =>
      readWithOrigins(responsesFormat, itemsIn(value, file.unread, `conversation ${index + 1}`)),
    );
  },
};
