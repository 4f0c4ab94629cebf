import type { AssistantMessage, ModelMessage, Usage } from './messages.js';
import type { ModelInfo, ModelRequest, Models } from './models.js';
import type { ToolSpec } from './tools.js';

/** A part of a caller's history. The parts of a history, in order, hold each of its messages once. */
export interface HistoryItem<Native> {
  /** The caller's own messages, which are what a provider is sent. */
  native: Native[];
  /**
   * What is stored, counted and summarised. Two items are the same if their roles, texts, images and tool call
   * ids and names are. Absent for what says nothing by itself, such as reasoning alone: that goes with the next item.
   */
  message?: ModelMessage;
  /** For a system message, its text. These are never stored or compacted. */
  system?: string;
}

/** How to read and write the messages of one SDK or wire format. */
export interface MessageFormat<Native> {
  /** Stored with messages. It must change when their shape does. */
  id: string;
  /** Other formats whose stored messages this one takes as they are. */
  alsoReads?: readonly string[];
  /** Gives each tool result an item of its own. Timestamps, usage and the model's name are filled in later. */
  read(messages: readonly Native[]): HistoryItem<Native>[];
  /** For what Threadkeep writes or changes: a summary, a trimmed result, an instruction. */
  write(message: ModelMessage): Native[];
  /**
   * For a message that a plugin has changed: its `native` form, in which only what differs is written anew, so that
   * files, signatures and provider options stay. Without this, `write` is used.
   */
  rewrite?(native: readonly Native[], changed: ModelMessage): Native[];
  /** @param replaced The caller's last system message, if a plugin has changed the text. Its options may stay. */
  writeSystem(text: string, replaced?: Native): Native;
  /** Joins again what `read` split, if the provider needs that. */
  join?(messages: Native[]): Native[];
}

/** What a model answered, in the caller's format. */
export interface NativeAnswer<Native> {
  messages: Native[];
  /** The same answer as a model of the `models` slot gave it, with the signatures that the format has no field for. */
  content?: AssistantMessage['content'];
  usage?: Partial<Usage>;
  /** By default `toolUse` if it has tool calls, and else `stop`. */
  stopReason?: AssistantMessage['stopReason'];
}

/** A call that housekeeping makes to the caller's model. */
export interface NativeRequest<Native> {
  messages: Native[];
  /** The same, for a model of the `models` slot. */
  request: ModelRequest;
  /** True if it extends the caller's last request: then send that request's tools and settings, so that the cache is read. Otherwise send no tools. */
  extendsLast: boolean;
  /** The `addedTools` that the last request was sent with, if this extends it. */
  addedTools: readonly ToolSpec[];
  maxOutputTokens?: number;
  signal?: AbortSignal;
}

/** `full`: each call has the whole conversation. `new`: it has only what was added since the last answer. */
export type HistoryMode = 'full' | 'new';

/** A model call that the caller's loop is about to make. */
export interface CallPlan<Native> {
  format: MessageFormat<Native>;
  messages: readonly Native[];
  /** `full` by default. */
  history?: HistoryMode;
  model: ModelInfo;
  /**
   * Whether the call is beside the conversation, as a title's or a sub-agent's is. Plugins prepare such a call and its
   * usage is counted, but the conversation stays as it is. Leave it out, and the session tells by the call itself.
   */
  isAside?: boolean;
  /** The caller sends the call's `request` through the `models` slot, and not its `messages`. */
  isTranslated?: boolean;
  /** For the call's `request`. */
  thinkingLevel?: string;
  /** The caller demands JSON or a tool call. It helps to tell a side call. */
  isStructured?: boolean;
  /** How many cache marks the request has outside its messages. */
  cacheMarks?: number;
  /** In `full` mode: what the call stores is not part of what `read` gives, until `update` or another call adds it. */
  isProvisional?: boolean;
  /**
   * For a call that is shown only a part of the conversation. It is given `messages` as compaction leaves them, and
   * returns what the plugins prepare and the model is sent. `condense` summarises any messages without a model.
   */
  view?(
    this: void,
    compacted: readonly Native[],
    condense: (messages: readonly Native[]) => Promise<Native[]>,
  ): Promise<Native[]>;
  /** They are counted, and help to tell a side call. */
  tools?: readonly ToolSpec[];
  /** The caller sends the call's `addedTools`, and gives each response to `answerAdded`. Otherwise output is hidden only if `tools` can open it. */
  takesAddedTools?: boolean;
  /** The caller's cap on the answer, which is kept free in the window. */
  maxOutputTokens?: number;
  signal?: AbortSignal;
  /** Calls the same model for housekeeping, perhaps after this call has ended. */
  complete(this: void, request: NativeRequest<Native>): Promise<NativeAnswer<Native>>;
  /** Reads what the model or `complete` threw, if that is no `ModelError`, and no error of the AI SDK or OpenAI's client. The status is absent for an error inside a stream. */
  describeError?(this: void, error: unknown): { status?: number; body: string };
}

