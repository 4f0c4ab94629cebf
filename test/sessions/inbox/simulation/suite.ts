import { expect, test } from 'vitest';
import { interceptDisks } from './disk.js';
import { MESSAGES_PER_SEED, simulate } from './world.js';

// PIPELINE_MESSAGES=10000 makes a long run, from PIPELINE_SEED on.
const { PIPELINE_MESSAGES, PIPELINE_SEED = 1 } = process.env;
const isLongRun = PIPELINE_MESSAGES !== undefined;
const MAX_VIOLATIONS = 10;

/** Plays seeds side by side, since each spends most of its time waiting for a retry. */
export async function playSeeds({ seeds, atOnce, database, sabotage, enough = MAX_VIOLATIONS }) {
  const totals = {};
  const tally = (group, name) => void ((totals[group] ??= {})[name] = (totals[group][name] ?? 0) + 1);
  const violations = [];
  const restore = interceptDisks();
  let played = 0;
  const player = async () => {
    while (played < seeds && violations.length < enough)
      violations.push(
        ...(await simulate(Number(PIPELINE_SEED) + played++, { database: database?.(), sabotage, tally })),
      );
  };
  await Promise.all(Array.from({ length: atOnce }, player)).finally(restore);
  return { violations, totals, messages: played * MESSAGES_PER_SEED };
}

export function simulationTest(options) {
  test('every acknowledged message has one outcome, and its answer comes once and in order', {
    timeout: isLongRun ? 0 : 240_000,
  }, async () => {
    const seeds = isLongRun ? Math.ceil(PIPELINE_MESSAGES / MESSAGES_PER_SEED) : options.atOnce;
    const { violations, totals, messages } = await playSeeds({ ...options, seeds });
    if (isLongRun) console.log(`${messages} messages`, totals);
    expect(violations).toEqual([]);
    // A simulation that no longer gets to the hard parts proves nothing.
    expect(Object.keys(totals.faults).length).toBeGreaterThanOrEqual(7);
    expect(Object.keys(totals['faults by step'])).toHaveLength(4);
  });
}
