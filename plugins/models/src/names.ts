import { normalizeAgentId } from '@threadkeep/sdk';
import { PRESETS } from './providers.js';
import type { ModelChoice, Settings } from './settings.js';

/** A model of a provider that is configured or built in. */
export interface ModelRef {
  provider: string;
  id: string;
}

export function providerIds(settings: Settings): string[] {
  return [...new Set([...Object.keys(settings['models.providers']), ...PRESETS.keys()])];
}

function listedNames(settings: Settings): string[] {
  return Object.entries(settings['models.providers']).flatMap(([provider, { models }]) =>
    models.map(({ id }) => `${provider}/${id}`),
  );
}

/** Reads an alias, a `provider/id`, or the bare id of a listed model. An id may itself hold slashes. */
export function parseName(settings: Settings, name: string): ModelRef | undefined {
  const split = (full = ''): ModelRef | undefined => {
    const [, prefix = '', id = ''] = /^([^/]+)\/(.+)$/.exec(full) ?? [];
    const provider = providerIds(settings).find((known) => known.toLowerCase() === prefix.toLowerCase());
    return provider ? { provider, id } : undefined;
  };
  const aliased = Object.entries(settings['agents.defaults'].models).find(
    ([, { alias }]) => alias?.toLowerCase() === name.toLowerCase(),
  );
  return split(aliased?.[0] ?? name) ?? split(listedNames(settings).find((full) => split(full)?.id === name));
}

function normalizeChoice(choice: ModelChoice): { primary?: string; fallbacks?: string[] } {
  return typeof choice === 'string' ? { primary: choice } : (choice ?? {});
}

/** An agent with a model of its own does not inherit the default fallbacks, which may be another vendor's. */
export function choiceFor(settings: Settings, agentId: string): { primary?: string; fallbacks?: string[] } {
  const agent = settings['agents.list'].find(({ id }) => normalizeAgentId(id) === normalizeAgentId(agentId));
  const own = normalizeChoice(agent?.model);
  return own.primary ? own : { ...normalizeChoice(settings['agents.defaults'].model), ...own };
}

export function configuredNames(settings: Settings): string[] {
  const defaults = settings['agents.defaults'];
  const chosen = [defaults, ...settings['agents.list']].flatMap(({ model }) => {
    const { primary = [], fallbacks = [] } = normalizeChoice(model);
    return [primary, fallbacks].flat();
  });
  const refs = [...chosen, ...Object.keys(defaults.models)].flatMap((name) => parseName(settings, name) ?? []);
  return [...new Set([...refs.map(({ provider, id }) => `${provider}/${id}`), ...listedNames(settings)])];
}
