import { type ModelInfo, type Models, modelName, ThreadkeepError } from '@threadkeep/sdk';
import { ModelClient } from './client.js';
import { agentModelNames, choiceFor, configuredNames, parseName, providerIds } from './names.js';
import type { ModelsApi } from './settings.js';
import { describeTarget, type Target } from './target.js';
import { Windows } from './windows.js';

export function createModels(api: ModelsApi): Models {
  const windows = new Windows(api);
  const client = new ModelClient(api, windows);
  const targets = new Map<string, Target>();

  async function targetFor(name: string): Promise<Target> {
    const cached = targets.get(name);
    if (cached) return cached;
    const ref = parseName(api.config, name);
    if (!ref) {
      throw new ThreadkeepError(
        'UNKNOWN_MODEL',
        `Unknown model "${name}". Write it as provider/id with one of the providers ${providerIds(api.config).join(', ')}, or add its provider under models.providers.`,
      );
    }
    await windows.load();
    const target = await describeTarget(api, ref);
    targets.set(name, target);
    return target;
  }

  async function resolve(name: string): Promise<ModelInfo> {
    const target = await targetFor(name);
    const { provider, id, entry } = target;
    const info = { provider: provider.id, id, api: provider.api, contextWindow: windows.usable(target) };
    return entry?.maxTokens ? { ...info, maxTokens: entry.maxTokens } : info;
  }

  /** A fallback or a session's choice may outlive its provider, and must not stop the session. */
  function isKnown(name: string): boolean {
    if (targets.has(name) || parseName(api.config, name)) return true;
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
          'No model is set. Pass --model provider/id, such as --model openai/gpt-4o with OPENAI_API_KEY set or --model ollama/llama3.2, or set agents.defaults.model in the config.',
        );
      }
      const chain: [ModelInfo, ...ModelInfo[]] = [await resolve(name)];
      for (const fallback of fallbacks.filter(isKnown)) {
        const model = await resolve(fallback);
        if (chain.every((other) => modelName(other) !== modelName(model))) chain.push(model);
      }
      return chain;
    },
    resolve,
    configured: (agentId) =>
      agentId === undefined ? configuredNames(api.config) : agentModelNames(api.config, agentId),
    complete: async (request, options = {}) =>
      client.complete(await targetFor(modelName(request.model)), request, options),
  };
}
