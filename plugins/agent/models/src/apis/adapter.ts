// What the built-in APIs have in common.
import { NO_SIGNATURE } from '@threadkeep/formats';
import type {
  LanguageModelV3,
  LanguageModelV3CallOptions,
  LanguageModelV3StreamPart,
  SharedV3ProviderOptions,
} from '@ai-sdk/provider';
import type { AssistantMessage, ModelConnection } from '@threadkeep/sdk';
import { toolCalls } from '@threadkeep/transcript';
import { parseObject } from '@threadkeep/util';
import type { SentSettings } from '../call/answer-settings.js';
import type { Level } from '../call/limits.js';
import type { Plan } from '../call/plan.js';
import type { Target } from '../config/target.js';
import type { Feature } from '../learned/store.js';

export type Block = AssistantMessage['content'][number];

/** One attempt, in the terms of an AI SDK provider. */
interface Prepared {
  model: Pick<LanguageModelV3, 'doStream'>;
  options?: Pick<LanguageModelV3CallOptions, 'maxOutputTokens' | 'providerOptions' | 'responseFormat'>;
  /** Fields of the body that the SDK has no option for. */
  body?: Record<string, unknown>;
}

/** What is particular to one wire format, on top of its AI SDK provider. */
export interface Adapter {
  /** Throws a TypeError at a stream part of the wrong shape. */
  checkPart?(part: LanguageModelV3StreamPart): void;
  /** For an API that demands an output cap. */
  defaultMaxTokens?: number;
  /** Whether a tool result may hold images. */
  imagesInResults: boolean;
  /** The tools' `strict` field, for an API that needs to be told. */
  strictTools?: boolean;
  /** The thinking levels that the model is believed to take. */
  levels: readonly Level[];
  /** The server may not know how thinking is turned off, so only a model that thinks is asked. */
  guessesThinkingOff?: boolean;
  /** What the plan sends without knowing that the server takes it. */
  guesses?(plan: Plan): Feature[];
  /** The options that end a cached prefix, at the system prompt or at a message. */
  cacheMark?(plan: Plan, at: 'system' | 'message'): SharedV3ProviderOptions | undefined;
  prepare(plan: Plan, send: typeof fetch): Prepared;
  /** Finds the caller's settings in the body that the SDK has built. */
  sentSettings(body: Record<string, unknown>, plan: Plan): SentSettings;
  /** Copies a signature from the stream into pi's field for it. */
  sign(block: Block, metadata: Record<string, unknown>, provider: string): void;
  /** Adds to the content what only the whole stream tells. */
  finish?(content: Block[], metadata: Record<string, unknown>): void;
  /** The options that take a block's signature back. A thinking block with none is left out. */
  replay(block: Block, message: AssistantMessage): SharedV3ProviderOptions | undefined;
  /** The same, for what belongs to a whole message. */
  replayMessage?(message: AssistantMessage): SharedV3ProviderOptions | undefined;
}

/** A signature means nothing to any other provider. */
export function isFromProvider(message: AssistantMessage, { provider }: Target): boolean {
  return message.provider === provider.id && message.api === provider.api;
}

export function isFromModel(message: AssistantMessage, target: Target): boolean {
  return isFromProvider(message, target) && message.model === target.id;
}

/** What every AI SDK provider is created with. */
export function connection({ provider }: Target, send: typeof fetch): ModelConnection {
  return { baseURL: provider.baseUrl, apiKey: provider.apiKey ?? '', headers: provider.headers, fetch: send };
}

/** Anthropic's `cache_control`, which OpenRouter takes too. */
export function cacheControl({ cache }: Plan): { type: 'ephemeral'; ttl?: '1h' } {
  return cache?.isLong ? { type: 'ephemeral', ttl: '1h' } : { type: 'ephemeral' };
}

function signatureOf(block: Block): string | undefined {
  if (block.type === 'text') return block.textSignature;
  if (block.type === 'thinking') return block.thinkingSignature;
  return block.type === 'toolCall' ? block.thoughtSignature : undefined;
}

/** The options that take a block's signature back to Gemini, which demands one on the first call of each message. */
export function geminiSignature(
  block: Block,
  message: AssistantMessage,
  target: Target,
): SharedV3ProviderOptions | undefined {
  const own = isFromModel(message, target) ? signatureOf(block) : undefined;
  const needsOne = target.traits.passesBack === 'call signatures' && block === toolCalls(message)[0];
  return own || needsOne ? { google: { thoughtSignature: own || NO_SIGNATURE } } : undefined;
}

/** The phase of a message item. As in pi's transcripts, it is kept in the block's signature. */
export function phaseOf(block: Block): string | undefined {
  const signature = block.type === 'toolCall' ? undefined : signatureOf(block);
  const phase = signature?.startsWith('{') ? parseObject(signature)?.phase : undefined;
  return typeof phase === 'string' ? phase : undefined;
}

export function isCommentary(block: Block): boolean {
  return phaseOf(block) === 'commentary';
}

/** Commentary is stored as thinking, so that nothing which reads a message's text delivers it. */
export function commentaryAsThinking(block: Block): Block {
  if (block.type !== 'text' || !isCommentary(block)) return block;
  return { type: 'thinking', thinking: block.text, thinkingSignature: block.textSignature };
}

export const maxTokensField = ({ provider, compat }: Target): string =>
  compat.maxTokensField ?? (provider.isOpenAi ? 'max_completion_tokens' : 'max_tokens');

function isKnownToTakeKey({ provider, compat }: Target): boolean {
  return compat.supportsPromptCacheKey ?? (provider.isOpenAi || provider.isOpenRouter);
}

export function cacheFields({ cache, refused }: Plan, target: Target): Record<string, unknown> {
  const { provider, compat } = target;
  // The provider `openai` at another address, or one that speaks Responses, is most often a proxy to OpenAI.
  const mayBeProxy = provider.id === 'openai' || provider.api === 'openai-responses';
  const takesKey = compat.supportsPromptCacheKey ?? (isKnownToTakeKey(target) || mayBeProxy);
  if (!takesKey || refused.has('cache fields')) return {};
  // Explicit mode without a breakpoint writes nothing, and so saves the price of writing.
  if (!cache) return target.traits.cache.kind === 'optional' ? { prompt_cache_options: { mode: 'explicit' } } : {};
  const { kind, longTtlMs } = target.traits.cache;
  const long = kind === 'optional' ? { prompt_cache_options: { ttl: '12h' } } : { prompt_cache_retention: '24h' };
  return { prompt_cache_key: cache.key, ...(cache.isLong && !provider.isOpenRouter && longTtlMs && long) };
}

/** What a request to one of OpenAI's APIs holds without our knowing that the server takes it. */
export function openAiGuesses(plan: Plan, target: Target, guessesThinkingOff: boolean): Feature[] {
  const guesses: Feature[] = [];
  if (!isKnownToTakeKey(target) && Object.keys(cacheFields(plan, target)).length > 0) guesses.push('cache fields');
  if (plan.wantsNoThinking && guessesThinkingOff) guesses.push('thinking off');
  return guesses;
}
