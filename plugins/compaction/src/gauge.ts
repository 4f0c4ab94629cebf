import type { ContextReport, Host, ModelRequest, Route, Snapshot } from '@threadkeep/sdk';
import { countMessages, countOverhead, measureContext, outgoingMessages } from '@threadkeep/transcript';
import { budgetFor } from './budget.js';
import type { Settings } from './settings.js';

/** A context report, with the tokenizer's own counts. */
export interface Reading extends ContextReport {
  overhead: number;
  messageTokens: number;
}

/** Measures sessions against their budgets. */
export class Gauge {
  constructor(
    private readonly host: Host,
    private readonly settings: Settings,
  ) {}

  ofRequest(session: Snapshot, request: ModelRequest): Reading {
    const tokenizer = this.host.use('tokenizer');
    const overhead = countOverhead(request, tokenizer);
    return {
      model: request.model,
      size: measureContext(session.branch, request, tokenizer),
      budget: budgetFor(this.settings, request.model, overhead),
      overhead,
      messageTokens: countMessages(request.messages, tokenizer),
    };
  }

  /** The session as it is now, under the system prompt and tools of an earlier request. */
  since(session: Snapshot, request: ModelRequest): Reading {
    return this.ofRequest(session, { ...request, messages: outgoingMessages(session.branch) });
  }

  async ofSession(session: Snapshot, route: Route): Promise<Reading> {
    const [model] = await this.host.use('models').chain(session.agentId, session.row);
    const request = { model, system: '', tools: this.host.toolsFor(route), messages: outgoingMessages(session.branch) };
    return this.ofRequest(session, await this.host.prepareContext(request, { route, session }));
  }
}
