import {
  createOpenAICompatible,
  type MetadataExtractor,
  type OpenAICompatibleProviderSettings,
} from '@ai-sdk/openai-compatible';
import type { LanguageModelV3, LanguageModelV3CallOptions, LanguageModelV3StreamResult } from '@ai-sdk/provider';
import type { ModelConnection } from '@threadkeep/sdk';
import { toolCalls } from '@threadkeep/transcript';
import { type Level, LEVELS } from '../levels.js';
import type { Plan } from '../plan.js';
import type { Target } from '../target.js';
import { type Adapter, cacheControl, connection, isFromModel, NO_SIGNATURE } from './adapter.js';
import { chatBody, isUnknownDialect } from './chat-body.js';
import { cacheGuesses } from './openai-cache.js';
import { addDetail, type Detail, detailsToSend, storeDetails } from './reasoning-details.js';

/** pi keeps, as the signature, the name of the field that the thinking came in. */
const REASONING_FIELD = 'reasoning_content';

interface Chunk {
  system_fingerprint?: string;
  choices?: { delta?: { reasoning_content?: string; reasoning_details?: Detail[] } }[];
}

/** Notes what the SDK's own stream parts leave out. */
const metadataExtractor: MetadataExtractor = {
  extractMetadata: async () => undefined,
  createStreamExtractor() {
    const seen = { isOllama: false, hasReasoningField: false, details: [] as Detail[] };
    return {
      processChunk(raw) {
        const chunk = raw as Chunk;
        const { reasoning_content: reasoning, reasoning_details: details } = chunk.choices?.[0]?.delta ?? {};
        seen.isOllama ||= chunk.system_fingerprint === 'fp_ollama';
        seen.hasReasoningField ||= Boolean(reasoning);
        if (Array.isArray(details)) for (const piece of details) addDetail(seen.details, piece);
      },
      buildMetadata: () => ({ server: seen }),
    };
  },
};

function levelsOf({ provider, compat, traits }: Target): readonly Level[] {
  if (compat.supportsReasoningEffort === false) return [];
  return provider.isOllama ? ['off', 'low', 'medium', 'high'] : (traits.thinkingLevels ?? LEVELS);
}

export const createModel = (
  id: string,
  settings: ModelConnection & Partial<OpenAICompatibleProviderSettings>,
): LanguageModelV3 =>
  createOpenAICompatible({ name: 'server', includeUsage: true, metadataExtractor, ...settings }).chatModel(id);

interface Sending {
  plan: Plan;
  send: typeof fetch;
}

/** The SDK's model, lent to one request at a time. */
class ChatModel {
  sending?: Sending;
  readonly model: LanguageModelV3;

  constructor(target: Target) {
    const current = (): Sending => this.sending as Sending;
    this.model = createModel(target.id, {
      ...connection(target, (url, init) => current().send(url, init)),
      includeUsage: target.compat.supportsUsageInStreaming ?? true,
      transformRequestBody: (body) => chatBody(body, current().plan, target),
    });
  }
}

/** Each model object builds and compiles its own schemas, which would add a tenth to a turn. So they are used again. */
const idleModels = new WeakMap<Target, ChatModel>();

async function doStream(
  target: Target,
  sending: Sending,
  options: LanguageModelV3CallOptions,
): Promise<LanguageModelV3StreamResult> {
  const lent = idleModels.get(target) ?? new ChatModel(target);
  idleModels.delete(target);
  lent.sending = sending;
  try {
    return await lent.model.doStream(options);
  } finally {
    lent.sending = undefined;
    idleModels.set(target, lent);
  }
}

export function createAdapter(target: Target): Adapter {
  const signsCalls = !target.provider.isOpenRouter;
  return {
    imagesInResults: false,
    levels: levelsOf(target),
    guessesThinkingOff: isUnknownDialect(target),
    guesses: (plan) => [
      ...cacheGuesses(plan, target),
      ...(plan.wantsNoThinking && isUnknownDialect(target) ? (['thinking off'] as const) : []),
    ],
    cacheMark: (plan) =>
      target.traits.cache.kind === 'marks' ? { openaiCompatible: { cache_control: cacheControl(plan) } } : undefined,
    prepare(plan, send) {
      const { topK, parallelToolCalls, responseFormat } = plan.settings;
      const format = { type: 'json_schema', json_schema: { name: 'response', ...responseFormat } };
      return {
        model: { doStream: (options) => doStream(target, { plan, send }, options) },
        body: {
          ...(topK !== undefined && { top_k: topK }),
          ...(parallelToolCalls === false && { parallel_tool_calls: false }),
          ...(responseFormat?.schema && { response_format: format }),
        },
      };
    },
    sentSettings: (body) => ({
      temperature: body.temperature,
      topP: body.top_p,
      topK: body.top_k,
      frequencyPenalty: body.frequency_penalty,
      presencePenalty: body.presence_penalty,
      seed: body.seed,
      stop: body.stop,
      toolChoice: body.tool_choice,
      parallelToolCalls: body.parallel_tool_calls === false,
      responseFormat: body.response_format,
    }),
    sign(block, { thoughtSignature }) {
      if (block.type === 'toolCall' && typeof thoughtSignature === 'string') block.thoughtSignature = thoughtSignature;
    },
    finish(content, { hasReasoningField, details }) {
      if (hasReasoningField) {
        for (const block of content) if (block.type === 'thinking') block.thinkingSignature = REASONING_FIELD;
      } else if (Array.isArray(details) && details.length > 0) storeDetails(content, details);
    },
    replay(block, message): ReturnType<Adapter['replay']> {
      const isOwn = isFromModel(message, target);
      // DeepSeek demands the field back, and servers that never sent it may refuse it.
      if (block.type === 'thinking') return isOwn && block.thinkingSignature === REASONING_FIELD ? {} : undefined;
      if (block.type !== 'toolCall' || !signsCalls) return undefined;
      if (isOwn && block.thoughtSignature) return { google: { thoughtSignature: block.thoughtSignature } };
      const needsOne = target.traits.passesBack === 'call signatures' && block === toolCalls(message)[0];
      return needsOne ? { google: { thoughtSignature: NO_SIGNATURE } } : undefined;
    },
    replayMessage(message) {
      const details = detailsToSend(message, target);
      return details.length > 0 ? { openaiCompatible: { reasoning_details: details } } : undefined;
    },
  };
}
