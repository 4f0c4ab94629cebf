import type { Entry } from '@threadkeep/sdk';
import { entryMessage, excerpt, failureOf, isSilent, textOf, toolCalls } from '@threadkeep/transcript';
import { markOf } from './marks.js';
import type { Outline } from './outline.js';

const TEXT_CHARS = { message: 20_000, summary: 200_000, call: 2000 };

/** One item of a conversation, ready to be shown. Long texts lose their middle. */
export interface Item {
  id: string;
  index: number;
  time: number;
  kind: 'user' | 'assistant' | 'tool' | 'event' | 'compaction' | 'flush';
  /** The sender, the tool, or what kind of event it is. */
  label?: string;
  text: string;
  calls: string[];
  images: number;
  isError: boolean;
  inContext: boolean;
  /** Why the reply was not delivered. */
  withheld?: string;
}

export function itemOf(entry: Entry, index: number, { withheld }: Outline, inContext: boolean): Item {
  const base = {
    id: entry.id,
    index,
    time: Date.parse(entry.timestamp) || 0,
    calls: [],
    images: 0,
    isError: false,
    inContext,
  };
  const mark = markOf(entry);
  const message = entryMessage(entry);
  const failure = failureOf(entry);
  if (failure) return { ...base, kind: 'event', label: 'failure', text: failure.message, isError: true };
  if (!message)
    return {
      ...base,
      kind: 'flush',
      text: mark?.reason ?? '',
      isError: mark?.kind === 'flush' && mark.status === 'failed',
    };
  const blocks = 'content' in message && Array.isArray(message.content) ? message.content : [];
  const item = {
    ...base,
    text: excerpt(textOf(message), TEXT_CHARS.message),
    images: blocks.filter(({ type }) => type === 'image').length,
  };
  switch (message.role) {
    case 'compactionSummary':
      return { ...item, kind: 'compaction', text: excerpt(message.summary, TEXT_CHARS.summary) };
    case 'user':
      return message.provenance
        ? { ...item, kind: 'event', label: message.provenance.sourceTool }
        : { ...item, kind: 'user', label: message.sender?.name ?? message.sender?.id };
    case 'toolResult':
      return { ...item, kind: 'tool', label: message.toolName, isError: message.isError };
    case 'assistant':
      return {
        ...item,
        kind: 'assistant',
        text: item.text || (message.errorMessage ?? ''),
        isError: message.stopReason === 'error',
        calls: toolCalls(message).map((call) =>
          excerpt(`${call.name} ${JSON.stringify(call.arguments)}`, TEXT_CHARS.call),
        ),
        withheld: withheld.get(entry.id) ?? (isSilent(textOf(message)) ? 'NO_REPLY' : undefined),
      };
    default:
      return { ...item, kind: 'event', label: message.role === 'custom' ? message.customType : message.role };
  }
}
