import { randomUUID } from 'node:crypto';
import {
  type Attempt,
  type Engine,
  type Entry,
  type HandleOptions,
  type Host,
  isRetryable,
  isThreadkeepError,
  type Message,
  messageOf,
  type Session,
  ThreadkeepError,
  type Turn,
  type TurnOutcome,
  type TurnResult,
  type UserMessage,
} from '@threadkeep/sdk';
import { failureEntry, failureOf, isInterrupted, screenWithNotes, toolCalls } from '@threadkeep/transcript';
import { hashOf, untilAborted } from '@threadkeep/util';
import { SessionEngine } from '../engine/engine.js';
import type { Generation } from '../host/generation.js';
import { Deliveries } from './deliveries.js';
import { noteModel } from './model-choice.js';
import { runModel } from './model-run.js';
import { TurnRecord } from './progress.js';
import { type FinishedCall, finishedCalls, repeatedRequest, wasRepeated } from './repeat.js';
import { storeQuoted, userMessage } from './user-message.js';

/** What a turn is made from. */
export interface TurnParts extends Pick<Turn, 'message' | 'route' | 'signal' | 'interrupted'> {
  host: Host;
  generation: Generation;
  options: HandleOptions;
  /** Present when a pipeline runs the turn. */
  attempt?: Attempt;
  /** Aborts when the kernel closes without finishing its work. */
  halted: AbortSignal;
}

function turnIdOf({ attempt, message, route }: TurnParts): string {
  if (attempt) return attempt.turnId;
  return message.id === undefined ? randomUUID() : hashOf(route.key, message.id, message.text);
}

const isFinalAnswer = (message: Message | undefined): boolean =>
  message?.role === 'assistant' && !isInterrupted(message) && toolCalls(message).length === 0;

/** One attempt at one message: open the session, store the message, run the model, end. It skips what an earlier attempt did. */
export class TurnRunner {
  readonly #turn: Turn;
  readonly #record: TurnRecord;
  readonly #engine: Engine;
  readonly #deliveries: Deliveries;
  readonly #round: number;
  readonly #began = performance.now();
  #result: Pick<TurnResult, 'status' | 'error'> = { status: 'handled' };
  #slowAnswer?: () => Promise<string>;

