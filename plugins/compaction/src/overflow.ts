import {
  type HookResult,
  isModelError,
  isThreadkeepError,
  type ModelRequest,
  messageOf,
  modelName,
  type RequestContext,
  ThreadkeepError,
  type Turn,
} from '@threadkeep/sdk';
import { history, trimEntry } from '@threadkeep/transcript';
import { MIN_SUMMARY_TOKENS } from './budget.js';
import type { Reading } from './gauge.js';
import type { Assignment } from './jobs.js';
import { announceEnd, announceStart, announceWait } from './notices.js';
import { trimOversized } from './oversized.js';
import { planCompaction, targetFor } from './plan.js';
import { MODEL_FREE_PROVIDER } from './summarize.js';
import type { Parts } from './threshold.js';

/** Compactions for one model call. Each keeps half as much as the one before. */
const MAX_ATTEMPTS = 3;
const LONG_WAIT_MS = 15_000;
/** The words around a summary in a request. */
const SUMMARY_FRAME_TOKENS = 60;
/** The share of the room under the threshold that the results of one round of tool calls may take. */
const RESULTS_SHARE = 0.4;

/** The call that a turn is trying to make. */
interface Attempt {
  request: ModelRequest;
  /** The turn's last message. When it changes, the turn has made progress. */
  lastMessageId?: string;
  compactions: number;
}

const count = (tokens: number): string => Math.round(tokens).toLocaleString('en-US');
const tooLarge = (message: string): ThreadkeepError => new ThreadkeepError('CONTEXT_OVERFLOW', message);

/** Trusts the provider's usage, unless it is less than a plain count: a server that drops history reports too little. */
const sizeOf = ({ size, overhead, messageTokens }: Reading): number => Math.max(size.tokens, overhead + messageTokens);

/** Stops prompts that would not fit, and makes room when one did not. */
export class OverflowGuard {
  readonly #attempts = new WeakMap<Turn, Attempt>();

  constructor(private readonly parts: Parts) {}

  precheck(request: ModelRequest, { turn, session }: RequestContext): ModelRequest {
    if (!turn) return request;
    const last = session.branch.findLast((entry) => entry.type === 'message');
    const earlier = this.#attempts.get(turn);
    const compactions = earlier?.lastMessageId === last?.id ? (earlier?.compactions ?? 0) : 0;
    this.#attempts.set(turn, { request, lastMessageId: last?.id, compactions });
    if (last?.message.role === 'toolResult' && !this.parts.settings.midTurnPrecheck.enabled) return request;

    const reading = this.parts.gauge.ofRequest(session, request);
    const { contextWindow, maxTokens } = request.model;
    const size = sizeOf(reading);
    if (size > reading.budget.promptLimit) {
      const message = `The prompt has about ${count(size)} tokens, too many for the ${count(contextWindow)}-token window of ${modelName(request.model)}. Use /compact or /new.`;
      throw new ThreadkeepError('PROMPT_TOO_LARGE', message);
    }
    // APIs count the allowed answer against the window. The margin covers the error of our count.
    const room = Math.floor((contextWindow - size) * 0.8);
    return (request.maxOutputTokens ?? maxTokens ?? 0) > room ? { ...request, maxOutputTokens: room } : request;
  }

  async recover(error: unknown, turn: Turn): Promise<HookResult<'recoverTurn'> | undefined> {
    const attempt = this.#attempts.get(turn);
    const refused = isModelError(error, 'overflow');
    if (!attempt || !this.parts.settings.enabled || !(refused || isThreadkeepError(error, 'PROMPT_TOO_LARGE')))
      return undefined;
    const notice = setTimeout(() => announceWait(turn), LONG_WAIT_MS);
    try {
      await this.#makeRoom(turn, attempt, refused);
      return { retry: true };
    } catch (failure) {
      const cause = refused ? ` ${messageOf(error)}` : '';
      return { error: tooLarge(messageOf(failure) + cause) };
    } finally {
      clearTimeout(notice);
    }
  }

