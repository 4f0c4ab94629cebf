// The one HTTP call to a model and the one loop around it, for Threadkeep's own requests and for relayed ones.
import { type CallOptions, isThreadkeepError, type ModelRequest, ThreadkeepError, type Usage } from '@threadkeep/sdk';
import { backoffMs, codeOf, mergeJson, pause } from '@threadkeep/util';
import { isBugOfApi } from '../apis/registry.js';
import type { Target } from '../config/target.js';
import { type Feature, type LearnedStore, noteRefused, type Quirks } from '../learned/store.js';
import type { Windows } from '../learned/windows.js';
import type { ModelsApi } from '../settings.js';
import { diagnose, Failure, toModelError } from './failure.js';

/** How long a server may send nothing but keep-alives. */
const LONGEST_WAIT_MS = 30 * 60_000;
const CONNECTION_CLOSED = new Set(['UND_ERR_SOCKET', 'ECONNRESET', 'EPIPE']);
/** Made once, since each new reason costs a stack trace. */
const CLOSED = new DOMException('The request was closed.', 'AbortError');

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
    this.#silence.refresh();
    this.#idleness.refresh();
  }

  readonly close = (): void => {
    this.#request.abort(CLOSED);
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
    const reader = response.body.getReader();
    // Piping through a transform would take twice as long.
    const pull = async (controller: ReadableStreamDefaultController<Uint8Array>): Promise<void> => {
      const { value: chunk } = await reader.read();
      if (!chunk) return controller.close();
      this.bytes += chunk.length;
      this.#tail = (this.#tail + String.fromCharCode(...chunk.subarray(-64))).slice(-64);
      if (this.bytes > this.maxBytes) this.close();
      else this.#silence.refresh();
      controller.enqueue(chunk);
    };
    return new Response(new ReadableStream({ pull, cancel: (reason) => reader.cancel(reason) }), response);
  };

  async #connect(url: Parameters<typeof fetch>[0], init: RequestInit): Promise<Response> {
    for (;;) {
      try {
        return await fetch(url, init);
      } catch (error) {
        if (!CONNECTION_CLOSED.has(codeOf((error as Error).cause)) || this.reconnects-- <= 0) throw error;
      }
    }
  }
}

/** The parts of the plugin that a call works with. */
export interface CallServices {
  api: ModelsApi;
  windows: Windows;
  store: LearnedStore;
}

/** What is particular to one way of calling a model. */
export interface HttpCall<Answer> {
  /** With the key of this call. */
  readonly target: Target;
  readonly quirks: Quirks;
  /** What the latest attempt's body says. */
  readonly request: ModelRequest;
  /** How often a failure that may pass is tried again. */
  readonly retries: number;
  /** What the provider has reported for all attempts. */
  readonly billed?: Usage;
  /** The caller has seen a part of an answer that cannot be taken back, so no request is repeated. */
  readonly isCommitted?: boolean;
  attempt(transport: Transport): Promise<{ answer: Answer; usage: Usage; saysOllama: boolean }>;
  /** What the next attempt should go without. It is added to `quirks`. */
  unsupportedIn(failure: Failure): Feature[];
  /** True if the next attempt asks for a shorter answer, which would have fitted. */
  lowerCap?(failure: Failure): boolean;
  redact(this: void, text: string): string;
}

/** Undefined when retries are used up, or the wait is so long that a fallback model is better. */
function retryDelay({ options }: ModelsApi, { details }: Failure, failures: number): number | undefined {
  const { retryDelayMs: firstMs, maxRetryDelayMs: longestMs } = options;
  const waitMs = Math.max(0, details.waitMs ?? backoffMs({ firstMs, longestMs }, failures));
  return waitMs <= longestMs ? waitMs : undefined;
}

/** Sends a request until it is answered, or until no change and no wait can help. */
export async function sendUntilAnswered<Answer>(
  { api, windows, store }: CallServices,
  call: HttpCall<Answer>,
  { signal, budget = { left: Infinity } }: CallOptions,
): Promise<Answer> {
  const { target } = call;
  const dropped: Feature[] = [];

  async function attempt(): Promise<Answer> {
    const transport = new Transport(api.options.stallTimeoutMs, signal);
    try {
      const { answer, ...reported } = await call.attempt(transport);
      windows.checkAnswer(target, call.request, reported);
      return answer;
    } catch (error) {
      throw transport.signal.aborted ? transport.signal.reason : error;
    } finally {
      transport.close();
    }
  }

  function goesWithout(features: readonly Feature[]): boolean {
    dropped.push(...features);
    for (const feature of features) call.quirks.refused.add(feature);
    return features.length > 0;
  }

  for (let failures = 0; ; ) {
    try {
      const answer = await attempt();
      // Only an answer without them shows that they were the cause.
      noteRefused(store, target, dropped);
      if (dropped.length > 0)
        api.log.warn(`${target.name} refuses ${dropped.join(', ')}. Its calls are adapted for the next hour.`);
      return answer;
    } catch (error) {
      signal?.throwIfAborted();
      if (isThreadkeepError(error, 'UNSUPPORTED_SETTING') || isThreadkeepError(error, 'MODEL_FAILED')) throw error;
      // No ModelError, since that would have the history repaired and the request sent again.
      if (isBugOfApi(error, target)) {
        const message = `The model API "${target.provider.api}" of ${target.name} has a bug: ${call.redact(error.message)}`;
        throw new ThreadkeepError('BAD_MODEL_API', message, { cause: error });
      }
      const failure = diagnose(error, target, api.clock.now());
      const verdict = windows.noteFailure(target, call.request, failure);
      const mayRepeat = --budget.left > 0 && !call.isCommitted;
      if (mayRepeat && (verdict.resend || goesWithout(call.unsupportedIn(failure)) || call.lowerCap?.(failure)))
        continue;

      const explained = toModelError(failure, target, call.redact, {
        usage: call.billed,
        contextWindow: verdict.window,
      });
      const isRetried = mayRepeat && explained.retryable && ++failures <= call.retries;
      const waitMs = isRetried ? retryDelay(api, failure, failures) : undefined;
      if (waitMs === undefined) throw explained;
      api.log.debug({ model: target.name, kind: failure.kind, waitMs }, 'Retrying a model call');
      await pause(waitMs, signal);
    }
  }
}
