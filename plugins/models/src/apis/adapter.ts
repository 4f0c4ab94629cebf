import type { LanguageModelV3, LanguageModelV3CallOptions, SharedV3ProviderOptions } from '@ai-sdk/provider';
import type { AssistantMessage } from '@threadkeep/sdk';
import type { Target } from '../target.js';

export type Block = AssistantMessage['content'][number];
export type Effort = 'minimal' | 'low' | 'medium' | 'high' | 'xhigh';

/** Tokens of thinking, for the APIs that take a number. */
export const THINKING_BUDGETS: Record<Effort, number> = {
  minimal: 1024,
  low: 2048,
  medium: 8192,
  high: 16_384,
  xhigh: 24_576,
};

/** What is particular to one wire format, on top of its AI SDK provider. */
export interface Adapter {
  model: LanguageModelV3;
  /** For an API that demands an output cap. */
  defaultMaxTokens?: number;
  /** Whether a tool result may hold images. */
  imagesInResults: boolean;
  /** Put on the last message of each prefix that should be cached. */
  cacheMark?: SharedV3ProviderOptions;
  /** `cap` bounds the thinking and the answer together. */
  settings(
    effort: Effort | undefined,
    cap: number | undefined,
  ): Pick<LanguageModelV3CallOptions, 'maxOutputTokens' | 'providerOptions'>;
  /** Copies a signature from the stream into pi's field for it. */
  sign(block: Block, metadata: Record<string, unknown>): void;
  /** The options that take a block's signature back. A thinking block with none is left out. */
  replay(block: Block, message: AssistantMessage): SharedV3ProviderOptions | undefined;
}

/** A signature means nothing to any other provider. */
export function isFromProvider(message: AssistantMessage, { provider }: Target): boolean {
  return message.provider === provider.id && message.api === provider.api;
}

export function isFromModel(message: AssistantMessage, target: Target): boolean {
  return isFromProvider(message, target) && message.model === target.id;
}

/** What every AI SDK provider is created with. */
export function connection({ provider }: Target): {
  baseURL: string;
  apiKey: string;
  headers?: Record<string, string>;
  fetch: typeof fetch;
} {
  return {
    baseURL: provider.baseUrl,
    // Given no key at all, the SDK would send the vendor's key from the environment to this server.
    apiKey: provider.apiKey ?? '',
    headers: provider.headers,
    // A redirect would take the key and the conversation to a host that nobody configured.
    fetch: (url, init) => fetch(url, { ...init, redirect: 'manual' }),
  };
}
