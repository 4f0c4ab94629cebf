// Measures a context against its budget. Nothing here stores anything or starts a summary.
import { nextRequest } from '@threadkeep/conventions';
import type { ContextReport, Host, ModelRequest, Route, Snapshot, Usage } from '@threadkeep/sdk';
import {
  budgetFor,
  type CompactionTarget,
  countMessages,
  countOverhead,
  measureContext,
  outgoingMessages,
} from '@threadkeep/transcript';
import { LRUCache } from 'lru-cache';
import type { Settings } from './settings.js';

/** A context report, with the tokenizer's own counts. */
export interface Measurement extends ContextReport {
  /** The tokens of the system prompt and tools. */
  overhead: number;
  messageTokens: number;
  toolNames: string[];
}

export class ContextMeter {
  /** The overhead of each session's last request, once the `prepareContext` taps had added to its system prompt. */
  readonly #overheads = new LRUCache<string, number>({ max: 10_000, ttl: 24 * 60 * 60_000 });

  constructor(
    private readonly host: Host,
    private readonly settings: Settings,
  ) {}

  /** A request that the `prepareContext` taps have finished. */
  prepared(session: Snapshot, request: ModelRequest): Measurement {
    const measured = this.#measure(session, request);
    this.#overheads.set(session.key, measured.overhead);
    return measured;
  }

  /** A request that those taps have yet to see. They are taken to add as much as they did last time. */
  unprepared(session: Snapshot, request: ModelRequest): Measurement {
    return this.#measure(session, request, { leastOverhead: this.#overheads.get(session.key) });
  }

  /** The session as it is now, under the system prompt and tools of an earlier request. */
  since(session: Snapshot, request: ModelRequest, usage?: Partial<Usage>): Measurement {
    return this.#measure(session, { ...request, messages: outgoingMessages(session.branch) }, { usage });
  }

  /** The request that the session's next turn would start from. */
  async session(session: Snapshot, route: Route): Promise<Measurement> {
    return this.#measure(session, await nextRequest(this.host, session, route));
  }

  #measure(
    session: Snapshot,
    request: ModelRequest,
    { usage, leastOverhead = 0 }: { usage?: Partial<Usage>; leastOverhead?: number } = {},
  ): Measurement {
    const tokenizer = this.host.use('tokenizer');
    const overhead = Math.max(countOverhead(request, tokenizer), leastOverhead);
    const size = measureContext(session.branch, { ...request, overhead }, tokenizer, usage);
    return {
      model: request.model,
      size,
      budget: budgetFor(this.settings, request.model, overhead),
      overhead,
      messageTokens: size.estimated ? size.tokens - overhead : countMessages(request.messages, tokenizer),
      toolNames: request.tools.map(({ name }) => name),
    };
  }
}

/** Trusts the provider's usage, unless it is less than a plain count: a server that drops history reports too little. */
export const promptSize = ({ size, overhead, messageTokens }: Measurement): number =>
  Math.max(size.tokens, overhead + messageTokens);

/** Whether the next request answers tool results, and not a new message. */
export const isMidTurn = ({ branch }: Snapshot): boolean =>
  branch.findLast((entry) => entry.type === 'message')?.message.role === 'toolResult';

/** APIs count the allowed answer against the window, so it is capped to what is left. The margin covers the error of our count. */
export function withRoomForAnswer(request: ModelRequest, size: number): ModelRequest {
  const { contextWindow, maxTokens } = request.model;
  const room = Math.floor((contextWindow - size) * 0.8);
  return (request.maxOutputTokens ?? maxTokens ?? 0) > room ? { ...request, maxOutputTokens: room } : request;
}

/**
 * The sizes to compact to, for a context that the provider counts as `actualTokens`. When that is more than the
 * tokenizer's count, the tail shrinks in proportion, so that it has the intended size for the provider.
 */
export function targetFor({ budget, overhead, messageTokens }: Measurement, actualTokens: number): CompactionTarget {
  const scale = Math.min(1, messageTokens / Math.max(1, actualTokens - overhead));
  return {
    keepTokens: budget.keepRecentTokens * scale,
    maxTokens: Math.max(budget.keepRecentTokens, (budget.threshold - overhead) * 0.6) * scale,
    summaryTokens: budget.summaryTokens,
    resultTokens: budget.contextWindow,
  };
}
