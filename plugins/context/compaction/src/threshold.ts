import {
  type Branch,
  type Exchange,
  isThreadkeepError,
  messageOf,
  type Session,
  type Tap,
  type Tokenizer,
} from '@threadkeep/sdk';
import { type CompactionPlan, countMessages, history, planCompaction, sinceLastRewrite } from '@threadkeep/transcript';
import type { CompactionRequest, Due } from './compaction.js';
import { type Reading, targetFor } from './gauge.js';
import { rewindsEveryTurn } from './last-requests.js';
import { announceEnd, announceStart, describeFailure } from './notices.js';
import type { Parts } from './parts.js';
import { preparedSummary } from './prepared.js';
import { isRequested } from './requested.js';

/** About how long a summary takes. It starts when the conversation, at its present pace, is this far from the threshold. */
const LEAD_MS = 60_000;
/** An early summary must free this much of what a new one would. */
const LEAST_SHARE_FREED = 2 / 3;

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

/** How far past the threshold the context may be when a summary lands: one more step like the last. One paste is no measure. */
function overshoot({ host }: Parts, { branch }: Session, keepTokens: number): number {
  return Math.min(countMessages(history(branch).slice(-2), host.use('tokenizer')), keepTokens / 6);
}

/** The plan that keeps `share` of the usual tail. Tool results that the model has yet to read always stay. */
function planFor({ host }: Parts, { branch }: Session, reading: Reading, share: number): CompactionPlan | undefined {
  const target = targetFor(reading, reading.size.tokens);
  const isMidTurn = history(branch).at(-1)?.role === 'toolResult';
  const sizes = { ...target, keepTokens: target.keepTokens * share, lastBlockTokens: isMidTurn ? Infinity : 0 };
  return planCompaction(branch, sizes, host.use('tokenizer'));
}

/**
 * Whether a large message has made an early summary keep far more than a new one would. Each compaction
 * costs the whole cache, so one that frees little is dearer than another summary.
 */
export function isOutgrown(parts: Parts, session: Session, reading: Reading): boolean {
  const kept = parts.compactions.keptByEarlySummary(session);
  const fresh = kept && planFor(parts, session, reading, 1);
  if (!kept || !fresh) return false;
  const freed = (keptTokens: number): number => reading.messageTokens - keptTokens - reading.budget.summaryTokens;
  const keptTokens = countMessages(kept, parts.host.use('tokenizer'));
  return keptTokens > fresh.keptTokens && freed(keptTokens) < freed(fresh.keptTokens) * LEAST_SHARE_FREED;
}

function dueAtThreshold({ settings }: Parts, exchange: Exchange, { size, overhead }: Reading): Due {
  return {
    reason: 'threshold',
    tokensBefore: size.tokens,
    overhead,
    onCommit: (result, held) => announceEnd(settings, exchange, result, held),
  };
}

/** Commits the summary that is ready. */
export async function landAtThreshold(parts: Parts, exchange: Exchange, reading: Reading): Promise<void> {
  if (!parts.compactions.current(exchange.session)?.isDue) announceStart(parts.settings, exchange);
  await parts.compactions.landSummary(exchange, dueAtThreshold(parts, exchange, reading));
}

/** The user is told of the first failure in a row. */
function startInBackground({ host, compactions }: Parts, exchange: Exchange, request: CompactionRequest): void {
  const { key } = exchange.session;
  // Nothing needed a compaction that a provider asked for, so its failure is only logged.
  const isFirstTry = !compactions.lastFailure(key) && request.due?.reason !== 'provider';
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

/** Starts a compaction below the threshold, if the provider wants one. No other provider stands in for it. */
function startIfRequested(parts: Parts, exchange: Exchange, reading: Reading): boolean {
  const { session, route, models } = exchange;
  const isUnderWay = parts.compactions.current(session) ?? preparedSummary(session.branch);
  if (isUnderWay || !isRequested(parts, exchange, reading)) return false;
  const share = Math.min(1, reading.messageTokens / 2 / Math.max(1, reading.budget.keepRecentTokens));
  const plan = planFor(parts, session, reading, share);
  if (!plan) return false;
  startInBackground(parts, exchange, {
    route,
    models,
    session: session.snapshot(),
    plan,
    due: { ...dueAtThreshold(parts, exchange, reading), reason: 'provider' },
    provider: parts.settings.provider,
    toolNames: reading.toolNames,
  });
  return true;
}

/**
 * Starts the summary that is due, or soon will be. An early one leaves out as much less as the context
 * has yet to grow, so that the kept tail has its full size, and no more, when the summary lands.
 */
export function scheduleSummary(parts: Parts, exchange: Exchange, reading: Reading): void {
  const { host, settings, compactions } = parts;
  const { session, route, models } = exchange;
  const { size, budget } = reading;
  const toGo = budget.threshold - size.tokens;
  const due = toGo < 0 ? dueAtThreshold(parts, exchange, reading) : undefined;
  if (!due && startIfRequested(parts, exchange, reading)) return;
  if (toGo >= budget.keepRecentTokens && !due) return compactions.forgetFailure(session.key);

  const running = compactions.current(session);
  const hasSummary = (running || preparedSummary(session.branch)) && !(due && isOutgrown(parts, session, reading));
  if (hasSummary && running && due && !running.isDue) {
    announceStart(settings, exchange);
    running.makeDue(due, session.snapshot());
  }
  if (hasSummary || compactions.isPaused(session.key)) return;
  if (!due && recentGrowth(session.branch, host.clock.now(), host.use('tokenizer')) <= toGo) return;

  // An early one can wait for a request of the present context, which it can extend.
  if (!due && !history(sinceLastRewrite(session.branch)).some(({ role }) => role === 'assistant')) return;
  const share = due ? 1 : 1 - (toGo + overshoot(parts, session, budget.keepRecentTokens)) / budget.keepRecentTokens;
  if (share < 0) return;
  // The newest turn is about to be replaced, so the cut must be well before it.
  if (share < 0.5 && rewindsEveryTurn(session)) return;
  const plan = planFor(parts, session, reading, share);
  if (!plan) return;
  if (due && !compactions.lastFailure(session.key)) announceStart(settings, exchange);
  startInBackground(parts, exchange, {
    route,
    models,
    session: session.snapshot(),
    plan,
    due,
    toolNames: reading.toolNames,
  });
}

/** When an exchange ends, commits the summary that waits for the threshold, or starts one. */
export function compactAtThreshold(parts: Parts): Tap<'settle'> {
  const { gauge, compactions } = parts;
  return async (exchange, { status, usage }) => {
    const { session, request: sent, ownModel, standIn } = exchange;
    if (status !== 'answered' || !sent) return;
    const request = { ...sent, model: ownModel ?? sent.model };
    // What was reported for a stand-in, or by another model, says nothing about the stored context.
    let reading = standIn || ownModel ? gauge.counted(session, request) : gauge.since(session, request, usage);
    const isDue = reading.size.tokens > reading.budget.threshold;
    if (isDue && compactions.hasSummary(session) && !isOutgrown(parts, session, reading)) {
      await landAtThreshold(parts, exchange, reading);
      reading = gauge.since(session, request);
    }
    scheduleSummary(parts, exchange, reading);
  };
}
