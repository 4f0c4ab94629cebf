// The messages of Anthropic's Messages API, as a session reads and writes them.
import type {
  AssistantMessage,
  HistoryItem,
  ImageContent,
  MessageFormat,
  ModelMessage,
  TextContent,
  ToolResultMessage,
} from '@threadkeep/sdk';
import { blocksOf, textBlock, textOf } from '@threadkeep/transcript';
import { fieldsOf, type JsonObject, objectsIn, stringOf } from '@threadkeep/util';
import { hashWithFiles } from '../file-data.js';
import { fileBlock, unsignedLink } from '../files.js';
import { mergeParts, readResponse } from '../parts.js';

type Content = TextContent | ImageContent;
type Block = AssistantMessage['content'][number];

/** A message's blocks, or those of a tool's result. */
export const blocksIn = ({ content }: JsonObject): JsonObject[] =>
  typeof content === 'string' ? [{ type: 'text', text: content }] : objectsIn(content);

const isResult = ({ type }: JsonObject): boolean => type === 'tool_result';

function readContent({ cache_control: _mark, ...block }: JsonObject): Content {
  if (typeof block.text === 'string') return textBlock(block.text);
  if (block.type !== 'image' && block.type !== 'document') return textBlock(JSON.stringify(block));
  const source = fieldsOf(block.source);
  const [data, mediaType] = [stringOf(source.data), stringOf(source.media_type)];
  if (block.type === 'image' && data) return { type: 'image', data, mimeType: mediaType };
  const link = source.url ? unsignedLink(stringOf(source.url)) : undefined;
  const hash = hashWithFiles(link ?? source);
  const names = [stringOf(block.title).slice(0, 500) || block.type, hash.slice(0, 12)];
  return fileBlock({ names, mediaType, link, data: data ? { source: data, hash } : undefined });
}

function readBlock(block: JsonObject): Block | undefined {
  const type = stringOf(block.type);
  if (type === 'text') return textBlock(stringOf(block.text));
  if (type === 'thinking') return { type, thinking: stringOf(block.thinking) };
  if (type === 'redacted_thinking') return { type: 'thinking', thinking: '', redacted: true };
  const call = { id: stringOf(block.id), name: stringOf(block.name), arguments: fieldsOf(block.input) };
  if (type === 'tool_use') return { type: 'toolCall', ...call };
  if (type.endsWith('_tool_use')) return { type: 'providerTool', ...call };
  if (block.content === undefined) return undefined;
  const result = typeof block.content === 'string' ? block.content : JSON.stringify(block.content);
  const name = type.replace(/_tool_result$/, '');
  // Such a block as the provider's own summary answers no call, so it is a call and its result in one.
  return {
    type: 'providerTool',
    id: stringOf(block.tool_use_id),
    name,
    result,
    ...(!block.tool_use_id && { arguments: {} }),
  };
}

function readAssistant(message: JsonObject): AssistantMessage | undefined {
  const content = blocksIn(message).flatMap((block) => readBlock(block) ?? []);
  return content.every(({ type }) => type === 'thinking') ? undefined : readResponse('anthropic-messages', content);
}

function readResult(block: JsonObject, toolNames: ReadonlyMap<string, string>): ToolResultMessage {
  const toolCallId = stringOf(block.tool_use_id);
  const content = blocksIn(block).map(readContent);
  const toolName = toolNames.get(toolCallId) ?? '';
  return { role: 'toolResult', toolCallId, toolName, content, isError: block.is_error === true, timestamp: 0 };
}

function readUser(message: JsonObject): ModelMessage {
  const content = typeof message.content === 'string' ? message.content : blocksIn(message).map(readContent);
  return { role: 'user', content, timestamp: 0 };
}

