import { type PluginApi, z } from '@threadkeep/sdk';

const tokens = z.int().positive().optional();
const price = z.number().default(0);

const modelEntry = z.object({
  id: z.string(),
  name: z.string().optional(),
  contextWindow: tokens,
  contextTokens: tokens,
  maxTokens: tokens,
  reasoning: z.boolean().optional(),
  input: z.array(z.string()).optional(),
  cost: z.object({ input: price, output: price, cacheRead: price, cacheWrite: price }).optional(),
  compat: z
    .looseObject({
      supportsUsageInStreaming: z.boolean().optional(),
      supportsReasoningEffort: z.boolean().optional(),
      requiresAssistantAfterToolResult: z.boolean().optional(),
      maxTokensField: z.enum(['max_tokens', 'max_completion_tokens']).optional(),
    })
    .optional(),
});

const providerEntry = z.object({
  baseUrl: z.string().optional(),
  apiKey: z.string().optional(),
  headers: z.record(z.string(), z.string()).optional(),
  // Any name is valid here, so that an OpenClaw config with a provider we cannot call still loads.
  api: z.string().optional(),
  models: z.array(modelEntry).default([]),
});

const choice = z
  .union([z.string(), z.object({ primary: z.string().optional(), fallbacks: z.array(z.string()).optional() })])
  .optional();

export const config = {
  'models.providers': z.record(z.string(), providerEntry),
  'agents.defaults': z.object({
    model: choice,
    models: z.record(z.string(), z.looseObject({ alias: z.string().optional() })).default({}),
    contextTokens: tokens,
  }),
  'agents.list': z.array(z.object({ id: z.string(), model: choice })).default([]),
};

export const options = z.object({
  retries: z.int().nonnegative().default(2),
  retryDelayMs: z.number().nonnegative().default(250),
  maxRetryDelayMs: z.number().nonnegative().default(10_000),
  // Node's fetch gives up by itself after five silent minutes.
  stallTimeoutMs: z.number().positive().max(300_000).default(240_000),
});

export type ModelsApi = PluginApi<typeof config, typeof options>;
export type Settings = ModelsApi['config'];
export type ModelEntry = z.output<typeof modelEntry>;
export type ProviderEntry = z.output<typeof providerEntry>;
export type ModelChoice = z.output<typeof choice>;
