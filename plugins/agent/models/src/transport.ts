import { mergeJson } from '@threadkeep/formats';

/** What the SDKs do not tell of a response: keep-alives, its size, and whether it ended with `[DONE]`. */
export class Transport {
  /** Laid over the request's body. */
  extraBody: Record<string, unknown> = {};
  /** Sees the body as it will be sent, and may throw. */
  checkBody?: (body: Record<string, unknown>) => void;
  bytes = 0;
  #tail = '';

  constructor(private readonly onBytes: () => void) {}

  get sawDone(): boolean {
    return /(^|\n)data: ?\[DONE\]/.test(this.#tail);
  }

  readonly fetch: typeof fetch = async (url, init) => {
    const hasExtras = Object.keys(this.extraBody).length > 0;
    const body = hasExtras ? JSON.stringify(mergeJson(JSON.parse(init?.body as string), this.extraBody)) : init?.body;
    this.checkBody?.(JSON.parse(body as string) as Record<string, unknown>);
    // A redirect would take the key and the conversation to a host that nobody configured.
    const response = await fetch(url, { ...init, body, redirect: 'manual' });
    if (!response.ok || !response.body) return response;
    const watch = new TransformStream<Uint8Array, Uint8Array>({
      transform: (chunk, controller) => {
        this.bytes += chunk.length;
        this.#tail = (this.#tail + String.fromCharCode(...chunk.subarray(-64))).slice(-64);
        this.onBytes();
        controller.enqueue(chunk);
      },
    });
    return new Response(response.body.pipeThrough(watch), response);
  };
}