/** Each result is an item of its own, and what is said beside them is one more. */
function readUserTurn(message: JsonObject, toolNames: ReadonlyMap<string, string>): HistoryItem<JsonObject>[] {
  const results = blocksIn(message).filter(isResult);
  if (results.length === 0) return [{ native: [message], message: readUser(message) }];
  const said = { ...message, content: blocksIn(message).filter((block) => !isResult(block)) };
  return [
    ...results.map((block) => ({ native: [{ ...message, content: [block] }], message: readResult(block, toolNames) })),
    ...(said.content.length > 0 ? [{ native: [said], message: readUser(said) }] : []),
  ];
}

function read(messages: readonly JsonObject[]): HistoryItem<JsonObject>[] {
  const toolNames = new Map<string, string>();
  return messages.flatMap((given) => {
    if (given.role === 'system') return { native: [given], system: textOf(readUser(given)) };
    if (given.role !== 'assistant') return readUserTurn(given, toolNames);
    const message = readAssistant(given);
    for (const block of message?.content ?? []) if (block.type === 'toolCall') toolNames.set(block.id, block.name);
    return { native: [given], message };
  });
}

/** The API takes no empty text, and no thinking but its own. */
function writeBlock(block: Block | ImageContent, replaced?: JsonObject): JsonObject[] {
  const mark = replaced?.cache_control ? { cache_control: replaced.cache_control } : {};
  if (block.type === 'text') return block.text ? [{ type: 'text', text: block.text, ...mark }] : [];
  if (block.type === 'toolCall')
    return [{ ...replaced, type: 'tool_use', id: block.id, name: block.name, input: block.arguments }];
  if (block.type !== 'image') return [];
  return [{ type: 'image', source: { type: 'base64', media_type: block.mimeType, data: block.data }, ...mark }];
}

const resultBlock = ({ toolCallId, isError }: ToolResultMessage, content: JsonObject[]): JsonObject => ({
  type: 'tool_result',
  tool_use_id: toolCallId,
  content,
  ...(isError && { is_error: true }),
});

function write(message: ModelMessage): JsonObject[] {
  const content = blocksOf(message).flatMap((block) => writeBlock(block));
  if (message.role === 'toolResult') return [{ role: 'user', content: [resultBlock(message, content)] }];
  return [{ role: message.role, content }];
}

const withoutTitle = ({ title: _title, context: _context, ...block }: JsonObject): JsonObject => block;

function rewriteOne(given: JsonObject, changed: ModelMessage): JsonObject {
  const parts = { read: readContent, write: writeBlock, withoutName: withoutTitle };
  if (changed.role === 'assistant')
    return { ...given, content: mergeParts(blocksIn(given), changed.content, { read: readBlock, write: writeBlock }) };
  if (changed.role === 'user')
    return { ...given, content: mergeParts(blocksIn(given), blocksOf(changed) as Content[], parts) };
  const [result = {}] = blocksIn(given);
  return {
    ...given,
    content: [{ ...result, ...resultBlock(changed, mergeParts(blocksIn(result), changed.content, parts)) }],
  };
}

/** The results of one response's calls must be in one message, before anything else that the user says. */
function join(messages: JsonObject[]): JsonObject[] {
  const joined: JsonObject[] = [];
  for (const message of messages) {
    const last = joined.at(-1);
    const goesOn = last && message.role === 'user' && isResult(blocksIn(last).at(-1) ?? {});
    if (goesOn) joined[joined.length - 1] = { ...last, content: [...blocksIn(last), ...blocksIn(message)] };
    else joined.push(message);
  }
  return joined;
}

/** A request's `system` is its first message here, with the role `system`. */
export const messagesFormat: MessageFormat<JsonObject> = {
  id: 'anthropic-messages',
  read,
  write,
  // The messages before the last say nothing by themselves.
  rewrite: (native, changed) => [...native.slice(0, -1), rewriteOne(native.at(-1) ?? {}, changed)],
  writeSystem: (text, replaced) => ({
    role: 'system',
    content: writeBlock(textBlock(text), replaced && blocksIn(replaced).at(-1)),
  }),
  join,
};
