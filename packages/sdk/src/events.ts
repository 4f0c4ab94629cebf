import type { CompactionResult } from './compaction.js';
import type { Entry } from './entries.js';
import type { Delivery, Route } from './routing.js';
import type { SessionRow } from './rows.js';
import type { Snapshot } from './turn.js';

/** Something that happened to a session. */
export type SessionEvent = { sessionKey: string } & (
  | { type: 'committed'; row: SessionRow; entries: readonly Entry[] }
  | { type: 'removed' }
  | { type: 'withheld'; delivery: Delivery; reason: string }
  | { type: 'compacted'; result: CompactionResult }
  | { type: 'compactionFailed'; reason: string }
  | { type: 'flushed'; status: 'done' | 'skipped' | 'failed'; reason?: string }
  | { type: 'reset'; route: Route; previous: Snapshot }
  /** One of the above happened on another gateway, which has dealt with it. */
  | { type: 'relayed'; what: string; entryIds: readonly string[] }
);
