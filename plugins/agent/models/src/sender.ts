// The one loop around a request to a model, for Threadkeep's own calls and for relayed ones.
import { type CallOptions, isThreadkeepError, type ModelRequest, type Usage } from '@threadkeep/sdk';
import { backoffMs, pause } from '@threadkeep/util';
import { diagnose } from './diagnose.js';
import { type Failure, toModelError } from './failure.js';
import { type Feature, noteRefused, type Quirks } from './quirks.js';
import type { ModelsApi } from './settings.js';
import type { LearnedStore } from './store.js';
import type { Target } from './target.js';
import { Transport } from './transport.js';
import type { Windows } from './windows.js';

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
      const failure = diagnose(error, target, api.clock.now());
      const lesson = windows.noteFailure(target, call.request, failure);
      const mayRepeat = --budget.left > 0 && !call.isCommitted;
      if (mayRepeat && (lesson.resend || goesWithout(call.unsupportedIn(failure)) || call.lowerCap?.(failure)))
        continue;

      const explained = toModelError(failure, target, call.redact, {
        usage: call.billed,
        contextWindow: lesson.window,
      });
      const isRetried = mayRepeat && explained.retryable && ++failures <= call.retries;
      const waitMs = isRetried ? retryDelay(api, failure, failures) : undefined;
      if (waitMs === undefined) throw explained;
      api.log.debug({ model: target.name, kind: failure.kind, waitMs }, 'Retrying a model call');
      await pause(waitMs, signal);
    }
  }
}
