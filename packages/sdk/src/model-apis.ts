// Two ways to reach a provider in an API's own terms: adding an API, and passing a caller's request through.
import type { Usage } from './messages.js';
import type { CallOptions, ModelError, ModelRequest } from './models.js';

/** How to reach a provider of the config. The names are those of the AI SDK's provider settings. */
export interface ModelConnection {
  baseURL: string;
  /** Empty if none is set, since an SDK that is given none would take its vendor's from the environment. */
  apiKey: string;
  headers?: Record<string, string>;
  /** Send every request with this. It gives up on a silent server, follows no redirect and adds `extra_body`. */
  fetch: typeof fetch;
}

/** A wire format, which `models.providers.<id>.api` chooses by its id. */
export interface ModelApi {
  id: string;
  /**
   * Makes a `LanguageModelV3` of the AI SDK, for one request. Only its `doStream` is called. Retries, parsed failures,
   * learned windows and prices then apply as they do to the built-in APIs.
   */
  createModel(this: void, modelId: string, connection: ModelConnection): StreamingModel | Promise<StreamingModel>;
}

/** The part of the AI SDK's `LanguageModelV3` that is used. */
export interface StreamingModel {
  doStream(options: never): PromiseLike<{ stream: unknown }>;
}

/** A caller's request, which a provider that speaks the same API is sent as it is. */
export interface RelayCall {
  /** The API that `body` is written in, such as `openai-completions`. */
  api: string;
  /** Its `model` is replaced by the provider's id. */
  body: Record<string, unknown>;
  /** The JSON text to send for some of the body's fields, where parsing has rounded a number. */
  verbatim?: ReadonlyMap<string, string>;
  /** Added to the provider's own, such as `anthropic-beta`. */
  headers?: Record<string, string>;
  /** What the body says. It is counted, and not sent. */
  request: ModelRequest;
}

/** A provider's response, or the next part of it. Errors in it are redacted. */
export interface RelayReply {
  status: number;
  /** Those that concern the caller: the content type, the request's id, retries and rate limits. */
  headers: Record<string, string>;
  body: string;
}

/** How a relayed call is cancelled and watched. */
export interface RelayOptions extends Pick<CallOptions, 'signal' | 'isBackground'> {
  /** Receives a stream in parts, from its first output until just before its ending. */
  onPart?: (part: RelayReply) => void;
}

/** What a relayed call was answered. */
export interface RelayAnswer {
  /** The assistant's message in the call's API; of the first choice, if there are several. For Responses, `{ output }`. */
  message: Record<string, unknown>;
  /** Whether the model ended it, and not a cap, a filter or a failure. */
  isWhole: boolean;
  usage: Usage;
  /** All that `onPart` was not given. */
  rest: RelayReply;
}

/** A failed relayed call. */
export interface RelayFailure extends ModelError {
  /** What the provider said that `onPart` was not given. Absent if it stated no error. */
  rest?: RelayReply;
}
