import { definePlugin, type Plugin } from '@threadkeep/sdk';
import { BUNDLED } from '@threadkeep/util';
import { createModels } from './service.js';
import { config, options } from './settings.js';

/** Calls OpenAI, Anthropic, Gemini and OpenAI-compatible servers. */
export const models: Plugin = definePlugin({
  name: 'models',
  ...BUNDLED,
  uses: ['records', 'tokenizer'],
  provides: ['models'],
  config,
  options,
  setup: (api) => api.provide('models', createModels(api)),
});
