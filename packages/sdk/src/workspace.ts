import type { Route } from './routing.js';

/** The `workspace` slot: each key's daily notes. Dates are `YYYY-MM-DD`. No key reaches another's notes. */
export interface Workspace {
  access(route: Route): 'rw' | 'ro' | 'none';
  /** The path under which the session's own tools know the note. */
  notePath(route: Route, date: string): string;
  /** The dates that have a note, oldest first. */
  noteDates(route: Route): Promise<string[]>;
  /** Empty if there is none. */
  readNote(route: Route, date: string): Promise<string>;
  /** That note, and then the day's notes with longer names, such as `2027-01-05-travel.md`. */
  readDay?(route: Route, date: string): Promise<string>;
  /** A file that the session's own tools could read. Undefined if there is none. */
  readFile?(route: Route, path: string): Promise<string | undefined>;
  /** Adds lines at the end, durably. */
  appendNote(route: Route, date: string, lines: string): Promise<void>;
  /** After a move to another storage: makes the key's notes the same here and for the gateways that share it. */
  syncNotes?(route: Route): Promise<void>;
  /** Before an agent leaves the config: notes where its files are, for later exports and erasures. */
  rememberAgent?(agentId: string): Promise<void>;
  /** Deletes this workspace's files of the keys that were erased elsewhere. */
  syncErasures?(signal: AbortSignal): Promise<void>;
}