  constructor(
    private readonly parts: TurnParts,
    session: Session,
  ) {
    const { message, route, signal, interrupted, host, generation, options, attempt } = parts;
    const id = turnIdOf(parts);
    const now = host.clock.now();
    // An immediate message runs beside another turn, whose record it must leave alone.
    const isDurable = message.id !== undefined && !route.immediate;
    this.#round = attempt?.round ?? 0;
    const record = new TurnRecord(session, {
      id,
      round: this.#round,
      now,
      isDurable,
      wasOvertaken: attempt?.wasOvertaken,
      detached: attempt?.detached,
    });
    const notify = (text: string): Promise<void> => this.#notify(text);
    this.#record = record;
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
      get progress() {
        return record.progress;
      },
    };
    this.#deliveries = new Deliveries(this.#turn, generation, host, options, attempt);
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
    const { generation, message } = this.parts;
    try {
      const earlier = await this.#record.earlierEntries(generation.use('storage'), message);
      if (earlier.length > 0) return await this.#resume(earlier);
      await noteModel(this.#turn, generation);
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
    return this.#deliveries.send(kind, text, kind === 'error' ? `error-${this.#round}` : hashOf(text, this.#round));
  }

  /** A pipeline only stores the notice, so that is waited for. A channel may be slow, and must not hold up a tap. */
  async #notify(text: string): Promise<void> {
    const sent = this.tell('notice', text);
    if (this.parts.attempt) await sent;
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

  async #resume(earlier: readonly Entry[]): Promise<void> {
    const { attempt } = this.parts;
    const [request, ...recorded] = earlier.flatMap((entry) => (entry.type === 'message' ? [entry.message] : []));
    if (request?.role === 'user' && request.continued) return;
    const messages = recorded as TurnOutcome['messages'];
    const isAnswered = isFinalAnswer(messages.at(-1));
    // The caller of a direct turn was given the answer, or can read it in the history.
    if (isAnswered && !attempt) return;
    if (attempt) await this.#offerAgain(earlier);

    const failure = attempt && earlier.map(failureOf).findLast((each) => each?.round === this.#round);
    if (failure) {
      this.#result = { status: 'failed', error: new ThreadkeepError(failure.code, failure.message) };
      await this.tell('error', failure.message);
      return this.#end({ ...this.#result, status: 'failed', messages, durationMs: 0 });
    }
    if (isAnswered) {
      this.parts.options.onStored?.();
      return this.#end({ status: 'answered', messages, durationMs: 0 });
    }

    await this.parts.generation.call('resumeTurn', this.#turn);
    const { session, signal } = this.#turn;
    const last = session.branch.findLast((entry) => entry.type === 'message' || entry.type === 'custom_message');
    const isLast = earlier.some(({ id }) => id === last?.id);
    const calls = isLast && !wasRepeated(earlier) ? [] : finishedCalls(messages);
    if (!isLast && !signal.aborted) {
      const parts = (await this.#record.request(this.parts.generation.use('storage'))) ?? [request as UserMessage];
      // The repeat has another role and quotes excerpts, so a tap might not know its text again.
      const shown = await screenWithNotes(this.parts.host, this.#turn, [...parts, ...messages]);
      const shownCalls = calls.length > 0 ? finishedCalls(shown.slice(parts.length)) : [];
      await session.commit({ append: [repeatedRequest(shown.slice(0, parts.length), shownCalls)] });
    }
    return this.#answerByModel(messages, calls);
  }

  /** A stored response is itself the intent to send it. The pipeline knows by its id whether it has it already. */
  async #offerAgain(earlier: readonly Entry[]): Promise<void> {
    const lastId = earlier.findLast((entry) => entry.type === 'message')?.id;
    for (const entry of earlier) {
      if (entry.type !== 'message' || entry.message.role !== 'assistant' || isInterrupted(entry.message)) continue;
      // Release 0.1 sent each response before it stored anything more.
      if (entry.turnId === undefined && (entry.id !== lastId || !isFinalAnswer(entry.message))) continue;
      await this.#deliveries.reply(entry.message, entry.id);
    }
  }

  async #answerByModel(messages: TurnOutcome['messages'], earlierCalls: FinishedCall[] = []): Promise<void> {
    const { generation, options } = this.parts;
    const outcome: TurnOutcome = { status: 'answered', messages, durationMs: 0 };
    try {
      options.onStored?.();
      await runModel({
        host: this.parts.host,
        turn: this.#turn,
        engine: this.#engine,
        deliveries: this.#deliveries,
        generation,
        options,
        outcome,
        earlierCalls,
        isSuspended: () => this.#isSuspended(),
      });
    } catch (cause) {
      await this.#fail(outcome, cause);
    }
    await this.#end(outcome);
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
    await this.parts.attempt?.detach(progress);
    try {
      await this.#deliveries.send('command', await untilAborted(answer(), signal), 'answer');
    } catch (cause) {
      this.#result = this.#judge(cause);
      if (this.#result.error) await this.tell('error', this.#result.error.message);
    }
  }

  #isSuspended(): boolean {
    return this.parts.attempt !== undefined && this.parts.halted.aborted;
  }

  /** How a failure ends the turn. It throws if the turn has not ended, because the pipeline will try again. */
  #judge(cause: unknown): Pick<TurnOutcome, 'status' | 'error'> {
    const { host, attempt, halted, signal, route } = this.parts;
    if (this.#isSuspended()) throw halted.reason;
    if (signal.aborted) return { status: 'aborted' };
    if (attempt?.willRetry(cause)) throw cause;
    const code = isThreadkeepError(cause) ? cause.code : 'TURN_FAILED';
    const error = new ThreadkeepError(code, host.redact(messageOf(cause)), { cause, retryable: isRetryable(cause) });
    host.log.info({ sessionKey: route.key, code }, error.message);
    return { status: 'failed', error };
  }

  async #storeFailure({ code, message }: ThreadkeepError): Promise<void> {
    if (isStorageFailure(code)) return;
    const append = [failureEntry({ code, message, round: this.#round })];
    await this.#turn.session.commit({ append }).catch((error: unknown) => this.#logUnstored(error));
  }

  async #end(outcome: TurnOutcome): Promise<void> {
    await this.#finishDeliveries(outcome);
    const { status, error } = outcome;
    this.#result = { status, error };
    // A caller is waiting, and would only wait for the same outage again.
    if (!isStorageFailure(error?.code))
      await this.#engine.settle(undefined, status).catch((cause: unknown) => this.#logUnstored(cause));
    const durationMs = performance.now() - this.#began;
    const ended = { ...outcome, durationMs, deliveryError: this.#deliveries.lastError };
    await this.parts.generation.call('afterTurn', this.#turn, ended);
  }

  #logUnstored(error: unknown): void {
    const { host, route } = this.parts;
    host.log.warn({ sessionKey: route.key }, `The end of a turn was not recorded. ${messageOf(error)}`);
  }
}

const isStorageFailure = (code: string | undefined): boolean => code === 'STORAGE_FAILED' || code === 'LEASE_LOST';
