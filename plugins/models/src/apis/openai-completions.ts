import { createOpenAICompatible, type MetadataExtractor } from '@ai-sdk/openai-compatible';
import type { Target } from '../target.js';
import { type Adapter, connection, isFromModel } from './adapter.js';

/** pi keeps, as the signature, the name of the field that the thinking came in. */
const REASONING_FIELD = 'reasoning_content';

interface Chunk {
  system_fingerprint?: string;
  choices?: { delta?: { reasoning_content?: string } }[];
}

/** Notes what the SDK's own stream parts leave out. */
const metadataExtractor: MetadataExtractor = {
  extractMetadata: async () => undefined,
  createStreamExtractor() {
    const seen = { isOllama: false, hasReasoningField: false };
    return {
      processChunk(raw) {
        const chunk = raw as Chunk;
        seen.isOllama ||= chunk.system_fingerprint === 'fp_ollama';
        seen.hasReasoningField ||= Boolean(chunk.choices?.[0]?.delta?.reasoning_content);
      },
      buildMetadata: () => ({ server: seen }),
    };
  },
};

export function createAdapter(target: Target): Adapter {
  const { provider, compat } = target;
  const { hostname } = new URL(provider.baseUrl);
  const isOpenRouter = provider.id === 'openrouter' || hostname === 'openrouter.ai';
  const capField = compat.maxTokensField ?? (hostname === 'api.openai.com' ? 'max_completion_tokens' : 'max_tokens');
  return {
    model: createOpenAICompatible({
      ...connection(target),
      name: 'server',
      includeUsage: compat.supportsUsageInStreaming ?? true,
      metadataExtractor,
      transformRequestBody: ({ max_tokens: cap, ...body }) => ({
        ...body,
        [capField]: cap,
        // Left on, OpenRouter drops the middle of a long conversation without a word.
        ...(isOpenRouter && { plugins: [{ id: 'context-compression', enabled: false }] }),
      }),
    }).chatModel(target.id),
    imagesInResults: false,
    settings: (effort, cap) => ({
      maxOutputTokens: cap,
      providerOptions:
        effort && compat.supportsReasoningEffort !== false ? { server: { reasoningEffort: effort } } : undefined,
    }),
    sign(block, { hasReasoningField, thoughtSignature }) {
      if (block.type === 'thinking' && hasReasoningField) block.thinkingSignature = REASONING_FIELD;
      if (block.type === 'toolCall' && typeof thoughtSignature === 'string') block.thoughtSignature = thoughtSignature;
    },
    replay(block, message): ReturnType<Adapter['replay']> {
      if (block.type === 'text' || !isFromModel(message, target)) return undefined;
      // DeepSeek demands the field back, and servers that never sent it may refuse it.
      if (block.type === 'thinking') return block.thinkingSignature === REASONING_FIELD ? {} : undefined;
      return block.thoughtSignature ? { google: { thoughtSignature: block.thoughtSignature } } : undefined;
    },
  };
}
