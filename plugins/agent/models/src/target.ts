import { lookUp, type Prices } from './catalogue.js';
import type { ModelRef } from './names.js';
import { describeProvider, PRESETS, type Provider } from './providers.js';
import type { ModelEntry, ModelsApi } from './settings.js';

/** Everything that the config and the catalogue say about one model. */
export interface Target {
  /** `provider/id`. */
  name: string;
  id: string;
  provider: Provider;
  /** Absent when the config does not list the model. */
  entry?: ModelEntry;
  compat: NonNullable<ModelEntry['compat']>;
  catalogueWindow?: number;
  prices?: Prices;
  /** Absent when the operator has chosen a size or a price. */
  priceStepTokens?: number;
}

/** A server of the operator's own on this machine, which has no list price. A preset's id marks a proxy to its vendor. */
const isOnThisMachine = ({ id, baseUrl }: Provider): boolean =>
  !PRESETS.has(id) && /^https?:\/\/(localhost|127[\d.]+|\[::1\])([:/]|$)/i.test(baseUrl);

export async function describeTarget(api: ModelsApi, ref: ModelRef): Promise<Target> {
  const providerEntry = api.config['models.providers'][ref.provider];
  const provider = describeProvider(ref.provider, providerEntry, api.env);
  const entry = providerEntry?.models.find(({ id }) => id === ref.id);
  const cost = entry?.cost;
  const isSized = Boolean(entry?.contextWindow ?? entry?.contextTokens);
  // Loading the catalogue takes some 50 ms, so it is skipped where it has nothing to add.
  const skipsCatalogue = provider.selfHosted || (isSized && (cost !== undefined || isOnThisMachine(provider)));
  const listed = skipsCatalogue ? {} : await lookUp(ref);
  const isChosen = isSized || cost || api.config['agents.defaults'].contextTokens;
  return {
    name: `${ref.provider}/${ref.id}`,
    id: ref.id,
    provider,
    entry,
    compat: { ...provider.compat, ...entry?.compat },
    catalogueWindow: isSized ? undefined : listed.window,
    prices: cost ? () => cost : listed.prices,
    priceStepTokens: isChosen ? undefined : listed.priceStepTokens,
  };
}
