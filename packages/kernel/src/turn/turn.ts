import { type FinishedCall, finishedCalls, noteModel, repeatedRequest, wasRepeated } from '@threadkeep/conventions';
import {
  type Engine,
  type Entry,
  isRetryable,
  isThreadkeepError,
  type Message,
  messageOf,
  type Session,
  ThreadkeepError,
  type Turn,
  type TurnOutcome,
  type TurnResult,
} from '@threadkeep/sdk';
import { failureEntry, failureOf, isFinalAnswer, isInterrupted, screenWithNotes } from '@threadkeep/transcript';
import { failedWith, hashOf, traced, untilAborted } from '@threadkeep/util';
import { SessionEngine } from '../engine/engine.js';
import { isSuspended, type TurnParts } from './attempts.js';
import { Deliveries } from './deliveries.js';
import { runModel } from './model-run.js';
import { TurnRecord } from './progress.js';
import { storeQuoted, userMessage } from './user-message.js';

/** One attempt at one message: open the session, store the message, run the model, end. It skips what an earlier attempt did. */
export class TurnRunner {
  readonly #turn: Turn;
  readonly #record: TurnRecord;
  readonly #engine: Engine;
  readonly #deliveries: Deliveries;
  readonly #began = performance.now();
  #result: Pick<TurnResult, 'status' | 'error' | 'stopped'> = { status: 'handled' };
  #stopped?: string;
  #slowAnswer?: () => Promise<string>;

