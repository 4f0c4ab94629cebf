import { formatCount } from '@threadkeep/util';
import type { Counts } from './counts.js';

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
