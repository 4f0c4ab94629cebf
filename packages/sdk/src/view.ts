import type { Budget } from './compaction.js';
import type { Message } from './messages.js';
import type { ModelError, ModelInfo, ModelRequest } from './models.js';
import type { ToolSpec } from './tools.js';

/** How much of an entry requests show. The stored entry never changes, so any shape can be undone. */
export type Shape =
  /** As it is stored, with its images. */
  | { show: 'whole' }
  /**
   * Whole, after `text`. Only for a user's message that has no answer yet, so that no cache is lost. Summaries and
   * recall never read `text`.
   */
  | { show: 'prefaced'; text: string }
  /** So many characters from each end of its text, and no images. Not for an assistant message. */
  | { show: 'shortened'; head: number; tail: number }
  /**
   * `text` in its place. An assistant message with tool calls keeps its words and its calls, and loses
   * the arguments that hold over 200 characters. A model that summarises or takes notes reads the whole entry,
   * unless `inSummaries` has it read the stub, which costs less.
   */
  | { show: 'stub'; text: string; inSummaries?: boolean }
  /** `text` in its place, for summarisers too. Only the plugin that withheld an entry may show it again. */
  | { show: 'withheld'; text: string };

/** One message of the context. Its sizes are counted when they are first read. */
export interface ViewEntry {
  /** The id of its entry in the transcript. */
  readonly id: string;
  /** The whole message, before any `prepareContext` tap. */
  readonly message: Message;
  /** The message in its present shape. */
  readonly shown: Message;
  readonly shape: Shape;
  /** The plugin that chose the shape. Absent if none has, or if the transcript does not say. */
  readonly chosenBy?: string;
  readonly tokens: number;
  readonly shownTokens: number;
  /** The tokens that it would have in another shape. */
  tokensAs(shape: Shape): number;
}

/** The model's budget, and how much of it the request takes. */
export interface ViewBudget extends Budget {
  /** The tokens of the request as it stands. */
  size: number;
  /** The part of `size` that is the system prompt and the tools, as far as they are known yet. */
  overhead: number;
}

/** What the provider is likely to have in its prompt cache. A change to an entry loses the cache from that entry on. */
export interface CacheState {
  /** The model gave the last response, within the lifetime of its cache, and no compaction has followed. */
  isWarm: boolean;
  /** The time since the last response. `Infinity` if the context has none. */
  idleMs: number;
  /** The size of the last prompt, as the provider reported it. 0 when the cache is cold. */
  tokens: number;
}

/** What a `planView` tap decides from: the next request, as the taps before it have left it. */
export interface View {
  /** The context in order: the summary, if there is one, the request that it carried over, and then the messages. */
  readonly entries: readonly ViewEntry[];
  readonly model: ModelInfo;
  readonly tools: readonly ToolSpec[];
  /** The name of an offered tool that opens an entry by its id, for a stub to mention. */
  readonly readTool: string | undefined;
  readonly budget: ViewBudget;
  readonly cache: CacheState;
  /** The `state` that `carryOver` taps stored with the summary. */
  readonly carried: Readonly<Record<string, unknown>>;
  /** Why the provider has just rejected the last request. Taps are asked once with it, before `recoverContext`. */
  readonly failure?: ModelError;
  /** In the same way, a request that was not sent because it is over `budget.promptLimit`. */
  readonly tooLarge?: ModelRequest;
}

/** A new shape for the entry with this id. */
export type ViewChange = Shape & { id: string };

/**
 * What a `planView` tap wants. Entries that it does not name keep their shape, and a change to the shape that an
 * entry has already is ignored, so a tap may return the same plan every time.
 * @example
 * api.on('planView', ({ entries }) => ({
 *   changes: entries
 *     .slice(0, -20)
 *     .filter(({ message, shownTokens }) => message.role === 'toolResult' && shownTokens > 1000)
 *     .map(({ id }) => ({ id, show: 'stub', text: '[An old result is hidden.]' })),
 * }));
 */
export interface ViewPlan {
  changes?: readonly ViewChange[];
  /**
   * When the changes go into the transcript; `now` by default. With `never` they hold for this exchange alone. With
   * `ifAnswered` they are a trial, and are stored if the exchange ends in an answer.
   */
  store?: 'now' | 'ifAnswered' | 'never';
  /**
   * Asks for a compaction below the threshold. It is written in the background, and this request does not wait.
   * It keeps a tail of `keepTokens`, or else half of the messages, and never more than usual.
   */
  summarize?: boolean | { keepTokens: number };
  /** What the tap will hide rather than let a request pass the threshold. No summary is started on account of these tokens. */
  spareTokens?: number;
  /** After a failure: the changes cure it, so no later tap is asked and the request is made again. The name is added to `exchange.remedies`. */
  remedy?: string;
  /** The request cannot be made. The changes are stored, and then the exchange fails with this error. */
  error?: Error;
}
