import { lookUp, type Prices } from './catalogue.js';
import type { ModelRef } from './names.js';
import { describeProvider, type Provider } from './providers.js';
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
}

export async function describeTarget(api: ModelsApi, ref: ModelRef): Promise<Target> {
  const providerEntry = api.config['models.providers'][ref.provider];
  const provider = describeProvider(ref.provider, providerEntry, api.env);
  const entry = providerEntry?.models.find(({ id }) => id === ref.id);
  const listed = entry?.contextWindow || entry?.contextTokens || provider.selfHosted ? {} : await lookUp(ref);
  const cost = entry?.cost;
  return {
    name: `${ref.provider}/${ref.id}`,
    id: ref.id,
    provider,
    entry,
    compat: { ...provider.compat, ...entry?.compat },
    catalogueWindow: listed.window,
    prices: cost ? () => cost : listed.prices,
  };
}
