import { type ModelRequest, PromptTooLarge, type Tap, ThreadkeepError } from '@threadkeep/sdk';
import { history } from '@threadkeep/transcript';
import type { Reading } from './gauge.js';
import type { Parts } from './parts.js';
import { isOutgrown, scheduleSummary } from './threshold.js';

/** A request that was stopped so that a finished summary is committed first. Sent whole, its new part would be paid for twice. */
export class SummaryWaiting extends ThreadkeepError {
  constructor(readonly reading: Reading) {
    super('SUMMARY_WAITING', 'A summary is ready, and could not be stored.');
  }
}

/** Trusts the provider's usage, unless it is less than a plain count: a server that drops history reports too little. */
export const promptSize = ({ size, overhead, messageTokens }: Reading): number =>
  Math.max(size.tokens, overhead + messageTokens);

/** APIs count the allowed answer against the window. The margin covers the error of our count. */
function withRoomForAnswer(request: ModelRequest, size: number): ModelRequest {
  const { contextWindow, maxTokens } = request.model;
  const room = Math.floor((contextWindow - size) * 0.8);
  return (request.maxOutputTokens ?? maxTokens ?? 0) > room ? { ...request, maxOutputTokens: room } : request;
}

/** Stops a request that would not fit or whose summary is waiting, and leaves room for the answer in any other. */
export function precheck(parts: Parts): Tap<'prepareContext'> {
  const { gauge, settings, compactions, lastRequests } = parts;
  return (given, { exchange, session }) => {
    if (!exchange) return given;
    const isMidTurn = session.branch.findLast((entry) => entry.type === 'message')?.message.role === 'toolResult';
    const isChecked = !isMidTurn || settings.midTurnPrecheck.enabled;
    const reading = gauge.ofRequest(session, given);
    const size = promptSize(reading);

    if (isChecked && settings.enabled && !exchange.ownModel) {
      const isRequested = compactions.current(exchange.session)?.isRequested;
      const isDue = isRequested || exchange.standIn !== undefined || reading.size.tokens > reading.budget.threshold;
      const isReady = isDue && compactions.hasSummary(exchange.session);
      if (isReady && !isOutgrown(parts, exchange.session, reading)) throw new SummaryWaiting(reading);
    }
    if (isChecked && size > reading.budget.promptLimit) throw new PromptTooLarge(given, size);

    const request = isChecked ? withRoomForAnswer(given, size) : given;
    if (exchange.standIn || exchange.ownModel) return request;
    // A long tool loop needs its summary before the turn ends. Right after a compaction there is no request to extend.
    const isJustCompacted = history(session.branch).at(-1)?.role === 'compactionSummary';
    if (isMidTurn && isChecked && settings.enabled && !isJustCompacted) scheduleSummary(parts, exchange, reading);
    lastRequests.note(session, request, size);
    return request;
  };
}
