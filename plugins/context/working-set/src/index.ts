import { BUNDLED } from '@threadkeep/util';
import { definePlugin, type Plugin, type PluginApi, type ToolRole } from '@threadkeep/sdk';
import { carry } from './carry.js';
import { BUDGET_TOKENS, config, maskingOptions, options, type Settings } from './settings.js';
import { NAME, rowFields } from './state.js';
import { planView } from './working-set.js';

const MASKING = { plugin: 'compaction-masking', provider: 'masking' };

function install(
  api: PluginApi<typeof config>,
  chosen: Omit<Settings, 'roleOf' | 'timeZone'> & { toolRoles: Record<string, ToolRole> },
  isInForce: () => boolean,
): void {
  if (api.config['agents.defaults.compaction'].enabled === false) return;
  const roles = new Map(Object.entries(chosen.toolRoles));
  const settings: Settings = {
    ...chosen,
    roleOf: (name) => roles.get(name) ?? api.registered('tools').get(name)?.role,
    timeZone: api.config['agents.defaults.userTimezone'],
  };
  // First, so that any other plugin can overrule it.
  api.on('planView', (view, exchange) => (isInForce() ? planView(api, settings, view, exchange) : undefined), {
    order: 'pre',
  });
  api.on('carryOver', (given) => {
    const { countText: text, countMessage: message } = api.use('tokenizer');
    if (!isInForce()) return given;
    if (settings.restore) api.find('recall')?.prepare(given.session);
    return carry(given, settings, { text, message });
  });
}

/** Hides old tool output and summarises when that lowers the bill, keeps the agent's place, and restores unasked. */
export const workingSet: Plugin = definePlugin({
  name: NAME,
  ...BUNDLED,
  uses: ['tokenizer', 'recall'],
  rowFields,
  config,
  options,
  setup(api) {
    const { budgetTokens } = api.options;
    const isMasking = (): boolean =>
      api.config['agents.defaults.compaction'].provider === MASKING.provider &&
      api.registered('compactionProviders').has(MASKING.provider);
    if (budgetTokens !== 'off') install(api, { ...api.options, budgetTokens }, () => !isMasking());
  },
});

/** Registers `masking`: the working set, with a fixed number of results in view. */
export const compactionMasking: Plugin = definePlugin({
  name: MASKING.plugin,
  ...BUNDLED,
  uses: ['tokenizer', 'recall'],
  rowFields,
  config,
  options: maskingOptions,
  setup(api) {
    api.registerCompactionProvider({
      id: MASKING.provider,
      label: 'Stubs in place of old tool output, and a summary only when that is not enough',
      summarize: () => ({ mask: [] }),
    });
    if (api.config['agents.defaults.compaction'].provider !== MASKING.provider) return;
    const { keepTools, ...chosen } = api.options;
    const toolRoles = Object.fromEntries(keepTools.map((name) => [name, 'instructions' as const]));
    install(api, { ...chosen, budgetTokens: BUDGET_TOKENS, toolRoles }, () => true);
  },
});
