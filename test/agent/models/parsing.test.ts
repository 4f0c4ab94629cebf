import {
  BLAME_PATTERNS,
  isBlamed,
  KIND_PATTERNS,
  parseFailure,
  SIZE_PATTERNS,
  traitsOf,
  WAIT_PATTERNS,
} from '@threadkeep/formats';
import { ModelError } from '@threadkeep/sdk';
import { describe, expect, test } from 'vitest';

const BAD = 'invalid_request';

// Written by a model after each provider's wording. The recorded errors are in failures.test.ts.
const SAMPLES: [provider: string, status: number, message: string, kind: string, blames?: string[], sizes?: object][] =
  [
    ['Azure', 400, 'The response was filtered due to the content management policy', 'refused'],
    ['OpenRouter', 403, 'This model requires moderation. Your input was flagged for violence', 'refused'],
    ['Alibaba', 400, 'Input data may contain inappropriate content', 'refused'],
    ['Anthropic', 400, 'Your credit balance is too low', 'billing'],
    ['Z.ai', 429, '余额不足', 'billing'],
    ['OpenAI', 400, 'Billing hard limit has been reached', 'billing'],
    ['Groq', 413, 'Rate limit reached on tokens per minute (TPM)', 'rate_limit'],
    ['Groq', 429, 'On tokens per day: Limit 6000, Requested 9000', 'rate_limit'],
    ['Gemini', 429, 'Resource has been exhausted. Please retry in 5.2s', 'rate_limit'],
    ['Anthropic', 529, 'Overloaded', 'overloaded'],
    ['Gemini', 400, 'API key not valid', 'auth'],
    [
      'Anthropic',
      400,
      'prompt is too long: 210,000 tokens > 200,000 maximum',
      'overflow',
      [],
      { window: 200_000, prompt: 210_000 },
    ],
    [
      'Anthropic',
      400,
      'input length and max_tokens exceed context limit: 190000 + 20000 > 200000',
      'overflow',
      [],
      { window: undefined, limit: 200_000 },
    ],
    ['OpenAI', 400, "This model's maximum context length is 8192 tokens", 'overflow', [], { window: 8192 }],
    ['OpenAI', 400, 'Input tokens exceed the configured limit of 272000 tokens', 'overflow', [], { window: 272_000 }],
    [
      'Mistral',
      400,
      'Prompt contains 40000 tokens, too large for model with 32768 maximum context length',
      'overflow',
      [],
      { window: 32_768, prompt: 40_000 },
    ],
    [
      'llama.cpp',
      400,
      'exceeds the available context size, n_prompt_tokens: 5000, n_ctx: 4096',
      'overflow',
      [],
      { window: 4096, prompt: 5000 },
    ],
    ['llama.cpp', 500, 'Context size has been exceeded.', 'overflow', ['shared window']],
    ['Cohere', 400, 'too many tokens', 'overflow'],
    ['Z.ai', 400, 'Prompt 超长', 'overflow'],
    ['nginx', 413, 'Request Entity Too Large', 'overflow', ['bytes']],
    ['Gemini', 400, 'Request payload size exceeds the limit: 20971520 bytes', 'overflow', ['bytes']],
    ['Anthropic', 400, 'messages.1.content.0: image exceeds 5 MB maximum', BAD, ['history', 'image']],
    ['Anthropic', 400, 'too much media: 0 document pages + 101 images > 100', BAD, ['image']],
    ['Anthropic', 400, 'Unable to download the file', BAD, ['file', 'link']],
    ['Gemini', 403, 'You do not have permission to access the File a1 or it may not exist.', BAD, ['file']],
    ['Anthropic', 400, 'Invalid `signature` in `thinking` block', BAD, ['thinking']],
    ['OpenAI', 400, 'The encrypted content for item rs_1 could not be verified', BAD, ['encrypted reasoning']],
    ['DeepSeek', 400, 'The `reasoning_content` in the thinking mode must be passed back', BAD, ['missing reasoning']],
    ['Groq', 400, "property 'reasoning_content' is unsupported", BAD, ['reasoning_content']],
    ['OpenRouter', 404, 'No endpoints found that support image input', BAD, ['vision']],
    ['llama.cpp', 500, 'image input is not supported, provide the mmproj', 'overloaded', ['vision']],
    ['Groq', 400, 'messages[0].content must be a string', BAD, ['vision']],
    ['Ollama', 400, 'gemma does not support tools', BAD, ['tools']],
    ['Gemini', 400, 'Function calling is not enabled for this model', BAD, ['tools']],
    ['OpenAI', 400, "Unsupported parameter: 'tools'", BAD, ['tools']],
    ['llama.cpp', 500, 'tools param requires --jinja flag', 'overloaded', ['tools']],
    ['OpenAI', 400, 'Tools with reasoning_effort need /v1/responses', BAD, ['chat completions', 'reasoning_effort']],
    ['OpenRouter', 400, 'Reasoning is mandatory for this endpoint', BAD, ['thinking level', 'thinking off']],
    ['OpenAI', 400, "'max_tokens' is not supported. Use 'max_completion_tokens' instead", BAD, ['max_tokens']],
    ['Mistral', 422, 'Extra inputs are not permitted: stream_options, seed', BAD, ['stream_options', 'seed']],
    ['Groq', 400, "property 'chat_template_kwargs' is unsupported", BAD, ['chat_template_kwargs']],
    [
      'Azure',
      400,
      'Unrecognized argument: prompt_cache_retention',
      BAD,
      ['prompt_cache_key', 'prompt_cache_retention'],
    ],
    ['Anthropic', 400, '`temperature` and `top_p` cannot both be specified', BAD, ['temperature', 'top_p']],
    ['OpenAI', 400, "Unknown parameter: 'top_k'", BAD, ['top_k']],
    ['Gemini', 400, 'Penalty is not enabled for this model', BAD, ['frequency_penalty', 'presence_penalty']],
    ['Anthropic', 400, 'The request body is not valid JSON: no low surrogate in string', BAD, ['history']],
    ['xAI', 400, 'Argument not supported on this model: stop', BAD, ['stop']],
  ];

