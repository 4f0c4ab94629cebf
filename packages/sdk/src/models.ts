import { type FailureOptions, isThreadkeepError, ThreadkeepError } from './errors.js';
import type { AssistantMessage, Message, Usage } from './messages.js';
import type { RelayAnswer, RelayCall, RelayOptions } from './model-apis.js';
import type { SessionRow } from './rows.js';
import type { ToolSpec } from './tools.js';

/** A model that can be called. */
export interface ModelInfo {
  provider: string;
  id: string;
  /** The wire format, by OpenClaw's names: `openai-completions`, `anthropic-messages` and so on. */
  api: string;
  /** Tokens of prompt and answer together. */
  contextWindow: number;
  /** The longest answer, when known. */
  maxTokens?: number;
  /** Where `contextWindow` comes from. */
  windowSource?: 'config' | 'server' | 'catalogue' | 'learned' | 'guess';
  /** The size of prompt above which every token costs more. Sessions compact before it. */
  priceStepTokens?: number;
  /** How long the provider keeps a prompt in its cache; five minutes if absent, and 0 if it keeps none. */
  cacheTtlMs?: number;
  /** Read it with `traitsOf(model)`, which also knows a model that came without. */
  traits?: ModelTraits;
  /**
   * A caller's own client writes its requests, and knows its provider better than `traits` do. So repair mends only
   * what no provider takes, until this one has rejected more.
   */
  takesAsGiven?: boolean;
  /** Not even that is mended until then, since the client is to get what it would get with no Threadkeep in between. */
  isProxied?: boolean;
}

/** How hard a model is asked to think. */
export type ThinkingLevel = 'off' | 'minimal' | 'low' | 'medium' | 'high' | 'xhigh';

/** What a model and its API demand of a request, and what they offer. An absent value is not known. */
export interface ModelTraits {
  /** The largest prompt, where that is less than the window. */
  maxInputTokens?: number;
  /** Its tokens for one of the tokenizer's, until its own usage says more. */
  tokenRatio?: number;
  /** In one request. */
  maxImages?: number;
  /** Of one image, decoded. */
  maxImageBytes: number;
  /** A regular expression that the id of each tool call must match. */
  callIdPattern: string;
  /** User and assistant must take turns. */
  alternates: boolean;
  /** A message with tool calls may hold no text. */
  callsStandAlone: boolean;
  /** A user's message may not follow tool results directly. */
  needsAnswerAfterResults: boolean;
  /** Thinking is valid only under the exact prompt that it answered. */
  bindsThinking: boolean;
  /** What the model's earlier tool calls must be sent back with. */
  passesBack?: 'reasoning_content' | 'call signatures';
  thinkingLevels?: readonly ThinkingLevel[];
  /** It is given a number of tokens to think for, and not a level. */
  takesThinkingBudget?: boolean;
  thinksUnasked?: boolean;
  /** `unopened`: its text may start inside reasoning, with no opening tag. `separate`: its text never holds any. */
  reasoningText?: 'unopened' | 'separate';
  /** As a multiple of the price of input. */
  outputPrice: number;
  cache: CacheTraits;
}

/** How a provider caches a model's prompts. Prices are multiples of the price of input. */
export interface CacheTraits {
  /** `marks`: only up to the marks in a request. `optional`: unasked, but a request can decline. `automatic`: always. */
  kind: 'marks' | 'optional' | 'automatic';
  /** Five minutes if absent. `ModelInfo.cacheTtlMs` has the lifetime under the config. */
  ttlMs?: number;
  /** The lifetime with `cacheRetention: "long"`; absent if that cannot be asked for. */
  longTtlMs?: number;
  /** 0 for a self-hosted model, whose cache costs nothing to read. */
  readPrice: number;
  writePrice: number;
  longWritePrice?: number;
  /** A cached prefix is found only if it ends within this many messages of the request's end. Absent, any is found. */
  lookBack?: number;
}

/** Everything that one model call is given. */
export interface ModelRequest {
  model: ModelInfo;
  system: string;
  messages: readonly Message[];
  tools: readonly ToolSpec[];
  maxOutputTokens?: number;
  /** `off` asks for no thinking. Absent, the model does as it does by default. */
  thinkingLevel?: string;
  /** Absent for a prompt that no other request shares, which then gets no cache marks or key. */
  cache?: PromptCache;
  /** They replace the config's `params`. If one cannot be applied, the call fails with `UNSUPPORTED_SETTING`. */
  settings?: AnswerSettings;
}

