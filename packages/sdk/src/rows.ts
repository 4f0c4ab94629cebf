import type { z } from 'zod';

/** The kind of place a conversation happens in. */
export type ChatType = 'direct' | 'group' | 'channel' | 'room';

/** What the working set has done in a conversation so far. The bills may be a few calls behind. */
export interface WorkingSetFigures {
  /** The messages that were replaced by stubs, and the tokens that this took out of the context. */
  hidden: number;
  hiddenTokens: number;
  /** The passages that were quoted unasked. */
  restored: number;
  /** How often the agent fetched again what had been hidden or summarised. */
  rereads: number;
  /**
   * Estimates of what the calls have cost since the first change, and would have cost with summaries at the threshold
   * alone, in tokens of plain input. `bill` includes lost cache, summaries, quotes and rereads.
   */
  bill: number;
  baselineBill: number;
}

/** The fields of a row that Threadkeep reads or writes. Times are epoch milliseconds. */
export interface SessionFields {
  sessionId: string;
  /** The last change of any kind. It never decides freshness. */
  updatedAt: number;
  sessionStartedAt?: number;
  /** The last message from a person. */
  lastInteractionAt?: number;
  /** Belongs to the storage plugin. */
  sessionFile?: string;
  chatType?: ChatType;
  subject?: string;
  displayName?: string;
  label?: string;
  channel?: string;
  lastChannel?: string;
  thinkingLevel?: string;
  verboseLevel?: string;
  reasoningLevel?: string;
  elevatedLevel?: string;
  sendPolicy?: 'allow' | 'deny';
  providerOverride?: string;
  /** The `provider/id` that the latest message chose for itself. Housekeeping follows it. */
  turnModel?: string;
  /** What `turnModel` was before, until a second message in a row names the new one. Empty for the agent's model. */
  modelBeforeTurn?: string;
  modelOverride?: string;
  modelOverrideSource?: 'user' | 'auto';
  /** The provider and model of the last run. */
  modelProvider?: string;
  model?: string;
  /** Sums over the last run. */
  inputTokens?: number;
  outputTokens?: number;
  /** The prompt of the last call, cache included. For display only. */
  totalTokens?: number;
  /** False when `totalTokens` is an estimate. */
  totalTokensFresh?: boolean;
  /** The size of the model's window, as OpenClaw means it. */
  contextTokens?: number;
  /** The last request was made for a caller's own prompt. See `Route.verbatim`. */
  verbatim?: boolean;
  compactionCount?: number;
  /** Absent until something has been hidden or restored. */
  workingSet?: WorkingSetFigures;
  memoryFlushAt?: number;
  memoryFlushCompactionCount?: number;
}

/** What the store holds for one session key. Fields that other programs or plugins add survive. */
export type SessionRow = SessionFields & Record<string, unknown>;

/** A change to a row: `null` removes a field, `undefined` leaves it alone. */
export type RowPatch = { [Field in keyof SessionFields]?: SessionFields[Field] | null } & Record<string, unknown>;

/** Returns `row` with `patch` applied. */
export function applyPatch<Row extends Record<string, unknown>>(row: Row, patch: RowPatch): Row {
  const next: Record<string, unknown> = { ...row };
  for (const [field, value] of Object.entries(patch)) {
    if (value === null) delete next[field];
    else if (value !== undefined) next[field] = value;
  }
  return next as Row;
}

/**
 * How long a row's field lasts:
 * - `conversation`: until a reset.
 * - `key`: across resets. So does a field that nobody declares.
 * - `preference`: across resets, and into branches and isolated cron runs.
 */
export type Lifetime = 'conversation' | 'key' | 'preference';

/** A field that a plugin keeps in session rows. */
export interface RowField {
  /** A commit that would write another value fails. */
  schema: z.ZodType;
  lifetime: Lifetime | ((row: SessionRow) => Lifetime);
}
