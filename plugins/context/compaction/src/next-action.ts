// When to write a summary and when to commit it, as a pure function. `scheduler.ts` reads the state and acts.

/** A session as the scheduler sees it. Sizes are in tokens. */
export interface SchedulerState {
  size: number;
  threshold: number;
  /** The size of the recent tail that a compaction keeps. */
  tail: number;
  /** The summary that was started earlier and is not committed yet. */
  summary: 'none' | 'writing' | 'ready';
  /** A ready summary is wanted below the threshold: a plugin asked for it, or a temporary one is standing in for it. */
  isAwaited: boolean;
  /** A large message has come since that summary was started, so that it frees far less than a new one would. */
  isOutgrown(this: void): boolean;
  /** False before the first request of a turn: a summary that starts after the answer can read it from the cache. */
  mayStart: boolean;
  /** The last try failed, and the pause after it has not passed. */
  isPaused: boolean;
  /** The provider or a `planView` tap asks for a compaction. */
  isRequested(this: void): boolean;
  /** The model has answered since the context was last rewritten, so there is a request for a summary to extend. */
  hasAnswer(this: void): boolean;
  /** The caller's loop replaces its newest turn each time. */
  rewindsEveryTurn(this: void): boolean;
  /** The tail that a requested compaction is to keep. */
  requestedTail: number;
  /** How much the context is expected to grow while a summary is written. */
  growth(this: void): number;
  /** The size of the last two messages. */
  lastStep(this: void): number;
}

export type Action =
  | { type: 'wait' }
  /** The threshold is far off, so an earlier failure no longer matters. */
  | { type: 'rest' }
  | { type: 'commit' }
  | { type: 'commitWhenWritten' }
  /** `tailShare` is the part of the usual tail to keep. An `early` summary is stored, and waits for the threshold. */
  | { type: 'start'; why: 'threshold' | 'requested' | 'early'; tailShare: number };

const WAIT: Action = { type: 'wait' };

function overThreshold({ summary, isOutgrown, isPaused }: SchedulerState): Action {
  if (summary !== 'none' && !isOutgrown()) return { type: 'commitWhenWritten' };
  return isPaused ? WAIT : { type: 'start', why: 'threshold', tailShare: 1 };
}

/** Starts a summary early if the conversation would reach the threshold before one is written. */
function nearThreshold(state: SchedulerState): Action {
  const toGo = state.threshold - state.size;
  if (state.summary !== 'none' || state.isPaused || !state.hasAnswer() || state.growth() <= toGo) return WAIT;
  // The messages that come before the summary is committed join the tail, so it keeps that much less now. The
  // threshold is passed by about one more step like the last, unless that was a large paste.
  const toCome = toGo + Math.min(state.lastStep(), state.tail / 6);
  const tailShare = 1 - toCome / state.tail;
  // A cut close to a turn that is about to be replaced would be lost with it.
  const leastShare = state.rewindsEveryTurn() ? 0.5 : 0;
  return tailShare < leastShare ? WAIT : { type: 'start', why: 'early', tailShare };
}

/** What to do now. The state's functions are costly, and are called only when the answer depends on them. */
export function nextAction(state: SchedulerState): Action {
  const isOver = state.size > state.threshold;
  if (state.summary === 'ready' && (isOver || state.isAwaited) && !state.isOutgrown()) return { type: 'commit' };
  if (!state.mayStart) return WAIT;
  if (isOver) return overThreshold(state);
  if (state.summary === 'none' && state.isRequested()) {
    const tailShare = Math.min(1, state.requestedTail / Math.max(1, state.tail));
    return { type: 'start', why: 'requested', tailShare };
  }
  return state.threshold - state.size >= state.tail ? { type: 'rest' } : nearThreshold(state);
}