/** What a caller demands of one answer. */
export interface AnswerSettings {
  temperature?: number;
  topP?: number;
  topK?: number;
  frequencyPenalty?: number;
  presencePenalty?: number;
  seed?: number;
  stop?: string[];
  toolChoice?: 'auto' | 'none' | 'required' | { name: string };
  parallelToolCalls?: boolean;
  /** The tools whose arguments are held to their schema, by a model that can do that. */
  strictTools?: string[];
  /** Asks for JSON: any object, or what `schema` describes. */
  responseFormat?: { schema?: Record<string, unknown>; name?: string; description?: string; strict?: boolean };
}

/** How a request uses the provider's prompt cache. */
export interface PromptCache {
  /** The same for every request of one session: `hashOf(row.sessionId)`. It says nothing about the session. */
  key: string;
  /** How many messages at the end no later request will repeat, such as a request for a summary. */
  uncachedMessages?: number;
}

/** How a model call is cancelled and watched. */
export interface CallOptions {
  signal?: AbortSignal;
  /** Called with the whole answer so far, each time it grows. */
  onText?: (text: string) => void;
  /** Called with each new piece of reasoning that the provider streams apart from the text. */
  onReasoning?: (delta: string) => void;
  /** For this call, in place of the key of the model's provider. It must not be kept, or appear in an error. */
  apiKey?: string;
  /** Nobody is waiting for the answer, so the call may be held back or started again to let a turn pass. */
  isBackground?: boolean;
  /** Shared by several calls. Each failed request takes one from `left`, and none is repeated once that is 0. */
  budget?: { left: number };
}

/** Texts to turn into vectors. */
export interface EmbeddingRequest {
  /** A `provider/id` or alias. */
  model: string;
  /** At most 100, and none empty. */
  texts: readonly string[];
  /** Some APIs embed what is looked for differently from what is looked through. */
  purpose: 'query' | 'document';
}

/** The `models` slot. */
export interface Models {
  /** The session's model, then its fallbacks. Fails with `NO_MODEL` when none is set. */
  chain(agentId: string, row?: Partial<SessionRow>): Promise<[ModelInfo, ...ModelInfo[]]>;
  /** One model, by `provider/id` or alias. With a session's row, it has the window that holds for that session. Fails with `UNKNOWN_MODEL`. */
  resolve(name: string, row?: Partial<SessionRow>): Promise<ModelInfo>;
  /** The `provider/id` of each model that the config names, or names for one agent. */
  configured(agentId?: string): string[];
  /** Makes one call. Rejects with a `ModelError`, or with the signal's reason. */
  complete(this: void, request: ModelRequest, options?: CallOptions): Promise<AssistantMessage>;
  /** One vector for each text, from one call. Rejects as `complete` does. */
  embed?(this: void, request: EmbeddingRequest, options?: Pick<CallOptions, 'signal'>): Promise<number[][]>;
  /**
   * Passes a request through in its own API, and leaves retries to the caller. Resolves to undefined if the model does
   * not take it so; translate it for `complete` then. Rejects with a `RelayFailure`, or with the signal's reason.
   */
  relay?(call: RelayCall, options?: RelayOptions): Promise<RelayAnswer | undefined>;
  /** For a model that a caller's own loop calls: its `contextWindow`, or a smaller one that holds for this session. */
  windowOf?(model: ModelInfo, row?: Partial<SessionRow>): Promise<number>;
  /** What the bundled catalogue knows of such a model. No server is asked. */
  listing?(
    model: Pick<ModelInfo, 'provider' | 'id'>,
  ): Promise<Partial<Pick<ModelInfo, 'contextWindow' | 'priceStepTokens'>>>;
  /** Such a model's cache, with the prices and the `cacheRetention` that the config has for its name. */
  cacheOf?(model: ModelInfo): CacheTraits;
  /** Tells of such a model's overflow, with the sizes that `parseFailure` found. `windowOf` follows if they are believed. */
  noteOverflow?(model: ModelInfo, request: ModelRequest, stated: { window?: number; prompt?: number }): Promise<void>;
  /** The usage with its cost, if the model has a price. The name may be an SDK's, such as `openai.responses/gpt-4.1`. */
  price?(model: string, usage: Usage): Promise<Usage>;
}

