import { definePlugin, type Plugin, z } from '@threadkeep/sdk';
import { BUNDLED } from '@threadkeep/util';
import { createModels } from './service.js';
import { config, options } from './settings.js';

const named = z.string().optional();
/** The compaction and flush plugins own these keys. */
const housekeeping = z.object({
  model: named,
  memoryFlush: z.object({ enabled: z.boolean().optional(), model: named }).optional(),
});

/** Calls OpenAI, Anthropic, Gemini and OpenAI-compatible servers. */
export const models: Plugin = definePlugin({
  name: 'models',
  ...BUNDLED,
  uses: ['records', 'tokenizer'],
  provides: ['models'],
  config: { ...config, 'agents.defaults.compaction': housekeeping },
  options,
  setup(api) {
    const service = createModels(api);
    api.provide('models', service);
    api.registerMethod({
      name: 'models.get',
      description: 'One model, with its context window and where that comes from.',
      params: z.strictObject({ model: z.string() }),
      run: ({ model }) => service.resolve(model),
    });
    api.registerMethod({
      name: 'models.housekeeping',
      description: 'The models that the config names for summaries and for memory flushes.',
      params: z.strictObject({}),
      async run() {
        const { model, memoryFlush } = api.config['agents.defaults.compaction'];
        return { summary: model, flush: memoryFlush?.enabled === false ? undefined : memoryFlush?.model };
      },
    });
  },
});
