import type { KeyedRow } from './storage.js';

/** Something that takes up room in a store, such as a file. */
export interface Artifact {
  id: string;
  /** An `archive` is a transcript that a reset or a deletion ended. `store` stands for the rows. */
  kind: 'transcript' | 'archive' | 'checkpoint' | 'trajectory' | 'temporary' | 'store';
  bytes: number;
  /** For an archive, when it was put away. */
  modifiedAt: number;
  /** The row whose conversation, now or earlier, it belongs to. */
  key?: string;
  /** Whether it belongs to that row's current transcript. */
  current: boolean;
  /** A writer holds it. */
  locked?: boolean;
  /** It is never removed, for example because it lies outside the state directory. */
  pinned?: boolean;
}

/** One agent's store, and what a cleanup would take out of it. */
export interface CleanupPlan {
  agentId: string;
  now: number;
  rows: readonly KeyedRow[];
  artifacts: readonly Artifact[];
  /** Keys that must stay, because something is using them. */
  inUse: ReadonlySet<string>;
  /** Rows to remove, by key, each with the reason. Their artifacts go only if listed too. */
  removeRows: ReadonlyMap<string, string>;
  /** Artifacts to remove, by id, each with the reason. */
  removeArtifacts: ReadonlyMap<string, string>;
}

/** Something that `doctor` found. */
export interface Finding {
  /** `info` is a state worth knowing, and no problem. */
  level: 'error' | 'warning' | 'info';
  /** The problem and its fix. */
  message: string;
  fixed?: boolean;
}
