// What kind of item something is, and how it is told from others.
import type { ImageContent, TextContent } from '@threadkeep/sdk';
import { textBlock } from '@threadkeep/transcript';
import { memoized } from '@threadkeep/util';
import { hashWithFiles, readingFilesBy } from '../file-data.js';
import { fileBlock, inlineImage, unsignedLink } from '../files.js';
import { identityOf } from '../identity.js';
import type { AgentItem, Part } from './types.js';

/** Calls that the app runs, and the type of each one's result. */
const RESULT_TYPES = new Map([
  ['function_call', 'function_call_result'],
  ['computer_call', 'computer_call_result'],
  ['shell_call', 'shell_call_output'],
  ['apply_patch_call', 'apply_patch_call_output'],
]);
const CALL_TYPES = new Map([...RESULT_TYPES].map(([call, result]) => [result, call]));

export const isCall = ({ type = '' }: AgentItem): boolean => RESULT_TYPES.has(type);
export const isResult = ({ type = '' }: AgentItem): boolean => CALL_TYPES.has(type);
export const isStep = (item: AgentItem): boolean => isCall(item) || isResult(item);
/** Whether the provider ran it, within one model call. */
export const isHosted = ({ type }: AgentItem): boolean => type === 'hosted_tool_call';
/** Whether the app wrote it, and not the model. */
export const isInput = (item: AgentItem): boolean => (item.role ? item.role !== 'assistant' : isResult(item));

/** A built-in tool has no name, and goes by the type of its call. */
export const toolNameOf = ({ name, type = '' }: AgentItem): string => name ?? CALL_TYPES.get(type) ?? type;

export function readPart(part: Part): TextContent | ImageContent {
  const said = part.text ?? part.refusal ?? part.transcript;
  if (typeof said === 'string') return textBlock(said);
  const source = part.image ?? part.file ?? part.audio ?? part.data;
  if (source === undefined) return textBlock(JSON.stringify(part));
  const image = typeof source === 'string' && inlineImage(source);
  if (image) return image;
  const url = typeof source === 'string' ? source : (source as { url?: unknown }).url;
  const link = typeof url === 'string' && /^https?:/.test(url) ? unsignedLink(url) : undefined;
  const unsigned = link && (typeof source === 'string' ? link : { ...source, url: link });
  const hash = hashWithFiles(unsigned ?? source);
  const data = !link && typeof source === 'string' ? { source, hash } : undefined;
  return fileBlock({ names: [part.filename, hash.slice(0, 12)], data, link });
}

/** Reads a message's content or a tool's output. */
export function contentOf(content: unknown): (TextContent | ImageContent)[] {
  if (typeof content === 'string') return [textBlock(content)];
  return ([content ?? []].flat() as Part[]).map(readPart);
}

const sampled = memoized((part: Part): string => {
  const [, ...said] = readingFilesBy(() => identityOf({ role: 'user', content: [readPart(part)], timestamp: 0 }));
  return said.join('');
});

/** A message's text, with its files' samples. That tells one run's items apart, and the session checks the rest. */
export function saidIn({ content }: AgentItem): string {
  if (typeof content === 'string') return content;
  return ([content ?? []].flat() as Part[]).map((part) => part.text ?? sampled(part)).join('');
}

/** An item's identity as one string. It is the same whether the model sees the item or the SDK stores it. */
export function keyOf(item: AgentItem): string {
  return item.role ? `${item.role} ${saidIn(item)}` : `${item.type} ${item.callId ?? ''}`;
}

/** The SDK stores function calls without the id that they had in their run. */
export function withoutRunId(item: AgentItem): AgentItem {
  const isSearch = item.type?.startsWith('tool_search_') && (item.call_id ?? item.callId);
  if (!isSearch && !item.type?.startsWith('function_call')) return item;
  const { id: _id, providerData, ...rest } = item;
  return providerData ? { ...rest, providerData: withoutRunId(providerData as AgentItem) } : rest;
}
