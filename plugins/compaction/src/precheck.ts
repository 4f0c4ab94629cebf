import { modelName, type ModelRequest, type Tap, ThreadkeepError } from '@threadkeep/sdk';
import type { Reading } from './gauge.js';
import { count } from './notices.js';
import type { Parts } from './threshold.js';

/** A request that was stopped because it would not fit. */
export class PromptTooLarge extends ThreadkeepError {
  constructor(
    readonly request: ModelRequest,
    tokens: number,
  ) {
    const { model } = request;
    super(
      'PROMPT_TOO_LARGE',
      `The prompt has about ${count(tokens)} tokens, too many for the ${count(model.contextWindow)}-token window of ${modelName(model)}. Use /compact or /new.`,
    );
  }
}

/** Trusts the provider's usage, unless it is less than a plain count: a server that drops history reports too little. */
export const promptSize = ({ size, overhead, messageTokens }: Reading): number =>
  Math.max(size.tokens, overhead + messageTokens);

/** Stops a request that would not fit, and leaves room for the answer in one that does. */
export function precheck({ gauge, settings }: Parts): Tap<'prepareContext'> {
  return (request, { exchange, session }) => {
    if (!exchange) return request;
    const last = session.branch.findLast((entry) => entry.type === 'message');
    if (last?.message.role === 'toolResult' && !settings.midTurnPrecheck.enabled) return request;

    const reading = gauge.ofRequest(session, request);
    const size = promptSize(reading);
    if (size > reading.budget.promptLimit) throw new PromptTooLarge(request, size);
    // APIs count the allowed answer against the window. The margin covers the error of our count.
    const { contextWindow, maxTokens } = request.model;
    const room = Math.floor((contextWindow - size) * 0.8);
    return (request.maxOutputTokens ?? maxTokens ?? 0) > room ? { ...request, maxOutputTokens: room } : request;
  };
}
