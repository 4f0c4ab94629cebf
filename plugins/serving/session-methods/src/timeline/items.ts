import { isSilent } from '@threadkeep/conventions';
import {
  type AssistantMessage,
  CUSTOM_ENTRIES,
  type Entry,
  type Host,
  type Message,
  type SessionEvent,
  type Turn,
  type TurnOutcome,
} from '@threadkeep/sdk';
import { entryMessage, excerpt, failureOf, isInjected, promptTokens, textOf, toolCalls } from '@threadkeep/transcript';

const CUSTOM_TYPE = CUSTOM_ENTRIES.mark;
const TEXT_CHARS = { message: 20_000, whole: 500_000, call: 2000 };

/** Something that leaves no other trace in a transcript. It holds none of the conversation's text. */
type Mark =
  | { kind: 'withheld'; reason: string; entryId?: string }
  | { kind: 'flush'; status: string; reason?: string }
  /** The request with this id was cancelled before the model said anything. */
  | { kind: 'cancelled'; entryId?: string };

export const markOf = (entry: Entry): Mark | undefined =>
  entry.type === 'custom' && entry.customType === CUSTOM_TYPE ? (entry.data as Mark) : undefined;

/** `NO_REPLY` needs no mark, since the stored reply shows it. */
export async function recordMark(host: Host, event: SessionEvent): Promise<void> {
  const isFlush = event.type === 'flushed' && event.status !== 'skipped';
  if (!isFlush && !(event.type === 'withheld' && event.delivery.kind === 'reply' && event.reason !== 'NO_REPLY'))
    return;
  await host.hold(event.sessionKey, async ({ row, branch, commit }) => {
    const isWithheld = (entry: Entry): boolean =>
      event.type === 'withheld' &&
      entry.type === 'message' &&
      entry.message.role === 'assistant' &&
      textOf(entry.message) === event.delivery.text;
    const data: Mark =
      event.type === 'flushed'
        ? { kind: 'flush', status: event.status, reason: event.reason && host.redact(event.reason) }
        : { kind: 'withheld', reason: event.reason, entryId: branch.findLast(isWithheld)?.id };
    if (row) await commit({ append: [{ type: 'custom', customType: CUSTOM_TYPE, data }] });
  });
}

/** An answer that was cut short shows that itself. */
export async function recordCancellation({ session, message }: Turn, { status, messages }: TurnOutcome): Promise<void> {
  if (status !== 'aborted' || message.system || messages.length > 0 || !session.row) return;
  const request = session.branch.findLast((entry) => entry.type === 'message' && entry.message.role === 'user');
  const data: Mark = { kind: 'cancelled', entryId: request?.id };
  await session.commit({ append: [{ type: 'custom', customType: CUSTOM_TYPE, data }] });
}

/** What the marks in a conversation say of its entries, by their ids. */
export class Marks {
  /** The reason for each withheld reply. */
  readonly withheld = new Map<string | undefined, string>();
  readonly cancelled = new Set<string | undefined>();

  add(entry: Entry): void {
    const mark = markOf(entry);
    if (mark?.kind === 'withheld') this.withheld.set(mark.entryId, mark.reason);
    if (mark?.kind === 'cancelled') this.cancelled.add(mark.entryId);
  }
}

/** A tool call, ready to be shown. */
export interface ShownCall {
  id: string;
  name: string;
  arguments: Record<string, string>;
}

/** What a message holds, ready to be shown. */
export interface Content {
  text: string;
  images: number;
  toolCalls: ShownCall[];
  thinking?: string;
  /** For a tool's result, the call that it answers. */
  callId?: string;
}

/** One item of a conversation. Long texts lose their middle. */
export interface Item extends Content {
  id: string;
  /** Its number in the conversation; -1 from `sessions.tail`, which does not count. */
  index: number;
  time: number;
  kind: 'user' | 'assistant' | 'tool' | 'event' | 'compaction' | 'flush';
  /** The sender, the tool, or what kind of event it is. */
  label?: string;
  /** Each tool call as one line. */
  calls: string[];
  isError: boolean;
  inContext: boolean;
  /** Why the reply was not delivered. */
  withheld?: string;
  /** For a request: it was stopped before the model said anything. */
  isCancelled?: boolean;
  /** Why no model is ever sent it: it was stopped or broke off, or is a note that no model wrote. */
  unsent?: 'stopped' | 'failed' | 'note';
  /** For a response, its `provider/id`, and the tokens that the provider reported. */
  model?: string;
  tokens?: { prompt: number; cached: number; output: number };
}

