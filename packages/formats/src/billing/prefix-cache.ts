import { type Message, modelName, type ModelRequest, type Tokenizer } from '@threadkeep/sdk';
import { cacheLifetime, countOverhead, toModelMessage } from '@threadkeep/transcript';
import { hashOf, sumOf } from '@threadkeep/util';
import { traitsOf } from '../traits.js';

/** A provider's prompt cache: a request is read from it as far as its whole messages begin a recent request. */
export class PrefixCache {
  readonly #lastUsed = new Map<string, number>();
  /** Most messages follow the same prefix in every request, and are hashed once. */
  readonly #hashed = new WeakMap<Message, { before: string; prefix: string }>();

  /** Splits a request's tokens into those that are cached and the rest, and caches it. */
  use(request: ModelRequest, tokenizer: Tokenizer, now: number): { input: number; cacheRead: number } {
    const { model, system, messages } = request;
    const tools = request.tools.map(({ name, description, parameters }) => [name, description, parameters]);
    let prefix = hashOf(modelName(model), tools, system);
    const prefixes = [prefix, ...messages.map((message) => (prefix = this.#extend(prefix, message)))];
    const sizes = [countOverhead(request, tokenizer), ...messages.map(tokenizer.countMessage)];

    const isCached = (each: string): boolean => now - (this.#lastUsed.get(each) ?? -Infinity) <= cacheLifetime(model);
    const matched = prefixes.findLastIndex(isCached) + 1;
    // A match that is too far back is not found, and only the system prompt, which has its own mark, is left.
    const found =
      prefixes.length - matched > (traitsOf(model).cache.lookBack ?? Infinity) ? Math.min(1, matched) : matched;
    for (const each of prefixes) this.#lastUsed.set(each, now);
    return { cacheRead: sumOf(sizes.slice(0, found), Number), input: sumOf(sizes.slice(found), Number) };
  }

  #extend(before: string, message: Message): string {
    const known = this.#hashed.get(message);
    if (known?.before === before) return known.prefix;
    const prefix = hashOf(before, message.role, toModelMessage(message)?.content);
    this.#hashed.set(message, { before, prefix });
    return prefix;
  }
}
