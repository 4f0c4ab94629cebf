import { definePlugin, type Plugin } from '@threadkeep/sdk';
import { BUNDLED } from '@threadkeep/util';

import { createTokenizer } from './tiktoken.js';

/** Counts tokens. */
export const tokenizer: Plugin = definePlugin({
  name: 'tokenizer',
  ...BUNDLED,
  provides: ['tokenizer'],
  setup(api) {
    const counter = createTokenizer();
    api.provide('tokenizer', counter);
    api.on('prepareContext', ({ messages }, { isScreening }) => (isScreening ? undefined : counter.prime?.(messages)), {
      order: 'pre',
    });
  },
});
