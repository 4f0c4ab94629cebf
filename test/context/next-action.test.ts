import fc from 'fast-check';
import { expect, test } from 'vitest';
import { nextAction } from '../../plugins/context/compaction/src/next-action.js';

const tokens = fc.nat(20_000);
const flags = ['isAwaited', 'isOutgrown', 'mayStart', 'isPaused', 'isRequested', 'hasAnswer', 'rewindsEveryTurn'];
const states = fc.record({
  ...Object.fromEntries(flags.map((name) => [name, fc.boolean()])),
  ...Object.fromEntries(
    ['size', 'threshold', 'tail', 'messageTokens', 'growth', 'lastStep'].map((name) => [name, tokens]),
  ),
  summary: fc.constantFrom('none', 'writing', 'ready'),
});

test('the scheduler commits only what is ready, starts no second summary, and never idles over the threshold', () => {
  for (const state of fc.sample(states, { seed: 3, numRuns: 5000 })) {
    const action = nextAction(state);
    const isOver = state.size > state.threshold;
    const broken = [
      action.type === 'commit' && state.summary !== 'ready',
      action.type === 'start' && !(state.mayStart && action.tailShare >= 0 && action.tailShare <= 1),
      action.type === 'start' && state.summary !== 'none' && !(isOver && state.isOutgrown),
      ['wait', 'rest'].includes(action.type) && isOver && state.mayStart && !state.isPaused,
    ];
    if (broken.includes(true)) expect.unreachable(JSON.stringify({ state, action }));
  }
});
