import type { CleanupPlan } from './cleanup.js';
import type { Carryover, DueCompaction, PendingCompaction, SummaryPlan } from './compaction.js';
import type { Exchange, Settlement } from './engine.js';
import type { EntryDraft } from './entries.js';
import type { SessionErasure, SessionExport, StoredSession } from './erasure.js';
import type { SessionEvent } from './events.js';
import type { ClaimedMessage, FollowOptions } from './inbox.js';
import type { ModelInfo, ModelRequest } from './models.js';
import type { EndedCall } from './own-loop.js';
import type { Delivery, InboundMessage, Route } from './routing.js';
import type { ToolContext, ToolUse } from './tools.js';
import type { Answer, SessionChange, Snapshot, Turn, TurnOutcome } from './turn.js';
import type { View, ViewPlan } from './view.js';

/** Whom a request is being prepared for. */
export interface RequestContext {
  route: Route;
  session: Snapshot;
  /** Absent when the request is only measured, or belongs to background work. */
  exchange?: Exchange;
  /** Absent then too, and under someone else's loop. */
  turn?: Turn;
  /**
   * No request will be sent. The messages are about to be read by a summariser, a recall tool or an embedding
   * model, and only what a tap changes in them or removes from them counts.
   */
  isScreening?: boolean;
}

/** A model call that is about to be made for a session, or beside it. */
export interface PendingModelCall extends Pick<RequestContext, 'route' | 'session' | 'turn'> {
  model: ModelInfo;
}

/** The texts in something that is about to be stored, each once. */
export interface StoredTexts {
  texts: string[];
}

/** A delivery that must not be sent, and why. */
export interface Withheld {
  withheld: string;
}

/**
 * Every hook: its arguments, and what a tap may return. Returning nothing passes: a waterfall
 * keeps its value, and a bail hook asks the next tap. So does returning an object of another shape.
 * To type a plugin's own hook, add it to this interface with `declare module 'threadkeep/sdk'`.
 */
export interface Hooks {
  /** Waterfall, before the session is held. Gives the message its session. A failure rejects the message. */
  routeSession(route: Route, message: InboundMessage): Route;
  /** Waterfall, held. Plans what is committed before the turn, such as a reset. A failure rejects the message. */
  openSession(change: SessionChange, turn: Turn): SessionChange;
  /** Bail, held. An answer, even an empty one, ends the turn without storing the message. A failure rejects the message. */
  beforeTurn(turn: Turn): { answer: Answer };
  /** Series, held, in place of `beforeTurn` when a stored message that has no answer is tried again. With `repeatsRequest`, something has come between, and the turn will store the request once more. A failure rejects the message. */
  resumeTurn(turn: Turn, resumption: { repeatsRequest: boolean }): void;
  /** Waterfall, held at times, before text reaches the queue, a transcript or a row. A text passes more than once, and must give the same result each time. If it fails, nothing is stored. */
  beforeStore(stored: StoredTexts, context: { sessionKey: string }): StoredTexts;
  /** Bail, held at times, before each model call but those of housekeeping. A result ends the turn or the call with that reason, and nothing is retried. A failure fails the call. */
  beforeModelCall(call: PendingModelCall): { stop: string };
  /** Waterfall, held in a turn, for each tool call that Threadkeep runs. A tap returns what it changes. The first refusal wins. If it fails, the tool does not run. */
  aroundTool(use: ToolUse, context: ToolContext): Partial<ToolUse>;
  /** Series, held, before every request and after a rejected one. Decides what each entry shows. A failure, or a bad plan, fails the request. */
  planView(view: View, exchange: Exchange): ViewPlan;
  /** Series, held, after `planView`. May change the history, as by committing a summary; `planView` then runs again. Failures are logged. */
  beforeRequest(exchange: Exchange, request: ModelRequest): void;
  /** Waterfall, before every model call, and before stored messages reach a model by another way. Changes the outgoing copy only. A failure goes to `recoverContext`. */
  prepareContext(request: ModelRequest, context: RequestContext): ModelRequest;
  /** Bail, held. Cures the history and names the remedy, or gives a better error. `standIn` entries count for this exchange alone. If it fails, the error stands. */
  recoverContext(
    error: unknown,
    exchange: Exchange,
  ): { remedy: string; standIn?: readonly EntryDraft[] } | { error: Error };
  /** Series, held, when an exchange ends. Starts housekeeping. Failures are logged. */
  settle(exchange: Exchange, settlement: Settlement): void;
  /** Bail, held, for what `recoverContext` did not cure. Asks for a retry, or gives a better error. */
  recoverTurn(error: unknown, turn: Turn): { retry: true } | { error: Error };
  /** Waterfall, for drafts and finals. The first tap to withhold wins. A failure withholds. */
  filterDelivery(delivery: Delivery, turn: Turn): Delivery | Withheld;
  /** Series, held, after the model ran, however it ended. Failures are logged. */
  afterTurn(turn: Turn, outcome: TurnOutcome): void;
  /** Bail, not held, before summarising. A result stops the compaction. Failures are logged. */
  beforeCompact(compaction: PendingCompaction): { veto: string };
  /** Series, held at times, once a compaction is due and the history is still whole. A turn may be waiting, so only start work here. Failures are logged. */
  compactionDue(compaction: DueCompaction): void;
  /** Waterfall, not held. Shapes what providers are asked, and what becomes of their answer. A failure fails the compaction. */
  planSummary(plan: SummaryPlan): SummaryPlan;
  /** Waterfall, not held, once a summary is written. Chooses what stays beside it. A failure fails the compaction. */
  carryOver(carryover: Carryover): Carryover;
  /** Series, not held, before a caller’s loop sees a call end. The process may be stopped then, so store now what cannot be lost. Failures are logged. */
  endCall(call: EndedCall): void;
  /** Waterfall, not held, before the limits on age, count and disk add to the plan. If it fails, nothing is deleted. */
  planMaintenance(plan: CleanupPlan): CleanupPlan;
  /** Waterfall, not held, when an accepted message's turn has come. Chooses who follows it. Failures are logged. */
  followMessage(options: FollowOptions, claimed: ClaimedMessage): FollowOptions;
  /** Series, not held, before an erasure waits for the session. Cancels work that holds it. A failure fails the erasure. */
  stopSession(session: StoredSession): void;
  /** Series, held, before the row and transcripts go. Deletes what the plugin keeps of the key. A failure fails the erasure, which may be run again. */
  eraseSession(session: SessionErasure): void;
  /** Series, not held. Adds what `eraseSession` would delete. A failure fails the export. */
  exportSession(session: SessionExport): void;
  /** Series, not held, before `kernel.idle()` resolves. Stores what would otherwise wait for a timer. Failures are logged. */
  idle(): void;
  /** Parallel; nothing waits for it. Failures are logged. */
  event(event: SessionEvent): void;
}

