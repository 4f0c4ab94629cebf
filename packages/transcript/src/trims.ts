import {
  type Branch,
  CUSTOM_ENTRIES,
  type Entry,
  type EntryDraft,
  type EntryOf,
  type Message,
  type ToolResultMessage,
} from '@threadkeep/sdk';
import { type ContextItem, contextItems } from './context.js';
import { maskArguments } from './masks.js';
import { textOf } from './messages.js';
import { sliceText } from './text.js';

const TRIM = CUSTOM_ENTRIES.trim;
const REWRITES = new Set(['compaction', 'reset', 'context_edit']);

/** How much of a tool result a model is still shown: characters from each end, or a placeholder. */
export interface Trim {
  head: number;
  tail: number;
  placeholder?: string;
  /** No model is sent the message again, not even a summariser. This applies to a message of any role. */
  withheld?: boolean;
  /** A compaction provider chose this. In an assistant message, the placeholder stands for the long arguments of its calls. */
  masked?: boolean;
  /** Not a shortening: the result now has this content, and later trims apply to that. */
  content?: ToolResultMessage['content'];
  /** Not a shortening either: every model is shown this text at the end of a user's or a custom message. */
  note?: string;
}

/**
 * Records that tool results, by entry id, go out shortened from now on. Being in the transcript,
 * the decision holds for every later request, so prompt caches keep hitting.
 */
export function trimEntry(results: Record<string, Trim>): EntryDraft {
  // A trimmed message is cached under its trim, so no two messages may share one.
  const copies = Object.fromEntries(Object.entries(results).map(([id, trim]) => [id, { ...trim }]));
  return { type: 'custom', customType: TRIM, data: { results: copies } };
}

/** Records that these entries stay out of every request, with a note in the place of each. */
export function withholdEntry(entries: readonly Entry[], placeholder: string): EntryDraft {
  return trimEntry(
    Object.fromEntries(entries.map(({ id }) => [id, { head: 0, tail: 0, placeholder, withheld: true }])),
  );
}

const isTrim = (entry: Entry): entry is EntryOf<'custom'> => entry.type === 'custom' && entry.customType === TRIM;

/** The trims that an entry records, by the id of each result. */
export function trimsIn(entry: Entry): [string, Trim][] {
  return isTrim(entry)
    ? Object.entries((entry.data as { results?: Record<string, Trim> } | undefined)?.results ?? {})
    : [];
}

/** A result as `trim` leaves it. Images go too. */
export function trimResult(message: ToolResultMessage, { head, tail, placeholder }: Trim): ToolResultMessage {
  const whole = textOf(message);
  const missing = whole.length - head - tail;
  const shortened =
    missing > 0
      ? `${sliceText(whole, 0, head)}\n[${missing} characters left out to fit the context]\n${sliceText(whole, whole.length - tail)}`
      : whole;
  const images = message.content.some((block) => block.type === 'image') ? '\n[image left out]' : '';
  return { ...message, content: [{ type: 'text', text: placeholder ?? shortened + images }] };
}

const trimmed = new WeakMap<Trim, Message>();

/** A message of any role as `trim` leaves it. */
export function applyTrim(message: Message, trim: Trim): Message {
  if (message.role === 'toolResult')
    return trim.content ? { ...message, content: trim.content } : trimResult(message, trim);
  if (trim.withheld && message.role === 'assistant')
    return { ...message, content: [{ type: 'text', text: trim.placeholder ?? '' }] };
  if (trim.masked && message.role === 'assistant') return maskArguments(message, trim.placeholder ?? '');
  const hasContent = message.role === 'user' || message.role === 'custom';
  if (!hasContent) return message;
  if (trim.withheld) return { ...message, content: trim.placeholder ?? '' };
  if (!trim.note) return message;
  const { content } = message;
  const blocks = typeof content === 'string' ? [{ type: 'text' as const, text: content }] : content;
  return { ...message, content: [...blocks, { type: 'text', text: trim.note }] };
}

function applyOnce(message: Message, trim: Trim | undefined): Message {
  if (!trim) return message;
  const changed = trimmed.get(trim) ?? applyTrim(message, trim);
  trimmed.set(trim, changed);
  return changed;
}

/** The context with its recorded trims applied. */
export function outgoingItems(branch: Branch): ContextItem[] {
  const recorded = branch.filter(isTrim).flatMap(trimsIn);
  const latest = new Map(recorded);
  const edits = new Map(recorded.filter(([, trim]) => trim.content));
  return contextItems(branch).map((item) => {
    const trim = latest.get(item.entry.id);
    if (!trim) return item;
    const whole = applyOnce(item.message, edits.get(item.entry.id));
    const message = trim.content ? whole : applyOnce(whole, trim);
    const { withheld: isWithheld, masked: isMasked } = trim;
    return { entry: item.entry, message, whole: isWithheld || trim.note ? message : whole, isWithheld, isMasked };
  });
}

/** The messages that a request starts from. */
export function outgoingMessages(branch: Branch): Message[] {
  return outgoingItems(branch).map((item) => item.message);
}

/**
 * The entries since the last compaction, reset, edit or trim. Earlier responses answered a prompt that no longer
 * exists, so their usage and their thinking signatures do not hold.
 */
export function sinceLastRewrite(branch: Branch): Branch {
  return branch.slice(branch.findLastIndex((entry) => REWRITES.has(entry.type) || isTrim(entry)) + 1);
}

/** The user's messages that the model is answering, and the tool results since, unless they are withheld already. */
export function unansweredItems(branch: Branch): ContextItem[] {
  const items = outgoingItems(branch);
  const request = items.findLastIndex(({ message }) => message.role === 'user');
  const answer = items.findLastIndex(({ message }, index) => index < request && message.role === 'assistant');
  const start = items.findIndex(({ message }, index) => index > answer && message.role !== 'toolResult');
  return items
    .slice(start)
    .filter(({ message, isWithheld }) => !isWithheld && ['user', 'custom', 'toolResult'].includes(message.role));
}
