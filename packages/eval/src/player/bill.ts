import { count, table } from '@threadkeep/library/internal';
import { type Message, modelName, type ModelRequest, type Tokenizer } from '@threadkeep/sdk';
import { countOverhead, toModelMessage } from '@threadkeep/transcript';
import { type Counts, type Point, sum, sumBy } from '@threadkeep/usage';
import { hashOf } from '@threadkeep/util';

const CACHE_TTL_MS: number = 5 * 60_000;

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

const CACHE_READ_PRICE = 0.1;

/** `billedInput` is `input` plus the cached tokens at their lower price. */
type Line = Pick<Counts, 'calls' | 'input' | 'cacheRead' | 'output'> & { billedInput: number };

/** What a real model would be sent, in tokens. */
export interface Bill {
  estimated: true;
  cacheTtlMs: number;
  cacheReadPrice: number;
  total: Line;
  byPurpose: Record<string, Line>;
}

function lineOf({ calls, input, cacheRead, output }: Counts): Line {
  return { calls, input, cacheRead, output, billedInput: Math.round(input + cacheRead * CACHE_READ_PRICE) };
}

export function billFor(calls: readonly Point[]): Bill {
  const purposes = Object.entries(sumBy(calls, 'purpose'));
  return {
    estimated: true,
    cacheTtlMs: CACHE_TTL_MS,
    cacheReadPrice: CACHE_READ_PRICE,
    total: lineOf(sum(calls)),
    byPurpose: Object.fromEntries(purposes.map(([purpose, counts]) => [purpose, lineOf(counts)])),
  };
}

export function describeBill({ total, byPurpose }: Bill): string {
  const lines = Object.entries({ ...byPurpose, Total: total }).map(([name, line]) => [
    name,
    ...[line.calls, line.input, line.cacheRead, line.billedInput, line.output].map(count),
  ]);
  return [
    'An estimate of the bill with a real model and these settings, in tokens:',
    table([['Purpose', 'Calls', 'Uncached', 'Cached', 'Billed input', 'Output'], ...lines]),
    `It assumes a prompt cache that lasts ${CACHE_TTL_MS / 60_000} minutes and is read at ${CACHE_READ_PRICE} of the price.`,
  ].join('\n');
}
