import type { LanguageModelV3, LanguageModelV3CallOptions, SharedV3ProviderOptions } from '@ai-sdk/provider';
import type { AssistantMessage, ModelConnection } from '@threadkeep/sdk';
import type { SentSettings } from '../answer-settings.js';
import type { Level } from '../levels.js';
import type { Plan } from '../plan.js';
import type { Feature } from '../quirks.js';
import type { Target } from '../target.js';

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

/** Gemini 3 and later accept this in place of the signature of a call that another model made. */
export const NO_SIGNATURE = 'skip_thought_signature_validator';
