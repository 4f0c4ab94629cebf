// The parts of the AI SDK's model specification that the adapter reads, across its versions 2 to 4.
// They are written out here, so that the adapter depends on no version of the SDK.

/** A part of a message or of an answer. */
export interface Part {
  type: string;
  text?: string;
  toolCallId?: string;
  toolName?: string;
  input?: unknown;
  output?: { type: string; value?: unknown; reason?: string };
  result?: unknown;
  isError?: boolean;
  providerExecuted?: boolean;
  data?: unknown;
  url?: unknown;
  mediaType?: string;
  filename?: string;
  providerOptions?: unknown;
  providerMetadata?: unknown;
}

export type PromptMessage =
  | { role: 'system'; content: string; providerOptions?: unknown }
  | { role: 'user' | 'assistant' | 'tool'; content: Part[]; providerOptions?: unknown };

export interface CallOptions {
  prompt: readonly PromptMessage[];
  tools?: { type: string; name: string; description?: string; inputSchema?: Record<string, unknown> }[];
  toolChoice?: { type: string };
  maxOutputTokens?: number;
  abortSignal?: AbortSignal;
  responseFormat?: unknown;
  stopSequences?: string[];
  providerOptions?: Record<string, Record<string, unknown> | undefined>;
}

/** Version 2 has plain numbers and a plain reason. */
export interface Ending {
  finishReason?: string | { unified: string };
  usage?: {
    inputTokens?: number | { total?: number; cacheRead?: number; cacheWrite?: number };
    outputTokens?: number | { total?: number };
    cachedInputTokens?: number;
    /** The provider's own. */
    raw?: unknown;
  };
}

export interface Generated extends Ending {
  content: Part[];
}

export interface Chunk extends Part, Ending {
  id?: string;
  delta?: string;
  error?: unknown;
}

export interface Streamed {
  stream: ReadableStream<Chunk>;
}

export interface Model {
  specificationVersion: string;
  provider: string;
  modelId: string;
  supportedUrls: unknown;
  doGenerate(options: CallOptions): PromiseLike<Generated>;
  doStream(options: CallOptions): PromiseLike<Streamed>;
}
