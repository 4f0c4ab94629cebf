import type { AssistantMessage, CallOptions, ModelRequest } from '@threadkeep/sdk';
import { assistantMessage, countPrompt } from '@threadkeep/transcript';
import { backoffMs, pause } from '@threadkeep/util';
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
import type { Windows } from './windows.js';

/** A listed model thinks only if its entry says that it can; an unlisted one gets the benefit of the doubt. */
function effortFor({ thinkingLevel = 'off' }: ModelRequest, { entry }: Target): Effort | undefined {
  const canThink = !entry || entry.reasoning;
  return canThink && Object.hasOwn(THINKING_BUDGETS, thinkingLevel) ? (thinkingLevel as Effort) : undefined;
}

/** Calls models, and retries where a retry can help. */
export class ModelClient {
  readonly #adapters = new WeakMap<Target, Adapter>();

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

    for (let failures = 0; ; ) {
      try {
        const call = { prompt, tools, ...adapter.settings(effortFor(request, target), cap) };
        const streamed = await attempt(adapter, call, { ...options, stallTimeoutMs: api.options.stallTimeoutMs });
        const answer = toAnswer(streamed, target.prices);
        const saysOllama = streamed.finish?.providerMetadata?.server?.isOllama === true;
        this.windows.checkAnswer(target, request, { usage: answer.usage, saysOllama });
        return assistantMessage(request.model, { ...answer, timestamp: api.clock.now() });
      } catch (error) {
        signal?.throwIfAborted();
        const failure = diagnose(error, target, api.clock.now());
        if (this.windows.noteFailure(target, request, failure)) continue;
        const lower = mayLowerCap && cap ? loweredCap(cap, failure.details, this.#count(request)) : undefined;
        if (lower) {
          cap = lower;
          mayLowerCap = false;
          continue;
        }
        const explained = toModelError(failure, target, (text) => api.redact(text));
        if (!explained.retryable) throw explained;
        failures++;
        const waitMs = this.#retryDelay(failure, failures);
        if (waitMs === undefined) throw explained;
        api.log.debug({ model: target.name, kind: failure.kind, waitMs }, 'Retrying a model call');
        await pause(waitMs, signal);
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

  /** The wait before the next attempt. Undefined when retries are used up, or the wait is so long that a fallback model is better. */
  #retryDelay({ details }: Failure, failures: number): number | undefined {
    const { retries, retryDelayMs: firstMs, maxRetryDelayMs: longestMs } = this.api.options;
    const waitMs = Math.max(0, details.waitMs ?? backoffMs({ firstMs, longestMs }, failures));
    return failures <= retries && waitMs <= longestMs ? waitMs : undefined;
  }
}
