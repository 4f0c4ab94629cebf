import type { ExchangeStatus } from './engine.js';
import type { Entry, EntryDraft } from './entries.js';
import type { ThreadkeepError } from './errors.js';
import type { AssistantMessage, ToolCall, ToolResultMessage } from './messages.js';
import type { ModelInfo, ModelRequest, Models } from './models.js';
import type { Delivery, InboundMessage, Route } from './routing.js';
import type { RowPatch, SessionRow } from './rows.js';
import type { Rotation, StoredContext } from './storage.js';
import type { Tool, ToolContext } from './tools.js';
import type { TurnEvent } from './turn-events.js';

/** A session at one moment. It never changes, so it can be used after the session is released. */
export interface Snapshot extends Readonly<StoredContext> {
  readonly key: string;
  readonly agentId: string;
  /** Absent until the key's first transcript starts. */
  readonly row?: SessionRow;
}

/** A change to a held session, applied in the order rotate, append, patch. */
export interface SessionChange {
  /** Starts a new transcript under a new session id. */
  rotate?: Omit<Rotation, 'sessionId'>;
  append?: readonly EntryDraft[];
  patch?: RowPatch;
  /** In a turn: small JSON values to add to `turn.progress`. They become durable together with the patch and the rotation. */
  progress?: Progress;
  /** As in `Change`: a power cut may lose the entries, until others are appended. */
  isReplayable?: boolean;
}

/** The steps that a turn has taken, by a name of each plugin's choice. */
export type Progress = Readonly<Record<string, unknown>>;

/** A session while its lane is held. Its fields follow each commit. */
export interface Session extends Snapshot {
  snapshot(): Snapshot;
  /** Resolves with the appended entries once they are durable. Fails after the session is released. */
  commit(this: void, change: SessionChange): Promise<Entry[]>;
  /** Removes the row and, unless `archive` is false, archives its transcript. With `erase`, it does `Storage.erase`. */
  remove(options?: { archive?: boolean; erase?: boolean }): Promise<void>;
}

/** One inbound message being handled. */
export interface Turn {
  /** The same for every attempt at an accepted message. */
  readonly id: string;
  /** When this attempt got the session, by the host's clock. */
  readonly startedAt: number;
  /** What its commits have recorded, also before a crash. Look here before an effect that must happen only once. */
  readonly progress: Progress;
  readonly message: InboundMessage;
  readonly route: Route;
  readonly session: Session;
  readonly signal: AbortSignal;
  /** How many turns this message cancelled, by `route.interrupt`. */
  interrupted: number;
  /** What is stored as the user's message. A `beforeTurn` tap may replace it. */
  text: string;
  /** A `beforeTurn` tap sets it to the date and time that the model is shown before the message. */
  localTime?: string;
  /** A `beforeTurn` tap sets it when the rest of the message is waiting. This part is then stored, and the model does not run. */
  isContinued?: boolean;
  /** A `beforeTurn` or `resumeTurn` tap sets it to a call that is stored and run as the model's, before the model is asked. */
  firstCall?: ToolCall;
  /** Delivers a notice to the sender. It works after the turn too, and never rejects. */
  notify(text: string): Promise<void>;
}

/** How the model's part of a turn ended. */
export interface TurnOutcome {
  status: ExchangeStatus;
  error?: ThreadkeepError;
  /** What the run added to the transcript. */
  messages: (AssistantMessage | ToolResultMessage)[];
  /** Why a reply did not reach its channel. An accepted message's replies are sent later; see the `deadLetter` event. */
  deliveryError?: string;
  /** How long this attempt held the session. */
  durationMs: number;
  /** The last request made. */
  request?: ModelRequest;
}

/** What `handle` resolves with. By then the message is durable, whatever the status. */
export interface TurnResult {
  sessionKey: string;
  sessionId: string;
  /** `handled` means that a plugin dealt with the message, as with a chat command. */
  status: TurnOutcome['status'] | 'handled';
  error?: ThreadkeepError;
  /** The reason with which a `beforeModelCall` tap ended the turn. The status is then `handled`. */
  stopped?: string;
  /** The replies, command answers and notices that were delivered. */
  replies: string[];
  /** What the channel failed to send, for the caller to try again. */
  undelivered: Delivery[];
}

