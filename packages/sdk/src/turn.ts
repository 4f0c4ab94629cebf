import type { Entry, EntryDraft } from './entries.js';
import type { ThreadkeepError } from './errors.js';
import type { AssistantMessage, ToolResultMessage } from './messages.js';
import type { ModelInfo, ModelRequest, Models } from './models.js';
import type { Delivery, InboundMessage, Route } from './routing.js';
import type { RowPatch, SessionRow } from './rows.js';
import type { Rotation, StoredContext } from './storage.js';
import type { Tool } from './tools.js';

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
}

/** A session while its lane is held. Its fields follow each commit. */
export interface Session extends Snapshot {
  snapshot(): Snapshot;
  /** Resolves with the appended entries once they are durable. Fails after the session is released. */
  commit(this: void, change: SessionChange): Promise<Entry[]>;
  /** Removes the row and, unless `archive` is false, archives its transcript. */
  remove(options?: { archive?: boolean }): Promise<void>;
}

/** One inbound message being handled. */
export interface Turn {
  readonly message: InboundMessage;
  readonly route: Route;
  readonly session: Session;
  readonly signal: AbortSignal;
  /** How many turns this message cancelled, by `route.interrupt`. */
  readonly interrupted: number;
  /** What is stored as the user's message. A `beforeTurn` tap may replace it. */
  text: string;
  /** Delivers a notice to the sender. It works after the turn too, and never rejects. */
  notify(text: string): Promise<void>;
}

/** How the model's part of a turn ended. */
export interface TurnOutcome {
  status: 'answered' | 'aborted' | 'failed';
  error?: ThreadkeepError;
  /** What the run added to the transcript. */
  messages: (AssistantMessage | ToolResultMessage)[];
  /** Why a reply did not reach its channel, if one did not. */
  deliveryError?: string;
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
  /** The replies, command answers and notices that were delivered. */
  replies: string[];
  /** What the channel failed to send, for the caller to try again. */
  undelivered: Delivery[];
}

/** How a caller follows and cancels its message. */
export interface HandleOptions {
  signal?: AbortSignal;
  /** Receives the deliveries in place of the message's channel. */
  deliver?: (delivery: Delivery) => void | Promise<void>;
  /** Called once the message is durable, before the model runs. */
  onStored?: () => void;
}

/** One stretch of the agent's work. The conversation lives behind `request` and `record`. */
export interface Run {
  route: Route;
  signal: AbortSignal;
  /** Tried in order. */
  models: readonly ModelInfo[];
  complete: Models['complete'];
  tools: readonly Tool[];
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
  /** Return `{ prompt }` to go on to the model with that text. */
  run(args: string, turn: Turn): Answer | { prompt: string } | Promise<Answer | { prompt: string }>;
}
