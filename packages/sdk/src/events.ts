import type { CompactionResult } from './compaction.js';
import type { Entry } from './entries.js';
import type { Usage } from './messages.js';
import type { CallPurpose } from './models.js';
import type { Delivery, Route } from './routing.js';
import type { SessionRow } from './rows.js';
import type { Snapshot } from './turn.js';

/** Something that happened to a session. */
export type SessionEvent = { sessionKey: string } & (
  | { type: 'committed'; row: SessionRow; entries: readonly Entry[] }
  | { type: 'removed' /** The row that it had, unless it was erased. */; row?: SessionRow }
  /** An erasure has begun, or is complete. Other gateways get them as `relayed`, and stop their work or drop their caches. */
  | { type: 'erasing' | 'erased' }
  | { type: 'withheld'; delivery: Delivery; reason: string }
  /** An answer has reached a `replyTo` address, where nobody had asked for it. */
  | { type: 'announced'; delivery: Delivery }
  /** A summary is being written, or no longer is, whatever became of it. */
  | { type: 'compacting' | 'compactingEnded' }
  /** The provider has done its work. The compaction may be committed much later, or never. */
  | { type: 'summaryWritten' }
  | { type: 'compacted'; result: CompactionResult }
  | { type: 'compactionFailed'; reason: string }
  | { type: 'flushed'; status: 'done' | 'skipped' | 'failed'; reason?: string }
  /** `model` is a `provider/id`. */
  | { type: 'modelCalled'; purpose: CallPurpose; model: string; usage: Usage }
  | { type: 'reset'; route: Route; previous: Snapshot }
  /** A message or a reply was given up. `messageId` is the inbound message's id in both cases. */
  | { type: 'deadLetter'; kind: 'message' | 'reply'; messageId?: string; reason: string }
  /** For the other gateways: a lane has moved on, or a person has cancelled, dropped or retried an item. */
  | { type: 'queueAdvanced' | 'queueEdited' }
  /** One of the above happened on another gateway, which has dealt with it. */
  | { type: 'relayed'; what: string; entryIds: readonly string[] }
);
