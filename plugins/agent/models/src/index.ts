import { definePlugin, type Plugin, z } from '@threadkeep/sdk';
import { BUNDLED } from '@threadkeep/util';
import { BUILT_IN_APIS } from './apis/registry.js';
import { createModels } from './service.js';
import { config, options } from './settings.js';

export { BUILT_IN_APIS } from './apis/registry.js';
export { listModels } from './servers/ask.js';
export { describeProvider, PRESETS, type Provider } from './config/providers.js';
export type { Settings as ModelSettings } from './settings.js';
export { uncallableModels } from './apis/registry.js';

/** Calls OpenAI, Anthropic, Gemini and OpenAI-compatible servers. */
export const models: Plugin = definePlugin({
  name: 'models',
  ...BUNDLED,
  uses: ['records', 'tokenizer'],
  provides: ['models'],
  config,
  options,
  setup(api) {
    const service = createModels(api);
    api.provide('models', service);
    for (const modelApi of BUILT_IN_APIS) api.registerModelApi(modelApi);
    api.registerMethod({
      name: 'models.get',
      description: 'One model, with its context window and where that comes from.',
      readOnly: true,
      params: z.strictObject({ model: z.string() }),
      run: ({ model }) => service.resolve(model),
    });
  },
});
