import { setTimeout as sleep } from 'node:timers/promises';
import type { AssistantMessage, CallOptions, ModelFailure, ModelRequest } from '@threadkeep/sdk';
import { assistantMessage, countPrompt, promptTokens } from '@threadkeep/transcript';
import { type Adapter, type Effort, THINKING_BUDGETS } from './apis/adapter.js';
import { loadAdapter } from './apis/index.js';
import { attempt } from './attempt.js';
import { diagnose } from './diagnose.js';
import { type Failure, toModelError } from './failure.js';
import { fittingCap, loweredCap } from './output-cap.js';
import { toPrompt } from './prompt.js';
import { toAnswer } from './response.js';
import type { ModelsApi } from './settings.js';
import type { Target } from './target.js';
import { TruncationWatch } from './truncation.js';
import type { Windows } from './windows.js';

const TRANSIENT: ModelFailure[] = ['rate_limit', 'overloaded', 'unreachable'];

/** A listed model thinks only if its entry says that it can; an unlisted one gets the benefit of the doubt. */
function effortFor({ thinkingLevel = 'off' }: ModelRequest, { entry }: Target): Effort | undefined {
  const canThink = !entry || entry.reasoning;
  return canThink && Object.hasOwn(THINKING_BUDGETS, thinkingLevel) ? (thinkingLevel as Effort) : undefined;
}

/** Calls models, and retries where a retry can help. */
export class Caller {
  readonly #adapters = new WeakMap<Target, Adapter>();
  readonly #truncation = new TruncationWatch();

  constructor(
    private readonly api: ModelsApi,
    private readonly windows: Windows,
  ) {}

  async complete(target: Target, request: ModelRequest, options: CallOptions): Promise<AssistantMessage> {
    await this.api.find('tokenizer')?.prime?.(request.messages);
    const { api } = this;
    const { signal } = options;
    const adapter = this.#adapters.get(target) ?? (await loadAdapter(target));
    this.#adapters.set(target, adapter);
    const prompt = toPrompt(request, target, adapter);
    const tools = request.tools.map(({ name, description, parameters }) => ({
      type: 'function' as const,
      name,
      description,
      inputSchema: parameters,
    }));
    let cap = this.#firstCap(target, request, adapter);
    let mayLowerCap = true;

    for (let retries = 0; ; ) {
      try {
        const call = { prompt, tools, ...adapter.settings(effortFor(request, target), cap) };
        const streamed = await attempt(adapter, call, { ...options, stallTimeoutMs: api.options.stallTimeoutMs });
        const answer = toAnswer(streamed, target.prices);
        const saysOllama = streamed.finish?.providerMetadata?.server?.isOllama === true;
        this.#checkTruncation(target, request, promptTokens(answer.usage), saysOllama);
        return assistantMessage(request.model, { ...answer, timestamp: api.clock.now() });
      } catch (error) {
        signal?.throwIfAborted();
        const failure = diagnose(error, target, api.clock.now());
        if (failure.details.window) this.windows.learn(target, failure.details.window);
        const lower = mayLowerCap && cap && loweredCap(cap, failure.details, this.#count(request));
        if (lower) {
          cap = lower;
          mayLowerCap = false;
          continue;
        }
        const waitMs = this.#retryDelay(failure, retries++);
        if (waitMs === undefined) throw toModelError(failure, target, (text) => api.redact(text));
        api.log.debug({ model: target.name, kind: failure.kind, waitMs }, 'Retrying a model call');
        await sleep(waitMs, undefined, { signal }).catch(() => signal?.throwIfAborted());
      }
    }
  }

  #count(request: ModelRequest): number | undefined {
    const tokenizer = this.api.find('tokenizer');
    return tokenizer && countPrompt(request, tokenizer);
  }

  #firstCap(target: Target, request: ModelRequest, adapter: Adapter): number | undefined {
    const configured = target.entry?.maxTokens;
    if (request.maxOutputTokens) return Math.min(request.maxOutputTokens, configured ?? Infinity);
    const longest = configured ?? adapter.defaultMaxTokens;
    return longest && fittingCap(longest, this.windows.assumed(target), this.#count(request) ?? 0);
  }

  #checkTruncation(target: Target, request: ModelRequest, reported: number, saysOllama: boolean): void {
    const tokenizer = this.api.find('tokenizer');
    if (!tokenizer || target.provider.api !== 'openai-completions') return;
    const isOllama = saysOllama || target.provider.isOllama;
    const window = this.windows.assumed(target);
    this.#truncation.check(
      { request, reported, isOllama, window, windowIsGuess: !this.windows.known(target) },
      tokenizer,
    );
  }

  /** Undefined when the failure stands. A long wait is better spent on a fallback model. */
  #retryDelay({ kind, details }: Failure, retriesMade: number): number | undefined {
    const { retries, retryDelayMs, maxRetryDelayMs } = this.api.options;
    // The jitter keeps sessions that failed together from returning together.
    const backoff = Math.min(retryDelayMs * 2 ** retriesMade * (1 - Math.random() / 4), maxRetryDelayMs);
    const waitMs = Math.max(0, details.waitMs ?? backoff);
    return TRANSIENT.includes(kind) && retriesMade < retries && waitMs <= maxRetryDelayMs ? waitMs : undefined;
  }
}
