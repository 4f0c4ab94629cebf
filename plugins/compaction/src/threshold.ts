import { type Branch, type Exchange, isThreadkeepError, messageOf, type Tap, type Tokenizer } from '@threadkeep/sdk';
import { history, planCompaction } from '@threadkeep/transcript';
import type { CompactionRequest, Due } from './compaction.js';
import { type Reading, targetFor } from './gauge.js';
import { announceEnd, announceStart, describeFailure } from './notices.js';
import type { Parts } from './parts.js';
import { preparedSummary } from './prepared.js';

/** About how long a summary takes. It starts when the conversation, at its present pace, is this far from the threshold. */
const LEAD_MS = 60_000;

/** The tokens that the last minute added, or the last two turns if they began earlier. The largest message is left out, since one paste is no pace. */
function recentGrowth(branch: Branch, now: number, tokenizer: Tokenizer): number {
  const requests = branch.flatMap((entry, index) =>
    entry.type === 'message' && entry.message.role === 'user' ? [index] : [],
  );
  const lastOld = branch.findLastIndex((entry) => Date.parse(entry.timestamp) < now - LEAD_MS);
  const recent = branch.slice(Math.min(requests.at(-2) ?? 0, lastOld + 1));
  const sizes = history(recent.filter((entry) => entry.type !== 'compaction')).map(tokenizer.countMessage);
  return sizes
    .sort((a, b) => b - a)
    .slice(1)
    .reduce((sum, size) => sum + size, 0);
}

export function dueAtThreshold({ settings }: Parts, exchange: Exchange, { size, overhead }: Reading): Due {
  return {
    reason: 'threshold',
    tokensBefore: size.tokens,
    overhead,
    onCommit: (result, held) => announceEnd(settings, exchange, result, held),
  };
}

/** The user is told of the first failure in a row. */
function startInBackground({ host, compactions }: Parts, exchange: Exchange, request: CompactionRequest): void {
  const { key } = exchange.session;
  const isFirstTry = !compactions.lastFailure(key);
  const { done } = compactions.start(request);
  host.background('Compaction', () =>
    done.catch(async (error: unknown) => {
      if (isThreadkeepError(error, 'CANCELLED') || isThreadkeepError(error, 'NOTHING_TO_GAIN')) return;
      host.log.warn({ sessionKey: key }, `Compaction failed. ${messageOf(error)}`);
      if (!isFirstTry || exchange.isUnattended || isThreadkeepError(error, 'COMPACTION_VETOED')) return;
      await exchange.notify(describeFailure(host.redact(messageOf(error)), exchange));
    }),
  );
}

/**
 * Starts the summary that is due, or soon will be. An early one leaves out as much less as the context
 * has yet to grow, so that the kept tail has its full size at the threshold.
 */
export function scheduleSummary(parts: Parts, exchange: Exchange, reading: Reading): void {
  const { host, settings, compactions } = parts;
  const { session, route, models } = exchange;
  const { size, budget } = reading;
  const tokenizer = host.use('tokenizer');
  const toGo = budget.threshold - size.tokens;
  const due = toGo < 0 ? dueAtThreshold(parts, exchange, reading) : undefined;
  if (toGo >= budget.keepRecentTokens && !due) return compactions.forgetFailure(session.key);

  const running = compactions.current(session);
  if (running && due && !running.isDue) {
    announceStart(settings, exchange);
    running.makeDue(due, session.snapshot());
  }
  if (running || preparedSummary(session.branch) || compactions.isPaused(session.key)) return;
  if (!due && recentGrowth(session.branch, host.clock.now(), tokenizer) <= toGo) return;

  const target = targetFor(reading, size.tokens);
  const keepTokens = due ? target.keepTokens : target.keepTokens * (1 - toGo / budget.keepRecentTokens);
  // Tool results that the model has yet to read stay in the context.
  const isMidTurn = history(session.branch).at(-1)?.role === 'toolResult';
  const lastBlockTokens = isMidTurn ? Infinity : 0;
  const plan = planCompaction(session.branch, { ...target, keepTokens, lastBlockTokens }, tokenizer);
  if (!plan) return;
  if (due && !compactions.lastFailure(session.key)) announceStart(settings, exchange);
  startInBackground(parts, exchange, { route, models, session: session.snapshot(), plan, due });
}

/** When an exchange ends, commits the summary that waits for the threshold, or starts one. */
export function compactAtThreshold(parts: Parts): Tap<'settle'> {
  const { settings, gauge, compactions } = parts;
  return async (exchange, { status, usage }) => {
    const { session, request: sent, ownModel, standIn } = exchange;
    if (status !== 'answered' || !sent) return;
    const request = { ...sent, model: ownModel ?? sent.model };
    // What the provider reported for a stand-in says nothing about the stored context.
    let reading = standIn ? gauge.counted(session, request) : gauge.since(session, request, usage);
    if (reading.size.tokens > reading.budget.threshold && preparedSummary(session.branch)) {
      announceStart(settings, exchange);
      await compactions.landSummary(exchange, dueAtThreshold(parts, exchange, reading));
      reading = gauge.since(session, request);
      // The next summary waits for a request that it can extend, unless it is due already.
      if (reading.size.tokens <= reading.budget.threshold) return;
    }
    scheduleSummary(parts, exchange, reading);
  };
}