/** Why a model call failed. `refused` means that the model or a content filter declined what was said. */
export type ModelFailure =
  'overflow' | 'rate_limit' | 'billing' | 'auth' | 'overloaded' | 'invalid_request' | 'refused' | 'unreachable';

/** What a provider's error finds fault with. One error may name several things, and not all of them need be its cause. */
export type Blame =
  // The size of the request, and parts of its history.
  | 'bytes'
  | 'history'
  | 'thinking'
  | 'image'
  | 'file'
  | 'link'
  | 'encrypted reasoning'
  | 'missing reasoning'
  // What the model or its server cannot do.
  | 'vision'
  | 'tools'
  | 'chat completions'
  | 'shared window'
  | 'thinking level'
  | 'thinking off'
  // Parameters, by OpenAI's names.
  | 'reasoning_effort'
  | 'reasoning_content'
  | 'max_tokens'
  | 'stream_options'
  | 'chat_template_kwargs'
  | 'prompt_cache_key'
  | 'prompt_cache_retention'
  | 'temperature'
  | 'top_p'
  | 'top_k'
  | 'frequency_penalty'
  | 'presence_penalty'
  | 'seed'
  | 'stop';

const RETRYABLE_FAILURES: readonly ModelFailure[] = ['rate_limit', 'overloaded', 'unreachable'];

/** What a model call is for. */
export type CallPurpose = 'turn' | 'summary' | 'flush';

/** A failed model call, with the code `MODEL_FAILED`. */
export class ModelError extends ThreadkeepError {
  /** What the call is billed for, if the provider answered before it failed. */
  readonly usage?: Usage;
  /** On an overflow, the window that the server stated, once that is confirmed. */
  readonly contextWindow?: number;
  /** The provider's HTTP status, if it stated one. */
  readonly status?: number;
  /** From `parseFailure`. Ask `isBlamed(error, 'thinking')`, which also reads an error that has none. */
  readonly blames?: readonly Blame[];

  constructor(
    readonly kind: ModelFailure,
    message: string,
    options?: FailureOptions & Pick<Partial<ModelError>, 'usage' | 'contextWindow' | 'status' | 'blames'>,
  ) {
    super('MODEL_FAILED', message, { retryable: RETRYABLE_FAILURES.includes(kind), ...options });
    this.usage = options?.usage;
    this.contextWindow = options?.contextWindow;
    this.status = options?.status;
    this.blames = options?.blames;
  }
}

/**
 * A request that is not sent, because it would not fit. Throw it from a `prepareContext` tap: the engine then asks
 * `planView` and `recoverContext` to make room.
 */
export class PromptTooLarge extends ThreadkeepError {
  constructor(
    readonly request: ModelRequest,
    tokens: number,
  ) {
    const [size, window] = [tokens, request.model.contextWindow].map((n) => Math.round(n).toLocaleString('en-US'));
    super(
      'PROMPT_TOO_LARGE',
      `The prompt has about ${size} tokens, too many for the ${window}-token window of ${modelName(request.model)}. Use /compact or /new.`,
    );
  }
}

/** Whether a model call failed, and for the given reason if there is one. */
export function isModelError(error: unknown, kind?: ModelFailure): error is ModelError {
  return isThreadkeepError(error, 'MODEL_FAILED') && (kind === undefined || (error as ModelError).kind === kind);
}

/** A model's `provider/id`. */
export function modelName(model: ModelInfo): string {
  return `${model.provider}/${model.id}`;
}

/** The `tokenizer` slot. Its counts are estimates: each provider tokenizes in its own way. */
export interface Tokenizer {
  countText(this: void, text: string): number;
  countMessage(this: void, message: Message): number;
  /** Counts messages a little at a time, so that `countMessage` then answers without stalling other sessions. */
  prime?(messages: readonly Message[]): Promise<void>;
}

/** The size of a context. */
export interface ContextSize {
  tokens: number;
  /** True when no usage from the provider stands behind the number. */
  estimated: boolean;
}