/** What an item is, besides its entry. */
interface ItemFacts {
  index: number;
  inContext: boolean;
  marks: Marks;
  /** It is what the reader came for, so it keeps its middle. */
  isWhole?: boolean;
}

/** Whether an entry is shown as an item. */
export const isItem = (entry: Entry): boolean =>
  entryMessage(entry) !== undefined || markOf(entry)?.kind === 'flush' || failureOf(entry) !== undefined;

export function contentOf(message: Message, isWhole: boolean): Content {
  const shorten = (text: string): string => excerpt(text, isWhole ? TEXT_CHARS.whole : TEXT_CHARS.message);
  const show = (value: unknown): string =>
    shorten(typeof value === 'string' ? value : (JSON.stringify(value, null, 2) ?? ''));
  const blocks = 'content' in message && Array.isArray(message.content) ? message.content : [];
  const thoughts = blocks.flatMap((block) => (block.type === 'thinking' ? [block.thinking] : []));
  return {
    text: shorten(textOf(message)),
    images: blocks.filter(({ type }) => type === 'image').length,
    toolCalls: toolCalls(message).map(({ id, name, arguments: given }) => ({
      id,
      name,
      arguments: Object.fromEntries(Object.entries(given ?? {}).map(([key, value]) => [key, show(value)])),
    })),
    thinking: shorten(thoughts.join('\n\n')) || undefined,
    callId: message.role === 'toolResult' ? message.toolCallId : undefined,
  };
}

function responseFields(message: AssistantMessage): Partial<Item> {
  const { stopReason, usage, provider, model } = message;
  const prompt = promptTokens(usage);
  const interruption = stopReason === 'aborted' ? 'stopped' : stopReason === 'error' ? 'failed' : undefined;
  return {
    isError: stopReason === 'error',
    unsent: isInjected(message) ? 'note' : interruption,
    model: model && !isInjected(message) ? `${provider}/${model}` : undefined,
    tokens: prompt > 0 ? { prompt, cached: usage.cacheRead ?? 0, output: usage.output ?? 0 } : undefined,
    calls: toolCalls(message).map((call) => excerpt(`${call.name} ${JSON.stringify(call.arguments)}`, TEXT_CHARS.call)),
  };
}

export function itemOf(entry: Entry, { index, inContext, marks, isWhole = false }: ItemFacts): Item {
  const time = Date.parse(entry.timestamp) || 0;
  const base = { id: entry.id, index, time, calls: [], toolCalls: [], images: 0, isError: false, inContext };
  const mark = markOf(entry);
  const message = entryMessage(entry);
  const failure = failureOf(entry);
  if (failure) return { ...base, kind: 'event', label: 'failure', text: failure.message, isError: true };
  if (!message) {
    const flush = mark?.kind === 'flush' ? mark : undefined;
    return { ...base, kind: 'flush', text: flush?.reason ?? '', isError: flush?.status === 'failed' };
  }
  const item = { ...base, ...contentOf(message, isWhole || message.role === 'compactionSummary') };
  switch (message.role) {
    case 'compactionSummary':
      return { ...item, kind: 'compaction' };
    case 'user': {
      const { provenance, sender } = message;
      if (provenance) return { ...item, kind: 'event', label: provenance.sourceTool };
      return { ...item, kind: 'user', label: sender?.name ?? sender?.id, isCancelled: marks.cancelled.has(entry.id) };
    }
    case 'toolResult':
      return { ...item, kind: 'tool', label: message.toolName, isError: message.isError };
    case 'assistant':
      return {
        ...item,
        ...responseFields(message),
        kind: 'assistant',
        text: item.text || (message.errorMessage ?? ''),
        withheld: marks.withheld.get(entry.id) ?? (isSilent(textOf(message)) ? 'NO_REPLY' : undefined),
      };
    default:
      return { ...item, kind: 'event', label: message.role === 'custom' ? message.customType : message.role };
  }
}
