import type { Usage } from './messages.js';
import type { CallOptions, ModelError, ModelRequest } from './models.js';

/** A request in OpenAI's chat completions format, which a provider is sent as it is. */
export interface ChatCall {
  /** Its `model` is replaced by the provider's id. */
  body: Record<string, unknown>;
  /** The JSON text to send for some of the body's fields, where parsing has rounded a number. */
  verbatim?: ReadonlyMap<string, string>;
  /** What the body says. It is counted, and not sent. */
  request: ModelRequest;
}

/** A provider's response, or the next part of it. Errors in it are redacted. */
export interface ChatReply {
  status: number;
  /** Those that concern the caller: the content type, the request's id, retries and rate limits. */
  headers: Record<string, string>;
  body: string;
}

/** How a relayed call is cancelled and watched. */
export interface ChatOptions extends Omit<CallOptions, 'onText'> {
  /** Receives a stream in parts, from its first output until just before its ending. */
  onPart?: (part: ChatReply) => void;
}

/** The first choice of a relayed call. */
export interface ChatAnswer {
  /** The assistant message, in OpenAI's format. */
  message: Record<string, unknown>;
  /** Whether the model ended it, and not a cap, a filter or a failure. */
  isWhole: boolean;
  usage: Usage;
  /** All that `onPart` was not given. */
  rest: ChatReply;
}

/** A failed relayed call. */
export interface ChatFailure extends ModelError {
  /** What the provider said that `onPart` was not given. Absent if it stated no error. */
  rest?: ChatReply;
}

/** What the owner of the `models` slot may offer besides `Models`. */
export interface ChatRelay {
  /**
   * Makes one call, and leaves retries to the caller. Resolves to undefined if the model does not take this call
   * as a chat completion. Rejects with a `ChatFailure`, or with the signal's reason.
   */
  relayChat?(call: ChatCall, options?: ChatOptions): Promise<ChatAnswer | undefined>;
}
