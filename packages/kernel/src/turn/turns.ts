import { type Host, type InboundMessage, ThreadkeepError, type TurnResult } from '@threadkeep/sdk';
import type { Holds } from '../engine/holds.js';
import { unheldSession } from '../engine/session.js';
import type { Activity } from '../host/activity.js';
import type { Generation } from '../host/generation.js';
import type { TurnAttempt } from './attempts.js';
import { isSuspended, type TurnParts, TurnRunner } from './turn.js';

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
