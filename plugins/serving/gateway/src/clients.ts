import type { WebSocket } from 'ws';
import { POLICY, PROTOCOLS, type Protocol } from './settings.js';

/** One authenticated connection. */
export class Client {
  protocol: Protocol = 3;
  /** It asked for no scope that allows a change. */
  isReadOnly = false;
  /** Whether it hears of every session's changes. */
  watchesAll = false;
  readonly watchedKeys = new Set<string>();
  #seq = 0;

  constructor(readonly socket: WebSocket) {}

  send(frame: object): void {
    this.#write(JSON.stringify(frame));
  }

  /** The payload is JSON already, so that a broadcast encodes it once. */
  emit(event: string, payload: string): void {
    this.#write(`{"type":"event","event":${JSON.stringify(event)},"payload":${payload},"seq":${++this.#seq}}`);
  }

  #write(text: string): void {
    // A client that stops reading must not fill our memory.
    if (this.socket.bufferedAmount > POLICY.maxBufferedBytes) this.socket.terminate();
    else if (this.socket.readyState === this.socket.OPEN) this.socket.send(text);
  }
}

/** How long, and how much, is kept for clients that have yet to reconnect. */
const LATECOMERS = { ms: 300_000, chars: 16_000_000 * PROTOCOLS.length };

export class Clients extends Set<Client> {
  #kept: { event: string; payload: string; protocol: Protocol; until: number }[] = [];
  #keptChars = 0;

  /** Sends the event to each client of that protocol that connects in the next minutes. */
  keepForLatecomers(event: string, given: unknown, protocol: Protocol): void {
    const payload = JSON.stringify(given);
    this.#kept.push({ event, payload, protocol, until: performance.now() + LATECOMERS.ms });
    this.#keptChars += payload.length;
    this.#forgetOld();
  }

  /** Adds a client that has been greeted, and tells it what it missed. */
  welcome(client: Client): void {
    this.add(client);
    this.#forgetOld();
    for (const { event, payload, protocol } of this.#kept)
      if (protocol === client.protocol) client.emit(event, payload);
  }

  #forgetOld(): void {
    const isOld = (): boolean => (this.#kept[0]?.until ?? Infinity) < performance.now();
    while (isOld() || this.#keptChars > LATECOMERS.chars) this.#keptChars -= this.#kept.shift()?.payload.length ?? 0;
  }

  broadcast(event: string, payload: unknown, wants: (client: Client) => boolean = () => true): void {
    let text: string | undefined;
    for (const client of this) if (wants(client)) client.emit(event, (text ??= JSON.stringify(payload)));
  }
}
