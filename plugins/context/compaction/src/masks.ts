import type { Branch, Host, Message, Tokenizer } from '@threadkeep/sdk';
import { applyTrim, compactableItems, type ContextItem, toolCalls, type Trim } from '@threadkeep/transcript';

const READ_TOOL = 'recall_read';

/** A provider's `isDue` weighs every message before each request. */
const savings = new WeakMap<Message, number>();

/** A plan's leaving messages, with the masked ones as stubs again. To have a model read them now would undo much of the saving. */
export function stillMasked(leaving: readonly Message[], branch: Branch): Message[] {
  const items = compactableItems(branch);
  return leaving.map((message, index) =>
    items[index]?.trim?.masked && message.role !== 'compactionSummary' ? items[index].message : message,
  );
}

/** What masking would do to the messages of one context. */
export class Masks {
  /** The context after its summary. */
  readonly items: readonly ContextItem[];
  readonly #tokenizer: Tokenizer;
  readonly #canRecall: boolean;
  /** The model's latest response and what follows it stay whole, since it has yet to act on those. */
  readonly #maskable: ReadonlySet<ContextItem>;

  constructor(host: Host, branch: Branch, toolNames: readonly string[] | undefined) {
    this.items = compactableItems(branch);
    this.#tokenizer = host.use('tokenizer');
    this.#canRecall = toolNames ? toolNames.includes(READ_TOOL) : host.registered('tools').has(READ_TOOL);
    const lastResponse = this.items.findLastIndex(({ message }) => message.role === 'assistant');
    const isMaskable = ({ message, trim, isWithheld }: ContextItem, index: number): boolean =>
      index < lastResponse &&
      !trim?.masked &&
      !isWithheld &&
      (message.role === 'toolResult' || toolCalls(message).length > 0);
    this.#maskable = new Set(this.items.filter(isMaskable));
  }

  trimFor({ entry }: ContextItem): Trim {
    const placeholder = this.#canRecall ? `[Left out. ${READ_TOOL} id: ${entry.id}]` : '[Left out to save room.]';
    return { head: 0, tail: 0, placeholder, masked: true };
  }

  /** The tokens that masking the item would free. */
  saving(item: ContextItem | undefined): number {
    if (!item || !this.#maskable.has(item)) return 0;
    const { message } = item;
    const { countMessage } = this.#tokenizer;
    const saving = savings.get(message) ?? countMessage(message) - countMessage(applyTrim(message, this.trimFor(item)));
    savings.set(message, saving);
    return Math.max(0, saving);
  }
}
