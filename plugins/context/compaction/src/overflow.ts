import { isBlamed } from '@threadkeep/formats';
import {
  type Exchange,
  type HookResult,
  isModelError,
  isRetryable,
  messageOf,
  type ModelInfo,
  modelName,
  type ModelRequest,
  PromptTooLarge,
} from '@threadkeep/sdk';
import { planCompaction, screenTrims, trimEntry } from '@threadkeep/transcript';
import type { Reading } from './gauge.js';
import { announceWait, count } from './notices.js';
import type { Parts } from './parts.js';
import { SummaryWaiting } from './precheck.js';
import { assessShortfall, describeWindow, largestMessage, overflowError, type Shortfall } from './shortfall.js';
import { writeStandIn } from './stand-in.js';
import { landAtThreshold } from './threshold.js';
import { isMostlyLastMessage, withholdTooLarge } from './too-large.js';
import { SummaryWait } from './waiting.js';

/** Compactions for one model call. */
const MAX_COMPACTIONS = 3;
const LONG_WAIT_MS = 15_000;
const EARLIER_SUMMARY = 'a summary that was started earlier';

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
  readonly #wait: SummaryWait;

  constructor(private readonly parts: Parts) {
    this.#wait = new SummaryWait(parts);
  }

  async recover(error: unknown, exchange: Exchange): Promise<HookResult<'recoverContext'> | undefined> {
    if (error instanceof SummaryWaiting) {
      await landAtThreshold(this.parts, exchange, error.reading);
      return { remedy: EARLIER_SUMMARY };
    }
    const wasRefused = isModelError(error, 'overflow');
    const stopped = error instanceof PromptTooLarge ? error.request : undefined;
    const request = wasRefused ? exchange.request : stopped;
    if (!request) return undefined;

    const notice = setTimeout(() => announceWait(exchange), LONG_WAIT_MS);
    try {
      const model = wasRefused ? await this.#withLearnedWindow(request.model, exchange) : request.model;
      const isAboutMessage = wasRefused && isBlamed(error, 'bytes') && isMostlyLastMessage(request);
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
    const { trimsSuffice } = shortfall;
    const trims =
      shortfall.trims && (await screenTrims(host, { session: shown, route: exchange.route }, shortfall.trims));
    if (trims && isTrial) return { remedy: 'trims', standIn: [trimEntry(trims)] };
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
    const { exchange, reading, target, remedy } = overflow;
    const outcome = await this.#wait.compact(exchange, reading, target);
    if (outcome === 'late') return this.#standIn(overflow);
    if (outcome === 'nothing') return this.#nothingLeft(overflow);
    return { remedy: outcome === 'tried' ? remedy : EARLIER_SUMMARY };
  }

  async #standIn(overflow: Overflow): Promise<Cure> {
    const { exchange, target, remedy } = overflow;
    const { session, route, standIn: shown = session.snapshot(), signal } = exchange;
    const plan = planCompaction(shown.branch, target, this.parts.host.use('tokenizer'));
    if (!plan) return this.#nothingLeft(overflow);
    const { toolNames } = overflow.reading;
    return { remedy, standIn: [await writeStandIn(this.parts, { session: shown, route, plan, signal, toolNames })] };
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
}
