import type { Message } from './messages.js';
import type { ModelInfo, ModelRequest, Models } from './models.js';

/** Why a compaction runs. `provider` means that the provider's `isDue`, or a `planView` tap, asked for it. */
export type CompactionReason = 'threshold' | 'overflow' | 'manual' | 'bytes' | 'provider';

/** A session's last request and its answer, while the model's provider may still have them in its cache. */
export interface CachedConversation {
  /** As it was sent, with the answer's text added. */
  request: ModelRequest;
  /** Its size. */
  tokens: number;
}

/** What a provider is asked to summarise. The first five fields have OpenClaw's names and meanings. */
export interface SummarizeParams {
  /** The messages that are leaving the context, oldest first. Never empty. */
  messages: readonly Message[];
  /** What earlier compactions kept. Whatever the new summary omits from it leaves the context. */
  previousSummary?: string;
  /** The headings to use, the operator's instructions and any text after `/compact`. */
  customInstructions?: string;
  summarizationInstructions?: { identifierPolicy?: 'strict' | 'custom' | 'off'; identifierInstructions?: string };
  signal: AbortSignal;
  sessionKey: string;
  /** The most tokens that the summary may have. */
  tokenBudget: number;
  countTokens(this: void, text: string): number;
  /** The model chosen for summaries. Absent when none is set, as in an offline run. */
  model?: ModelInfo;
  /** Calls the host's models. */
  models?: Models;
  /** The operator's choice for summaries. */
  thinkingLevel?: string;
  /** Present when `model` can read the conversation from its cache. See `extendConversation`. */
  conversation?: CachedConversation;
  /** The last summary that `model` wrote for this session was unusable, so a second try is not worth its cost. */
  failedBefore?: boolean;
}

/** The sizes of a context's messages, and what the provider has stored with it. */
export interface ProviderContext<State = unknown> {
  /** A copy of the `state` that this provider last returned for the conversation. */
  state: State | undefined;
  /** The most tokens that the messages which stay may have, once masked. */
  keptBudget: number;
  /** The id of a message's entry, which `recall_read` opens. Undefined for a pinned message, and for one of your own. */
  idOf(this: void, message: Message): string | undefined;
  /** A message's tokens, as requests show it now. */
  countMessage(this: void, message: Message): number;
  /** The tokens that masking a message would free. 0 if it is masked already, or cannot be. */
  countMaskable(this: void, message: Message): number;
}

/** All that Threadkeep gives `summarize`. */
export interface CompactionParams<State = unknown> extends SummarizeParams, ProviderContext<State> {
  reason: CompactionReason;
  /** The operator's instructions and any text after `/compact`, without the safeguard's headings. */
  userInstructions?: string;
  /** The messages after `messages`. They stay, unless `keepFrom` says otherwise. */
  kept: readonly Message[];
  /** The messages that earlier compactions pinned, without images and thinking. */
  pinned: readonly Message[];
  /** Asks `model` about `previousSummary` and `messages`, from its cache if it can. The answer has about `maxTokens` at most. */
  ask(this: void, question: string, options?: { maxTokens?: number }): Promise<string>;
}

/** What a compaction keeps. Each message must be one of the objects that `summarize` was given. */
export interface CompactionDecision<State = unknown> {
  /** Left out, the built-in provider summarises whatever leaves. */
  summary?: string;
  /** The first message that stays, from `messages` or `kept`. The cut moves back rather than part a tool call from its results. */
  keepFrom?: Message;
  /** Quoted word for word after this summary and every later one. Pins may take half of the summary's budget. */
  pin?: readonly Message[];
  /** Those of `pinned` that are no longer needed. */
  unpin?: readonly Message[];
  /** Of the messages that stay: tool results to show as a stub, and assistant messages whose long tool arguments to shorten. */
  mask?: readonly Message[];
  /** Plain JSON, stored with the checkpoint. Left out, the state stays as it is; `null` clears it. */
  state?: State | null;
}

/** Decides what stands in for old messages. `agents.defaults.compaction.provider` selects one by its id. */
export interface CompactionProvider<State = unknown> {
  id: string;
  label: string;
  /**
   * `builtIn` writes the summary when no provider is chosen, or when the chosen one fails or leaves it out.
   * `lastResort` must need no model: it is used when the others fail or are late and a turn cannot run without.
   * Of several providers with one role, the last one registered has it.
   */
  role?: 'builtIn' | 'lastResort';
  /** Returns the summary, or a decision that says more. */
  summarize(
    params: CompactionParams<State>,
  ): string | CompactionDecision<State> | Promise<string | CompactionDecision<State>>;
  /** Asks for a compaction below the threshold. It is called around each request, so it must be quick. */
  isDue?(context: ProviderContext<State> & { messages: readonly Message[] }): boolean;
}
