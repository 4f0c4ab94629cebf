// All that the config, the catalogue and the table of traits say about one model.
import type { LanguageModelV3CallOptions } from '@ai-sdk/provider';
import { traitsOf } from '@threadkeep/formats';
import { type CacheTraits, type ModelInfo, modelName, type ModelTraits } from '@threadkeep/sdk';
import { mergeJson } from '@threadkeep/util';
import type { ModelEntry, ModelsApi, ParamsEntry, Settings } from '../settings.js';
import type { ModelRef } from './names.js';
import { lookUp, type Prices } from './prices.js';
import { describeProvider, PRESETS, type Provider } from './providers.js';

/** Everything that the config and the catalogue say about one model. */
export interface Target {
  /** `provider/id`. */
  name: string;
  id: string;
  provider: Provider;
  /** Absent when the config does not list the model. */
  entry?: ModelEntry;
  compat: NonNullable<ModelEntry['compat']>;
  traits: ModelTraits;
  catalogueWindow?: number;
  prices?: Prices;
  /** Absent when the operator has chosen a size or a price. */
  priceStepTokens?: number;
}

/** A server of the operator's own on this machine, which has no list price. A preset's id marks a proxy to its vendor. */
const isOnThisMachine = ({ id, baseUrl }: Provider): boolean =>
  !PRESETS.has(id) && /^https?:\/\/(localhost|127[\d.]+|\[::1\])([:/]|$)/i.test(baseUrl);

/** The table knows a service by its usual name, whatever id the config gives it. */
function usualName({ id, baseUrl, isOllama, isOpenAi, isOpenRouter }: Provider): string {
  if (isOllama) return 'ollama';
  if (isOpenRouter) return 'openrouter';
  if (isOpenAi) return 'openai';
  return /deepseek/i.test(baseUrl) ? 'deepseek' : id;
}

/** The table's traits, less what does not hold at this server or what the config corrects. */
function traitsAt(provider: Provider, id: string, compat: Target['compat']): ModelTraits {
  // A copy, since the table's answer is shared.
  const traits = { ...traitsOf({ provider: usualName(provider), id, api: provider.api }) };
  if (provider.selfHosted && traits.passesBack === 'reasoning_content') delete traits.passesBack;
  traits.needsAnswerAfterResults = compat.requiresAssistantAfterToolResult ?? traits.needsAnswerAfterResults;
  if (provider.api === 'openai-completions' && compat.cacheControlFormat === 'anthropic')
    traits.cache = { ...traits.cache, kind: 'marks' };
  return traits;
}

export async function describeTarget(api: ModelsApi, ref: ModelRef): Promise<Target> {
  const providerEntry = api.config['models.providers'][ref.provider];
  const provider = describeProvider(ref.provider, providerEntry, api.env);
  const entry = providerEntry?.models.find(({ id }) => id === ref.id);
  const compat = { ...provider.compat, ...entry?.compat };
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
    compat,
    traits: traitsAt(provider, ref.id, compat),
    catalogueWindow: isSized ? undefined : listed.window,
    prices: cost ? () => cost : listed.prices,
    priceStepTokens: isChosen ? undefined : listed.priceStepTokens,
  };
}

/** A model that only a caller's own loop calls. Its window is as good as configured, and it has no address. */
export function callersTarget(model: ModelInfo): Target {
  const { id, contextWindow } = model;
  const provider = { ...describeProvider(model.provider, undefined, {}), baseUrl: '' };
  // Named apart from a model of the config, which may be at another server.
  const name = `${modelName(model)} (the caller’s)`;
  return { name, id, provider, entry: { id, contextWindow }, compat: {}, traits: traitsOf(model) };
}

export type Sampling = Pick<
  LanguageModelV3CallOptions,
  'temperature' | 'topP' | 'topK' | 'frequencyPenalty' | 'presencePenalty' | 'seed' | 'stopSequences'
>;

/** What the config asks of every call to one model. */
export interface Params {
  sampling: Sampling;
  maxTokens?: number;
  /** Absent, the short cache is used where it pays. */
  cacheRetention?: 'none' | 'short' | 'long';
  /** Laid over the request's body. */
  extraBody: Record<string, unknown>;
}

/** Gives each setting one name. */
function normalize(entry: ParamsEntry = {}): Record<string, unknown> {
  const { stop, chat_template_kwargs: templateArguments } = entry;
  return {
    sampling: {
      temperature: entry.temperature,
      topP: entry.topP ?? entry.top_p,
      topK: entry.topK ?? entry.top_k,
      frequencyPenalty: entry.frequencyPenalty ?? entry.frequency_penalty,
      presencePenalty: entry.presencePenalty ?? entry.presence_penalty,
      seed: entry.seed,
      stopSequences: typeof stop === 'string' ? [stop] : stop,
    },
    maxTokens: entry.maxTokens ?? entry.max_tokens,
    cacheRetention: entry.cacheRetention ?? (entry.cacheControlTtl === '1h' ? 'long' : undefined),
    extraBody: mergeJson({ chat_template_kwargs: templateArguments }, entry.extra_body ?? entry.extraBody ?? {}),
  };
}

/** The model's own `params` over those of `agents.defaults`. */
export function paramsFor(settings: Settings, target: Pick<Target, 'name'>): Params {
  const { models, params } = settings['agents.defaults'];
  const key = Object.keys(models).find((name) => name.toLowerCase() === target.name.toLowerCase());
  const own = (models[target.name] ?? models[key ?? ''])?.params;
  return mergeJson(normalize(params), normalize(own)) as unknown as Params;
}

/** A model's cache under the config: its entry's prices, and the lifetime that is asked for, which is 0 if it has none. */
export function configuredCache(
  settings: Settings,
  name: string,
  known: CacheTraits,
  cost: ModelEntry['cost'],
): CacheTraits {
  const { cacheRetention } = paramsFor(settings, { name });
  const cache = { ...known };
  if (cacheRetention === 'none' && cache.kind !== 'automatic') cache.ttlMs = 0;
  if (cacheRetention === 'long') {
    cache.ttlMs = cache.longTtlMs ?? cache.ttlMs;
    cache.writePrice = cache.longWritePrice ?? cache.writePrice;
  }
  // Configs write 0 for a price that they do not know.
  if (cost?.input && cost.cacheRead) cache.readPrice = cost.cacheRead / cost.input;
  if (cost?.input && cost.cacheWrite) cache.writePrice = cost.cacheWrite / cost.input;
  return cache;
}
