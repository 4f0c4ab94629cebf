import { randomUUID } from 'node:crypto';
import {
  type Entry,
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
import { type Compaction, type CompactionRequest, type Due, LONGEST_WAIT_MS } from './compaction.js';
import type { Reading } from './gauge.js';
import { announceEnd, announceStart, announceWait, count } from './notices.js';
import type { Parts } from './parts.js';
import { promptSize, PromptTooLarge, SummaryWaiting } from './precheck.js';
import { assessShortfall, describeWindow, largestMessage, overflowError, type Shortfall } from './shortfall.js';
import { writeStandIn } from './stand-in.js';
import { MODEL_FREE_PROVIDER } from './summarize.js';
import { landAtThreshold } from './threshold.js';
import { isByteLimit, isMostlyLastMessage, withholdTooLarge } from './too-large.js';

/** Compactions for one model call. */
const MAX_COMPACTIONS = 3;
const LONG_WAIT_MS = 15_000;

type Cure = Exclude<HookResult<'recoverContext'>, { error: Error }>;

/** A prompt that does not fit, and what could be done about it. */
interface Overflow extends Shortfall {
  exchange: Exchange;
  reading: Reading;
  /** The name of a remedy that counts towards `MAX_COMPACTIONS`. */
  remedy: string;
  /** The provider refused the request's bytes, and most of them are the last message's. */
  isAboutMessage: boolean;
}

/** Makes room for a prompt that was too large: by trims, by a summary, or by a stand-in for one. */
export class OverflowCure {
  /** The time that each exchange has waited for summaries, by its list of remedies. */
  readonly #waitedMs = new WeakMap<Exchange['remedies'], number>();

  constructor(private readonly parts: Parts) {}

  async recover(error: unknown, exchange: Exchange): Promise<HookResult<'recoverContext'> | undefined> {
    if (error instanceof SummaryWaiting) {
      await landAtThreshold(this.parts, exchange, error.reading);
      return { remedy: 'the summary that was ready' };
    }
    const wasRefused = isModelError(error, 'overflow');
    const stopped = error instanceof PromptTooLarge ? error.request : undefined;
    const request = wasRefused ? exchange.request : stopped;
    if (!request) return undefined;

    const notice = setTimeout(() => announceWait(exchange), LONG_WAIT_MS);
    try {
      const model = wasRefused ? await this.#withLearnedWindow(request.model, exchange) : request.model;
      const isAboutMessage = wasRefused && isByteLimit(error) && isMostlyLastMessage(request);
      return await this.#makeRoom(exchange, { ...request, model }, { wasRefused, isAboutMessage });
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
    return models ? models.resolve(modelName(model), exchange.session.row).catch(() => model) : model;
  }

  async #makeRoom(
    exchange: Exchange,
    request: ModelRequest,
    { wasRefused, isAboutMessage }: { wasRefused: boolean; isAboutMessage: boolean },
  ): Promise<Cure> {
    const { host, gauge } = this.parts;
    const { session, standIn: shown = session, ownModel } = exchange;
    // Nothing is stored for a model that is only passing through, nor for a message that may turn out never to fit.
    const isTrial = ownModel !== undefined || isAboutMessage;
    const tokenizer = host.use('tokenizer');
    // Named after the last message, so that the count starts again when the turn has made progress.
    const remedy = `compaction after ${session.branch.findLast((entry) => entry.type === 'message')?.id}`;
    const compactions = exchange.remedies.filter((name) => name === remedy).length;
    const reading = gauge.ofRequest(shown, request);
    const shortfall = assessShortfall(shown.branch, reading, { wasRefused, compactions }, tokenizer);
    const explain = (tokens: number): string =>
      `The message has about ${count(tokens)} tokens, too many for ${describeWindow(reading)}.`;
    if (await withholdTooLarge(exchange, reading, { maxTokens: largestMessage(reading), explain }, tokenizer))
      return { remedy: 'a message left out' };

    const overflow = { ...shortfall, exchange, reading, remedy, isAboutMessage };
    const { trims, trimsSuffice } = shortfall;
    if (trims && isTrial) {
      const entry = { ...trimEntry(trims), id: randomUUID(), parentId: null, timestamp: '' } as Entry;
      return { remedy: 'trims', standIn: [entry] };
    }
    if (trims) await session.commit({ append: [trimEntry(trims)] });
    if (trimsSuffice) return { remedy: 'trims' };
    if (compactions >= MAX_COMPACTIONS)
      return this.#giveUp(
        overflow,
        `After ${MAX_COMPACTIONS} compactions the prompt still does not fit ${describeWindow(reading)}.`,
      );
    return isTrial ? this.#standIn(overflow) : this.#compact(overflow);
  }

  async #compact(overflow: Overflow): Promise<Cure> {
    const { host, compactions, settings } = this.parts;
    const { exchange, reading, target, remedy } = overflow;
    const { session, route, signal, models } = exchange;
    const due: Due = {
      reason: 'overflow',
      tokensBefore: promptSize(reading),
      overhead: reading.overhead,
      onCommit: (result, held) => announceEnd(settings, exchange, result, held),
    };
    if (compactions.hasSummary(session)) {
      await compactions.landSummary(exchange, due);
      return { remedy: 'the summary that was ready' };
    }

    const running = compactions.current(session);
    const plan = planCompaction(session.branch, target, host.use('tokenizer'));
    const request = plan && {
      route,
      models,
      session: session.snapshot(),
      plan,
      due,
      signal,
      toolNames: reading.toolNames,
    };
    let failure: unknown;
    try {
      if (running) {
        running.makeDue(due, session.snapshot());
        return (await this.#waitFor(running, exchange))
          ? { remedy: 'the summary under way' }
          : await this.#standIn(overflow);
      }
      if (!request) return await this.#nothingLeft(overflow);
      // A summariser that failed after turns had stopped waiting for it does not get to start that over.
      const earlier = compactions.lastFailure(session.key);
      if (earlier?.wasOverdue) throw earlier.error;
      announceStart(settings, exchange);
      return (await this.#waitFor(compactions.start(request).compaction, exchange))
        ? { remedy }
        : await this.#standIn(overflow);
    } catch (error) {
      failure = error;
    }
    if (isThreadkeepError(failure, 'CONTEXT_OVERFLOW')) throw failure;
    // The next try keeps less, or starts a summary of its own.
    const mayTryAgain = isThreadkeepError(failure, 'NOTHING_TO_GAIN') || isThreadkeepError(failure, 'CANCELLED');
    if (mayTryAgain && !signal.aborted) return { remedy };
    return request ? this.#degrade(overflow, request, failure) : this.#nothingLeft(overflow);
  }

  /** False if the exchange has waited as long as it may. Without the model-free provider it has no choice but to wait. */
  async #waitFor(compaction: Compaction, { session, signal, remedies }: Exchange): Promise<boolean> {
    const waitedMs = this.#waitedMs.get(remedies) ?? 0;
    const start = performance.now();
    try {
      return await compaction.finishHeld(session, signal, this.#hasModelFree() ? LONGEST_WAIT_MS - waitedMs : Infinity);
    } finally {
      this.#waitedMs.set(remedies, waitedMs + performance.now() - start);
    }
  }

  async #standIn(overflow: Overflow): Promise<Cure> {
    const { exchange, target, remedy } = overflow;
    const { session, standIn: shown = session.snapshot(), signal } = exchange;
    const plan = planCompaction(shown.branch, target, this.parts.host.use('tokenizer'));
    return plan
      ? {
          remedy,
          standIn: [
            await writeStandIn(this.parts, { session: shown, plan, signal, toolNames: overflow.reading.toolNames }),
          ],
        }
      : this.#nothingLeft(overflow);
  }

  /** Stores the model-free summary in place of one that failed. If it cannot, a retryable failure stays retryable. */
  async #degrade({ exchange, reading, remedy }: Overflow, request: CompactionRequest, failure: unknown): Promise<Cure> {
    const { host, compactions } = this.parts;
    const { session, signal } = exchange;
    if (!this.#hasModelFree() || signal.aborted || isThreadkeepError(failure, 'COMPACTION_VETOED')) {
      throw overflowError(`The prompt does not fit ${describeWindow(reading)}. ${messageOf(failure)}`, {
        retryable: isRetryable(failure),
      });
    }
    host.log.warn({ sessionKey: session.key }, `${messageOf(failure)} Using the model-free summary.`);
    await compactions
      .start({ ...request, after: { failure } })
      .compaction.finishHeld(session, signal, Infinity)
      .catch((error: unknown) => {
        if (!isThreadkeepError(error, 'NOTHING_TO_GAIN')) throw error;
      });
    return { remedy };
  }

  async #nothingLeft(overflow: Overflow): Promise<Cure> {
    if (overflow.trims) return { remedy: overflow.remedy };
    return this.#giveUp(
      overflow,
      `The prompt does not fit ${describeWindow(overflow.reading)}, and nothing is left to compact.`,
    );
  }

  /** The provider may count a message as far larger than we do. If one is most of the prompt, it must not fail later turns too. */
  async #giveUp({ exchange, reading, isAboutMessage }: Overflow, reason: string): Promise<Cure> {
    const maxTokens = isAboutMessage ? 0 : reading.messageTokens / 2;
    const explain = (): string => `The message is too large for ${modelName(reading.model)}.`;
    if (await withholdTooLarge(exchange, reading, { maxTokens, explain }, this.parts.host.use('tokenizer')))
      return { remedy: 'a message left out' };
    throw overflowError(reason);
  }

  #hasModelFree(): boolean {
    return this.parts.host.registered('compactionProviders').has(MODEL_FREE_PROVIDER);
  }
}
