import type {
  AssistantMessage,
  HistoryItem,
  ImageContent,
  MessageFormat,
  ModelMessage,
  ProviderTool,
  TextContent,
  ToolResultMessage,
} from '@threadkeep/sdk';
import { blocksOf, textBlock, textOf } from '@threadkeep/transcript';
import { hashOf, isObject } from '@threadkeep/util';
import { base64Of, type FileData, hashWithFiles, imageBlock } from '../file-data.js';
import { fileBlock, plainFileName, unsignedLink } from '../files.js';
import { mergeParts, readResponse } from '../parts.js';
import type { Part, PromptMessage } from './types.js';

type Content = TextContent | ImageContent;
type Spoken = Exclude<PromptMessage, { role: 'system' }>;

/** A file's data, or whatever else stands for it, such as its address. Version 4 tags the data. */
function sourceOf({ data, url }: Part): { data: FileData } | { label: string } {
  const isTagged = isObject(data) && typeof data.type === 'string';
  const source = isTagged ? (data.data ?? data.url ?? data) : (data ?? url);
  if (source instanceof Uint8Array || (typeof source === 'string' && url === undefined)) return { data: source };
  return { label: source instanceof URL || typeof source === 'string' ? unsignedLink(String(source)) : hashOf(source) };
}

function noteFor(part: Part): TextContent {
  const source = sourceOf(part);
  const { filename, mediaType } = part;
  if ('label' in source) {
    const { label } = source;
    return fileBlock({ names: [filename, mediaType, label], link: URL.canParse(label) ? label : undefined });
  }
  const { data } = source;
  const hash = hashWithFiles(data, () => (typeof data === 'string' ? data : base64Of(data)));
  return fileBlock({ names: [filename, mediaType, hash.slice(0, 12)], mediaType, data: { source: data, hash } });
}

function readContent(part: Part): Content {
  if (part.type === 'text') return textBlock(part.text ?? '');
  const source = part.mediaType?.startsWith('image') ? sourceOf(part) : undefined;
  return source && 'data' in source ? imageBlock(source.data, part.mediaType ?? '') : noteFor(part);
}

function readResult({ toolCallId = '', toolName = '', output }: Part): ToolResultMessage {
  const { type = 'text', value = output?.reason ?? 'The call was denied.' } = output ?? {};
  const content =
    type === 'content'
      ? (value as Part[]).map(readContent)
      : [textBlock(typeof value === 'string' ? value : JSON.stringify(value))];
  return { role: 'toolResult', toolCallId, toolName, content, isError: /^error|denied/.test(type), timestamp: 0 };
}

function readAssistantPart(part: Part): AssistantMessage['content'][number] | undefined {
  if (part.type === 'text') return part.text ? textBlock(part.text) : undefined;
  if (part.type === 'reasoning') return { type: 'thinking', thinking: part.text ?? '' };
  if (part.type === 'file') return noteFor(part);
  const { toolCallId: id = '', toolName: name = '' } = part;
  if (part.type === 'tool-call') {
    const call = { id, name, arguments: isObject(part.input) ? part.input : { input: part.input } };
    return part.providerExecuted ? { type: 'providerTool', ...call } : { type: 'toolCall', ...call };
  }
  if (part.type !== 'tool-result') return undefined;
  const { value = '' } = part.output ?? {};
  return { type: 'providerTool', id, name, result: typeof value === 'string' ? value : JSON.stringify(value) };
}

function readAssistant(parts: Part[]): AssistantMessage | undefined {
  const content = parts.map(readAssistantPart).filter((block) => block !== undefined);
  if (content.every(({ type }) => type === 'thinking')) return undefined;
  return readResponse('ai-sdk', content);
}

/** Options of the whole message, such as a cache mark, stay with its last part. */
function readResults({ content, ...message }: Spoken): HistoryItem<PromptMessage>[] {
  return content.map((part, index) => ({
    native: [{ ...(index === content.length - 1 ? message : { role: 'tool' }), content: [part] }],
    message: part.type === 'tool-result' ? readResult(part) : undefined,
  }));
}

function read(messages: readonly PromptMessage[]): HistoryItem<PromptMessage>[] {
  const items: HistoryItem<PromptMessage>[] = [];
  for (const message of messages) {
    const native = [message];
    if (message.role === 'system') items.push({ native, system: message.content });
    else if (message.role === 'tool') items.push(...readResults(message));
    else if (message.role === 'assistant') items.push({ native, message: readAssistant(message.content) });
    else items.push({ native, message: { role: 'user', content: message.content.map(readContent), timestamp: 0 } });
  }
  return items;
}