/** What holds for one turn alone. None of it is stored. */
export interface TurnContext {
  /** Added to the system prompt. Keep it the same from turn to turn, or the provider's cache is missed. */
  system?: string;
  /** Offered beside the registered tools, under the same policy. One takes the place of a registered tool with its name. */
  tools?: readonly Tool[];
  /**
   * By provider id, the key to use in place of the configured one, also for the housekeeping that this turn starts.
   * A provider that is not named here is called with its configured key.
   */
  credentials?: Readonly<Record<string, { apiKey: string }>>;
  /** For the tools. The model is not shown it. */
  metadata?: ToolContext['metadata'];
}

/** How a caller follows and cancels its message. */
export interface HandleOptions {
  signal?: AbortSignal;
  /** Receives the deliveries in place of the message's channel. */
  deliver?: (delivery: Delivery) => void | Promise<void>;
  /** Called once the message is durable, before the model runs. */
  onStored?: () => void;
  context?: TurnContext;
  /** Told of each step, in order, and of `end` exactly once. It is not waited for, and what it throws is only logged. */
  onEvent?: (event: TurnEvent) => unknown;
}

/** What a pipeline gives the kernel for one try at an accepted message. */
export interface Attempt extends Omit<HandleOptions, 'context' | 'onEvent'> {
  turnId: string;
  route: Route;
  /** How often a person has brought the message back from the dead letters. An earlier round's failure does not end this one. */
  round: number;
  /** Other turns of the session may have run since an earlier try. */
  wasOvertaken: boolean;
  /** How many messages its acceptance cancelled. */
  interrupted: number;
  /** What `detach` was given, if an earlier try came that far. */
  detached?: Progress;
  /** Aborts when the process is stopping, which ends the waiting for a storage that is away. */
  stopping: AbortSignal;
  /** Called once the session is held. It throws if the message has passed to another gateway. */
  confirm(): Promise<void>;
  /** Whether the pipeline will try again after this failure. If so, the turn has not ended. */
  willRetry(error: unknown): boolean;
  /** Told of each commit that failed and will be repeated, and with no error when it has succeeded. */
  onStorageWait(error?: unknown): void;
  /** Called before a slow answer, such as that to `/compact`. Later messages need not wait for it. */
  detach(progress: Progress): Promise<void>;
  withdrawDraft(draft: Delivery): void;
}

/** One stretch of the agent's work. The conversation lives behind `request` and `record`. */
export interface Run extends Pick<ToolContext, 'sender' | 'metadata'> {
  route: Route;
  signal: AbortSignal;
  /** Tried in order. */
  models: readonly ModelInfo[];
  complete: Models['complete'];
  tools: readonly Tool[];
  /** What it has recorded so far, also before it was started again. */
  recorded: readonly (AssistantMessage | ToolResultMessage)[];
  /** The next request for this model. What it throws must end the run unchanged. */
  request(model: ModelInfo): Promise<ModelRequest>;
  /** Adds a message to the conversation. Await it before acting on the message. */
  record(message: AssistantMessage | ToolResultMessage): Promise<void>;
  /** Offers the answer so far. */
  draft?: (text: string) => void;
}

/** The `runner` slot: an agent loop. A run that failed may be started again, and resumes from what it recorded. */
export interface Runner {
  /** False for a back end that keeps its own context, such as another program's CLI. */
  embedded: boolean;
  run(run: Run): Promise<void>;
}

/** Text, or slow work that yields it. The work starts once the session is released. */
export type Answer = string | (() => Promise<string>);

/** A chat command, such as `/status`. */
export interface Command {
  /** Lower case, without the slash. */
  name: string;
  /** The arguments, as `/help` shows them. */
  usage?: string;
  description: string;
  /** It resets or reconfigures the session, so in a group it needs the owner or a listed sender. */
  restricted?: boolean;
  /** It only reads, and is answered at once while a turn is running. */
  immediate?: boolean;
  /**
   * Running it again after a crash does no harm. Any other command runs at most once: if the process dies in
   * the middle of it, the sender is told so.
   */
  idempotent?: boolean;
  /** Return `{ prompt }` to go on to the model with that text. */
  run(args: string, turn: Turn): Answer | { prompt: string } | Promise<Answer | { prompt: string }>;
}
