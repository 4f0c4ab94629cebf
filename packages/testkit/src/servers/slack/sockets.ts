import { randomUUID } from 'node:crypto';
import type { WebSocket } from 'ws';
import { BOT } from './workspace.js';

const ACK_MS = 3000;
const RETRIES = 3;

interface Pending {
  payload: object;
  tries: number;
  timer?: NodeJS.Timeout;
}

/** Socket Mode: each event goes to one connection, and again until it is acknowledged. */
export class Sockets {
  readonly #open = new Set<WebSocket>();
  readonly #pending = new Set<Pending>();
  readonly #envelopes = new Map<string, Pending>();

  get connections(): number {
    return this.#open.size;
  }

  get unacknowledged(): number {
    return this.#pending.size;
  }

  accept(socket: WebSocket): void {
    this.#open.add(socket);
    socket.on('close', () => this.#open.delete(socket));
    socket.on('error', () => socket.terminate());
    socket.on('message', (data: Buffer) => {
      const { envelope_id: id } = JSON.parse(data.toString()) as { envelope_id: string };
      const pending = this.#envelopes.get(id);
      if (!pending) return;
      clearTimeout(pending.timer);
      this.#pending.delete(pending);
    });
    socket.send(JSON.stringify({ type: 'hello', num_connections: this.#open.size }));
    for (const pending of this.#pending) this.#send(pending);
  }

  emit(event: object): void {
    const payload = { type: 'event_callback', team_id: BOT.team_id, event_id: `Ev${randomUUID()}`, event };
    const pending = { payload, tries: 0 };
    this.#pending.add(pending);
    this.#send(pending);
  }

  giveUp(): void {
    for (const { timer } of this.#pending) clearTimeout(timer);
    this.#pending.clear();
  }

  disconnect(how: 'cut' | 'refresh'): void {
    for (const socket of this.#open) {
      if (how === 'cut') socket.terminate();
      else socket.send(JSON.stringify({ type: 'disconnect', reason: 'refresh_requested' }));
    }
    this.#open.clear();
  }

  #send(pending: Pending): void {
    const socket = [...this.#open].at(-1);
    if (!socket || pending.tries > RETRIES) return;
    const id = randomUUID();
    this.#envelopes.set(id, pending);
    socket.send(
      JSON.stringify({
        type: 'events_api',
        envelope_id: id,
        payload: pending.payload,
        accepts_response_payload: false,
        retry_attempt: pending.tries,
        retry_reason: pending.tries > 0 ? 'timeout' : '',
      }),
    );
    pending.tries++;
    clearTimeout(pending.timer);
    pending.timer = setTimeout(() => this.#send(pending), ACK_MS).unref();
  }
}
