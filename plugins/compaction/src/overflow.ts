import {
  type Exchange,
  type HookResult,
  isModelError,
  isRetryable,
  isThreadkeepError,
  messageOf,
  type ModelInfo,
  modelName,
  type ModelRequest,
} from '@threadkeep/sdk';
import { planCompaction, trimEntry } from '@threadkeep/transcript';
import type { CompactionRequest } from './compactions.js';
import { announceEnd, announceStart, announceWait } from './notices.js';
import { promptSize, PromptTooLarge } from './precheck.js';
import { assessShortfall, describeWindow, overflowError } from './shortfall.js';
import { MODEL_FREE_PROVIDER } from './summarize.js';
import type { Parts } from './threshold.js';

/** Compactions for one model call. */
const MAX_COMPACTIONS = 3;
const LONG_WAIT_MS = 15_000;

/** Makes room for a prompt that was too large: by trims, by the summary under way, or by a new one. */
export class OverflowCure {
  constructor(private readonly parts: Parts) {}

  async recover(error: unknown, exchange: Exchange): Promise<HookResult<'recoverContext'> | undefined> {
    const wasRefused = isModelError(error, 'overflow');
    const stopped = error instanceof PromptTooLarge ? error.request : undefined;
    const request = wasRefused ? exchange.request : stopped;
    if (!request) return undefined;

    const notice = setTimeout(() => announceWait(exchange), LONG_WAIT_MS);
    try {
      const model = wasRefused ? await this.#withLearnedWindow(request.model, exchange) : request.model;
      return { remedy: await this.#makeRoom(exchange, { ...request, model }, wasRefused) };
    } catch (failure) {
      if (isRetryable(failure)) return { error: failure };
      return { error: overflowError(messageOf(failure) + (wasRefused ? ` ${messageOf(error)}` : '')) };
    } finally {
      clearTimeout(notice);
    }
  }

  /** A refusal may have taught the models plugin the true window. It does not know a caller's own model. */
  async #withLearnedWindow(model: ModelInfo, exchange: Exchange): Promise<ModelInfo> {
    const models = exchange.models ?? this.parts.host.find('models');
    return models ? models.resolve(modelName(model)).catch(() => model) : model;
  }

  /** Returns the name of the remedy. */
  async #makeRoom(exchange: Exchange, request: ModelRequest, wasRefused: boolean): Promise<string> {
    const { host, gauge, compactions, settings } = this.parts;
    const { session, route, signal, models } = exchange;
    const tokenizer = host.use('tokenizer');
    // Named after the last message, so that the count starts again when the turn has made progress.
    const remedy = `compaction after ${session.branch.findLast((entry) => entry.type === 'message')?.id}`;
    const made = exchange.remedies.filter((name) => name === remedy).length;
    const reading = gauge.ofRequest(session, request);
    const window = describeWindow(reading);
    const { trims, trimsSuffice, target } = assessShortfall(
      session.branch,
      reading,
      { wasRefused, compactions: made },
      tokenizer,
    );

    if (trims) await session.commit({ append: [trimEntry(trims)] });
    if (trimsSuffice) return 'trims';

    const running = compactions.current(session);
    const [earlier] = await Promise.allSettled(running ? [running.finishHeld(session, signal)] : []);
    if (earlier?.status === 'fulfilled') return 'the summary under way';
    signal.throwIfAborted();

    if (made >= MAX_COMPACTIONS)
      throw overflowError(`After ${MAX_COMPACTIONS} compactions the prompt still does not fit ${window}.`);
    const plan = planCompaction(session.branch, target, tokenizer);
    if (!plan && trims) return remedy;
    if (!plan) throw overflowError(`The prompt does not fit ${window}, and nothing is left to compact.`);

    const compaction: CompactionRequest = {
      reason: 'overflow',
      route,
      models,
      session: session.snapshot(),
      plan,
      tokensBefore: promptSize(reading),
      overhead: reading.overhead,
      signal,
      onCommit: (result, held) => announceEnd(settings, exchange, result, held),
    };
    try {
      // A summariser that has just failed while this turn waited does not get to keep it waiting again.
      if (earlier && !isThreadkeepError(earlier.reason, 'CANCELLED')) throw earlier.reason;
      announceStart(settings, exchange);
      await this.#compact(compaction, exchange);
    } catch (failure) {
      this.#requireFallback(failure, exchange, window);
      host.log.warn({ sessionKey: session.key }, `${messageOf(failure)} Using the model-free summary.`);
      await this.#compact({ ...compaction, degraded: true }, exchange);
    }
    return remedy;
  }

  async #compact(request: CompactionRequest, { session, signal }: Exchange): Promise<void> {
    await this.parts.compactions.start(request).compaction.finishHeld(session, signal);
  }

  /** Throws unless the model-free summary can stand in for one that failed. A retryable failure stays retryable. */
  #requireFallback(failure: unknown, { signal }: Exchange, window: string): void {
    const isAvailable = this.parts.host.registered('compactionProviders').has(MODEL_FREE_PROVIDER);
    if (isAvailable && !signal.aborted && !isThreadkeepError(failure, 'COMPACTION_VETOED')) return;
    throw overflowError(`The prompt does not fit ${window}. ${messageOf(failure)}`, {
      retryable: isRetryable(failure),
    });
  }
}
