import type { IncomingHttpHeaders } from 'node:http';

/** The wire formats that have a double. */
export type WireApi = 'openai-completions' | 'anthropic-messages' | 'google-generative-ai';

/** A tool call in a request. */
export interface WireToolCall {
  id: string;
  name: string;
  arguments: unknown;
}

/** A message in no particular format. Each tool result is a message of its own. */
export interface WireMessage {
  role: 'user' | 'assistant' | 'tool';
  text: string;
  toolCalls: WireToolCall[];
  toolCallId?: string;
  /** How many images it holds. */
  images: number;
}

/** A request as it was sent, and what it says in any format. */
export interface WireRequest {
  path: string;
  headers: IncomingHttpHeaders;
  body: Record<string, unknown>;
  model: string;
  system: string;
  messages: WireMessage[];
  /** The names of the tools on offer. */
  tools: string[];
  maxTokens?: number;
  /** The size of all that was sent. */
  promptTokens: number;
  /** Under the `ollama` rules, how many of the oldest messages the model was not shown. */
  dropped: number;
}

/** Token counts in pi's meaning: `input` leaves out the cache. Each double reports them in its own way. */
export interface WireUsage {
  input: number;
  output: number;
  cacheRead: number;
  cacheWrite: number;
}

/** A streamed response with status 200. */
export interface WireAnswer {
  text?: string;
  /** Streams the text in these pieces. An async iterable sets the pace, and may stall. */
  chunks?: Iterable<string> | AsyncIterable<string>;
  /** Signed, in the formats that sign it. */
  thinking?: string;
  /** Arguments given as a string are sent as they are, so they may be broken JSON. */
  toolCalls?: { id?: string; name: string; arguments?: Record<string, unknown> | string }[];
  /** Counts that are left out are honest ones. */
  usage?: Partial<WireUsage> | 'none';
  /** `stop`, `length` and `toolUse` are translated; anything else is sent as it is. */
  stopReason?: string;
  /** After the text, sends an error with this message in place of the ending. */
  streamError?: string;
  /** After the text, closes the stream with no ending: `end` does so cleanly, `drop` breaks the connection. */
  cutOff?: 'end' | 'drop';
}

/** An HTTP error. A string body is sent as it is. */
export interface WireFailure {
  status: number;
  body?: unknown;
  headers?: Record<string, string>;
}

/** What a double does with a valid request. A string stands for `{ text }`. */
export type WireReply = string | WireAnswer | WireFailure;

/** How a double behaves. */
export interface ModelServerOptions {
  api: WireApi;
  /** `mistral` and `ollama` go with the OpenAI format, `bedrock` with the Anthropic one. */
  rules?: 'mistral' | 'bedrock' | 'ollama';
  /** The only key that is accepted. By default, none is needed. */
  apiKey?: string;
  /** 200000 by default. */
  contextWindow?: number;
  /** A token per four characters by default. */
  countTokens?: (text: string) => number;
  /** Answers `ok` by default. What it throws is sent as status 500. */
  respond?: (request: WireRequest) => WireReply | Promise<WireReply>;
}

/** A running double. */
export interface ModelServer {
  baseUrl: string;
  /** Every request that could be read, rejected or not. */
  requests: WireRequest[];
  /** Why the double refused requests by its own rules. Errors from `respond` are not listed. */
  rejections: string[];
  /** A value for `models.providers.<id>`, with the one model `test`. */
  providerConfig: {
    baseUrl: string;
    api: WireApi;
    apiKey?: string;
    models: { id: string; contextWindow: number; reasoning: boolean }[];
  };
  close(): Promise<void>;
}
