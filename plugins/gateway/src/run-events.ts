import { type Delivery, messageOf, type TurnResult } from '@threadkeep/sdk';
import type { Clients } from './clients.js';

/** Each delta holds the whole text so far, so they are spaced out. */
const DELTA_EVERY_MS = 50;

/** Turns one run's deliveries into `chat` and `agent` events. */
export class RunEvents {
  sessionKey = '';
  readonly #spoken: string[] = [];
  #seq = 0;
  #shown = '';
  #shownAt = -Infinity;
  #ended = false;

  constructor(
    private readonly runId: string,
    private readonly clients: Clients,
  ) {}

  start(): void {
    this.#emit('agent', { stream: 'lifecycle', data: { phase: 'start', startedAt: Date.now() } });
  }

  deliver({ kind, text, sessionKey }: Delivery): void {
    this.sessionKey = sessionKey;
    if (this.#ended) return this.clients.broadcast('session.notice', { sessionKey, text });
    if (kind === 'error' || (kind === 'draft' && performance.now() < this.#shownAt + DELTA_EVERY_MS)) return;
    const whole = [...this.#spoken, text].join('\n\n');
    if (kind !== 'draft') this.#spoken.push(text);
    if (whole === this.#shown) return;
    this.#emit('agent', {
      stream: 'assistant',
      data: { text: whole, delta: whole.startsWith(this.#shown) ? whole.slice(this.#shown.length) : whole },
    });
    this.#emit('chat', { state: 'delta', message: this.#message(whole) });
    [this.#shown, this.#shownAt] = [whole, performance.now()];
  }

  end({ status, error }: Pick<TurnResult, 'status'> & { error?: unknown }): void {
    this.#ended = true;
    const errorMessage = error ? messageOf(error) : undefined;
    this.#emit('agent', {
      stream: 'lifecycle',
      data: { phase: error ? 'error' : 'end', error: errorMessage, endedAt: Date.now() },
    });
    const state = status === 'aborted' ? 'aborted' : error ? 'error' : 'final';
    this.#emit('chat', {
      state,
      errorMessage,
      message: this.#spoken.length > 0 ? this.#message(this.#spoken.join('\n\n')) : undefined,
    });
  }

  #message(text: string): object {
    return { role: 'assistant', content: [{ type: 'text', text }], timestamp: Date.now() };
  }

  #emit(event: string, fields: object): void {
    this.clients.broadcast(event, { runId: this.runId, sessionKey: this.sessionKey, seq: ++this.#seq, ...fields });
  }
}
