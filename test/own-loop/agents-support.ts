import { OpenAIProvider, setTracingDisabled } from '@openai/agents';
import OpenAI from 'openai';
import { provider } from './support.js';

setTracingDisabled(true);

/** A strict double, the SDK's own provider for it, and the settings that it needs. */
export async function agentsProvider({ api = 'openai-responses', ...options } = {}) {
  const served = await provider({ api, ...options });
  const useResponses = api === 'openai-responses';
  const client = { baseURL: served.server.baseUrl, apiKey: 'test', maxRetries: 0 };
  const openAIClient = new OpenAI(client);
  const modelSettings = useResponses
    ? { store: false, providerData: { include: ['reasoning.encrypted_content'] } }
    : {};
  return { ...served, models: new OpenAIProvider({ openAIClient, useResponses }), modelSettings };
}
