import type { Delivery, TurnResult } from '@threadkeep/sdk';
import type { Clients } from './clients.js';

/** Each delta holds the whole text so far, so they are spaced out. */
const DELTA_EVERY_MS = 50;

const FINAL_STATES = { answered: 'final', handled: 'final', aborted: 'aborted', failed: 'error' };

/** Turns one run's deliveries into `chat` and `agent` events. */
export class RunEvents {
  readonly #spoken: string[] = [];
  #seq = 0;
  #shown = '';
  #shownAt = -Infinity;
  #ended = false;

  constructor(
    private readonly runId: string,
    private readonly sessionKey: string,
    private readonly clients: Clients,
  ) {}

  start(): void {
    this.#emit('agent', { stream: 'lifecycle', data: { phase: 'start', startedAt: Date.now() } });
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
    this.#emit('agent', {
      stream: 'assistant',
      data: { text: whole, delta: whole.startsWith(this.#shown) ? whole.slice(this.#shown.length) : whole },
    });
    this.#emit('chat', { state: 'delta', message: this.#message(whole) });
    this.#shown = whole;
    this.#shownAt = performance.now();
  }

  /** @param isRecovered Its client lost its connection, and may not be back yet. */
  end({ status, error }: TurnResult, isRecovered: boolean): void {
    this.#ended = true;
    const errorMessage = error?.message;
    const lifecycle = this.#payload({
      stream: 'lifecycle',
      data: { phase: error ? 'error' : 'end', error: errorMessage, endedAt: Date.now() },
    });
    const chat = this.#payload({
      state: FINAL_STATES[status],
      errorMessage,
      message: this.#spoken.length > 0 ? this.#message(this.#spoken.join('\n\n')) : undefined,
    });
    for (const [event, payload] of [
      ['agent', lifecycle],
      ['chat', chat],
    ] as const) {
      this.clients.broadcast(event, payload);
      if (isRecovered) this.clients.keepForLatecomers(event, payload);
    }
  }

  #message(text: string): object {
    return { role: 'assistant', content: [{ type: 'text', text }], timestamp: Date.now() };
  }

  #payload(fields: object): object {
    return { runId: this.runId, sessionKey: this.sessionKey, seq: ++this.#seq, ...fields };
  }

  #emit(event: string, fields: object): void {
    this.clients.broadcast(event, this.#payload(fields));
  }
}
