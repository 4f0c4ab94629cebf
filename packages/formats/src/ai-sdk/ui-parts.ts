// Turns a prompt's messages back into the parts of the AI SDK's UI messages.
import { isObject, type JsonObject } from '@threadkeep/util';
import { base64Of } from '../file-data.js';
import type { Part, PromptMessage } from './types.js';

/** Version 4 tags a file's data. */
function urlOf({ data, url, mediaType }: Part): string {
  const source = isObject(data) && typeof data.type === 'string' ? (data.data ?? data.url) : (data ?? url);
  const isData = source instanceof Uint8Array || (typeof source === 'string' && !/^\w+:/.test(source.slice(0, 20)));
  return isData ? `data:${mediaType};base64,${base64Of(source)}` : String(source);
}

function outcomeOf({ output }: Part): JsonObject {
  const { type = 'json', value, reason } = output ?? {};
  if (type === 'execution-denied') return { state: 'output-denied', approval: { id: '', approved: false, reason } };
  if (!type.startsWith('error')) return { state: 'output-available', output: value };
  return { state: 'output-error', errorText: typeof value === 'string' ? value : JSON.stringify(value) };
}

function uiPart(part: Part, isAnswer: boolean): JsonObject[] {
  const { type, text, mediaType, filename, toolCallId, input, providerExecuted, providerOptions } = part;
  if (type === 'text' || type === 'reasoning')
    return [{ type, text, ...(isAnswer && { state: 'done' }), providerMetadata: providerOptions }];
  if (type === 'file') return [{ type, mediaType, filename, url: urlOf(part), providerMetadata: providerOptions }];
  if (type !== 'tool-call') return [];
  const call = { toolCallId, state: 'input-available', input, providerExecuted };
  return [{ type: `tool-${part.toolName}`, ...call, callProviderMetadata: providerOptions }];
}

/** The parts of a user's message, or of all the steps of one answer. */
export function uiPartsOf(messages: readonly PromptMessage[]): JsonObject[] {
  const parts: JsonObject[] = [];
  for (const { role, content } of messages) {
    if (role === 'system') continue;
    if (role === 'assistant') parts.push({ type: 'step-start' });
    for (const part of content) {
      const call = part.type === 'tool-result' && parts.findLast(({ toolCallId }) => toolCallId === part.toolCallId);
      if (call) Object.assign(call, outcomeOf(part));
      else parts.push(...uiPart(part, role === 'assistant'));
    }
  }
  // Without the fields that are undefined, and with nothing that the stored messages share.
  return JSON.parse(JSON.stringify(parts)) as JsonObject[];
}
