// LangChain's messages as plain fields, which every chat model takes in place of its message classes.
import type {
  AssistantMessage,
  HistoryItem,
  ImageContent,
  MessageFormat,
  ModelMessage,
  ProviderTool,
  TextContent,
} from '@threadkeep/sdk';
import { blocksOf, textBlock, toolCalls } from '@threadkeep/transcript';
import { fieldsOf, parseJson, stringOf } from '@threadkeep/util';
import { type FileData, hashWithFiles, imageBlock } from '../file-data.js';
import { fileBlock, inlineImage, plainFileName, unsignedLink } from '../files.js';
import { argumentsOf, mergeParts, readResponse } from '../parts.js';

type Part = Record<string, unknown>;
type Content = TextContent | ImageContent;
type Block = Content | AssistantMessage['content'][number];

/** The fields of a message that a provider may be sent. */
export interface LangChainMessage {
  type: string;
  content: string | Part[];
  id?: string;
  name?: string;
  /** Of a `generic` message. */
  role?: string;
  tool_calls?: { id?: string; name: string; args: Record<string, unknown> }[];
  invalid_tool_calls?: unknown[];
  tool_call_id?: string;
  status?: string;
  additional_kwargs?: Part;
  response_metadata?: Part;
}

const FIELDS = [
  'type',
  'content',
  'id',
  'name',
  'role',
  'tool_calls',
  'invalid_tool_calls',
  'tool_call_id',
  'status',
  'additional_kwargs',
  'response_metadata',
] as const;

/** A message without its class, and without what is only for the app, such as a tool's artifact. */
export function plainMessage(message: LangChainMessage): LangChainMessage {
  const given = FIELDS.filter((field) => message[field] !== undefined);
  return Object.fromEntries(given.map((field) => [field, message[field]])) as unknown as LangChainMessage;
}

const partsOf = ({ content }: LangChainMessage): Part[] =>
  typeof content === 'string' ? [{ type: 'text', text: content }] : content;

/** Some providers repeat each of `tool_calls` in the content. */
const isCall = ({ type }: Part): boolean => /^(tool_use|tool_call(_chunk)?|functionCall)$/.test(stringOf(type));

/** LangChain passes on its own two shapes of a file, and also OpenAI's and Anthropic's. */
function readFile(part: Part): Content {
  const file = { ...part, ...fieldsOf(part.metadata), ...fieldsOf(part[stringOf(part.type)] ?? part.source) };
  const mediaType = stringOf(file.mimeType ?? file.mime_type ?? file.media_type);
  const name = stringOf(file.filename);
  const given = file.data ?? file.file_data ?? file.url ?? file.image_url;
  if (typeof given !== 'string' && !(given instanceof Uint8Array))
    return fileBlock({ names: [name, mediaType, hashWithFiles({ ...part, cache_control: undefined }).slice(0, 12)] });
  if (typeof given === 'string' && /^(https?|gs|s3):/.test(given)) {
    const link = unsignedLink(given);
    return fileBlock({ names: [name, mediaType, link], link });
  }
  const image = typeof given === 'string' && inlineImage(given);
  if (image || mediaType.startsWith('image/')) return image || imageBlock(given, mediaType);
  const data: { source: FileData; hash: string } = { source: given, hash: hashWithFiles(given) };
  return fileBlock({ names: [name, mediaType, data.hash.slice(0, 12)], mediaType, data });
}

const readContent = (part: Part): Content => (typeof part.text === 'string' ? textBlock(part.text) : readFile(part));

function readAssistantPart(part: Part): AssistantMessage['content'][number] | undefined {
  const type = stringOf(part.type);
  if (type === 'text') return part.text ? textBlock(stringOf(part.text)) : undefined;
  if (/^(reasoning|thinking|redacted_thinking)$/.test(type))
    return { type: 'thinking', thinking: stringOf(part.thinking ?? part.reasoning) };
  if (/^(server_tool_use|mcp_tool_use|server_tool_call)$/.test(type)) {
    const args = argumentsOf(part.input ?? part.args);
    return { type: 'providerTool', id: stringOf(part.id), name: stringOf(part.name), arguments: args };
  }
  if (!/_tool_(call_)?result$/.test(type)) return undefined;
  const id = stringOf(part.tool_use_id ?? part.toolCallId);
  return { type: 'providerTool', id, name: type, result: JSON.stringify(part.content ?? part.output ?? '') };
}

function readAssistant(message: LangChainMessage): AssistantMessage | undefined {
  const thinking = stringOf(message.additional_kwargs?.reasoning_content);
  const content: AssistantMessage['content'] = partsOf(message).flatMap((part) => readAssistantPart(part) ?? []);
  if (thinking) content.unshift({ type: 'thinking', thinking });
  for (const { id = '', name, args } of message.tool_calls ?? [])
    content.push({ type: 'toolCall', id, name, arguments: args });
  return content.every(({ type }) => type === 'thinking') ? undefined : readResponse('langchain', content);
}

