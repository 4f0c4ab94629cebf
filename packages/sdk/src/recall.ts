import type { Route } from './routing.js';
import type { Snapshot } from './turn.js';

/** A part of an earlier message, word for word. `[cut here]` marks where it is cut. */
export interface RecalledPassage {
  entryId: string;
  role: string;
  /** Who wrote it, in a group. */
  sender?: string;
  /** For a tool's call or result, the tool and what it was asked for, such as `read src/app.ts`. */
  call?: string;
  /** A later call on the branch was the same, or named the same file. */
  mayBeOutdated: boolean;
  /** The last few of those that may have changed the file, each as its name and its arguments in short. */
  laterCalls: string[];
  timestamp: number;
  /** Greater for what was stored later. Many messages may have one timestamp. */
  order: number;
  text: string;
  /** How much of the query it matches, from 0 to about 1. Rare words weigh more. */
  coverage: number;
  /** How much that match tells, in words that only one passage has. */
  strength: number;
}

/** A search of what has left one conversation's context. */
export interface RecallQuery {
  session: Snapshot;
  route: Route;
  text: string;
  limit: number;
  /** Leaves out the passages that match less, and those after so many characters. Both make the search quicker. */
  leastCoverage?: number;
  maxChars?: number;
}

/** The `recall` slot. */
export interface Recall {
  /**
   * The best matches by words among the summarised and hidden messages of the session's branch, best first, as the
   * `prepareContext` taps leave them. It finds nothing from before a reset, and nothing for a route that may not use
   * the recall tools. It gives none rather than wait for the index.
   */
  outOfView(query: RecallQuery): Promise<RecalledPassage[]>;
  /** Says that the session will be searched, so that its index is made ready in the background and kept so. */
  prepare(session: Snapshot): void;
}
