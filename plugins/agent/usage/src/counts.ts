import { figuresOf } from '@threadkeep/conventions';
import type { CallPurpose, Usage } from '@threadkeep/sdk';
import { formatCount } from '@threadkeep/util';

/** What some model calls used. `input` leaves out the tokens that were read from or written to a cache. */
export interface Counts {
  calls: number;
  input: number;
  cacheRead: number;
  cacheWrite: number;
  output: number;
  /** Dollars for the calls that have a price; null if none has. */
  cost: number | null;
  /** Calls that `cost` leaves out. */
  unpricedCalls: number;
  /** Calls for which the provider gave no token counts. They are unpriced too. */
  unreportedCalls: number;
}

/** The calls of one purpose and model, from `at` for `spanMs`. */
export interface Point extends Counts {
  at: number;
  spanMs: number;
  purpose: CallPurpose;
  model: string;
}

const SUMMED = ['calls', 'input', 'cacheRead', 'cacheWrite', 'output', 'unpricedCalls', 'unreportedCalls'] as const;
const MINUTE = 60_000;
const HOUR = 60 * MINUTE;
const DAY = 24 * HOUR;

/** Points older than `afterMs` are merged to `spanMs`. Coarsest first; each span is a multiple of the next. */
const RESOLUTIONS = [
  { afterMs: 90 * DAY, spanMs: 30 * DAY },
  { afterMs: 2 * DAY, spanMs: DAY },
  { afterMs: HOUR, spanMs: HOUR },
];

const floorTo = (time: number, spanMs: number): number => Math.floor(time / spanMs) * spanMs;

export function pointOf(now: number, call: { purpose: CallPurpose; model: string; usage: Usage }): Point {
  const { tokens, cost } = figuresOf(call.usage);
  return {
    at: floorTo(now, MINUTE),
    spanMs: MINUTE,
    purpose: call.purpose,
    model: call.model,
    calls: 1,
    ...tokens,
    cost: cost ?? null,
    unpricedCalls: cost === undefined ? 1 : 0,
    unreportedCalls: Object.values(tokens).some((count) => count > 0) ? 0 : 1,
  };
}

export function sum(parts: readonly Counts[]): Counts {
  const tokens = { input: 0, cacheRead: 0, cacheWrite: 0, output: 0 };
  const total: Counts = { calls: 0, ...tokens, cost: null, unpricedCalls: 0, unreportedCalls: 0 };
  for (const part of parts) {
    for (const field of SUMMED) total[field] += part[field];
    if (part.cost !== null) total.cost = (total.cost ?? 0) + part.cost;
  }
  return total;
}

export function sumBy(points: readonly Point[], field: 'purpose' | 'model'): Record<string, Counts> {
  const names = new Set(points.map((point) => point[field]));
  return Object.fromEntries([...names].map((name) => [name, sum(points.filter((point) => point[field] === name))]));
}

/** Merges points, the older ones into longer spans, so that their number does not grow with the calls. Oldest first. */
export function condense(points: readonly Point[]): Point[] {
  const newest = points.reduce((latest, { at }) => Math.max(latest, at), 0);
  const merged = new Map<string, Point>();
  for (const point of points) {
    const resolution = RESOLUTIONS.find(({ afterMs, spanMs }) => point.at < floorTo(newest - afterMs, spanMs));
    const spanMs = Math.max(point.spanMs, resolution?.spanMs ?? MINUTE);
    const place = { at: floorTo(point.at, spanMs), spanMs, purpose: point.purpose, model: point.model };
    const id = Object.values(place).join(' ');
    const earlier = merged.get(id);
    merged.set(id, { ...place, ...sum(earlier ? [earlier, point] : [point]) });
  }
  return [...merged.values()].sort((a, b) => a.at - b.at);
}

const calls = (value: number): string => `${formatCount(value)} ${value === 1 ? 'call' : 'calls'}`;

function dollars(cost: number): string {
  if (cost < 0.0001) return 'under $0.0001';
  return `$${cost.toFixed(cost < 1 ? 4 : 2)}`;
}

/** An unknown price is never shown as zero. */
export function describeCost({ cost, unpricedCalls }: Counts): string {
  if (cost === null) return unpricedCalls > 0 ? 'unpriced' : '-';
  return unpricedCalls > 0 ? `${dollars(cost)} + ${calls(unpricedCalls)} unpriced` : dollars(cost);
}

function line(name: string, counts: Counts): string {
  const prompt = counts.input + counts.cacheRead + counts.cacheWrite;
  const tokens = `${formatCount(prompt)} tokens in (${formatCount(counts.cacheRead)} from cache), ${formatCount(counts.output)} out`;
  return `${name}: ${calls(counts.calls)}, ${tokens}, ${describeCost(counts)}`;
}

/** The answer to `/usage`. */
export function describeUsage(total: Counts, byPurpose: Record<string, Counts>): string {
  if (total.calls === 0) return 'This session has made no model calls yet.';
  const lines = [line('This session, across resets', total)];
  for (const [purpose, counts] of Object.entries(byPurpose)) lines.push(line(`- ${purpose}`, counts));
  if (total.unreportedCalls > 0) lines.push(`The provider gave no token counts for ${calls(total.unreportedCalls)}.`);
  return lines.join('\n');
}
