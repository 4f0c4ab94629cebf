import type { Entry } from './entries.js';
import type { Message, Usage } from './messages.js';
import type { ModelInfo, ModelRequest, Models } from './models.js';
import type { Route } from './routing.js';
import type { ToolSpec } from './tools.js';
import type { Session, Snapshot, Turn } from './turn.js';
import type { ViewPlan } from './view.js';

/** What the next model call will be made with. */
export interface ContextOptions {
  /** With `complete`, it is the caller's own model, and summaries and notes are written by it too. */
  model: ModelInfo & Partial<Pick<Models, 'complete'>>;
  system?: string;
  tools?: readonly ToolSpec[];
  thinkingLevel?: string;
  /** The session's own model, when `model` is only passing through, as a fallback is. Stored compactions are sized for it. */
  ownModel?: ModelInfo;
}

/** How the work on one request ended. */
export type ExchangeStatus = 'answered' | 'aborted' | 'failed';

/**
 * One session under any agent loop. It knows no turn, channel or runner.
 * @example
 * await engine.append([question]);
 * const answer = await callYourModel(await engine.context({ model }));
 * await engine.append([answer]);
 * await engine.settle();
 */
export interface Engine {
  /** Resolves once the messages are durable. */
  append(messages: readonly Message[]): Promise<Entry[]>;
  /** A request that is valid and fits the window. It trims or compacts first if it must. */
  context(options: ContextOptions): Promise<ModelRequest>;
  /**
   * Give it what a model call threw. True means that the cause, such as an overflow, is cured: ask for the
   * context again. It rejects if it knows the cause and cannot cure it.
   */
  recover(error: unknown): Promise<boolean>;
  /**
   * Ends the exchange: updates the row's counters, and starts the housekeeping that is due.
   * @param usage That of the last call, if its message was appended without.
   */
  settle(usage?: Partial<Usage>, status?: ExchangeStatus): Promise<void>;
  /** Makes an earlier entry the leaf, or with `null` empties the context. Later entries stay stored, off the branch; a summary that read none of them is kept. */
  rewind(entryId: string | null): Promise<void>;
  /** The held session as the last request showed it, if that was with entries which are not stored, such as a temporary summary. */
  standIn(session: Session): Snapshot | undefined;
  /** Holds the session for all of `work`, so that no other loop comes between the operations that it makes. */
  batch<Result>(work: (session: Session) => Promise<Result>): Promise<Result>;
}

/** How an engine is cancelled, and whom it tells of its housekeeping. */
export interface EngineOptions {
  agentId?: string;
  /** Sets `route.verbatim`. */
  verbatim?: boolean;
  signal?: AbortSignal;
  /** Receives lines meant for a person, such as that a compaction failed. */
  notify?(this: void, text: string): void | Promise<void>;
}

/** What an engine's hooks see: the work on a held session since it was last settled. */
export interface Exchange {
  readonly route: Route;
  readonly session: Session;
  readonly signal: AbortSignal;
  /** Absent in a caller's own loop. */
  readonly turn?: Turn;
  /** No person is waiting for it, as with a heartbeat. */
  readonly isUnattended: boolean;
  /** The caller's own model. Housekeeping uses it in place of the `models` slot. */
  readonly models?: Models;
  /** The session's own model, if another is passing through. */
  readonly ownModel?: ModelInfo;
  /** The session as this exchange's requests show it, once a remedy has added entries that are not stored. */
  readonly standIn?: Snapshot;
  /** The last request that was given out. */
  readonly request?: ModelRequest;
  /** The names of the remedies that have been tried, so that a tap does not repeat its own. */
  readonly remedies: readonly string[];
  /** The milliseconds that those remedies have taken, so that a tap can bound how long the exchange waits in all. */
  readonly remediesMs: number;
  /** A `planView` tap asked for a compaction, before the last request. */
  readonly wantsSummary: NonNullable<ViewPlan['summarize']>;
  /** What such a tap said that it could still take out of that request. */
  readonly spareTokens: number;
  /** Tells the person something. It works after the exchange too, and never rejects. */
  notify(text: string): Promise<void>;
}

/** How an exchange ended. */
export interface Settlement {
  status: ExchangeStatus;
  /** What the caller reported for the last call. */
  usage?: Partial<Usage>;
}
