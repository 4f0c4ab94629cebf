import { type Message, type ModelRequest, modelName, type Tokenizer } from '@threadkeep/sdk';
import { countOverhead, toModelMessage } from '@threadkeep/transcript';
import { hashOf } from '@threadkeep/util';

export const CACHE_TTL_MS: number = 5 * 60_000;

/** A provider's prompt cache: a request is read from it as far as its whole messages begin a recent request. */
export class PrefixCache {
  readonly #lastUsed = new Map<string, number>();
  /** Most messages follow the same prefix in every request, and are hashed once. */
  readonly #hashed = new WeakMap<Message, { before: string; prefix: string }>();

  /** Splits a request's tokens into those that are cached and the rest, and caches it. */
  use(request: ModelRequest, tokenizer: Tokenizer, now: number): { input: number; cacheRead: number } {
    const split = { input: 0, cacheRead: 0 };
    const add = (prefix: string, tokens: number): void => {
      const isCached = now - (this.#lastUsed.get(prefix) ?? -Infinity) <= CACHE_TTL_MS;
      split[isCached ? 'cacheRead' : 'input'] += tokens;
      this.#lastUsed.set(prefix, now);
    };
    const tools = request.tools.map(({ name, description, parameters }) => [name, description, parameters]);
    let prefix = hashOf(modelName(request.model), tools, request.system);
    add(prefix, countOverhead(request, tokenizer));
    for (const message of request.messages) {
      prefix = this.#extend(prefix, message);
      add(prefix, tokenizer.countMessage(message));
    }
    return split;
  }

  #extend(before: string, message: Message): string {
    const known = this.#hashed.get(message);
    if (known?.before === before) return known.prefix;
    const prefix = hashOf(before, message.role, toModelMessage(message)?.content);
    this.#hashed.set(message, { before, prefix });
    return prefix;
  }
}
