import { mergeJson } from '@threadkeep/formats';
import { Failure } from './failure.js';

/** How long a server may send nothing but keep-alives. */
const LONGEST_WAIT_MS = 30 * 60_000;
const CONNECTION_CLOSED = new Set(['UND_ERR_SOCKET', 'ECONNRESET', 'EPIPE']);

function stalled(said: string, advice: string): Failure {
  return new Failure('unreachable', said, { waitMs: Infinity, advice: `stopped responding; ${advice}` });
}

/** One HTTP request to a model, given up when the server stays silent or never says anything. */
export class Transport {
  /** Laid over the request's body. */
  extraBody: Record<string, unknown> = {};
  /** Sees the body as it will be sent, and may throw. */
  checkBody?: (body: Record<string, unknown>) => void;
  /** A server may close a pooled connection just as it is used again, as llama.cpp does after each stream. */
  reconnects = 0;
  /** The request is closed when its response passes this size. */
  maxBytes: number = Infinity;
  bytes = 0;
  readonly signal: AbortSignal;
  readonly #request = new AbortController();
  readonly #silence: NodeJS.Timeout;
  readonly #idleness: NodeJS.Timeout;
  #tail = '';

  constructor(
    stallTimeoutMs: number,
    private readonly caller?: AbortSignal,
  ) {
    caller?.throwIfAborted();
    caller?.addEventListener('abort', this.close);
    this.signal = this.#request.signal;
    this.#silence = setTimeout(() => {
      const advice = 'check the server, or raise plugins.entries.models.config.stallTimeoutMs';
      this.#request.abort(stalled(`nothing arrived for ${stallTimeoutMs / 1000} s`, advice));
    }, stallTimeoutMs);
    this.#idleness = setTimeout(() => {
      const said = `only keep-alives arrived for ${LONGEST_WAIT_MS / 60_000} minutes`;
      this.#request.abort(stalled(said, 'check the server'));
    }, LONGEST_WAIT_MS);
  }

  /** The SDKs do not tell whether a stream ended with `[DONE]`. */
  get sawDone(): boolean {
    return /(^|\n)data: ?\[DONE\]/.test(this.#tail);
  }

  /** Call when the server has sent more than a keep-alive. */
  noteOutput(): void {
    this.signal.throwIfAborted();
    this.#idleness.refresh();
  }

  readonly close = (): void => {
    this.#request.abort();
    clearTimeout(this.#silence);
    clearTimeout(this.#idleness);
    this.caller?.removeEventListener('abort', this.close);
  };

  readonly fetch: typeof fetch = async (url, init) => {
    const hasExtras = Object.keys(this.extraBody).length > 0;
    const body = hasExtras ? JSON.stringify(mergeJson(JSON.parse(init?.body as string), this.extraBody)) : init?.body;
    this.checkBody?.(JSON.parse(body as string) as Record<string, unknown>);
    // A redirect would take the key and the conversation to a host that nobody configured.
    const response = await this.#connect(url, { ...init, body, redirect: 'manual', signal: this.signal });
    if (!response.ok || !response.body) return response;
    const watch = new TransformStream<Uint8Array, Uint8Array>({
      transform: (chunk, controller) => {
        this.bytes += chunk.length;
        this.#tail = (this.#tail + String.fromCharCode(...chunk.subarray(-64))).slice(-64);
        if (this.bytes > this.maxBytes) this.close();
        else this.#silence.refresh();
        controller.enqueue(chunk);
      },
    });
    return new Response(response.body.pipeThrough(watch), response);
  };

  async #connect(url: Parameters<typeof fetch>[0], init: RequestInit): Promise<Response> {
    for (;;) {
      try {
        return await fetch(url, init);
      } catch (error) {
        const { code = '' } = ((error as Error).cause ?? {}) as NodeJS.ErrnoException;
        if (!CONNECTION_CLOSED.has(code) || this.reconnects-- <= 0) throw error;
      }
    }
  }
}
