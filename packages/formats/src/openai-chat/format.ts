// OpenAI's chat messages, as a session reads and writes them.
import type {
  AssistantMessage,
  HistoryItem,
  ImageContent,
  MessageFormat,
  ModelMessage,
  TextContent,
  ToolCall,
} from '@threadkeep/sdk';
import { textBlock, textOf, toolCalls } from '@threadkeep/transcript';
import { fieldsOf, stringOf } from '@threadkeep/util';
import { hashWithFiles } from '../file-data.js';
import { fileBlock, inlineImage, plainFileName, unsignedLink } from '../files.js';
import { argumentsOf, mergeParts, readResponse } from '../parts.js';

type Fields = Record<string, unknown>;
type Content = TextContent | ImageContent;

/** A chat message. Nothing but its role is sure to be there. */
export interface ChatMessage extends Fields {
  role: string;
}

/** A call in the older `function_call` form has no id, so it gets this and its name. */
const FUNCTION_ID = 'function:';
const LINK_FIELDS = [
  ['image_url', 'url'],
  ['video_url', 'url'],
  ['file', 'file_data'],
] as const;

export function partsOf({ content }: ChatMessage): Fields[] {
  if (typeof content === 'string') return [{ type: 'text', text: content }];
  return Array.isArray(content) ? content.map(fieldsOf) : [];
}

/** Undefined for a part that is neither text nor an image with its data. */
export function plainPart(part: Fields): Content | undefined {
  if (typeof part.text === 'string') return textBlock(part.text);
  if (part.type === 'refusal') return textBlock(stringOf(part.refusal));
  return inlineImage(stringOf(fieldsOf(part.image_url).url ?? part.image_url));
}

function noteFor({ cache_control: _mark, ...given }: Fields): TextContent {
  const part = { ...given };
  let link: string | undefined;
  // Images, videos and OpenRouter's files each keep their link in a field of their own.
  for (const [holder, field] of LINK_FIELDS) {
    const url = stringOf(fieldsOf(part[holder])[field]);
    if (!url.startsWith('http')) continue;
    link = unsignedLink(url);
    part[holder] = { ...fieldsOf(part[holder]), [field]: link };
  }
  const name = stringOf(fieldsOf(part.file).filename) || (part.image_url && link) || part.type;
  const base64 = !link && (stringOf(fieldsOf(part.file).file_data) || stringOf(fieldsOf(part.input_audio).data));
  const hash = hashWithFiles(part);
  const data = base64 ? { source: base64, hash } : undefined;
  return fileBlock({ names: [stringOf(name).slice(0, 500), hash.slice(0, 12)], data, link });
}

const readPart = (part: Fields): Content => plainPart(part) ?? noteFor(part);

const contentOf = (message: ChatMessage): Content[] => partsOf(message).map(readPart);

function callsOf({ tool_calls: calls, function_call: older }: ChatMessage): ToolCall[] {
  const all = Array.isArray(calls) ? calls.map(fieldsOf) : [];
  if (older) all.push({ id: FUNCTION_ID + stringOf(fieldsOf(older).name), function: older });
  return all.map((call) => {
    const { name, arguments: given, input } = fieldsOf(call.function ?? call.custom);
    const args = input === undefined ? argumentsOf(given) : { input };
    return { type: 'toolCall', id: stringOf(call.id), name: stringOf(name), arguments: args };
  });
}

function readAssistant(message: ChatMessage): AssistantMessage {
  const thinking = stringOf(message.reasoning_content) || stringOf(message.reasoning);
  const said = partsOf(message).filter(({ type }) => type !== 'thinking');
  const texts = said.map((part) => {
    const plain = plainPart(part);
    return plain?.type === 'text' ? plain.text : noteFor(part).text;
  });
  const answer = texts.join('') || stringOf(message.refusal);
  return readResponse('openai-completions', [
    ...(thinking ? [{ type: 'thinking' as const, thinking }] : []),
    ...(answer ? [textBlock(answer)] : []),
    ...callsOf(message),
  ]);
}

/** @param toolNames The name of each call so far, by its id. */
function readMessage(message: ChatMessage, toolNames: ReadonlyMap<string, string>): ModelMessage {
  const { role, name } = message;
  if (role === 'assistant') return readAssistant(message);
  const content = contentOf(message);
  if (role !== 'tool' && role !== 'function')
    return { role: 'user', content: typeof message.content === 'string' ? message.content : content, timestamp: 0 };
  const toolCallId = role === 'tool' ? stringOf(message.tool_call_id) : FUNCTION_ID + stringOf(name);
  const toolName = toolNames.get(toolCallId) ?? stringOf(name);
  return { role: 'toolResult', toolCallId, toolName, content, isError: false, timestamp: 0 };
}

