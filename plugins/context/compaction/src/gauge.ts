import { sizingModel } from '@threadkeep/conventions';
import type { ContextReport, Host, ModelRequest, Route, Snapshot, Usage } from '@threadkeep/sdk';
import {
  budgetFor,
  type CompactionTarget,
  countMessages,
  countOverhead,
  measureContext,
  outgoingMessages,
} from '@threadkeep/transcript';
import type { Settings } from './settings.js';

/** A context report, with the tokenizer's own counts. */
export interface Reading extends ContextReport {
  overhead: number;
  messageTokens: number;
  toolNames: string[];
}

/** Measures sessions against their budgets. */
export class Gauge {
  constructor(
    private readonly host: Host,
    private readonly settings: Settings,
  ) {}

  ofRequest(session: Snapshot, request: ModelRequest, usage?: Partial<Usage>): Reading {
    const tokenizer = this.host.use('tokenizer');
    const overhead = countOverhead(request, tokenizer);
    return {
      model: request.model,
      size: measureContext(session.branch, request, tokenizer, usage),
      budget: budgetFor(this.settings, request.model, overhead),
      overhead,
      messageTokens: countMessages(request.messages, tokenizer),
      toolNames: request.tools.map(({ name }) => name),
    };
  }

  /** The session as it is now, under the system prompt and tools of an earlier request. */
  since(session: Snapshot, request: ModelRequest, usage?: Partial<Usage>): Reading {
    return this.ofRequest(session, { ...request, messages: outgoingMessages(session.branch) }, usage);
  }

  /** The same, by the tokenizer alone. */
  counted(session: Snapshot, request: ModelRequest): Reading {
    const reading = this.since(session, request);
    return { ...reading, size: { tokens: reading.overhead + reading.messageTokens, estimated: true } };
  }

  async ofSession(session: Snapshot, route: Route): Promise<Reading> {
    const model = await sizingModel(this.host.use('models'), session);
    const request = { model, system: '', tools: this.host.toolsFor(route), messages: outgoingMessages(session.branch) };
    return this.ofRequest(session, await this.host.call('prepareContext', request, { route, session }));
  }
}

/**
 * The target for a context that the provider counts as `actualTokens`. When that is more than the
 * tokenizer's count, the tail shrinks in proportion, so that it has the intended size for the provider.
 */
export function targetFor({ budget, overhead, messageTokens }: Reading, actualTokens: number): CompactionTarget {
  const scale = Math.min(1, messageTokens / Math.max(1, actualTokens - overhead));
  return {
    keepTokens: budget.keepRecentTokens * scale,
    maxTokens: Math.max(budget.keepRecentTokens, (budget.threshold - overhead) * 0.6) * scale,
    summaryTokens: budget.summaryTokens,
    resultTokens: budget.contextWindow,
  };
}
