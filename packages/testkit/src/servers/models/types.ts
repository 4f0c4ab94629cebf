import type { IncomingHttpHeaders } from 'node:http';

/** The wire formats that have a double. */
export type WireApi = 'openai-completions' | 'openai-responses' | 'anthropic-messages' | 'google-generative-ai';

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
  /** The date and time that stood in brackets before a user’s text. */
  time?: string;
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
  /** With `promptCache`, the tokens that were read from the cache and written to it. */
  cache?: { read: number; written: number };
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
  /** Streams the text in these pieces. An async iterable sets the pace, and may stall. An empty piece is a keep-alive. */
  chunks?: Iterable<string> | AsyncIterable<string>;
  /** Signed, in the formats that sign it. */
  thinking?: string;
  /** In Responses, a commentary message before the answer. */
  commentary?: string;
  /** In the OpenAI chat format, the dollars that the usage reports. */
  cost?: number;
  /** Arguments given as a string are sent as they are, so they may be broken JSON. */
  toolCalls?: {
    id?: string;
    name: string;
    arguments?: Record<string, unknown> | string;
    /** In the Anthropic format, the provider's code that makes this call. */
    callerId?: string;
  }[];
  /**
   * Code that the provider runs, before the text: a call, a result or both. The Anthropic format sends each as it is
   * given. Responses sends one hosted call when the result is there.
   */
  providerTools?: { id: string; arguments?: Record<string, unknown>; result?: string }[];
  /** Counts that are left out are honest ones. */
  usage?: Partial<WireUsage> | 'none';
  /** `stop`, `length` and `toolUse` are translated; anything else is sent as it is, and the empty string not at all. For Gemini, `blocked:REASON` blocks the prompt. */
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
  /** `bedrock` goes with the Anthropic format, and the others with OpenAI's chat format. `openai` is OpenAI's own server. */
  rules?: 'openai' | 'openrouter' | 'deepseek' | 'mistral' | 'bedrock' | 'ollama';
  /** Keeps a prompt cache by the API's rules, and reports it in the usage. Prefixes under `minTokens` (1024) are not kept. */
  promptCache?: { minTokens?: number; now?: () => number };
  /** The only key that is accepted. By default, none is needed. */
  apiKey?: string;
  /** 200000 by default. */
  contextWindow?: number;
  /** A token per four characters by default. */
  countTokens?: (text: string) => number;
  /** Answers `ok` by default. What it throws is sent as status 500. */
  respond?: (request: WireRequest) => WireReply | Promise<WireReply>;
  /** Gives a vector for each text. With it, the OpenAI and Gemini doubles serve embeddings, of texts that fit the window. */
  embed?: (texts: string[]) => number[][] | WireFailure | Promise<number[][] | WireFailure>;
}

/** A running double. */
export interface ModelServer {
  baseUrl: string;
  /** Every request that could be read, rejected or not. */
  requests: WireRequest[];
  /** The texts of every request for embeddings that could be read. */
  embedded: string[][];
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
