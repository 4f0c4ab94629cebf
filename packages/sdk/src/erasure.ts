import type { Route } from './routing.js';
import type { SessionRow } from './rows.js';

/** A key that is being erased or exported. */
export interface StoredSession {
  route: Route;
  /** Absent if the session was deleted. Its data may still be stored. */
  row?: SessionRow;
}

/** The export of one key, as the `exportSession` taps fill it. */
export interface SessionExport extends StoredSession {
  /** Adds a JSON value under a name of the plugin's own. */
  add(this: void, name: string, value: unknown): void;
}
