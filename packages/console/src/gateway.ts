import type { Frame } from '@threadkeep/gateway';

const RECONNECT_MS = 1500;
const PING_MS = 2000;
/** A gateway that is this slow to answer a ping is called frozen, and after the second time its socket is given up. */
const PATIENCE = { frozenMs: 4000, lostMs: 30_000 };
/** Failures that say nothing about the request, only that the gateway is away. */
const OUTAGES = ['LOST', 'CLOSED'];

/** `refused` is for the token, and `foreign` for the host name that the page was opened by. */
export type Link = 'connecting' | 'open' | 'frozen' | 'lost' | 'refused' | 'foreign';

type Listener = (event: string, payload: unknown) => void;

const codeOf = (error: unknown): string | undefined => (error as Error).cause as string | undefined;
export const isOutage = (error: unknown): boolean => OUTAGES.includes(codeOf(error) ?? '');

const LOST: Frame = { error: { message: 'The gateway is not connected.', details: { code: 'LOST' } } };

/** A socket is not told why it was refused, but a plain request from the same origin is. */
async function isOriginRefused(): Promise<boolean> {
  const response = await fetch('healthz', { method: 'POST', referrerPolicy: 'origin' }).catch(() => undefined);
  return response?.status === 403;
}

/** A connection to the gateway that served the page. It reconnects by itself, unless its token was refused. */
export class Gateway {
  /** The methods that the loaded plugins offer. */
  methods: readonly string[] = [];
  readonly #pending = new Map<Frame['id'], (frame: Frame) => void>();
  readonly #listeners = new Set<Listener>();
  #socket?: WebSocket;
  #lastId = 0;
  #isClosed = false;

  constructor(
    private readonly token: string,
    private readonly onLink: (link: Link) => void,
  ) {
    this.#open();
  }

  async call<Result>(method: string, params: object = {}): Promise<Result> {
    const id = String(++this.#lastId);
    const { ok, payload, error } = await new Promise<Frame>((resolve) => {
      if (this.#socket?.readyState !== WebSocket.OPEN) return resolve(LOST);
      this.#pending.set(id, resolve);
      this.#socket.send(JSON.stringify({ type: 'req', id, method, params }));
    });
    this.#pending.delete(id);
    if (!ok) throw new Error(error?.message, { cause: error?.details?.code });
    return payload as Result;
  }

  /** Besides the gateway's own events there is `open`, after each connection. Returns how to stop. */
  listen(listener: Listener): () => void {
    this.#listeners.add(listener);
    return () => this.#listeners.delete(listener);
  }

  close(): void {
    this.#isClosed = true;
    this.#socket?.close();
  }

  #open(): void {
    if (this.#isClosed) return;
    const socket = new WebSocket(new URL('.', location.href).href.replace(/^http/, 'ws'));
    this.#socket = socket;
    socket.addEventListener('open', () => void this.#greet(socket));
    socket.addEventListener('close', () => void this.#lose(socket));
    socket.addEventListener('message', ({ data }: MessageEvent<string>) => {
      const frame = JSON.parse(data) as Frame;
      if (frame.event) this.#tell(frame.event, frame.payload);
      else this.#pending.get(frame.id)?.(frame);
    });
  }

  async #lose(socket: WebSocket): Promise<void> {
    if (socket !== this.#socket) return;
    this.#socket = undefined;
    socket.close();
    for (const settle of this.#pending.values()) settle(LOST);
    if (this.#isClosed) return;
    setTimeout(() => this.#open(), RECONNECT_MS);
    if (this.methods.length > 0) return this.onLink('lost');
    const isForeign = await isOriginRefused();
    if (this.methods.length === 0) this.onLink(isForeign ? 'foreign' : 'lost');
  }

  async #greet(socket: WebSocket): Promise<void> {
    try {
      const terms = { minProtocol: 3, maxProtocol: 3, auth: { token: this.token } };
      this.methods = (await this.call<{ features: { methods: string[] } }>('connect', terms)).features.methods;
      await this.call('sessions.subscribe');
    } catch (error) {
      if (codeOf(error) !== 'UNAUTHORIZED') return;
      this.close();
      return this.onLink('refused');
    }
    this.onLink('open');
    this.#tell('open', {});
    await this.#watch(socket);
  }

  /** A frozen process keeps its sockets open, so only a ping shows it. */
  async #watch(socket: WebSocket): Promise<void> {
    while (socket === this.#socket) {
      const timers = [
        setTimeout(() => this.onLink('frozen'), PATIENCE.frozenMs),
        setTimeout(() => void this.#lose(socket), PATIENCE.lostMs),
      ];
      const isAway = await this.call('sessions.subscribe').then(() => false, isOutage);
      timers.forEach(clearTimeout);
      if (socket === this.#socket && !this.#isClosed) this.onLink(isAway ? 'lost' : 'open');
      await new Promise((resolve) => setTimeout(resolve, PING_MS));
    }
  }

  #tell(event: string, payload: unknown): void {
    for (const listener of this.#listeners) listener(event, payload);
  }
}
