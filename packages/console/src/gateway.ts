const RECONNECT_MS = 1500;

export type Link = 'connecting' | 'open' | 'lost' | 'refused';

interface Frame {
  id?: string;
  ok?: boolean;
  event?: string;
  payload?: unknown;
  error?: { message: string; details?: { code?: string } };
}

/** A connection to the gateway that served the page. It reconnects by itself, unless its token was refused. */
export class Gateway {
  /** The methods that the loaded plugins offer. */
  methods: readonly string[] = [];
  readonly #pending = new Map<string | undefined, (frame: Frame) => void>();
  readonly #listeners = new Set<(event: string, payload: unknown) => void>();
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
    if (this.#socket?.readyState !== WebSocket.OPEN) throw new Error('The gateway is not connected.');
    const id = String(++this.#lastId);
    this.#socket.send(JSON.stringify({ type: 'req', id, method, params }));
    const { ok, payload, error } = await new Promise<Frame>((resolve) => this.#pending.set(id, resolve));
    this.#pending.delete(id);
    if (!ok) throw new Error(error?.message, { cause: error?.details?.code });
    return payload as Result;
  }

  /** Besides the gateway's own events there is `open`, after each connection. Returns how to stop. */
  listen(listener: (event: string, payload: unknown) => void): () => void {
    this.#listeners.add(listener);
    return () => this.#listeners.delete(listener);
  }

  close(): void {
    this.#isClosed = true;
    this.#socket?.close();
  }

  #open(): void {
    if (this.#isClosed) return;
    this.#socket = new WebSocket(new URL('.', location.href).href.replace(/^http/, 'ws'));
    this.#socket.addEventListener('open', () => void this.#greet());
    this.#socket.addEventListener('message', ({ data }: MessageEvent<string>) => {
      const frame = JSON.parse(data) as Frame;
      if (frame.event) this.#tell(frame.event, frame.payload);
      else this.#pending.get(frame.id)?.(frame);
    });
    this.#socket.addEventListener('close', () => {
      for (const settle of this.#pending.values()) settle({ error: { message: 'The connection was lost.' } });
      if (!this.#isClosed) this.onLink('lost');
      setTimeout(() => this.#open(), RECONNECT_MS);
    });
  }

  async #greet(): Promise<void> {
    try {
      const hello = await this.call<{ features: { methods: string[] } }>('connect', {
        minProtocol: 3,
        maxProtocol: 3,
        auth: { token: this.token },
      });
      this.methods = hello.features.methods;
      await this.call('sessions.subscribe');
      this.onLink('open');
      this.#tell('open', {});
    } catch (error) {
      if ((error as Error).cause !== 'UNAUTHORIZED') return;
      this.close();
      this.onLink('refused');
    }
  }

  #tell(event: string, payload: unknown): void {
    for (const listener of this.#listeners) listener(event, payload);
  }
}