function write(message: ModelMessage, isTagged: boolean): PromptMessage {
  if (message.role === 'toolResult') {
    const { toolCallId, toolName, isError } = message;
    const output = { type: isError ? 'error-text' : 'text', value: textOf(message) };
    return { role: 'tool', content: [{ type: 'tool-result', toolCallId, toolName, output }] };
  }
  const content = blocksOf(message).flatMap((block): Part[] => {
    if (block.type === 'text') return [textBlock(block.text)];
    if (block.type === 'toolCall')
      return [{ type: 'tool-call', toolCallId: block.id, toolName: block.name, input: block.arguments }];
    if (block.type !== 'image') return [];
    return [
      { type: 'file', data: isTagged ? { type: 'data', data: block.data } : block.data, mediaType: block.mimeType },
    ];
  });
  return { role: message.role, content };
}

const withoutName = (part: Part): Part => ({ ...part, filename: plainFileName(part.filename) });

/** The provider needs both the call and the result of a tool that it ran, each in the shape that it gave them. */
function rewriteProviderTool(part: Part, { arguments: input, result = '' }: ProviderTool): Part {
  if (!part.output) return { ...part, input: input ?? {} };
  try {
    const value: unknown = typeof part.output.value === 'string' ? result : JSON.parse(result);
    return { ...part, output: { ...part.output, value } };
  } catch {
    return { ...part, output: { type: 'text', value: result } };
  }
}

/** A changed part keeps its options, such as a cache mark. Reasoning that was changed is left out, since it was signed as it was. */
function rewriteParts(
  parts: readonly Part[],
  changed: Exclude<ModelMessage, ToolResultMessage>,
  isTagged: boolean,
): Part[] {
  type Block = Content | AssistantMessage['content'][number];
  return mergeParts<Part, Block>(parts, blocksOf(changed), {
    read: changed.role === 'assistant' ? readAssistantPart : readContent,
    withoutName,
    write(block, replaced) {
      if (block.type === 'providerTool' && replaced) return [rewriteProviderTool(replaced, block)];
      const written = write({ ...changed, content: [block] } as ModelMessage, isTagged).content as Part[];
      const { providerOptions } = replaced ?? {};
      return providerOptions ? written.map((part) => ({ ...part, providerOptions })) : written;
    },
  });
}

function rewriteResult(given: Part, changed: ToolResultMessage): Part {
  const part = { ...given, toolCallId: changed.toolCallId, toolName: changed.toolName };
  const { type, value } = part.output ?? {};
  if (type !== 'content')
    return { ...part, output: { type: changed.isError ? 'error-text' : 'text', value: textOf(changed) } };
  const writeText = (block: Content): Part[] => (block.type === 'text' ? [textBlock(block.text)] : []);
  return {
    ...part,
    output: {
      type,
      value: mergeParts(value as Part[], changed.content, { read: readContent, write: writeText, withoutName }),
    },
  };
}

/** The messages before the last say nothing by themselves. */
function rewrite(native: readonly PromptMessage[], changed: ModelMessage, isTagged: boolean): PromptMessage[] {
  const last = native.at(-1) as Spoken;
  const content =
    changed.role === 'toolResult'
      ? last.content.map((part) => rewriteResult(part, changed))
      : rewriteParts(last.content, changed, isTagged);
  return [...native.slice(0, -1), { ...last, content }];
}

function join(messages: PromptMessage[]): PromptMessage[] {
  const joined: PromptMessage[] = [];
  for (const message of messages) {
    const last = joined.at(-1);
    if (message.role !== 'tool' || last?.role !== 'tool') joined.push(message);
    else joined[joined.length - 1] = { ...last, ...message, content: [...last.content, ...message.content] };
  }
  return joined;
}

/** The prompts that a model of this specification is given. */
export function promptFormat(specificationVersion: string): MessageFormat<PromptMessage> {
  const isTagged = !['v2', 'v3'].includes(specificationVersion);
  return {
    id: isTagged ? 'ai-sdk-v4' : 'ai-sdk-v3',
    read,
    write: (message) => [write(message, isTagged)],
    rewrite: (native, changed) => rewrite(native, changed, isTagged),
    writeSystem: (content, replaced) => ({ ...replaced, role: 'system', content }),
    join,
  };
}