  constructor(
    private readonly parts: TurnParts,
    held: Session,
  ) {
    const { message, signal, host, generation, attempt } = parts;
    const { turnId: id, route, interrupted } = attempt;
    const now = host.clock.now();
    // An immediate message runs beside another turn, whose record it must leave alone.
    const record = new TurnRecord(held, attempt, message.id !== undefined && !route.immediate, now);
    const { session } = record;
    const notify = (text: string): Promise<void> => this.#notify(text);
    this.#record = record;
    const { progress } = record;
    this.#turn = {
      id,
      startedAt: now,
      message,
      route,
      session,
      signal,
      interrupted,
      text: message.text,
      notify,
      progress,
    };
    this.#deliveries = new Deliveries(this.#turn, generation, host, attempt);
    this.#engine = new SessionEngine({
      host,
      signal,
      notify,
      turn: this.#turn,
      isUnattended: message.system !== undefined,
      hold: (work) => work({ route, session, generation }),
    });
  }

  /** The part that holds the session. A direct turn rejects only before its message is stored. */
  async run(): Promise<void> {
    const { generation } = this.parts;
    try {
      const earlier = await this.#record.earlierEntries(generation.use('storage'));
      if (earlier.length > 0) return await this.#resume(earlier);
      await noteModel(this.#turn, generation.find('models'));
      await this.#open();
      if (await this.answerByPlugin()) return;
      await storeQuoted(this.#turn);
      await this.#engine.append([userMessage(this.#turn, this.parts.host.clock.now())]);
      if (!this.#turn.isContinued) await this.#answerByModel([]);
    } catch (error) {
      await this.#deliveries.finish();
      throw error;
    }
  }

  /** Offers the message to the `beforeTurn` taps. True if one of them dealt with it. */
  async answerByPlugin(): Promise<boolean> {
    const { signal } = this.#turn;
    const { answer } = (await this.parts.generation.call('beforeTurn', this.#turn)) ?? {};
    if (typeof answer === 'string') await this.#deliveries.send('command', answer, 'answer');
    else if (typeof answer === 'function') this.#slowAnswer = answer;
    else return false;
    if (answer === '' && signal.aborted) this.#result = this.#judge(signal.reason);
    return true;
  }

  /** The part that runs once the session is released. */
  async finish(): Promise<TurnResult> {
    if (this.#slowAnswer) await this.#answerSlowly(this.#slowAnswer);
    await this.#deliveries.finish();
    const cause = this.#deliveries.takeFilterError();
    if (cause) this.#result = this.#judge(cause);
    const { key, row } = this.#turn.session;
    const { replies, undelivered } = this.#deliveries;
    return { sessionKey: key, sessionId: row?.sessionId ?? '', ...this.#result, replies: [...replies], undelivered };
  }

  tell(kind: 'notice' | 'error', text: string): Promise<void> {
    const { round } = this.parts.attempt;
    return this.#deliveries.send(kind, text, kind === 'error' ? `error-${round}` : hashOf(text, round));
  }

  /** A pipeline only stores the notice, so that is waited for. A channel may be slow, and must not hold up a tap. */
  async #notify(text: string): Promise<void> {
    const sent = this.tell('notice', text);
    if (this.parts.attempt.guaranteesDelivery) await sent;
    else this.parts.host.background('A notice', () => sent);
  }

  async #open(): Promise<void> {
    const turn = this.#turn;
    const { session, route } = turn;
    if (turn.progress.opened && session.row) return;
    const rotate = session.row ? undefined : ({ previous: 'archive', topicId: route.topicId } as const);
    const change = await this.parts.generation.call('openSession', { rotate, patch: route.patch }, turn);
    await session.commit({ ...change, progress: { ...change.progress, opened: true } });
  }

  /** Goes on from what earlier attempts stored. */
  async #resume(earlier: readonly Entry[]): Promise<void> {
    const [request, ...recorded] = earlier.flatMap((entry) => (entry.type === 'message' ? [entry.message] : []));
    if (request?.role === 'user' && request.continued) return;
    const messages = recorded as TurnOutcome['messages'];
    // Without the guarantee, the caller was given the answer, and sends the message again only to retry a failure.
    const hasEnded = this.parts.attempt.guaranteesDelivery
      ? await this.#replay(earlier, messages)
      : isFinalAnswer(messages.at(-1));
    if (hasEnded) return;

    const { session, signal } = this.#turn;
    const last = session.branch.findLast((entry) => entry.type === 'message' || entry.type === 'custom_message');
    const repeatsRequest = !earlier.some(({ id }) => id === last?.id);
    await this.parts.generation.call('resumeTurn', this.#turn, { repeatsRequest });
    if (repeatsRequest && !signal.aborted) await this.#repeatRequest(messages);
    return this.#answerByModel(messages, repeatsRequest || wasRepeated(earlier) ? finishedCalls(messages) : []);
  }

  /**
   * Offers the stored responses again, since storing one is the intent to send it. If this round has an outcome on
   * record, it ends the turn with that, and returns true.
   */
  async #replay(earlier: readonly Entry[], messages: TurnOutcome['messages']): Promise<boolean> {
    const { attempt } = this.parts;
    for (const entry of earlier)
      if (entry.type === 'message' && entry.message.role === 'assistant' && !isInterrupted(entry.message))
        await this.#deliveries.reply(entry.message, entry.id);

    const failure = earlier.map(failureOf).findLast((each) => each?.round === attempt.round);
    if (!failure && !isFinalAnswer(messages.at(-1))) return false;
    const error = failure && new ThreadkeepError(failure.code, failure.message);
    if (error) await this.tell('error', error.message);
    else attempt.onStored?.();
    await this.#end({ status: error ? 'failed' : 'answered', error, messages, durationMs: 0 });
    return true;
  }

  async #repeatRequest(messages: readonly Message[]): Promise<void> {
    const request = await this.#record.request(this.parts.generation.use('storage'));
    // The repeat has another role and quotes excerpts, so a tap might not know its text again.
    const shown = await screenWithNotes(this.parts.host, this.#turn, [...request, ...messages]);
    const repeat = repeatedRequest(shown.slice(0, request.length), finishedCalls(shown.slice(request.length)));
    await this.#turn.session.commit({ append: [repeat] });
  }

  #answerByModel(messages: TurnOutcome['messages'], earlierCalls: FinishedCall[] = []): Promise<void> {
    const { agentId, row } = this.#turn.session;
    return traced(
      () => ({
        name: `invoke_agent ${agentId}`,
        attributes: { 'gen_ai.operation.name': 'invoke_agent', 'gen_ai.agent.name': agentId },
        conversationId: row?.sessionId,
      }),
      () => this.#runToEnd(messages, earlierCalls),
      () => (this.#result.error ? failedWith(this.#result.error) : {}),
    );
  }

  async #runToEnd(messages: TurnOutcome['messages'], earlierCalls: FinishedCall[]): Promise<void> {
    const { parts } = this;
    const outcome: TurnOutcome = { status: 'answered', messages, durationMs: 0 };
    try {
      parts.attempt.onStored?.();
      await runModel({
        ...parts,
        turn: this.#turn,
        engine: this.#engine,
        deliveries: this.#deliveries,
        outcome,
        earlierCalls,
      });
    } catch (cause) {
      if (isThreadkeepError(cause, 'STOPPED')) await this.#stop(outcome, cause.message);
      else await this.#fail(outcome, cause);
    }
    await this.#end(outcome);
  }

  /** A plugin's decision is no failure. To the session it is a cancellation, so that the request is not left open. */
  async #stop(outcome: TurnOutcome, reason: string): Promise<void> {
    outcome.status = 'aborted';
    this.#stopped = reason;
    await this.tell('notice', reason);
  }

  async #fail(outcome: TurnOutcome, cause: unknown): Promise<void> {
    const { status, error } = this.#judge(cause);
    Object.assign(outcome, { status, error });
    if (error) await this.#storeFailure(error);
    if (error) await this.tell('error', error.message);
  }

  /** An answer that a filter failed to judge has not gone out, so the message is not finished. */
  async #finishDeliveries(outcome: TurnOutcome): Promise<void> {
    await this.#deliveries.finish();
    const cause = this.#deliveries.takeFilterError();
    if (cause && !outcome.error) await this.#fail(outcome, cause);
  }

  async #answerSlowly(answer: () => Promise<string>): Promise<void> {
    const { signal, progress } = this.#turn;
    await this.parts.attempt.detach(progress);
    try {
      await this.#deliveries.send('command', await untilAborted(answer(), signal), 'answer');
    } catch (cause) {
      this.#result = this.#judge(cause);
      if (this.#result.error) await this.tell('error', this.#result.error.message);
    }
  }

  /** How a failure ends the turn. It throws if the turn has not ended, because the pipeline will try again. */
  #judge(cause: unknown): Pick<TurnOutcome, 'status' | 'error'> {
    const { host, attempt, halted, signal } = this.parts;
    if (isSuspended(this.parts)) throw halted.reason;
    if (signal.aborted) return { status: 'aborted' };
    if (attempt.willRetry(cause)) throw cause;
    const code = isThreadkeepError(cause) ? cause.code : 'TURN_FAILED';
    const error = new ThreadkeepError(code, host.redact(messageOf(cause)), { cause, retryable: isRetryable(cause) });
    host.log.info({ sessionKey: attempt.route.key, code }, error.message);
    return { status: 'failed', error };
  }

  async #storeFailure({ code, message }: ThreadkeepError): Promise<void> {
    if (isStorageFailure(code)) return;
    const append = [failureEntry({ code, message, round: this.parts.attempt.round })];
    await this.#turn.session.commit({ append }).catch((error: unknown) => this.#logUnstored(error));
  }

  async #end(outcome: TurnOutcome): Promise<void> {
    await this.#finishDeliveries(outcome);
    const { status, error } = outcome;
    this.#result = this.#stopped && !error ? { status: 'handled', stopped: this.#stopped } : { status, error };
    // A caller is waiting, and would only wait for the same outage again.
    if (!isStorageFailure(error?.code))
      await this.#engine.settle(undefined, status).catch((cause: unknown) => this.#logUnstored(cause));
    const durationMs = performance.now() - this.#began;
    const ended = { ...outcome, durationMs, deliveryError: this.#deliveries.lastError };
    await this.parts.generation.call('afterTurn', this.#turn, ended);
  }

  #logUnstored(error: unknown): void {
    this.parts.host.log.warn(
      { sessionKey: this.#turn.route.key },
      `The end of a turn was not recorded. ${messageOf(error)}`,
    );
  }
}

const isStorageFailure = (code: string | undefined): boolean => code === 'STORAGE_FAILED' || code === 'LEASE_LOST';
