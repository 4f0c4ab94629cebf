import type { WebSocket } from 'ws';
import { POLICY } from './settings.js';

/** One authenticated connection. */
export class Client {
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

export class Clients extends Set<Client> {
  broadcast(event: string, payload: unknown, wants: (client: Client) => boolean = () => true): void {
    let text: string | undefined;
    for (const client of this) if (wants(client)) client.emit(event, (text ??= JSON.stringify(payload)));
  }
}
