// The context as a compaction provider is shown it: copies of the messages, their sizes, and what masks would save.
import type { Branch, Host, Message, ProviderContext, Tokenizer } from '@threadkeep/sdk';
import {
  applyTrim,
  compactableItems,
  type ContextItem,
  copyMessage,
  maskFor,
  readToolAmong,
  toolCalls,
  type Trim,
  trimFor,
} from '@threadkeep/transcript';

/** Copies for a provider, so that nothing it does to them reaches a request. A copy shares its texts and files, and is freed with its original. */
export class MessageCopies {
  readonly #copies = new WeakMap<Message, Message>();
  readonly #originals = new WeakMap<Message, Message>();

  readonly of = (message: Message): Message => {
    const copy = this.#copies.get(message) ?? copyMessage(message);
    this.#copies.set(message, copy);
    this.#originals.set(copy, message);
    return copy;
  };

  readonly original = (message: Message): Message => this.#originals.get(message) ?? message;
}

/** A provider's `isDue` weighs every message before each request. */
const savings = new WeakMap<Message, number>();

/** A plan's leaving messages, with the masked ones as stubs again. To have a model read them now would undo much of the saving. */
export function stillMasked(leaving: readonly Message[], branch: Branch): Message[] {
  const items = compactableItems(branch);
  return leaving.map((message, index) =>
    items[index]?.trim?.masked && message.role !== 'compactionSummary' ? items[index].message : message,
  );
}

/** Finds the item of the context that a provider's message stands for, and tells what a mask would do to it. */
export class ProviderView {
  /** The context after its summary. */
  readonly items: readonly ContextItem[];
  readonly #positions: Map<Message, number>;
  readonly #lastResponse: number;
  readonly #tokenizer: Tokenizer;
  readonly #readTool?: string;

  /** @param toolNames Those that the session's model is offered. By default, all that are registered. */
  constructor(host: Host, branch: Branch, toolNames: readonly string[] | undefined) {
    const tools = host.registered('tools');
    this.items = compactableItems(branch);
    this.#positions = new Map(this.items.map(({ message }, index) => [message, index]));
    this.#lastResponse = this.items.findLastIndex(({ message }) => message.role === 'assistant');
    this.#tokenizer = host.use('tokenizer');
    this.#readTool = readToolAmong(toolNames ?? tools.keys(), tools);
  }

  /** Has `messages` stand for the items from `start` on. They may be restored, screened or changed by a tap. */
  place(messages: readonly Message[], start: number): void {
    messages.forEach((message, index) => this.#positions.set(message, start + index));
  }

  positionOf(message: Message): number | undefined {
    return this.#positions.get(message);
  }

  maskOf({ entry }: ContextItem): Trim {
    return trimFor(maskFor(entry.id, this.#readTool), 'compaction');
  }

  /** The tokens that a mask would free. The latest response and what follows stay whole, since the model has yet to act on them. */
  savingAt(position: number): number {
    const item = this.items[position];
    if (!item || position >= this.#lastResponse || item.isWithheld || item.trim?.masked) return 0;
    const { message } = item;
    if (message.role !== 'toolResult' && toolCalls(message).length === 0) return 0;
    const { countMessage } = this.#tokenizer;
    const saving = savings.get(message) ?? countMessage(message) - countMessage(applyTrim(message, this.maskOf(item)));
    savings.set(message, saving);
    return Math.max(0, saving);
  }

  counters(copies: MessageCopies): Pick<ProviderContext, 'idOf' | 'countMessage' | 'countMaskable'> {
    const positionOf = (copy: Message): number => this.positionOf(copies.original(copy)) ?? -1;
    return {
      idOf: (copy) => this.items[positionOf(copy)]?.entry.id,
      countMessage: (copy) =>
        this.#tokenizer.countMessage(this.items[positionOf(copy)]?.message ?? copies.original(copy)),
      countMaskable: (copy) => this.savingAt(positionOf(copy)),
    };
  }
}
