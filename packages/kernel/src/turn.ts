import {
  type Answer,
  type HandleOptions,
  type Host,
  isThreadkeepError,
  messageOf,
  type Run,
  ThreadkeepError,
  type Turn,
  type TurnOutcome,
  type TurnResult,
} from '@threadkeep/sdk';
import { isInterrupted, outgoingMessages, textOf } from '@threadkeep/transcript';
import { untilAborted } from '@threadkeep/util';
import type { Generation } from './generation.js';
import { progressOf, userMessage } from './inbound.js';
import { Outbox } from './outbox.js';

/** Recoveries in a row that bring no new message. It ends the loop whatever the taps do. */
const MAX_FRUITLESS_RETRIES = 8;

/** The skeleton of one turn: open, store, run, deliver. */
export class TurnRunner {
  readonly #turn: Turn;
  readonly #outbox: Outbox;
  #outcome?: TurnOutcome;
  #answer?: Answer;

  constructor(
    start: Omit<Turn, 'text' | 'notify'>,
    private readonly generation: Generation,
    private readonly host: Host,
    private readonly options: HandleOptions,
  ) {
    this.#turn = { ...start, text: start.message.text, notify: (text) => this.#outbox.send('notice', text) };
    this.#outbox = new Outbox(this.#turn, generation, host, options.deliver);
  }

  /** The part that holds the session. It rejects only before the message is stored. */
  async whileHeld(): Promise<void> {
    const turn = this.#turn;
    const earlier = progressOf(turn.session, turn.message.id);
    if (earlier === 'finished' || (earlier === 'new' && !(await this.#admit()))) return;

    const outcome: TurnOutcome = { status: 'answered', messages: [] };
    await this.#settle(outcome, () => {
      this.options.onStored?.();
      return this.#runModel(outcome);
    });
    await this.generation.call('afterTurn', turn, { ...outcome, deliveryError: this.#outbox.lastError });
  }

  /** The part that runs once the session is released. */
  async afterRelease(): Promise<TurnResult> {
    const answer = this.#answer;
    if (typeof answer === 'function') {
      await this.#settle({ status: 'answered', messages: [] }, async () =>
        this.#outbox.send('command', await untilAborted(answer(), this.#turn.signal)),
      );
    }
    const { status = 'handled', error } = answer && this.#outcome?.status === 'answered' ? {} : (this.#outcome ?? {});
    const { key, row } = this.#turn.session;
    const { replies, undelivered } = this.#outbox;
    return { sessionKey: key, sessionId: row?.sessionId ?? '', status, error, replies: [...replies], undelivered };
  }

  /** Opens the session and stores the message. False if a plugin dealt with the message instead. */
  async #admit(): Promise<boolean> {
    const turn = this.#turn;
    const { session, route, message } = turn;
    const first = session.row ? undefined : ({ previous: 'archive', topicId: route.topicId } as const);
    await session.commit(await this.generation.call('openSession', { rotate: first, patch: route.patch }, turn));

    const handled = await this.generation.call('beforeTurn', turn);
    this.#answer = handled?.answer;
    if (typeof this.#answer === 'string') await this.#outbox.send('command', this.#answer);
    if (handled) return false;

    const stored = userMessage(message, turn.text, this.host.clock.now());
    await session.commit({ append: [{ type: 'message', message: stored }], patch: { lastMessageId: message.id } });
    return true;
  }

  /** Turns a failure of `work` into a stated reason. */
  async #settle(outcome: TurnOutcome, work: () => Promise<void>): Promise<void> {
    this.#outcome = outcome;
    try {
      await work();
    } catch (cause) {
      outcome.status = this.#turn.signal.aborted ? 'aborted' : 'failed';
      if (outcome.status === 'aborted') return;
      const code = isThreadkeepError(cause) ? cause.code : 'TURN_FAILED';
      outcome.error = new ThreadkeepError(code, this.host.redact(messageOf(cause)), { cause });
      this.host.log.info({ sessionKey: this.#turn.route.key, code }, outcome.error.message);
      // Whoever holds the session now answers a message that has an id.
      if (code !== 'LEASE_LOST' || this.#turn.message.id === undefined)
        await this.#outbox.send('error', outcome.error.message);
    }
  }

  async #runModel(outcome: TurnOutcome): Promise<void> {
    const turn = this.#turn;
    for (let fruitless = 0; ; fruitless++) {
      const recorded = outcome.messages.length;
      turn.signal.throwIfAborted();
      try {
        return await this.generation.use('runner').run(await this.#run(outcome));
      } catch (error) {
        if (outcome.messages.slice(recorded).some((message) => message.role === 'toolResult')) fruitless = 0;
        if (turn.signal.aborted || fruitless >= MAX_FRUITLESS_RETRIES) throw error;
        const recovery = await this.generation.call('recoverTurn', error, turn);
        if (!recovery || 'error' in recovery) throw recovery?.error ?? error;
      }
    }
  }

  async #run(outcome: TurnOutcome): Promise<Run> {
    const turn = this.#turn;
    const { session, route, message, signal } = turn;
    const models = this.generation.use('models');
    const tools = this.generation.toolsFor(route);
    return {
      route,
      signal,
      tools,
      complete: (request, options) => models.complete(request, options),
      models: message.model ? [await models.resolve(message.model)] : await models.chain(session.agentId, session.row),
      request: async (model) => {
        const request = {
          model,
          system: '',
          messages: outgoingMessages(session.branch),
          tools,
          thinkingLevel: message.thinkingLevel ?? session.row?.thinkingLevel,
        };
        outcome.request = await this.generation.call('prepareContext', request, { route, session, turn });
        return outcome.request;
      },
      record: async (recorded) => {
        await session.commit({ append: [{ type: 'message', message: recorded }] });
        outcome.messages.push(recorded);
        if (recorded.role === 'assistant' && !isInterrupted(recorded))
          await this.#outbox.send('reply', textOf(recorded));
      },
      draft: (text) => this.#outbox.draft(text),
    };
  }
}