  async #makeRoom(turn: Turn, attempt: Attempt, refused: boolean): Promise<void> {
    const { host, gauge, jobs } = this.parts;
    const { session } = turn;
    const tokenizer = host.use('tokenizer');
    // The refusal may have taught us the true window.
    const model = refused ? await host.use('models').resolve(modelName(attempt.request.model)) : attempt.request.model;
    const reading = gauge.ofRequest(session, { ...attempt.request, model });
    const { budget, overhead } = reading;
    const window = `the ${count(budget.contextWindow)}-token window of ${modelName(model)}`;

    const free = budget.promptLimit - overhead - SUMMARY_FRAME_TOKENS;
    if (free <= MIN_SUMMARY_TOKENS) {
      throw tooLarge(
        `The system prompt and tools take ${count(overhead)} tokens, which leaves no room in ${window}. Shorten AGENTS.md or use a larger model.`,
      );
    }
    const last = history(session.branch).findLast((message) => message.role !== 'compactionSummary');
    // The summary does not give way to one message: what it drops would be gone from every later turn.
    if (last?.role === 'user' && tokenizer.countMessage(last) > free - budget.summaryTokens) {
      throw tooLarge(
        `The message has about ${count(tokenizer.countMessage(last))} tokens, too many for ${window}. It is saved; send it in parts, or ask about it next and a summary will be used.`,
      );
    }

    const actual = Math.max(sizeOf(reading), refused ? budget.contextWindow : 0);
    const { trims, saved } = trimOversized(session.branch, (budget.threshold - overhead) * RESULTS_SHARE, tokenizer);
    if (saved > 0) await session.commit({ append: [trimEntry(trims)] });
    if (saved > 0 && actual - saved <= (refused ? budget.threshold : budget.promptLimit)) return;

    const running = jobs.current(session);
    let failure =
      running &&
      (await running.finishHeld(session, turn.signal).then(
        () => undefined,
        (error: unknown) => error,
      ));
    if (running && !failure) return;
    turn.signal.throwIfAborted();
    if (attempt.compactions >= MAX_ATTEMPTS)
      throw tooLarge(`After ${MAX_ATTEMPTS} compactions the prompt still does not fit ${window}.`);

    const shrink = 2 ** -attempt.compactions++;
    const { keepTokens, maxTokens, summaryTokens } = targetFor(
      { ...reading, messageTokens: reading.messageTokens - saved },
      actual - saved,
    );
    const target = {
      keepTokens: keepTokens * shrink,
      maxTokens: maxTokens * shrink,
      summaryTokens: Math.floor(Math.max(Math.min(MIN_SUMMARY_TOKENS, summaryTokens), summaryTokens * shrink)),
      resultTokens: budget.contextWindow,
      lastBlockTokens: last?.role === 'user' ? Infinity : (free - summaryTokens) * shrink,
    };
    const plan = planCompaction(session.branch, target, tokenizer);
    if (!plan && saved > 0) return;
    if (!plan) throw tooLarge(`The prompt does not fit ${window}, and nothing is left to compact.`);

    const { settings } = this.parts;
    const assignment: Assignment = {
      reason: 'overflow',
      route: turn.route,
      session: session.snapshot(),
      plan,
      tokensBefore: sizeOf(reading),
      overhead,
      signal: turn.signal,
      onCommit: (result, held) => announceEnd(settings, turn, result, held),
    };
    const compact = (degraded: boolean): Promise<unknown> =>
      jobs.start({ ...assignment, degraded }).job.finishHeld(session, turn.signal);
    // A summariser that has just failed while this turn waited does not get to keep it waiting again.
    if (!failure || isThreadkeepError(failure, 'CANCELLED')) {
      announceStart(settings, turn);
      failure = await compact(false).then(
        () => undefined,
        (error: unknown) => error,
      );
    }
    if (!failure) return;
    const canDegrade =
      host.registered('compactionProviders').has(MODEL_FREE_PROVIDER) &&
      !isThreadkeepError(failure, 'COMPACTION_VETOED');
    if (turn.signal.aborted || !canDegrade) throw tooLarge(`The prompt does not fit ${window}. ${messageOf(failure)}`);
    host.log.warn({ sessionKey: session.key }, `${messageOf(failure)} Using the model-free summary.`);
    await compact(true);
  }
}