describe('a provider’s failure', () => {
  test.each(SAMPLES)('from %s: %d %s', (_provider, status, message, kind, blames = [], sizes = {}) => {
    const { window, limit, prompt, ...parsed } = parseFailure({ status, body: JSON.stringify({ error: { message } }) });
    expect({ window, limit, prompt, ...parsed }).toMatchObject({
      kind,
      status,
      blames: expect.arrayContaining(blames),
      ...sizes,
    });
  });

  test('every pattern has a sample', () => {
    const texts = SAMPLES.map(([, , message]) => message.toLowerCase());
    const patterns = [KIND_PATTERNS, SIZE_PATTERNS, WAIT_PATTERNS, BLAME_PATTERNS].flatMap((table) =>
      Object.values(table).flat(),
    );
    expect(patterns.filter((pattern) => !texts.some((text) => pattern.test(text)))).toEqual([]);
  });

  test('a limit on bytes states no window', () => {
    expect(parseFailure({ status: 413, body: 'maximum context length is 8192' }).window).toBeUndefined();
  });

  test('an error is read for what it blames only if it does not say', () => {
    expect(isBlamed(new ModelError(BAD, 'Invalid signature'), 'thinking')).toBe(true);
    expect(isBlamed(new ModelError(BAD, 'Invalid signature', { blames: [] }), 'thinking')).toBe(false);
    expect(isBlamed(new Error('Invalid signature'), 'thinking')).toBe(false);
  });
});

describe('traits', () => {
  test.each([
    [
      'anthropic.messages',
      'claude-sonnet-4-5',
      'ai-sdk',
      { maxImages: 100, bindsThinking: true, cache: { kind: 'marks' } },
    ],
    ['gateway', 'anthropic/claude-sonnet-5', 'ai-sdk', { maxImages: 100, thinksUnasked: true }],
    ['openai-agents', 'gpt-5.6', 'openai-agents', { cache: { kind: 'optional', ttlMs: 1_800_000 } }],
    ['openai-agents', 'google.generative-ai:gemini-3-pro', 'openai-agents', { passesBack: 'call signatures' }],
    ['deepseek.chat', 'deepseek-reasoner', 'ai-sdk', { passesBack: 'reasoning_content' }],
    ['moonshot', 'kimi-k2.5', 'openai-completions', { passesBack: 'reasoning_content' }],
    ['mistral.chat', 'mistral-large-latest', 'ai-sdk', { callIdPattern: '^[a-zA-Z\\d]{9}$' }],
    ['amazon-bedrock', 'anthropic.claude-opus-4-6', 'ai-sdk', { alternates: true, maxImageBytes: 3_750_000 }],
    ['lab', 'unheard-of', 'its-own', { alternates: false, bindsThinking: false }],
  ])('of %s/%s through %s', (provider, id, api, traits) => {
    expect(traitsOf({ provider, id, api })).toMatchObject(traits);
  });
});
