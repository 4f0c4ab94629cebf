import { type PluginApi, z } from '@threadkeep/sdk';

const tokens = z.int().positive().optional();
const price = z.number().default(0);

const modelEntry = z.object({
  id: z.string(),
  name: z.string().optional(),
  contextWindow: tokens.describe('The most that the server takes.'),
  contextTokens: tokens.describe('A lower cap for sessions.'),
  maxTokens: tokens.describe(
    'The longest answer, thinking included; lowered as the window fills. Without it, Anthropic is sent 16384 and the others no cap.',
  ),
  reasoning: z.boolean().optional().describe('Must be true for `/think` to reach a listed model.'),
  input: z
    .array(z.string())
    .optional()
    .describe('Without `image`, each image is replaced by a note. Unset, images are sent.'),
  cost: z
    .object({ input: price, output: price, cacheRead: price, cacheWrite: price })
    .optional()
    .describe('Dollars for a million tokens. The catalogue’s prices apply if the entry has no cost.'),
  compat: z
    .looseObject({
      supportsUsageInStreaming: z.boolean().optional(),
      supportsReasoningEffort: z.boolean().optional(),
      requiresAssistantAfterToolResult: z.boolean().optional(),
      supportsPromptCacheKey: z.boolean().optional(),
      cacheControlFormat: z.string().optional().describe('`anthropic` for a proxy that passes on `cache_control`.'),
      maxTokensField: z.enum(['max_tokens', 'max_completion_tokens']).optional(),
    })
    .optional()
    .describe('For `openai-completions` servers that depart from OpenAI.'),
});

const providerEntry = z.object({
  baseUrl: z.string().optional().describe('The API’s address, such as `http://127.0.0.1:8000/v1`.'),
  apiKey: z.string().optional().describe('Else the provider’s usual variable.'),
  headers: z.record(z.string(), z.string()).optional().describe('Sent with every request.'),
  // Any name is valid here, so that an OpenClaw config with a provider we cannot call still loads.
  api: z
    .string()
    .optional()
    .describe(
      'The wire format. By default `openai-responses` at OpenAI, and `openai-completions` at an unknown server.',
    ),
  models: z.array(modelEntry).default([]),
});

const number = z.number().optional();
const fields = z.record(z.string(), z.unknown()).optional();

// Loose, since OpenClaw has more of them.
const params = z.looseObject({
  temperature: number,
  topP: number,
  top_p: number,
  topK: number,
  top_k: number,
  frequencyPenalty: number,
  frequency_penalty: number,
  presencePenalty: number,
  presence_penalty: number,
  seed: number,
  stop: z.union([z.string(), z.array(z.string())]).optional(),
  maxTokens: tokens.describe('The cap of a turn’s answer.'),
  max_tokens: tokens,
  cacheRetention: z
    .enum(['none', 'short', 'long'])
    .optional()
    .describe('How long prompts are cached; by default `short`, unless the conversation is too slow for that to pay.'),
  cacheControlTtl: z.string().optional().describe('`1h` is an older way to say `cacheRetention: "long"`.'),
  chat_template_kwargs: fields,
  extra_body: fields.describe('Laid over the body of each request.'),
  extraBody: fields,
});

const choice = z
  .union([z.string(), z.object({ primary: z.string().optional(), fallbacks: z.array(z.string()).optional() })])
  .optional()
  .describe('A `provider/id`, or `primary` with its `fallbacks`.');

export const config = {
  'models.mode': z
    .enum(['merge', 'replace'])
    .default('merge')
    .describe('With `replace`, only the providers in `models.providers` exist.'),
  'models.providers': z.record(z.string(), providerEntry),
  'agents.defaults': z.object({
    model: choice,
    models: z
      .record(
        z.string(),
        z.looseObject({
          alias: z.string().optional().describe('A short name for the model.'),
          params: params.optional(),
        }),
      )
      .default({}),
    params: params.optional().describe('For every model; a model’s own `params` override them.'),
    contextTokens: tokens.describe('Caps every model’s window.'),
  }),
  'agents.list': z.array(z.object({ id: z.string(), model: choice })).default([]),
};

export const options = z.object({
  retries: z.int().nonnegative().default(2).describe('Further attempts after a failure that may pass.'),
  retryDelayMs: z
    .number()
    .nonnegative()
    .default(250)
    .describe('The first wait, doubled each time. The provider’s `retry-after` overrides it.'),
  maxRetryDelayMs: z
    .number()
    .nonnegative()
    .default(10_000)
    .describe('If the provider asks for a longer wait, the call fails at once.'),
  // Node's fetch gives up by itself after five silent minutes.
  stallTimeoutMs: z
    .number()
    .positive()
    .max(300_000)
    .default(240_000)
    .describe('The longest silence before or within an answer; at most 300000. A keep-alive ends a silence.'),
  maxAnswerChars: z
    .int()
    .positive()
    .default(400_000)
    .describe('An answer is cut off at this size, its thinking and tool arguments included.'),
});

export type ModelsApi = PluginApi<typeof config, typeof options>;
export type Settings = ModelsApi['config'];
export type ModelEntry = z.output<typeof modelEntry>;
export type ParamsEntry = z.output<typeof params>;
export type ProviderEntry = z.output<typeof providerEntry>;
export type ModelChoice = z.output<typeof choice>;
