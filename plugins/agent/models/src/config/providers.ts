// Where each provider's requests go, and with which key.
import type { ModelEntry, ModelsApi, ProviderEntry } from '../settings.js';
import type { Target } from './target.js';

/** Where a provider's requests go, and with which key. */
export interface Provider {
  id: string;
  api: string;
  baseUrl: string;
  apiKey?: string;
  headers?: Record<string, string>;
  /** Where the user sets the key. */
  keySource: string;
  /** The vendor's own server would be called without a key. */
  lacksKey: boolean;
  /** Its operator chooses the window, so the catalogue does not know it. */
  selfHosted: boolean;
  isOllama: boolean;
  /** OpenAI's own server, under any provider id. */
  isOpenAi: boolean;
  isOpenRouter: boolean;
  compat?: ModelEntry['compat'];
}

interface Preset extends Pick<Provider, 'baseUrl' | 'compat'> {
  api?: string;
  urlVariable?: string;
  keyVariables?: string[];
  /** What `threadkeep init` offers. */
  suggestedModel?: string;
}

export const PRESETS: ReadonlyMap<string, Preset> = new Map<string, Preset>(
  Object.entries({
    openai: {
      baseUrl: 'https://api.openai.com/v1',
      urlVariable: 'OPENAI_BASE_URL',
      keyVariables: ['OPENAI_API_KEY'],
      suggestedModel: 'gpt-5.6',
      compat: { maxTokensField: 'max_completion_tokens' },
    },
    anthropic: {
      api: 'anthropic-messages',
      baseUrl: 'https://api.anthropic.com',
      urlVariable: 'ANTHROPIC_BASE_URL',
      keyVariables: ['ANTHROPIC_API_KEY'],
      suggestedModel: 'claude-sonnet-5',
    },
    google: {
      api: 'google-generative-ai',
      baseUrl: 'https://generativelanguage.googleapis.com/v1beta',
      keyVariables: ['GEMINI_API_KEY', 'GOOGLE_GENERATIVE_AI_API_KEY', 'GOOGLE_API_KEY'],
      suggestedModel: 'gemini-3.5-flash',
    },
    openrouter: {
      baseUrl: 'https://openrouter.ai/api/v1',
      keyVariables: ['OPENROUTER_API_KEY'],
      suggestedModel: 'anthropic/claude-sonnet-5',
    },
    mistral: {
      baseUrl: 'https://api.mistral.ai/v1',
      keyVariables: ['MISTRAL_API_KEY'],
      suggestedModel: 'mistral-large-latest',
      // Mistral reports usage unasked.
      compat: { supportsUsageInStreaming: false, supportsPromptCacheKey: true },
    },
    ollama: { baseUrl: 'http://127.0.0.1:11434', urlVariable: 'OLLAMA_HOST' },
    'llama.cpp': { baseUrl: 'http://127.0.0.1:8080/v1' },
  }),
);

/** Adds the API's version to a base URL that ends without one. */
export function versioned(baseUrl: string, version: string): string {
  return /\/v\d\w*$/.test(baseUrl) ? baseUrl : `${baseUrl}/${version}`;
}

/** Ollama's address may be a bare host, with or without a port. */
function ollamaUrl(address: string): string {
  if (address.includes('://')) return versioned(address, 'v1');
  return `http://${address}${/:\d+$/.test(address) ? '' : ':11434'}/v1`;
}

/** A config entry over the preset of the same id. Only that preset's variables are read, so no key goes astray. */
export function describeProvider(id: string, entry: ProviderEntry | undefined, env: ModelsApi['env']): Provider {
  const preset = PRESETS.get(id);
  const { urlVariable = '', keyVariables = [] } = preset ?? {};
  const address = (entry?.baseUrl || env[urlVariable] || preset?.baseUrl || '').replace(/\/+$/, '');
  const keyVariable = keyVariables.find((name) => env[name]) ?? keyVariables[0];
  const apiKey = entry?.apiKey || env[keyVariable ?? ''] || undefined;
  const host = URL.canParse(address) ? new URL(address).hostname : '';
  const isOpenAi = /(^|\.)api\.openai\.com$/.test(host);
  // OpenAI's current models take tools only through Responses, which many compatible servers lack.
  const api = entry?.api ?? preset?.api ?? (isOpenAi ? 'openai-responses' : 'openai-completions');
  const isOllama = id === 'ollama' || api === 'ollama' || /:11434(\/|$)/.test(address);
  return {
    id,
    // OpenClaw's name for Ollama's native API. The same server speaks OpenAI's format.
    api: api === 'ollama' ? 'openai-completions' : api,
    baseUrl: isOllama ? ollamaUrl(address) : address,
    apiKey,
    headers: entry?.headers,
    keySource: (!entry?.apiKey && keyVariable) || `models.providers.${id}.apiKey`,
    lacksKey: !apiKey && !entry?.headers && keyVariables.length > 0 && address === preset?.baseUrl,
    selfHosted: isOllama || id === 'llama.cpp',
    isOllama,
    isOpenAi,
    isOpenRouter: id === 'openrouter' || /(^|\.)openrouter\.ai$/.test(host),
    compat: preset?.compat,
  };
}

export const hasAddress = ({ baseUrl }: Provider): boolean => /^https?:/i.test(baseUrl) && URL.canParse(baseUrl);

/** Where an API takes its key, if not in `authorization`. */
const KEY_HEADERS: ReadonlyMap<string, string> = new Map([
  ['anthropic-messages', 'x-api-key'],
  ['google-generative-ai', 'x-goog-api-key'],
]);

/** For a request that no SDK makes. */
export function headersFor({ api, apiKey, headers }: Provider): Headers {
  const all = new Headers({ 'content-type': 'application/json' });
  const keyHeader = KEY_HEADERS.get(api);
  if (api === 'anthropic-messages') all.set('anthropic-version', '2023-06-01');
  if (apiKey) all.set(keyHeader ?? 'authorization', keyHeader ? apiKey : `Bearer ${apiKey}`);
  for (const [name, value] of Object.entries(headers ?? {})) all.set(name, value);
  return all;
}

/** A target for one call, with the caller's key. A configured header that would be sent in the key's place is left out. */
export function withKey(target: Target, apiKey: string | undefined): Target {
  if (!apiKey) return target;
  const { provider } = target;
  const keyHeader = KEY_HEADERS.get(provider.api) ?? 'authorization';
  const others = Object.entries(provider.headers ?? {}).filter(([name]) => name.toLowerCase() !== keyHeader);
  const keySource = 'the credentials of this call';
  return {
    ...target,
    provider: { ...provider, apiKey, headers: Object.fromEntries(others), keySource, lacksKey: false },
  };
}
