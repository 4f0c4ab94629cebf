import { createHash } from 'node:crypto';
import { type ModelRequest, modelName, type Tokenizer } from '@threadkeep/sdk';
import { countOverhead, toModelMessage } from '@threadkeep/transcript';

export const CACHE_TTL_MS: number = 5 * 60_000;

/** A provider's prompt cache: a request is read from it as far as its whole messages begin a recent request. */
export class PrefixCache {
  readonly #lastUsed = new Map<string, number>();

  /** Splits a request's tokens into those that are cached and the rest, and caches it. */
  use(request: ModelRequest, tokenizer: Tokenizer, now: number): { input: number; cacheRead: number } {
    const tools = request.tools.map(({ name, description, parameters }) => [name, description, parameters]);
    const parts = [
      { value: [modelName(request.model), tools, request.system], tokens: countOverhead(request, tokenizer) },
      ...request.messages.map((message) => ({
        value: [message.role, toModelMessage(message)?.content],
        tokens: tokenizer.countMessage(message),
      })),
    ];
    const hash = createHash('sha256');
    const split = { input: 0, cacheRead: 0 };
    for (const { value, tokens } of parts) {
      const prefix = hash.update(JSON.stringify(value)).copy().digest('base64');
      const isCached = now - (this.#lastUsed.get(prefix) ?? -Infinity) <= CACHE_TTL_MS;
      split[isCached ? 'cacheRead' : 'input'] += tokens;
      this.#lastUsed.set(prefix, now);
    }
    return split;
  }
}
