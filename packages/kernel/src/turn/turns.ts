import { shapeProblem } from '@threadkeep/conventions';
import { type Host, type InboundMessage, type Route, ThreadkeepError, type TurnResult } from '@threadkeep/sdk';
import { Lanes } from '@threadkeep/util';
import { type Holds, unheldSession } from '../engine/session.js';
import type { Activity } from '../host/activity.js';
import type { Generation } from '../host/generation.js';
import { isSuspended, type TurnAttempt, type TurnParts } from './attempts.js';
import { TurnRunner } from './turn.js';

const MAX_MESSAGE_CHARS = 8_000_000;

function checkMessage(message: InboundMessage): void {
  const problem = shapeProblem(message);
  if (problem) throw new ThreadkeepError('BAD_MESSAGE', `The message is malformed. ${problem}.`);
  const { text, images, quoted = '' } = message;
  const chars = text.length + quoted.length;
  if (!text.trim() && !images?.length) throw new ThreadkeepError('BAD_MESSAGE', 'The message is empty.');
  if (chars > MAX_MESSAGE_CHARS) {
    throw new ThreadkeepError('BAD_MESSAGE', `The message has ${chars} characters; the limit is ${MAX_MESSAGE_CHARS}.`);
  }
}

/** Equal for messages whose order matters, before they are routed. */
function conversationOf({ sessionKey, from }: InboundMessage): string {
  return JSON.stringify([sessionKey, from?.channel, from?.group?.id ?? from?.senderId]);
}

/** Checks and routes messages, for direct turns and the pipeline alike. */
export class Admission {
  readonly #conversations = new Lanes();

  constructor(private readonly generation: () => Generation) {}

  async route(message: InboundMessage): Promise<Route> {
    const blank: Route = { key: '', chatType: 'direct', owner: false, main: false, ownerOnly: false };
    const route = await this.generation().call('routeSession', blank, message);
    if (route.key) return route;
    throw new ThreadkeepError('NO_ROUTE', 'No plugin gave the message a session key. Add one that taps routeSession.');
  }

  /** Routing takes time, so one conversation's messages are routed and placed one at a time, and keep their order. */
  async admit<Result>(message: InboundMessage, place: (route: Route) => Promise<Result>): Promise<Result> {
    checkMessage(message);
    return this.#conversations.run(conversationOf(message), async () => place(await this.route(message)));
  }
}

/** Direct turns wait in memory, with their callers. Accepted messages wait in the queue, which has its own limits. */
const MAX_DIRECT_TURNS = 1000;

/** Gives routed messages their turns. */
export class Turns {
  constructor(
    private readonly host: Host,
    private readonly activity: Activity,
    private readonly holds: Holds,
    private readonly generation: () => Generation,
  ) {}

  /** The turn has its place in the session's lane by the time that this returns. */
  async take(message: InboundMessage, attempt: TurnAttempt, controller: AbortController): Promise<TurnResult> {
    const { host, activity } = this;
    const { route } = attempt;
    const { key } = route;
    const signal = attempt.signal ? AbortSignal.any([attempt.signal, controller.signal]) : controller.signal;
    const parts = this.#parts(message, attempt, signal);

    const immediate = route.immediate ? await this.#answerAtOnce(parts) : undefined;
    if (immediate) return immediate;
    if (!route.interrupt && activity.depth(key) >= MAX_DIRECT_TURNS)
      throw new ThreadkeepError('SESSION_BUSY', `Session busy: ${MAX_DIRECT_TURNS} messages are waiting in ${key}.`);

    const storage = parts.generation.use('storage');
    const { rowFields } = parts.generation.declarations;
    const leave = activity.enter(key, controller);
    try {
      const runner = await this.holds.hold({ storage, rowFields, host, key, ...attempt.holding }, async (session) => {
        if (isSuspended(parts)) throw parts.halted.reason;
        await attempt.confirm();
        const held = new TurnRunner(parts, session);
        await held.run();
        return held;
      });
      return await runner.finish();
    } finally {
      leave();
    }
  }

  async tell(message: InboundMessage, attempt: TurnAttempt, kind: 'notice' | 'error', text: string): Promise<void> {
    const parts = this.#parts(message, attempt, this.activity.halted);
    await new TurnRunner(parts, await unheldSession(this.host, attempt.route.key)).tell(kind, text);
  }

  /** Undefined if the message takes an ordinary turn after all: to start a session that is free, or since no tap answered it. */
  async #answerAtOnce(parts: TurnParts): Promise<TurnResult | undefined> {
    const { key } = parts.attempt.route;
    const session = await unheldSession(this.host, key);
    if (!session.row && !this.host.isBusy(key)) return undefined;
    const runner = new TurnRunner(parts, session);
    return (await runner.answerByPlugin()) ? runner.finish() : undefined;
  }

  #parts(message: InboundMessage, attempt: TurnAttempt, signal: AbortSignal): TurnParts {
    return { message, attempt, signal, host: this.host, halted: this.activity.halted, generation: this.generation() };
  }
}
