import type { Gatherer } from '@threadkeep/formats/wire';
import type {
  AssistantMessage,
  CallPlan,
  HttpError,
  MessageFormat,
  NativeRequest,
  RelayAnswer,
  RelayReply,
  ToolSpec,
  z,
} from '@threadkeep/sdk';
import { fieldsOf, type JsonObject } from '@threadkeep/util';

/** The fields that every API has. All others are the provider's to judge. */
export interface Body extends JsonObject {
  model: string;
}

/** A translated answer also has the model's own content, with the signatures that a client would drop. */
export type Answer = RelayAnswer & { content?: AssistantMessage['content'] };

/** Keeps the calls of the session's added tool from the client, which gets one response and what all of it cost. */
export interface UnseenCalls {
  /** Starts a response to a request that has these added tools. */
  start(tools: readonly ToolSpec[]): void;
  /** A part of the response, as the client is to see it. What needs no change keeps its bytes. */
  shown(reply: RelayReply): RelayReply;
  /** Counts a response whose ending the client will not get. */
  drop(answer: Answer): void;
  /** The last response as the client will have it, and send it back. */
  finish(answer: Answer): Answer;
}

/** Writes the answer of a model that speaks another API. */
export interface AnswerWriter {
  /** The events for the next piece of the text. */
  text(piece: string, isFirst: boolean): string;
  /** The events that end a stream, of which `sent` was the text so far. */
  ending(answer: AssistantMessage, sent: string): string;
  whole(answer: AssistantMessage): JsonObject;
}

/** One of the HTTP APIs that clients speak. It is a format, and holds no policy. */
export interface ClientApi {
  id: 'openai-completions' | 'openai-responses' | 'anthropic-messages';
  format: MessageFormat<JsonObject>;
  /** What a body must be like for its conversation to be read. */
  schema: z.ZodType;
  /** The history, with the system prompt. */
  messagesOf(body: Body): JsonObject[];
  withMessages(body: Body, messages: readonly JsonObject[]): Body;
  toolsOf(body: Body): ToolSpec[];
  /** How the API lists a tool of ours. */
  writeTool(this: void, tool: ToolSpec): JsonObject;
  settingsOf(
    body: Body,
  ): Pick<CallPlan<JsonObject>, 'maxOutputTokens' | 'thinkingLevel' | 'isStructured' | 'takesAddedTools'>;
  /** Whether the client asks for the provider's longer cache. */
  keepsCacheLong(body: Body): boolean;
  /** The client's own settings, with which a request for a summary is read from the provider's cache. */
  forHousekeeping(body: Body, chore: Pick<NativeRequest<JsonObject>, 'extendsLast' | 'maxOutputTokens'>): Body;
  gatherer(body: Body): Gatherer;
  /** The messages that a gathered answer adds to the history. */
  messagesIn(message: JsonObject): JsonObject[];
  /** @param check Throws if the client must not run these messages' calls. */
  unseenCalls(check: (messages: JsonObject[]) => void): UnseenCalls;
  errorEvent(error: HttpError): string;
  /** For a model of another API: the body's settings under their names in chat completions. It refuses what would be lost. */
  asChatSettings(body: Body): Body;
  answerWriter(body: Body): AnswerWriter;
}

export const without = (body: Body, names: readonly string[]): Body =>
  Object.fromEntries(Object.entries(body).filter(([name]) => !names.includes(name))) as Body;

export const keepsOpenAiCacheLong = ({ prompt_cache_retention: kept, prompt_cache_options: options }: Body): boolean =>
  kept === '24h' || fieldsOf(options).ttl === '12h';

export const capIn = (cap: unknown): number | undefined =>
  typeof cap === 'number' && cap >= 1 ? Math.floor(cap) : undefined;

/** Whether the model ended its answer itself. */
export const hasEnded = ({ stopReason }: AssistantMessage): boolean =>
  stopReason === 'stop' || stopReason === 'toolUse';
