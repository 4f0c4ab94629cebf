import { traitsOf } from '@threadkeep/formats';
import {
  definePlugin,
  type ModelInfo,
  modelName,
  type Models,
  type Plugin,
  type SessionRow,
  ThreadkeepError,
  z,
} from '@threadkeep/sdk';
import { BUNDLED, currentTrace, hashOf, modelSpan, outsideTrace, traced } from '@threadkeep/util';
import { BUILT_IN_APIS } from './apis/registry.js';
import { complete } from './call/complete.js';
import { Failure } from './call/failure.js';
import {
  agentModelNames,
  choiceFor,
  configuredNames,
  type ModelRef,
  parseName,
  pricedAs,
  unknownModel,
} from './config/names.js';
import { lookUp, withCost } from './config/prices.js';
import { callersTarget, configuredCache, describeTarget, type Target } from './config/target.js';
import { LearnedStore, recent } from './learned/store.js';
import { Windows } from './learned/windows.js';
import { Discovery } from './servers/discovery.js';
import { LocalServers } from './servers/local.js';
import { config, type ModelsApi, options } from './settings.js';

const sessionOf = (row?: Partial<SessionRow>): string | undefined => row?.sessionId && hashOf(row.sessionId);

function createModels(api: ModelsApi): Models {
  const discovery = new Discovery(api);
  const store = new LearnedStore(api);
  const windows = new Windows(api, discovery, store);
  const localServers = new LocalServers(api, discovery, windows);
  const services = { api, windows, store, localServers };
  const targets = recent<Target>();

  async function describe(ref: ModelRef): Promise<Target> {
    const name = `${ref.provider}/${ref.id}`;
    const target = targets.get(name) ?? (await describeTarget(api, ref));
    targets.set(name, target);
    return target;
  }

  async function targetFor(name: string): Promise<Target> {
    const ref = parseName(api.config, name);
    if (!ref) throw new ThreadkeepError('UNKNOWN_MODEL', unknownModel(api.config, name));
    await store.load();
    return describe(ref);
  }

  async function resolve(name: string, row?: Partial<SessionRow>): Promise<ModelInfo> {
    const target = await targetFor(name);
    await discovery.refresh(target);
    const { provider, id, entry, priceStepTokens } = target;
    // Only a server's own word tells that it is self-hosted, when the config has given it another name.
    // Hosted services run vLLM too.
    const { software } = discovery.report(target);
    const isOwn = software && (software !== 'vllm' || !provider.apiKey);
    const known = isOwn ? traitsOf({ provider: software, id, api: provider.api }) : target.traits;
    const traits = { ...target.traits, cache: configuredCache(api.config, target.name, known.cache, entry?.cost) };
    const { tokens: window, source: windowSource } = windows.usable(target, sessionOf(row));
    const contextWindow = Math.min(window, traits.maxInputTokens ?? Infinity);
    const info: ModelInfo = { provider: provider.id, id, api: provider.api, contextWindow, windowSource, traits };
    if (entry?.maxTokens) info.maxTokens = entry.maxTokens;
    if (priceStepTokens && priceStepTokens < contextWindow) info.priceStepTokens = priceStepTokens;
    if (traits.cache.ttlMs !== undefined) info.cacheTtlMs = traits.cache.ttlMs;
    return info;
  }

  /** A fallback or a session's choice may outlive its provider, and must not stop the session. */
  function isKnown(name: string): boolean {
    if (parseName(api.config, name)) return true;
    api.log.warn(`Skipping the unknown model "${name}".`);
    return false;
  }

  return {
    async chain(agentId, row) {
      const { primary, fallbacks = [] } = choiceFor(api.config, agentId);
      const override = row?.modelOverride && [row.providerOverride, row.modelOverride].filter(Boolean).join('/');
      const name = override && isKnown(override) ? override : primary;
      if (!name) {
        throw new ThreadkeepError(
          'NO_MODEL',
          'No model is set. Run "threadkeep init", or pass --model provider/id, such as --model openai/gpt-4o with OPENAI_API_KEY set or --model ollama/llama3.2, or set agents.defaults.model in the config.',
        );
      }
      // Side by side, since each may wait for its server.
      const [first, ...others] = await Promise.all([
        resolve(name, row),
        ...fallbacks.filter(isKnown).map((fallback) => resolve(fallback, row)),
      ]);
      const distinct = new Map(others.map((model) => [modelName(model), model]));
      distinct.delete(modelName(first));
      return [first, ...distinct.values()];
    },
    resolve,
    configured: (agentId) =>
      agentId === undefined ? configuredNames(api.config) : agentModelNames(api.config, agentId),
    async complete(request, options = {}) {
      const target = await targetFor(modelName(request.model));
      return localServers.send(target, request, options, (given) => complete(services, target, request, given));
    },
    async embed(request, { signal } = {}) {
      const { embed } = await import('./apis/embeddings.js');
      const target = await targetFor(request.model);
      // Documents are indexed in the background, for all sessions at once.
      const inTrace = request.purpose === 'query' ? currentTrace() : outsideTrace;
      const model = { provider: target.provider.id, id: target.id };
      return inTrace(() =>
        traced(
          () => modelSpan(model),
          () => embed(api, target, request, signal),
        ),
      );
    },
    async relay(call, options = {}) {
      const { relay } = await import('./relay/relay.js');
      return relay(services, await targetFor(modelName(call.request.model)), call, options);
    },
    async windowOf(model, row) {
      await store.load();
      return windows.assumed(callersTarget(model), sessionOf(row));
    },
    async listing(model) {
      const { window: contextWindow, priceStepTokens } = await lookUp(model);
      return { contextWindow, priceStepTokens };
    },
    cacheOf(model) {
      const refs = pricedAs(api.config, modelName(model));
      const entries = refs.map((ref) =>
        api.config['models.providers'][ref.provider]?.models.find(({ id }) => id === ref.id),
      );
      const cost = entries.find((entry) => entry?.cost)?.cost;
      const [{ provider, id } = model] = refs;
      return configuredCache(api.config, `${provider}/${id}`, traitsOf(model).cache, cost);
    },
    async noteOverflow(model, request, stated) {
      await store.load();
      windows.noteFailure(callersTarget(model), request, new Failure('overflow', '', stated), false);
    },
    async price(name, usage) {
      for (const ref of pricedAs(api.config, name)) {
        const target = await describe(ref);
        if (target.prices) return withCost(usage, target);
      }
      return usage;
    },
  };
}

export { BUILT_IN_APIS, uncallableModels } from './apis/registry.js';
export { listModels } from './servers/ask.js';
export { describeProvider, PRESETS, type Provider } from './config/providers.js';
export type { Settings as ModelSettings } from './settings.js';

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
