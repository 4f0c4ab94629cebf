import type { CleanupPlan } from './cleanup.js';
import type { PendingCompaction, SummaryPlan } from './compaction.js';
import type { SessionEvent } from './events.js';
import type { ModelRequest } from './models.js';
import type { Delivery, InboundMessage, Route } from './routing.js';
import type { Answer, SessionChange, Snapshot, Turn, TurnOutcome } from './turn.js';

/** Whom a request is being prepared for. */
export interface RequestContext {
  route: Route;
  session: Snapshot;
  /** Absent when the request is only measured, or belongs to background work. */
  turn?: Turn;
}

/** A delivery that must not be sent, and why. */
export interface Withheld {
  withheld: string;
}

/**
 * Every hook: its arguments, and what a tap may return. Returning nothing passes: a waterfall
 * keeps its value, and a bail hook asks the next tap.
 */
export interface Hooks {
  /** Waterfall, before the session is held. Gives the message its session. A failure rejects the message. */
  routeSession(route: Route, message: InboundMessage): Route;
  /** Waterfall, held. Plans what is committed before the turn, such as a reset. A failure rejects the message. */
  openSession(change: SessionChange, turn: Turn): SessionChange;
  /** Bail, held. A result ends the turn without storing the message. A failure rejects the message. */
  beforeTurn(turn: Turn): { answer?: Answer };
  /** Waterfall, before every model call. Changes the outgoing copy only. A failure goes to `recoverTurn`. */
  prepareContext(request: ModelRequest, context: RequestContext): ModelRequest;
  /** Bail, held. Repairs the cause and asks for a retry, or gives a better error. If it fails, the error stands. */
  recoverTurn(error: unknown, turn: Turn): { retry: true } | { error: Error };
  /** Waterfall, for drafts and finals. The first tap to withhold wins. A failure withholds. */
  filterDelivery(delivery: Delivery, turn: Turn): Delivery | Withheld;
  /** Series, held, after the model ran, however it ended. Failures are logged. */
  afterTurn(turn: Turn, outcome: TurnOutcome): void;
  /** Bail, not held, before summarising. A result stops the compaction. Failures are logged. */
  beforeCompact(compaction: PendingCompaction): { veto: string };
  /** Waterfall, not held. Shapes what providers are asked, and what becomes of their answer. A failure fails the compaction. */
  planSummary(plan: SummaryPlan): SummaryPlan;
  /** Waterfall, not held, before the limits on age, count and disk add to the plan. If it fails, nothing is deleted. */
  planMaintenance(plan: CleanupPlan): CleanupPlan;
  /** Parallel; nothing waits for it. Failures are logged. */
  event(event: SessionEvent): void;
}

/** The name of a hook. */
export type HookName = keyof Hooks;

/** What a hook's taps may return, besides nothing. */
export type HookResult<Name extends HookName> = ReturnType<Hooks[Name]>;

/** A function on a hook. */
export type Tap<Name extends HookName> = (
  ...args: Parameters<Hooks[Name]>
) => HookResult<Name> | void | Promise<HookResult<Name> | void>;

/** Where a tap runs among the others, and for how long. */
export interface TapOptions {
  /** Taps run `pre`, then unmarked, then `post`; within each group, in plugin order. */
  order?: 'pre' | 'post';
  /** 30 seconds by default. */
  timeoutMs?: number;
}
