// Which model a name means, and which models an agent has.
import { identify } from '@threadkeep/formats';
import { normalizeAgentId } from '@threadkeep/sdk';
import type { ModelChoice, Settings } from '../settings.js';
import { PRESETS } from './providers.js';

/** A model of a provider that is configured or built in. */
export interface ModelRef {
  provider: string;
  id: string;
}

function providerIds(settings: Settings): string[] {
  const builtIn = settings['models.mode'] === 'replace' ? [] : PRESETS.keys();
  return [...new Set([...Object.keys(settings['models.providers']), ...builtIn])];
}

export function unknownModel(settings: Settings, name: string): string {
  return `Unknown model "${name}". Write it as provider/id with one of the providers ${providerIds(settings).join(', ')}, or add its provider under models.providers.`;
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

/** Where to look for the price of a model that the config or an SDK has named, the likeliest first. */
export function pricedAs(settings: Settings, name: string): ModelRef[] {
  const configured = parseName(settings, name);
  if (configured) return [configured];
  const [, sdkProvider = '', sdkId = ''] = /^([^/]*)\/(.*)$/.exec(name) ?? [];
  const { provider, id } = identify({ provider: sdkProvider, id: sdkId, api: 'ai-sdk' });
  const sold = parseName(settings, `${provider}/${id}`) ?? { provider, id };
  const entries = Object.entries(settings['models.providers'])
    .filter(([, { models }]) => models.some((entry) => entry.id === id && entry.cost))
    .map(([listedUnder]) => ({ provider: listedUnder, id }));
  if (entries.some((entry) => entry.provider === sold.provider)) return [sold];
  // The Agents SDK does not tell its provider, so the catalogue's is only a guess.
  return sdkProvider === 'openai-agents' ? [...entries, sold] : [sold, ...entries];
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

function fullNames(settings: Settings, names: readonly string[]): string[] {
  const refs = names.flatMap((name) => parseName(settings, name) ?? []);
  return [...new Set(refs.map(({ provider, id }) => `${provider}/${id}`))];
}

function namesIn(choice: ModelChoice): string[] {
  const { primary = [], fallbacks = [] } = normalizeChoice(choice);
  return [primary, fallbacks].flat();
}

/** The agents' models and their fallbacks, as the config writes them. */
export function chosenNames(settings: Settings): string[] {
  return [settings['agents.defaults'], ...settings['agents.list']].flatMap(({ model }) => namesIn(model));
}

export function configuredNames(settings: Settings): string[] {
  return fullNames(settings, [
    ...chosenNames(settings),
    ...Object.keys(settings['agents.defaults'].models),
    ...listedNames(settings),
  ]);
}

/** Its own model and fallbacks, and those of `agents.defaults.models` that are not at a provider of other agents alone. */
export function agentModelNames(settings: Settings, agentId: string): string[] {
  const providerOf = (name: string): string | undefined => parseName(settings, name)?.provider;
  const own = namesIn(choiceFor(settings, agentId));
  const ownProviders = own.map(providerOf);
  const takenProviders = settings['agents.list'].flatMap(({ model }) => namesIn(model)).map(providerOf);
  const hasOwnModel =
    choiceFor(settings, agentId).primary !== normalizeChoice(settings['agents.defaults'].model).primary;
  const isOffered = (name: string): boolean =>
    ownProviders.includes(providerOf(name)) || (!hasOwnModel && !takenProviders.includes(providerOf(name)));
  return fullNames(settings, [...own, ...Object.keys(settings['agents.defaults'].models).filter(isOffered)]);
}