function readItem(message: LangChainMessage): HistoryItem<LangChainMessage> {
  const native = [message];
  const role = message.role ?? message.type;
  if (role === 'ai' || role === 'assistant') return { native, message: readAssistant(message) };
  if (role === 'system' || role === 'developer')
    return { native, system: partsOf(message).reduce((text, part) => text + stringOf(part.text), '') };
  const content = partsOf(message).map(readContent);
  if (role !== 'tool') return { native, message: { role: 'user', content, timestamp: 0 } };
  const { tool_call_id: toolCallId = '', name: toolName = '', status } = message;
  const isError = status === 'error';
  return { native, message: { role: 'toolResult', toolCallId, toolName, content, isError, timestamp: 0 } };
}

function writePart(block: Block): Part[] {
  if (block.type === 'text') return [{ type: 'text', text: block.text }];
  if (block.type !== 'image') return [];
  return [{ type: 'image_url', image_url: { url: `data:${block.mimeType};base64,${block.data}` } }];
}

function write(message: ModelMessage): LangChainMessage {
  const parts = blocksOf(message).flatMap(writePart);
  const content = parts.every(({ type }) => type === 'text') ? parts.map(({ text }) => text).join('\n') : parts;
  if (message.role === 'user') return { type: 'human', content };
  if (message.role === 'assistant') {
    const calls = toolCalls(message).map(({ id, name, arguments: args }) => ({ id, name, args }));
    return { type: 'ai', content, tool_calls: calls };
  }
  const { toolCallId, toolName, isError } = message;
  return { type: 'tool', content, tool_call_id: toolCallId, name: toolName, status: isError ? 'error' : 'success' };
}

function withoutName(part: Part): Part {
  const renamed = (fields: Part): Part =>
    fields.filename === undefined ? fields : { ...fields, filename: plainFileName(fields.filename) };
  const holders = ['file', 'metadata'].filter((holder) => part[holder]);
  return { ...renamed(part), ...Object.fromEntries(holders.map((key) => [key, renamed(fieldsOf(part[key]))])) };
}

/** The provider needs both the call and the result of a tool that it ran, each in the shape that it gave them. */
function rewriteProviderTool(part: Part, { arguments: args, result }: ProviderTool): Part {
  if (result === undefined) return { ...part, ['input' in part ? 'input' : 'args']: args };
  return { ...part, ['content' in part ? 'content' : 'output']: parseJson(result) ?? result };
}

/** A changed part keeps its cache mark. Reasoning that was changed is left out, since it was signed as it was. */
function rewritePart(block: Block, replaced?: Part): Part[] {
  if (block.type === 'providerTool' && replaced) return [rewriteProviderTool(replaced, block)];
  const mark = replaced?.cache_control;
  return writePart(block).map((part) => (mark ? { ...part, cache_control: mark } : part));
}

function rewriteAssistant(given: LangChainMessage, changed: AssistantMessage): LangChainMessage {
  const { content, tool_calls: calls = [] } = write(changed);
  const repeatedCalls = partsOf(given).flatMap((part) => {
    const call = isCall(part) ? calls.find(({ id }) => id === part.id) : undefined;
    return call ? [{ ...part, ['input' in part ? 'input' : 'args']: call.args }] : [];
  });
  const others = partsOf(given).filter((part) => !isCall(part) && part.text !== '');
  const parts = mergeParts<Part, Block>(others, changed.content, { read: readAssistantPart, write: rewritePart });
  // These hold the response once more, as it was, and some models send them in place of the content.
  const { tool_calls: _calls, reasoning_content: reasoning, ...kwargs } = given.additional_kwargs ?? {};
  const { output: _output, ...metadata } = given.response_metadata ?? {};
  const thinking = changed.content.find((block) => block.type === 'thinking')?.thinking ?? '';
  return {
    ...given,
    content: typeof given.content === 'string' ? content : [...parts, ...repeatedCalls],
    tool_calls: calls,
    additional_kwargs: reasoning === undefined ? kwargs : { ...kwargs, reasoning_content: thinking },
    response_metadata: metadata,
  };
}

function rewrite(given: LangChainMessage, changed: ModelMessage): LangChainMessage {
  if (changed.role === 'assistant') return rewriteAssistant(given, changed);
  if (typeof given.content === 'string') return { ...given, ...write(changed) };
  const parts = { read: readContent, write: rewritePart, withoutName };
  return { ...given, ...write(changed), content: mergeParts<Part, Block>(given.content, blocksOf(changed), parts) };
}

export const langChainFormat: MessageFormat<LangChainMessage> = {
  id: 'langchain-1',
  read: (messages) => messages.map(readItem),
  write: (message) => [write(message)],
  // The messages before the last say nothing by themselves.
  rewrite: (native, changed) => [...native.slice(0, -1), rewrite(native.at(-1) as LangChainMessage, changed)],
  writeSystem: (text, replaced) => ({
    ...replaced,
    type: 'system',
    content: rewritePart(textBlock(text), replaced && partsOf(replaced).at(-1)),
  }),
};
