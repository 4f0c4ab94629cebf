import { definePlugin, type Plugin } from '@threadkeep/sdk';
import { BUNDLED } from '@threadkeep/util';
import { counters } from './counters.js';
import { createTokenizer } from './tiktoken.js';

/** Counts tokens, and keeps each row's counters. */
export const tokenizer: Plugin = definePlugin({
  name: 'tokenizer',
  ...BUNDLED,
  provides: ['tokenizer'],
  setup(api) {
    const counter = createTokenizer();
    api.provide('tokenizer', counter);
    api.on('prepareContext', ({ messages }) => counter.prime?.(messages), { order: 'pre' });
    api.on(
      'afterTurn',
      async (turn, outcome) => {
        await turn.session.commit({ patch: counters(outcome, counter) });
      },
      { order: 'pre' },
    );
  },
});
