import {
  type AssistantMessage,
  type CallOptions,
  isThreadkeepError,
  type ModelRequest,
  type Usage,
} from '@threadkeep/sdk';
import { assistantMessage, countPrompt, textOf } from '@threadkeep/transcript';
import { backoffMs, pause } from '@threadkeep/util';
import type { Adapter } from './apis/adapter.js';
import { loadAdapter } from './apis/index.js';
import { attempt } from './attempt.js';
import { withKey } from './call-key.js';
import { diagnose } from './diagnose.js';
import { Drafts } from './drafts.js';
import { type Failure, toModelError } from './failure.js';
import { firstAnswerOf, habitOf } from './habit.js';
import { steadyCap } from './levels.js';
import { fittingCap, longestAnswerChars, loweredCap } from './output-cap.js';
import { type Params, paramsFor } from './params.js';
import { type Plan, planCall } from './plan.js';
import { toPrompt } from './prompt.js';
import { type Feature, QuirkMemory, type Quirks } from './quirks.js';
import { thoughtUnopened, toAnswer } from './response.js';
import type { ModelsApi } from './settings.js';
import type { Target } from './target.js';
import { unsupportedIn } from './unsupported.js';
import { addUsage, toUsage } from './usage.js';
import type { Windows } from './windows.js';

/** What the attempts of one call share. */
interface Call extends CallOptions {
  target: Target;
  adapter: Adapter;
  params: Params;
  quirks: Quirks;
  /** What the provider has reported for all of them. */
  billed?: Usage;
}

/** Calls models, and retries where a retry can help. */
export class ModelClient {
  readonly #quirks: QuirkMemory;

  constructor(
    private readonly api: ModelsApi,
    private readonly windows: Windows,
  ) {
    this.#quirks = new QuirkMemory(api);
  }

  async complete(target: Target, request: ModelRequest, options: CallOptions): Promise<AssistantMessage> {
    await this.api.find('tokenizer')?.prime?.(request.messages);
    const { api } = this;
    const { signal, apiKey } = options;
    // What outlives the call, such as a learned window, sees only the shared target.
    const keyed = withKey(target, apiKey);
    const params = paramsFor(api.config, target);
    const quirks = await this.#quirks.recall(target);
    const call: Call = { ...options, target, params, quirks, adapter: await loadAdapter(keyed, quirks) };
    const usualCap = this.#usualCap(call);
    const dropped: Feature[] = [];
    let cap = this.#firstCap(target, request, usualCap);
    let mayLowerCap = true;

    for (let failures = 0; ; ) {
      const plan = planCall(request, { ...call, cap, steadyCap: steadyCap(request.model.contextWindow, usualCap) });
      try {
        const answer = await this.#attempt(call, plan);
        this.#quirks.noteRefused(target, dropped);
        return answer;
      } catch (error) {
        signal?.throwIfAborted();
        if (isThreadkeepError(error, 'UNSUPPORTED_SETTING')) throw error;
        const failure = diagnose(error, target, api.clock.now());
        // A provider may quote the key, and the host knows only the configured ones.
        if (apiKey) failure.message = failure.message.replaceAll(apiKey, '[redacted]');
        const lesson = this.windows.noteFailure(target, plan.request, failure);
        if (lesson.resend) continue;
        const unsupported = unsupportedIn(failure, plan, call.adapter.guesses?.(plan) ?? []);
        if (unsupported.length > 0) {
          dropped.push(...unsupported);
          for (const feature of unsupported) quirks.refused.add(feature);
          call.adapter = await loadAdapter(keyed, quirks);
          continue;
        }
        const lower = mayLowerCap && cap ? loweredCap(cap, failure.details, this.#count(plan.request)) : undefined;
        if (lower) {
          cap = lower;
          mayLowerCap = false;
          continue;
        }
        const known = { usage: call.billed, contextWindow: lesson.window };
        const explained = toModelError(failure, keyed, (text) => api.redact(text), known);
        if (!explained.retryable) throw explained;
        failures++;
        const waitMs = this.#retryDelay(failure, failures);
        if (waitMs === undefined) throw explained;
        api.log.debug({ model: target.name, kind: failure.kind, waitMs }, 'Retrying a model call');
        await pause(waitMs, signal);
      }
    }
  }

  async #attempt(call: Call, plan: Plan): Promise<AssistantMessage> {
    const { target, adapter, quirks } = call;
    const { stallTimeoutMs, maxAnswerChars } = this.api.options;
    const habit = habitOf(target, quirks);
    const drafts = new Drafts(call.onText, habit, firstAnswerOf(target, quirks, plan));
    const streamed = await attempt(adapter, {
      plan,
      prompt: toPrompt(plan, target, adapter),
      extraBody: call.params.extraBody,
      maxChars: Math.min(maxAnswerChars, longestAnswerChars(plan.cap ?? this.windows.assumed(target))),
      stallTimeoutMs,
      signal: call.signal,
      onText: (content) => drafts.update(content),
      onReasoning: call.onReasoning,
    });
    const { finish } = streamed;
    const usage = toUsage(finish?.usage, target, plan.cache?.isLong === true);
    if (usage.totalTokens > 0) call.billed = addUsage(call.billed, usage);

    const habitNow = habit === 'unopened' && plan.wantsNoThinking ? undefined : habit;
    const answer = toAnswer(streamed, usage, habitNow, quirks.thinksUnopened === true && !plan.wantsNoThinking);
    this.#quirks.noteAnswer(target, {
      thinks: answer.content.some(({ type }) => type === 'thinking') || Boolean(finish?.usage.outputTokens.reasoning),
      thinksUnopened: plan.wantsNoThinking ? undefined : thoughtUnopened(streamed, habit),
    });
    const saysOllama = finish?.providerMetadata?.server?.isOllama === true;
    this.windows.checkAnswer(target, plan.request, { usage, saysOllama });
    const message = assistantMessage(plan.request.model, { ...answer, timestamp: this.api.clock.now() });
    drafts.show(textOf(message));
    return message;
  }

  #count(request: ModelRequest): number | undefined {
    const tokenizer = this.api.find('tokenizer');
    return tokenizer && countPrompt(request, tokenizer);
  }

  #usualCap({ target, params, adapter }: Call): number | undefined {
    const longest = target.entry?.maxTokens;
    return params.maxTokens ? Math.min(params.maxTokens, longest ?? Infinity) : (longest ?? adapter.defaultMaxTokens);
  }

  #firstCap(target: Target, request: ModelRequest, usualCap: number | undefined): number | undefined {
    if (request.maxOutputTokens) return Math.min(request.maxOutputTokens, target.entry?.maxTokens ?? Infinity);
    if (!usualCap) return undefined;
    const window = this.windows.assumed(target, request.cache?.key);
    const hasBudget = target.id.includes('claude') && (request.thinkingLevel ?? 'off') !== 'off';
    const wanted = hasBudget ? steadyCap(request.model.contextWindow, usualCap) : 0;
    return fittingCap(usualCap, window, this.#count(request) ?? 0, wanted);
  }

  /** The wait before the next attempt. Undefined when retries are used up, or the wait is so long that a fallback model is better. */
  #retryDelay({ details }: Failure, failures: number): number | undefined {
    const { retries, retryDelayMs: firstMs, maxRetryDelayMs: longestMs } = this.api.options;
    const waitMs = Math.max(0, details.waitMs ?? backoffMs({ firstMs, longestMs }, failures));
    return failures <= retries && waitMs <= longestMs ? waitMs : undefined;
  }
}