function read(messages: readonly ChatMessage[]): HistoryItem<ChatMessage>[] {
  const toolNames = new Map<string, string>();
  return messages.map((given) => {
    const native = [given];
    if (given.role === 'system' || given.role === 'developer')
      return { native, system: textOf({ role: 'user', content: contentOf(given), timestamp: 0 }) };
    const message = readMessage(given, toolNames);
    for (const { id, name } of toolCalls(message)) toolNames.set(id, name);
    const saysNothing = message.role === 'assistant' && message.content.every(({ type }) => type === 'thinking');
    return saysNothing ? { native } : { native, message };
  });
}

function writeAssistant(message: AssistantMessage): ChatMessage {
  const content = message.content.map((block) => (block.type === 'text' ? block.text : '')).join('');
  const calls = toolCalls(message).map(({ id, name, arguments: args }) => ({
    id,
    type: 'function',
    function: { name, arguments: JSON.stringify(args) },
  }));
  const [first] = calls;
  if (!first) return { role: 'assistant', content };
  const asked = first.id.startsWith(FUNCTION_ID) ? { function_call: first.function } : { tool_calls: calls };
  return { role: 'assistant', content: content || null, ...asked };
}

const writePart = (block: Content): Fields =>
  block.type === 'text'
    ? { type: 'text', text: block.text }
    : { type: 'image_url', image_url: { url: `data:${block.mimeType};base64,${block.data}` } };

export function write(message: ModelMessage): ChatMessage {
  if (message.role === 'assistant') return writeAssistant(message);
  if (message.role === 'toolResult') {
    const { toolCallId } = message;
    return toolCallId.startsWith(FUNCTION_ID)
      ? { role: 'function', name: toolCallId.slice(FUNCTION_ID.length), content: textOf(message) }
      : { role: 'tool', tool_call_id: toolCallId, content: textOf(message) };
  }
  const { content } = message;
  if (typeof content === 'string' || content.every(({ type }) => type === 'text'))
    return { role: 'user', content: textOf(message) };
  return { role: 'user', content: content.map(writePart) };
}

function rewriteAssistant(given: ChatMessage, changed: AssistantMessage): ChatMessage {
  const thinkingOf = ({ content }: AssistantMessage): string =>
    content.map((block) => (block.type === 'thinking' ? block.thinking : '')).join('');
  const { reasoning_content: content, reasoning, reasoning_details: details } = given;
  const thinking = thinkingOf(changed);
  // Some providers need their reasoning back. Its details hold the same words, signed as they were.
  const kept =
    thinking === thinkingOf(readAssistant(given))
      ? { reasoning_content: content, reasoning, reasoning_details: details }
      : { reasoning_content: content && thinking, reasoning: reasoning && thinking };
  const written = writeAssistant(changed);
  const givenCalls = Array.isArray(given.tool_calls) ? given.tool_calls.map(fieldsOf) : [];
  const calls = (written.tool_calls as Fields[] | undefined)?.map((call) => ({
    ...givenCalls.find(({ id }) => id === call.id),
    ...call,
  }));
  return { ...written, ...kept, tool_calls: calls };
}

function withoutName(part: Fields): Fields {
  const file = fieldsOf(part.file);
  return part.file ? { ...part, file: { ...file, filename: plainFileName(file.filename) } } : part;
}

function rewriteSpoken(given: ChatMessage, changed: Exclude<ModelMessage, AssistantMessage>): ChatMessage {
  if (!Array.isArray(given.content) || typeof changed.content === 'string') return { ...given, ...write(changed) };
  const writeBlock = (block: Content, replaced?: Fields): Fields[] => [
    { ...writePart(block), cache_control: replaced?.cache_control },
  ];
  const content = mergeParts(partsOf(given), changed.content, { read: readPart, write: writeBlock, withoutName });
  return { ...given, ...write(changed), content };
}

/** The messages before the last say nothing by themselves. */
function rewrite(native: readonly ChatMessage[], changed: ModelMessage): ChatMessage[] {
  const given = native.at(-1) as ChatMessage;
  const message = changed.role === 'assistant' ? rewriteAssistant(given, changed) : rewriteSpoken(given, changed);
  return [...native.slice(0, -1), message];
}

function writeSystem(content: string, replaced?: ChatMessage): ChatMessage {
  const mark = replaced && partsOf(replaced).at(-1)?.cache_control;
  return {
    role: replaced?.role ?? 'system',
    content: mark ? [{ ...textBlock(content), cache_control: mark }] : content,
  };
}

export const chatFormat: MessageFormat<ChatMessage> = {
  id: 'openai-chat',
  read,
  write: (message) => [write(message)],
  rewrite,
  writeSystem,
};
