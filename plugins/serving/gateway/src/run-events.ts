import { agentIdOf, type Delivery, isModelError, isThreadkeepError, type TurnResult } from '@threadkeep/sdk';
import type { Clients } from './clients.js';
import { PROTOCOLS, type Protocol } from './settings.js';

/** Each delta holds the whole text so far, so they are spaced out. */
const DELTA_EVERY_MS = 50;

const FINAL_STATES = { answered: 'final', handled: 'final', aborted: 'aborted', failed: 'error' };
const STOP_REASONS = { answered: 'stop', handled: 'stop', aborted: 'aborted', failed: 'error' };

/** Protocol 4's name for a failure. A turn's error has the model's as its cause. */
function errorKindOf(error: unknown): string {
  if (isModelError(error, 'refused')) return 'refusal';
  if (isModelError(error, 'rate_limit')) return 'rate_limit';
  if (isModelError(error, 'overflow') || isThreadkeepError(error, 'CONTEXT_OVERFLOW')) return 'context_length';
  if (isThreadkeepError(error, 'TIMEOUT')) return 'timeout';
  return error instanceof Error ? errorKindOf(error.cause) : 'unknown';
}

/** An event's fields: those of both protocols, and those that protocol 4 adds. Without the first, only 4 has the event. */
interface Fields {
  shared?: object;
  added?: object;
}

/** Turns one run's deliveries into `chat` and `agent` events. */
export class RunEvents {
  readonly #spoken: string[] = [];
  readonly #seq: Record<Protocol, number> = { 3: 0, 4: 0 };
  #shown = '';
  #shownAt = -Infinity;
  #ended = false;

  /** @param isRecovered Its client lost its connection, and may not be back yet. */
  constructor(
    private readonly runId: string,
    private readonly sessionKey: string,
    private readonly clients: Clients,
    private readonly isRecovered: boolean,
  ) {}

  status(phase: 'preparing_context' | 'starting_model'): void {
    this.#emit('chat', { added: { state: 'status', phase } });
  }

  start(): void {
    this.#emitStream('lifecycle', { phase: 'start', startedAt: Date.now() });
    this.status('starting_model');
  }

  notice(text: string): void {
    this.clients.broadcast('session.notice', { sessionKey: this.sessionKey, runId: this.runId, text });
  }

  deliver({ kind, text }: Delivery): void {
    if (this.#ended) return this.notice(text);
    if (kind === 'error' || (kind === 'draft' && performance.now() < this.#shownAt + DELTA_EVERY_MS)) return;
    const whole = [...this.#spoken, text].join('\n\n');
    if (kind !== 'draft') this.#spoken.push(text);
    if (whole === this.#shown) return;
    const isExtension = whole.startsWith(this.#shown);
    const delta = isExtension ? whole.slice(this.#shown.length) : whole;
    // A client may still show what an earlier process streamed of a recovered run.
    const replace = !isExtension || (this.isRecovered && this.#shown === '');
    this.#emitStream('assistant', { text: whole, delta });
    this.#emit('chat', {
      shared: { state: 'delta', message: this.#message(whole) },
      added: { deltaText: delta, replace: replace || undefined },
    });
    this.#shown = whole;
    this.#shownAt = performance.now();
  }

  end({ status, error }: TurnResult): void {
    this.#ended = true;
    const errorMessage = error?.message;
    const message = this.#spoken.length > 0 ? this.#message(this.#spoken.join('\n\n')) : undefined;
    this.#emitStream('lifecycle', { phase: error ? 'error' : 'end', error: errorMessage, endedAt: Date.now() });
    this.#emit('chat', {
      shared: { state: FINAL_STATES[status], errorMessage, message },
      added: { stopReason: STOP_REASONS[status], errorKind: error && errorKindOf(error) },
    });
  }

  #message(text: string): object {
    return { role: 'assistant', content: [{ type: 'text', text }], timestamp: Date.now() };
  }

  #emitStream(stream: 'lifecycle' | 'assistant', data: object): void {
    this.#emit('agent', { shared: { stream, data }, added: { ts: Date.now() } });
  }

  #emit(event: 'chat' | 'agent', { shared, added }: Fields): void {
    const { runId, sessionKey, clients } = this;
    for (const protocol of PROTOCOLS) {
      const fields = protocol === 3 ? shared : { agentId: agentIdOf(sessionKey), ...shared, ...added };
      if (!fields) continue;
      const payload = { runId, sessionKey, seq: ++this.#seq[protocol], ...fields };
      clients.broadcast(event, payload, (client) => client.protocol === protocol);
      if (this.#ended && this.isRecovered) clients.keepForLatecomers(event, payload, protocol);
    }
  }
}
