import { count, table } from '@threadkeep/library/internal';
import { type Counts, type Point, sum, sumBy } from '@threadkeep/usage';
import { CACHE_TTL_MS } from './prefix-cache.js';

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
