import type { Duplex } from 'node:stream';
import { visibleEntries, withEntryId } from '@threadkeep/conventions';
import { agentIdOf, type Entry, type Host, type SessionEvent, type SessionRow } from '@threadkeep/sdk';
import { typeOfEvent } from '@threadkeep/util';
import type { WebSocket } from 'ws';
import { POLICY, type Protocol, PROTOCOLS } from './settings.js';

/** What the gateway sends on a socket: an event, or the answer to a request. */
export interface Frame {
  type?: 'event' | 'res';
  id?: string | null;
  ok?: boolean;
  event?: string;
  payload?: unknown;
  error?: { code?: string; message: string; details?: { code?: string } };
}

/** How many later messages a session may have by now. After a time out of touch, that can be many. */
const LOOK_BACKS = [20, 400, 8000];

/** One authenticated connection. */
export class Client {
  protocol: Protocol = 3;
  /** It asked for no scope that allows a change. */
  isReadOnly = false;
  /** Whether it hears of every session's changes. */
  watchesAll = false;
  readonly watchedKeys = new Set<string>();
  #seq = 0;

  constructor(
    readonly socket: WebSocket,
    private readonly connection: Duplex,
  ) {}

  send(frame: Frame): void {
    this.#write(JSON.stringify(frame));
  }

  /** The payload is JSON already, so that a broadcast encodes it once. */
  emit(event: string, payload: string): void {
    this.#write(`{"type":"event","event":${JSON.stringify(event)},"payload":${payload},"seq":${++this.#seq}}`);
  }

  #write(text: string): void {
    // Events that come together go out in one write.
    this.connection.cork();
    process.nextTick(() => this.connection.uncork());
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

async function contentOf(host: Host, event: SessionEvent): Promise<{ row?: SessionRow; entries: readonly Entry[] }> {
  if (event.type === 'committed') return event;
  if (event.type !== 'relayed') return { entries: [] };
  const { sessionKey: key, entryIds } = event;
  const storage = host.use('storage');
  let entries: Entry[] = [];
  for (const lookBack of LOOK_BACKS) {
    if (entries.length === entryIds.length) break;
    entries = (await storage.readTail({ key }, entryIds.length + lookBack)).filter(({ id }) => entryIds.includes(id));
  }
  return { row: await storage.get(key), entries };
}

/** Tells subscribers what happened to a session. Silent and hidden text stays out, as it does from `chat.history`. */
export async function publishChange(host: Host, clients: Clients, event: SessionEvent): Promise<void> {
  const { sessionKey } = event;
  const reason = typeOfEvent(event);
  if (['queueAdvanced', 'queueEdited', 'modelCalled'].includes(reason)) return;
  const watches = (client: Client): boolean => client.watchesAll || client.watchedKeys.has(sessionKey);
  if (![...clients].some(watches)) return;
  const { row, entries } = await contentOf(host, event);
  const { sessionId, updatedAt, totalTokens, contextTokens, compactionCount } = row ?? {};
  const change = { reason, ts: Date.now(), sessionId, updatedAt, totalTokens, contextTokens, compactionCount };
  const visible = visibleEntries(entries);
  for (const protocol of PROTOCOLS) {
    const wants = (client: Client): boolean => client.protocol === protocol && watches(client);
    const session = protocol === 3 ? { sessionKey } : { sessionKey, agentId: agentIdOf(sessionKey) };
    for (const { id, message } of visible) {
      const shown = protocol === 3 ? message : withEntryId(message, id);
      clients.broadcast('session.message', { ...session, message: shown, messageId: id }, wants);
    }
    clients.broadcast('sessions.changed', { ...session, ...change }, wants);
  }
}
