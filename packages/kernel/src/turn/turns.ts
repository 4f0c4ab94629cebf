import {
  type Attempt,
  type HandleOptions,
  type Host,
  type InboundMessage,
  isRetryable,
  type Route,
  ThreadkeepError,
  type TurnResult,
} from '@threadkeep/sdk';
import { retry, STORAGE_BACKOFF } from '@threadkeep/util';
import type { Holds } from '../engine/holds.js';
import { type Holding, unheldSession } from '../engine/session.js';
import type { Activity } from '../host/activity.js';
import type { Generation } from '../host/generation.js';
import { type TurnParts, TurnRunner } from './turn.js';

/** Direct turns wait in memory, with their callers. Accepted messages wait in the queue, which has its own limits. */
const MAX_DIRECT_TURNS = 1000;

/** An accepted message's commits wait for the storage, so that an outage costs no answer and no tool's result. */
function persistently(attempt: Attempt): Holding['persist'] {
  const shouldRetry = (error: unknown): boolean => {
    const isWorthwhile = isRetryable(error) && error.code !== 'LEASE_LOST';
    if (isWorthwhile) attempt.onStorageWait(error);
    return isWorthwhile;
  };
  return async (write, released) => {
    try {
      await write();
    } catch (error) {
      if (!shouldRetry(error)) throw error;
      await retry(write, { ...STORAGE_BACKOFF, shouldRetry, signal: AbortSignal.any([attempt.stopping, released]) });
      attempt.onStorageWait();
    }
  };
}

/** Gives routed messages their turns. */
export class Turns {
  constructor(
    private readonly host: Host,
    private readonly activity: Activity,
    private readonly holds: Holds,
    private readonly generation: () => Generation,
  ) {}

  /** The turn has its place in the session's lane by the time that this returns. */
  async take(
    message: InboundMessage,
    route: Route,
    controller: AbortController,
    options: HandleOptions,
    attempt?: Attempt,
  ): Promise<TurnResult> {
    const { activity } = this;
    const { key } = route;
    const interrupted = attempt?.interrupted ?? (route.interrupt ? activity.interrupt(key) : 0);
    const signal = options.signal ? AbortSignal.any([options.signal, controller.signal]) : controller.signal;
    const parts = { ...this.#parts(message, route, options, attempt), signal, interrupted };

    const immediate = route.immediate ? await this.#answerAtOnce(parts) : undefined;
    if (immediate) return immediate;
    if (!route.interrupt && activity.depth(key) >= MAX_DIRECT_TURNS)
      throw new ThreadkeepError('SESSION_BUSY', `Session busy: ${MAX_DIRECT_TURNS} messages are waiting in ${key}.`);

    const leave = activity.enter(key, controller);
    try {
      const runner = await this.holds.hold(this.#holding(parts), async (session) => {
        if (attempt) activity.halted.throwIfAborted();
        await attempt?.confirm();
        const held = new TurnRunner(parts, session);
        await held.run();
        return held;
      });
      return await runner.finish();
    } finally {
      leave();
    }
  }

  async tell(message: InboundMessage, attempt: Attempt, kind: 'notice' | 'error', text: string): Promise<void> {
    const parts = this.#parts(message, attempt.route, attempt, attempt);
    await new TurnRunner(parts, await unheldSession(this.host, attempt.route.key)).tell(kind, text);
  }

  /** Undefined if the message takes an ordinary turn after all: to start a session that is free, or since no tap answered it. */
  async #answerAtOnce(parts: TurnParts): Promise<TurnResult | undefined> {
    const { key } = parts.route;
    const session = await unheldSession(this.host, key);
    if (!session.row && !this.host.isBusy(key)) return undefined;
    const runner = new TurnRunner(parts, session);
    return (await runner.answerByPlugin()) ? runner.finish() : undefined;
  }

  #parts(message: InboundMessage, route: Route, options: HandleOptions, attempt?: Attempt): TurnParts {
    const { host, activity } = this;
    const { halted } = activity;
    return {
      message,
      route,
      options,
      attempt,
      host,
      halted,
      signal: halted,
      interrupted: 0,
      generation: this.generation(),
    };
  }

  #holding({ generation, route, message, options, attempt, halted }: TurnParts): Holding {
    // A message with an id has been acknowledged, so it is stored even if its turn is cancelled while it waits.
    const callerSignal = message.id === undefined ? options.signal : undefined;
    return {
      storage: generation.use('storage'),
      rowFields: generation.declarations.rowFields,
      host: this.host,
      key: route.key,
      signal: attempt ? halted : callerSignal,
      persist: attempt && persistently(attempt),
    };
  }
}
