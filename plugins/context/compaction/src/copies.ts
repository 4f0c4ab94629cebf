import type { Message } from '@threadkeep/sdk';

/** Copies of messages for a provider, so that nothing it does to them reaches a request or another summariser. */
export class Copies {
  readonly #copies = new WeakMap<Message, Message>();
  readonly #originals = new WeakMap<Message, Message>();

  readonly of = (message: Message): Message => {
    const copy = this.#copies.get(message) ?? structuredClone(message);
    this.#copies.set(message, copy);
    this.#originals.set(copy, message);
    return copy;
  };

  readonly original = (message: Message): Message => this.#originals.get(message) ?? message;
}
