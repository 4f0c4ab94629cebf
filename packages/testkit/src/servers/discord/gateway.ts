import { randomUUID } from 'node:crypto';
import { EventEmitter, once } from 'node:events';
import { parseObject } from '@threadkeep/util';
import type { WebSocket } from 'ws';
import type { Message, World } from './world.js';

const OP = { dispatch: 0, heartbeat: 1, identify: 2, resume: 6, invalidSession: 9, hello: 10, heartbeatAck: 11 };
const INTENT = { guilds: 1, guildMessages: 1 << 9, directMessages: 1 << 12, messageContent: 1 << 15 };
/** Server members and presences, which are never on for this bot. */
const OTHER_PRIVILEGED = (1 << 1) | (1 << 8);
const RESUMABLE_MS = 3 * 60_000;
const MAX_FRAME_BYTES = 4096;

interface Session {
  intents: number;
  /** Every frame that was dispatched. Its place in the list gives its sequence number. */
  frames: string[];
  socket?: WebSocket;
  leftAt?: number;
}

interface Greeting {
  token?: string;
  intents?: number;
  properties?: object;
  session_id?: string;
  seq?: number;
}

interface Account {
  token: string;
  messageContent: boolean;
  sessionStarts: number;
  calls: string[];
}

/** The gateway: sessions that buffer their events, and replay them to a connection that resumes. */
export class Gateway {
  readonly #sessions = new Map<string, Session>();
  readonly #changes = new EventEmitter();

  constructor(
    private readonly world: World,
    private readonly account: Account,
  ) {}

  url(): string {
    return this.world.origin.replace('http', 'ws');
  }

  async connected(): Promise<void> {
    while (![...this.#sessions.values()].some(({ socket }) => socket)) await once(this.#changes, 'connected');
  }

  dispatch(type: string, data: object): void {
    const message = type.startsWith('MESSAGE_') ? (data as Partial<Message>) : undefined;
    const messages = message?.guild_id ? INTENT.guildMessages : INTENT.directMessages;
    const isOwn = [message?.author, ...(message?.mentions ?? [])].some((user) => user?.id === this.world.botId);
    for (const session of this.#sessions.values()) {
      if (!(session.intents & (message ? messages : INTENT.guilds))) continue;
      const isBlanked = message?.guild_id && !isOwn && !(session.intents & INTENT.messageContent);
      this.#send(session, type, isBlanked ? { ...data, content: '', attachments: [], embeds: [] } : data);
    }
  }

  disconnect(code?: number): void {
    for (const session of this.#sessions.values()) {
      if (code) session.socket?.close(code);
      else session.socket?.terminate();
      this.#leave(session);
    }
  }

  /** Ends the sessions that have had no connection for a few minutes. */
  expire(): void {
    for (const [id, { leftAt = Infinity }] of this.#sessions)
      if (this.world.now() - leftAt > RESUMABLE_MS) this.#sessions.delete(id);
  }

  accept(socket: WebSocket, url: URL): void {
    if (url.searchParams.get('v') !== '10') return socket.close(4012, 'Invalid API version.');
    let sessionId = '';
    socket.on('error', () => socket.terminate());
    socket.on('close', (code) => {
      const session = this.#sessions.get(sessionId);
      if (session?.socket !== socket) return;
      this.#leave(session);
      if (code === 1000 || code === 1001) this.#sessions.delete(sessionId);
    });
    socket.on('message', (data: Buffer) => {
      const frame = data.length > MAX_FRAME_BYTES ? undefined : parseObject(data.toString());
      const { op, d: greeting }: { op?: number; d?: Greeting } = frame ?? {};
      if (op === undefined) return socket.close(4002, 'Error while decoding payload.');
      if (op === OP.heartbeat) return socket.send(JSON.stringify({ op: OP.heartbeatAck }));
      if (op !== OP.identify && op !== OP.resume) return socket.close(sessionId ? 4001 : 4003);
      if (sessionId) return socket.close(4005, 'Already authenticated.');
      this.account.calls.push(op === OP.identify ? 'IDENTIFY' : 'RESUME');
      if (greeting?.token !== this.account.token) return socket.close(4004, 'Authentication failed.');
      sessionId = (op === OP.identify ? this.#identify(socket, greeting) : this.#resume(socket, greeting)) || '';
      if (sessionId) this.#changes.emit('connected');
    });
    socket.send(JSON.stringify({ op: OP.hello, d: { heartbeat_interval: 41_250 } }));
  }

  #identify(socket: WebSocket, { intents, properties }: Greeting): string | void {
    const { world, account } = this;
    const disallowed = OTHER_PRIVILEGED | (account.messageContent ? 0 : INTENT.messageContent);
    if (typeof intents !== 'number' || !properties) return socket.close(4013, 'Invalid intent(s).');
    if (intents & disallowed) return socket.close(4014, 'Disallowed intent(s).');
    if (account.sessionStarts-- <= 0) return socket.close(4004, 'Authentication failed.');
    const id = randomUUID();
    const session = { intents, frames: [], socket };
    this.#sessions.set(id, session);
    const guilds = [...world.guilds.values()];
    this.#send(session, 'READY', {
      v: 10,
      user: world.users.get(world.botId),
      guilds: guilds.map((guild) => ({ id: guild.id, unavailable: true })),
      session_id: id,
      resume_gateway_url: this.url(),
    });
    for (const guild of guilds) this.#send(session, 'GUILD_CREATE', { ...guild, ...world.placesIn(guild.id) });
    return id;
  }

  #resume(socket: WebSocket, { session_id: id = '', seq = 0 }: Greeting): string | void {
    this.expire();
    const session = this.#sessions.get(id);
    if (!session) return socket.send(JSON.stringify({ op: OP.invalidSession, d: false }));
    if (seq > session.frames.length) return socket.close(4007, 'Invalid seq.');
    session.socket?.terminate();
    Object.assign(session, { socket, leftAt: undefined });
    for (const frame of session.frames.slice(seq)) socket.send(frame);
    this.#send(session, 'RESUMED', {});
    return id;
  }

  #leave(session: Session): void {
    session.socket = undefined;
    session.leftAt ??= this.world.now();
  }

  #send({ frames, socket }: Session, type: string, data: object): void {
    const frame = JSON.stringify({ op: OP.dispatch, t: type, s: frames.length + 1, d: data });
    frames.push(frame);
    socket?.send(frame);
  }
}
