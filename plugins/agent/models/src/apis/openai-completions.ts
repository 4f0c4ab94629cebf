// OpenAI's chat completions, in the dialect of each compatible server.
import {
  createOpenAICompatible,
  type MetadataExtractor,
  type OpenAICompatibleProviderSettings,
} from '@ai-sdk/openai-compatible';
import type { LanguageModelV3, LanguageModelV3CallOptions, LanguageModelV3StreamResult } from '@ai-sdk/provider';
import { addDetail, type Detail } from '@threadkeep/formats';
import type { ModelConnection } from '@threadkeep/sdk';
import { CLAUDE_MAX_TOKENS, claudeBudget, effortName, type Level, LEVELS } from '../call/limits.js';
import type { Plan } from '../call/plan.js';
import type { Target } from '../config/target.js';
import {
  type Adapter,
  cacheControl,
  cacheFields,
  connection,
  geminiSignature,
  isFromModel,
  maxTokensField,
  openAiGuesses,
} from './adapter.js';
import { detailsToSend, storeDetails } from './reasoning-details.js';

interface ChatMessage {
  role: string;
  content: string | Record<string, unknown>[] | null;
  cache_control?: unknown;
  reasoning_content?: string;
}

/** Whether nothing tells how this server turns thinking off. */
function isUnknownDialect({ provider, traits }: Target): boolean {
  return !provider.selfHosted && !provider.isOpenRouter && !traits.thinkingLevels;
}

function openRouterThinking({ level, cap, steadyCap }: Plan, { traits }: Target): object {
  if (!level) return {};
  if (level === 'off' || !traits.takesThinkingBudget) {
    return { reasoning: { effort: effortName(level) } };
  }
  // OpenRouter would turn an effort into a share of the cap, and another cap would then miss the cache.
  const budget = claudeBudget(level, steadyCap, cap);
  return budget ? { reasoning: { max_tokens: budget }, max_tokens: cap ?? CLAUDE_MAX_TOKENS } : {};
}

function thinkingFields(plan: Plan, target: Target): object {
  const { provider, traits } = target;
  if (provider.isOpenRouter) return openRouterThinking(plan, target);
  // llama.cpp and vLLM leave the choice to the model's chat template.
  const asksTemplate =
    !provider.isOllama &&
    provider.id !== 'mistral' &&
    !traits.thinkingLevels &&
    !plan.refused.has('chat_template_kwargs');
  return {
    reasoning_effort: plan.level && effortName(plan.level),
    ...(plan.wantsNoThinking && asksTemplate && { chat_template_kwargs: { enable_thinking: false } }),
  };
}

/** A mark belongs on a part. Unmarked messages take the same form, so that only the marks move between requests. */
function withMarkOnPart({ cache_control: mark, ...message }: ChatMessage): ChatMessage {
  if (!message.content) return message;
  const parts = typeof message.content === 'string' ? [{ type: 'text', text: message.content }] : message.content;
  return { ...message, content: mark ? parts.with(-1, { ...parts.at(-1), cache_control: mark }) : parts };
}

function messagesFor(given: ChatMessage[], { refused }: Plan, target: Target): ChatMessage[] {
  const messages = target.traits.cache.kind === 'marks' ? given.map(withMarkOnPart) : given;
  if (refused.has('reasoning_content'))
    return messages.map((message) => ({ ...message, reasoning_content: undefined }));
  if (target.traits.passesBack !== 'reasoning_content' && !refused.has('answers without reasoning_content'))
    return messages;
  // The field is demanded of other models' answers too, and some servers take an empty one for a missing one.
  return messages.map((message) =>
    message.role === 'assistant' ? { ...message, reasoning_content: message.reasoning_content ?? ' ' } : message,
  );
}

function chatBody(generated: Record<string, unknown>, plan: Plan, target: Target): Record<string, unknown> {
  const { max_tokens: cap, messages, ...body } = generated;
  const { provider } = target;
  return {
    ...body,
    messages: messagesFor(messages as ChatMessage[], plan, target),
    [plan.refused.has('max_tokens') ? 'max_completion_tokens' : maxTokensField(target)]: cap,
    top_k: provider.isOpenAi ? undefined : plan.sampling.topK,
    ...thinkingFields(plan, target),
    ...cacheFields(plan, target),
    ...(provider.isOpenRouter && {
      // Left on, OpenRouter drops the middle of a long conversation without a word.
      plugins: [{ id: 'context-compression', enabled: false }],
    }),
  };
}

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
    guesses: (plan) => openAiGuesses(plan, target, isUnknownDialect(target)),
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
      return block.type === 'toolCall' && signsCalls ? geminiSignature(block, message, target) : undefined;
    },
    replayMessage(message) {
      const details = detailsToSend(message, target);
      return details.length > 0 ? { openaiCompatible: { reasoning_details: details } } : undefined;
    },
  };
}
