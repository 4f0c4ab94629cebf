import type { Message, Usage } from './messages.js';
import type { ContextSize, ModelInfo, ModelRequest, Models } from './models.js';
import type { CachedConversation, CompactionReason, SummarizeParams } from './providers.js';
import type { Route } from './routing.js';
import type { Snapshot } from './turn.js';
import type { ViewBudget } from './view.js';

/** The sizes, in tokens, that are in force for one model. */
export interface Budget {
  contextWindow: number;
  reserveTokens: number;
  /** A context above this is compacted after the turn. */
  threshold: number;
  /** A prompt above this is not sent. */
  promptLimit: number;
  keepRecentTokens: number;
  summaryTokens: number;
}

/** A session's context against its budget. */
export interface ContextReport {
  model: ModelInfo;
  size: ContextSize;
  budget: Budget;
}

/** What one compaction gave, or would give. */
export interface CompactionResult {
  reason: CompactionReason;
  summary: string;
  /** The id of the provider that decided it. */
  provider: string;
  /** The built-in provider that wrote the summary, if `provider` left that to it. */
  summarizedBy?: string;
  /** How many kept messages it masked, if any. */
  masked?: number;
  /** Every summariser failed, and the model-free one stood in. */
  degraded: boolean;
  /** Present when that was because this model wrote nothing usable, with the number of compactions in a row. */
  rejected?: { model: string; times: number };
  firstKeptEntryId: string;
  tokensBefore: number;
  tokensAfter: number;
}

/** The place in a transcript just before a compaction. Compactions by other programs lack some fields. */
export interface Checkpoint extends Partial<CompactionResult> {
  /** The compaction's entry id. */
  checkpointId: string;
  sessionKey: string;
  sessionId: string;
  transcriptId: string;
  leafId: string | null;
  createdAt: number;
  tokensBefore: number;
}

/** How one summary is to be made. */
export interface SummaryPlan {
  /** The provider that is used when none is chosen, or when the chosen one fails. */
  builtIn: string;
  params: SummarizeParams;
  /** The messages that stay in the context. A provider is given them as this has them. */
  kept: readonly Message[];
  /** The names of the tools that the session's model is offered, if that is known. */
  toolNames?: readonly string[];
  /** Turns a provider's text into the summary that is stored. */
  finish(this: void, text: string): string | Promise<string>;
}

/** What stays in the context beside a new summary, whoever wrote that. Each compaction makes it anew. */
export interface Carryover {
  /** The session before the compaction. */
  readonly session: Snapshot;
  readonly summary: string;
  /** Whole, and as the `prepareContext` taps leave them. The first may be the request that the last compaction carried. */
  readonly leaving: readonly { readonly id: string; readonly message: Message }[];
  /** The messages that stay, as requests show them. */
  readonly kept: readonly Message[];
  /** The ids of entries that have been changed or withheld. What an earlier compaction quoted from them must not go on. */
  readonly outdated: readonly string[];
  /** The room for `notes` and the request together. What does not fit is left out, the last notes first. */
  readonly maxTokens: number;
  /** Shown after the summary. No summariser is given them. */
  notes: readonly string[];
  /** The id of a leaving user's message that is still being worked on. It stays, with its images and files. */
  requestId?: string;
  /** Plain JSON, by plugin name. It starts as the last compaction stored it, and follows restores, forks and erasure. */
  state: Readonly<Record<string, unknown>>;
}

/** Choices for one compaction. */
export interface CompactOptions {
  instructions?: string;
  signal?: AbortSignal;
  /** Those of a caller’s own loop, in place of the `models` slot. */
  models?: Models;
}

/** Choices for a compaction that is only tried. They take the place of the config's. */
export interface PreviewOptions extends CompactOptions {
  /** No other stands in if it fails. */
  provider?: string;
  keepRecentTokens?: number;
  summaryTokens?: number;
}

/** The `compactor` slot. */
export interface Compactor {
  /** Given the session's last request, it takes the model, system prompt and tools from that, and trusts its `usage`. */
  inspect(session: Snapshot, route: Route, request?: ModelRequest, usage?: Partial<Usage>): Promise<ContextReport>;
  /** The `budget` of a view. No `prepareContext` tap has seen the request yet. Without this, the default sizes are used. */
  measure?(session: Snapshot, request: ModelRequest): ViewBudget;
  /** The session's last answered request, unless its cache has expired or a compaction has changed the context. */
  cachedConversation?(session: Snapshot): CachedConversation | undefined;
  /** A copy of the `state` that a provider last returned for this conversation, for its own tools to read. */
  providerState<State = unknown>(session: Snapshot, provider: string): State | undefined;
  /** Compacts now; undefined when that would not make the context smaller. It waits for the lane, so do not hold it. */
  compact(route: Route, options?: CompactOptions): Promise<CompactionResult | undefined>;
  /** What a compaction that keeps the recent tail would give. Writes nothing. */
  preview(session: Snapshot, options?: PreviewOptions): Promise<CompactionResult | undefined>;
  /** One for each compaction of the key, in any of its transcripts, newest first. */
  checkpoints(key: string): Promise<Checkpoint[]>;
  /** Gives the key a new transcript with the context from just before a compaction. It waits for the lane. */
  restore(route: Route, checkpoint: Checkpoint): Promise<void>;
  /** Starts another key from that context, and returns it. */
  branch(checkpoint: Checkpoint, newKey?: string): Promise<string>;
}

/** A compaction that is about to summarise. In a fast conversation that is some turns before the threshold. */
export interface PendingCompaction {
  reason: CompactionReason;
  route: Route;
  /** The session before the compaction. */
  session: Snapshot;
  /** The messages that it takes out of the context. */
  leaving: readonly Message[];
  signal: AbortSignal;
  /** The caller's own model, if the session has one. */
  models?: Models;
  /** Aborts once a turn is waiting for this compaction: stop holding it up. */
  hurry: AbortSignal;
}

/** A compaction that will be committed as soon as its summary is there. That may be at once. */
export type DueCompaction = Pick<PendingCompaction, 'route' | 'session' | 'leaving' | 'models'>;