/** The name of a hook. */
export type HookName = keyof Hooks;

/** The hooks above that a plugin declares, not the kernel. They can be tapped while that plugin is left out. */
export const PLUGIN_HOOKS: readonly HookName[] = [
  'compactionDue',
  'planSummary',
  'carryOver',
  'endCall',
  'planMaintenance',
  'followMessage',
  'stopSession',
  'eraseSession',
  'exportSession',
];

/** What a hook's taps may return, besides nothing. */
export type HookResult<Name extends HookName> = ReturnType<Hooks[Name]>;

/** A function on a hook. */
export type Tap<Name extends HookName> = (
  ...args: Parameters<Hooks[Name]>
) => HookResult<Name> | void | Promise<HookResult<Name> | void>;

/** What calling a hook resolves with. A bail hook that no tap answers gives undefined. */
export type HookOutcome<Name extends HookName> = unknown extends Parameters<Hooks[Name]>[0]
  ? HookResult<Name> | undefined
  : Parameters<Hooks[Name]>[0] extends HookResult<Name>
    ? HookResult<Name>
    : HookResult<Name> | undefined;

/** How a hook combines its taps. A hook has at most two arguments. */
export interface HookSpec {
  kind: 'waterfall' | 'bail' | 'series' | 'parallel';
  /** Whether a tap's failure reaches the hook's caller, or only the log. */
  failure: 'thrown' | 'logged';
  /** A tap's plain object counts as a result only if it has one of these fields. Without the list, any does. */
  resultFields?: readonly string[];
  /**
   * The key of the session that the hook's first argument is about. A turn may hold that session while it waits
   * for the hook, so a tap's `api.hold` shares it with the turn instead of waiting for it.
   */
  sharesSession?(this: void, first: never): string;
}

/** Where a tap runs among the others, and for how long. */
export interface TapOptions {
  /**
   * Taps run `pre`, then unmarked, then `post`; within each group, in plugin order. The last two stages are
   * reserved: `repair` for what makes a request valid, and `measure` for the check of its size.
   */
  order?: 'pre' | 'post' | 'repair' | 'measure';
  /**
   * For `prepareContext`: the tap only adds to a request or shortens it, and hides nothing. Summaries and recall then
   * read the messages without it.
   */
  requestsOnly?: boolean;
  /** 30 seconds by default. */
  timeoutMs?: number;
}
