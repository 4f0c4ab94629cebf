import type { Route } from './routing.js';
import type { SessionRow } from './rows.js';

/** A key that is being erased or exported. */
export interface StoredSession {
  route: Route;
  /** Absent if the session was deleted. Its data may still be stored. */
  row?: SessionRow;
}

/** Something of an erased key that is still there. */
export interface Leftover {
  /** Such as a file's path. */
  what: string;
  why: string;
}

/** The erasure of one key, as the `eraseSession` taps carry it out. */
export interface SessionErasure extends StoredSession {
  /** Names, in the erasure's result, something that the plugin cannot erase. */
  keep(this: void, leftover: Leftover): void;
  /** The storage is the copy that a move left behind. The one in use is erased too. */
  isOldCopy?: boolean;
}

/** The export of one key, as the `exportSession` taps fill it. */
export interface SessionExport extends StoredSession {
  /** Adds a JSON value under a name of the plugin's own. */
  add(this: void, name: string, value: unknown): void;
}
