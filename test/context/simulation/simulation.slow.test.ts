import { afterAll, expect, test, vi } from 'vitest';
import { isExhaustive } from '../../support/sweeps.js';
import { converse } from './conversation.js';
import { watchDeadlines } from './stalls.js';

// SIMULATION_TURNS=100000 makes a long run. SIMULATION_SEED=7 replays that seed, or starts a long run from it.
const { SIMULATION_TURNS, SIMULATION_SEED } = process.env;
const isQuick = !SIMULATION_TURNS && !SIMULATION_SEED;
/** Every wire double, and the largest window. */
const QUICK_SEEDS = isExhaustive ? [1, 2, 3, 4, 5, 6, 7, 12, 18, 24, 30] : [6, 7, 12, 18, 24, 30];
const MAX_FAILURES = 10;

const totals = { turns: {} };
const tally = (group, name) => void ((totals[group] ??= {})[name] = (totals[group][name] ?? 0) + 1);
const turns = () => Object.values(totals.turns).reduce((sum, count) => sum + count, 0);

watchDeadlines();
afterAll(() => void vi.unstubAllGlobals());

test.runIf(isQuick)('a quick set of conversations keeps every invariant', { timeout: 180_000 }, async () => {
  for (const seed of QUICK_SEEDS) await converse(seed, tally);

  // A simulation that no longer gets to the hard parts proves nothing.
  // Whether a summary for cost falls due as well depends on when background work ends, which no seed decides.
  expect(Object.keys(totals.compactions)).toEqual(expect.arrayContaining(['bytes', 'manual', 'overflow', 'threshold']));
  expect(Object.keys(totals.requests)).toHaveLength(6);
  for (const count of [totals.summaries.degraded, totals.flushes.done, totals.turns.aborted])
    expect(count).toBeGreaterThan(0);
});

test.skipIf(isQuick)('the chosen conversations keep every invariant', { timeout: 0 }, async () => {
  const first = Number(SIMULATION_SEED ?? 1);
  let seed = first;
  const failures = [];
  do {
    await converse(seed++, tally).catch(({ message }) => {
      console.error(message);
      failures.push(message);
    });
  } while (turns() < Number(SIMULATION_TURNS ?? 0) && failures.length < MAX_FAILURES);

  console.log(`${turns()} turns, seeds ${first} to ${seed - 1}`, totals);
  expect(failures).toEqual([]);
});
