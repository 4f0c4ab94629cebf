import { traitsOf } from '@threadkeep/formats';
import { count, table } from '@threadkeep/library/internal';
import type { ModelInfo } from '@threadkeep/sdk';
import { cacheLifetime } from '@threadkeep/transcript';
import { type Counts, sum, sumBy } from '@threadkeep/usage';
import { sumOf } from '@threadkeep/util';
import type { Playback } from './player.js';

/** `billedInput` is `input` at the price of a cache write, and the cached tokens at that of a read. */
type Line = Pick<Counts, 'calls' | 'input' | 'cacheRead' | 'output'> & { billedInput: number };

/** What a real model would be sent, in tokens. */
export interface Bill {
  estimated: true;
  /** Billed input, and what housekeeping wrote, in tokens of plain input. The recorded answers are the same under any policy. */
  cost: number;
  steps: number;
  misses: number;
  cacheTtlMs: number;
  cacheReadPrice: number;
  cacheWritePrice: number;
  outputPrice: number;
  total: Line;
  byPurpose: Record<string, Line>;
}

/** One bill for some recordings that were played with a model. */
export function billFor(played: readonly Pick<Playback, 'calls' | 'steps' | 'misses'>[], model: ModelInfo): Bill {
  const { cache, outputPrice } = traitsOf(model);
  const { readPrice, writePrice } = cache;
  function lineOf({ calls, input, cacheRead, output }: Counts): Line {
    return { calls, input, cacheRead, output, billedInput: Math.round(input * writePrice + cacheRead * readPrice) };
  }
  const calls = played.flatMap((each) => each.calls);
  const total = lineOf(sum(calls));
  return {
    estimated: true,
    cost: total.billedInput + outputPrice * sum(calls.filter(({ purpose }) => purpose !== 'turn')).output,
    steps: sumOf(played, ({ steps }) => steps),
    misses: sumOf(played, ({ misses }) => misses),
    cacheTtlMs: cacheLifetime(model),
    cacheReadPrice: readPrice,
    cacheWritePrice: writePrice,
    outputPrice,
    total,
    byPurpose: Object.fromEntries(
      Object.entries(sumBy(calls, 'purpose')).map(([name, counts]) => [name, lineOf(counts)]),
    ),
  };
}

/** A table of bills. The first is the one that the others are compared with. */
export function billRows(bills: readonly (readonly [name: string, bill: Bill])[]): string[][] {
  const baseline = bills[0]?.[1].cost ?? 0;
  const rows = bills.map(([name, { cost, steps, misses }]) => [
    name,
    count(cost),
    cost > 0 ? (baseline / cost).toFixed(2) : '–',
    `${(steps > 0 ? (100 * misses) / steps : 0).toFixed(1)}%`,
  ]);
  return [['Policy', 'Bill', 'Times cheaper', 'Steps that miss'], ...rows];
}

export const billHeading = ({ steps, cacheTtlMs, cacheReadPrice, cacheWritePrice, outputPrice }: Bill): string =>
  [
    `An estimate of the bill for ${count(steps)} steps, in tokens of plain input. A step that lacks what it used pays to fetch it again.`,
    `It assumes a prompt cache that lasts ${cacheTtlMs / 60_000} minutes, is read at ${cacheReadPrice} of the price and written at ${cacheWritePrice}.`,
    `The bill is the billed input, plus the output of summaries and other housekeeping at ${outputPrice} times the price.`,
  ].join('\n');

export function describePurposes({ total, byPurpose }: Bill): string {
  const lines = Object.entries({ ...byPurpose, Total: total }).map(([name, line]) => [
    name,
    ...[line.calls, line.input, line.cacheRead, line.billedInput, line.output].map(count),
  ]);
  return table([['Purpose', 'Calls', 'Uncached', 'Cached', 'Billed input', 'Output'], ...lines]);
}