/** One model call under way. End it with `finish` or `fail`. */
export interface ModelCall<Native> {
  /** What to send. While nothing is compacted, in `full` mode, it is the caller's own array. */
  readonly messages: readonly Native[];
  /** The same as the engine prepared it, with the signatures that were stored. */
  readonly request: ModelRequest;
  /** It goes on with a turn of a conversation that has been erased. It then has only that turn's messages, and stores nothing. */
  readonly isErased: boolean;
  /** It is a side call, which does not move the conversation. */
  readonly isAside: boolean;
  /** To send after the caller's own tools. Once something is hidden that none of those can open, it has one that can. */
  readonly addedTools: readonly ToolSpec[];
  /**
   * True if the response calls only added tools, which have now been answered: send `messages` again, and add this
   * response's usage to the next one's. Whoever made the request never sees such calls, and `finish` is not given them.
   */
  answerAdded(response: NativeAnswer<Native>): Promise<boolean>;
  /** True if the provider rejected the request and the cause is now cured: send `messages` again. Ask only while the caller has seen no output. */
  recover(error: unknown): Promise<boolean>;
  /**
   * Throws `COPIED_STUB` if a tool call in these messages passes on what Threadkeep wrote in place of shortened
   * text. `finish` checks too; ask earlier if the caller runs a streamed call as soon as it sees it.
   */
  checkCalls(messages: readonly Native[]): void;
  /** Stores the answer, and starts the housekeeping that is due. If it rejects, the call has failed. */
  finish(answer: NativeAnswer<Native>): Promise<void>;
  /** Ends a call that failed or was cancelled. Never rejects. */
  fail(): Promise<void>;
}

/** A call of a caller's loop that has been answered or has failed. */
export interface EndedCall {
  sessionKey: string;
  /** It is the conversation's own call, and its answer asks for no tool. */
  isLastStep: boolean;
}

/** A stored message in a caller's format. */
export interface AnnotatedMessage<Native> {
  /** Its entry's id. */
  id: string;
  native: Native[];
  annotation?: unknown;
}

/** A named conversation under someone else's loop. */
export interface LoopSession {
  readonly name: string;
  /** Its key for the `threadkeep` command and the gateway's methods. */
  readonly key: string;
  /**
   * Stores what is new in the plan's messages, and makes the prompt fit.
   * @example
   * const call = await session.begin({ format, messages, model, complete });
   * await call.finish(await send(call.messages));
   */
  begin<Native>(plan: CallPlan<Native>): Promise<ModelCall<Native>>;
  /** Stores messages with no call. In `full` mode they become the current branch, so a shorter list takes messages back. */
  store<Native>(format: MessageFormat<Native>, messages: readonly Native[], history?: HistoryMode): Promise<void>;
  /** The messages as `beforeStore` taps leave them. The other methods do this themselves; it is for comparing a copy with what `read` gives. */
  asStored<Native>(format: MessageFormat<Native>, messages: readonly Native[]): Promise<readonly Native[]>;
  /** Every message of the conversation, compacted ones included. */
  read<Native>(format: MessageFormat<Native>): Promise<Native[]>;
  /** The same one by one, with what `annotate` has stored. It waits for no writer. */
  readAnnotated<Native>(format: MessageFormat<Native>): Promise<AnnotatedMessage<Native>[]>;
  /** Stores a JSON value for each of these messages, by its id, in place of any earlier one. No model sees it. */
  annotate(annotations: Readonly<Record<string, unknown>>): Promise<void>;
  /** Names the model that writes a summary which is asked for between calls. This process remembers it for an hour. */
  lendModel<Native>(lent: Pick<CallPlan<Native>, 'format' | 'model' | 'complete'>): void;
  /**
   * Reads the conversation and stores what `change` makes of it, with no other writer in between. It starts the
   * conversation if there is none, and resolves with the messages that it then has.
   */
  update<Native>(format: MessageFormat<Native>, change: (messages: Native[]) => readonly Native[]): Promise<Native[]>;
  /**
   * The same session, bound to the conversation that it has now. Once that is erased, `store` and `update` do nothing,
   * `read` is empty and calls are `isErased`. Use it for work that keeps a copy of the history between calls.
   */
  pin(): LoopSession & { isErased(): Promise<boolean> };
  /** The tools with which a model searches and reads what was compacted. `callId`, the model's id for the call, tells its branch. Empty without the `recall` plugin. */
  recallTools(): (ToolSpec & {
    run(args: Record<string, unknown>, call?: { callId?: string; signal?: AbortSignal }): Promise<string>;
  })[];
}

/** How a session is named. */
export interface SessionOptions {
  /**
   * Such as a user's id. The recall tools then also reach the other sessions of this scope. A session is in the scope
   * that it was named with when it last stored messages, and in none if that was without one.
   */
  scope?: string;
}

/** The `ownLoop` slot. */
export interface OwnLoop {
  /** Any string is a name, and two names share nothing unless they have the same scope. */
  session(name: string, options?: SessionOptions): LoopSession;
  /** The model that was lent to a session. */
  modelsOf(key: string): Models | undefined;
}
