import type { LanguageModelV3CallOptions } from '@ai-sdk/provider';
import type { AssistantMessage, CallOptions, ModelRequest, Usage } from '@threadkeep/sdk';
import { assistantMessage, countPrompt, textOf } from '@threadkeep/transcript';
import { mergeJson } from '@threadkeep/util';
import type { Adapter } from '../apis/adapter.js';
import { loadAdapter } from '../apis/registry.js';
import { addUsage, toUsage } from '../config/prices.js';
import { withKey } from '../config/providers.js';
import { type Params, paramsFor, type Target } from '../config/target.js';
import { type Feature, noteHabit, type Quirks, recallQuirks } from '../learned/store.js';
import { checkSent, toCallOptions } from './answer-settings.js';
import { Drafts, firstAnswerOf, habitOf } from './drafts.js';
import type { Failure } from './failure.js';
import { fittingCap, longestAnswerChars, loweredCap, steadyCap } from './limits.js';
import { type Plan, planCall, unsupportedIn } from './plan.js';
import { toPrompt } from './prompt.js';
import { type CallServices, type HttpCall, sendUntilAnswered, type Transport } from './send.js';
import { type Streamed, StreamReader, thoughtUnopened, toAnswer } from './stream.js';

/** Bounds a stream whose bytes never become text. Real streams spend about 60 on a character. */
const BYTES_PER_CHAR = 400;

function callOptions(plan: Plan, target: Target, adapter: Adapter): LanguageModelV3CallOptions {
  const tools = plan.request.tools.map(({ name, description, parameters }) => ({
    type: 'function' as const,
    name,
    description,
    inputSchema: parameters,
    strict: plan.request.settings?.strictTools?.includes(name) || adapter.strictTools,
  }));
  const prompt = toPrompt(plan, target, adapter);
  return { prompt, tools, maxOutputTokens: plan.cap, ...plan.sampling, ...toCallOptions(plan.settings) };
}

/** A call whose body Threadkeep writes, through the AI SDK's provider for the model's API. */
class WrittenCall implements HttpCall<AssistantMessage> {
  readonly quirks: Quirks;
  readonly retries: number;
  request: ModelRequest;
  billed?: Usage;
  /** Those of the latest attempt. */
  drafts?: Drafts;
  readonly #params: Params;
  #latest?: { plan: Plan; adapter: Adapter };
  #loweredCap?: number;

  constructor(
    private readonly services: CallServices,
    readonly target: Target,
    private readonly asked: ModelRequest,
    private readonly options: CallOptions,
  ) {
    this.quirks = recallQuirks(services.store, target);
    this.retries = services.api.options.retries;
    this.request = asked;
    this.#params = paramsFor(services.api.config, target);
  }

  async attempt(transport: Transport): Promise<{ answer: AssistantMessage; usage: Usage; saysOllama: boolean }> {
    const { target, quirks } = this;
    const { api, store } = this.services;
    const adapter = await loadAdapter(api, target, quirks);
    const plan = this.#plan(adapter);
    this.#latest = { plan, adapter };
    this.request = plan.request;

    const habit = habitOf(target, quirks);
    const drafts = new Drafts(this.options.onText, habit, firstAnswerOf(target, quirks, plan));
    this.drafts = drafts;
    const reader = new StreamReader(adapter, (content) => drafts.update(content), this.options.onReasoning);
    const streamed = await this.#stream(transport, adapter, plan, reader);
    const { finish } = streamed;
    const usage = toUsage(finish?.usage, target, plan.cache?.isLong === true);
    if (usage.totalTokens > 0) this.billed = addUsage(this.billed, usage);

    const habitNow = habit === 'unopened' && plan.wantsNoThinking ? undefined : habit;
    const fields = toAnswer(streamed, usage, habitNow, quirks.thinksUnopened === true && !plan.wantsNoThinking);
    noteHabit(store, target, {
      thinks: fields.content.some(({ type }) => type === 'thinking') || Boolean(finish?.usage.outputTokens.reasoning),
      thinksUnopened: plan.wantsNoThinking ? undefined : thoughtUnopened(streamed, habit),
    });
    const answer = assistantMessage(plan.request.model, { ...fields, timestamp: api.clock.now() });
    return { answer, usage, saysOllama: finish?.providerMetadata?.server?.isOllama === true };
  }

  unsupportedIn(failure: Failure): Feature[] {
    if (!this.#latest) return [];
    const { plan, adapter } = this.#latest;
    return unsupportedIn(failure, plan, adapter.guesses?.(plan) ?? []);
  }

  lowerCap({ details }: Failure): boolean {
    const cap = this.#latest?.plan.cap;
    if (!cap || this.#loweredCap) return false;
    this.#loweredCap = loweredCap(cap, details, this.#count(this.request));
    return this.#loweredCap !== undefined;
  }

  /** A provider may quote the key, and the host knows only the configured ones. */
  readonly redact = (text: string): string => {
    const { apiKey } = this.options;
    return this.services.api.redact(apiKey ? text.replaceAll(apiKey, '[redacted]') : text);
  };

  /** Calls `doStream` itself: `streamText` would validate the whole history each time, download URLs and print warnings. */
  async #stream(transport: Transport, adapter: Adapter, plan: Plan, reader: StreamReader): Promise<Streamed> {
    const { api, windows } = this.services;
    const maxChars = Math.min(api.options.maxAnswerChars, longestAnswerChars(plan.cap ?? windows.assumed(this.target)));
    const isOverLimit = (): boolean => reader.chars > maxChars || transport.bytes > transport.maxBytes;
    const { model, options, body = {} } = adapter.prepare(plan, transport.fetch);
    transport.maxBytes = maxChars * BYTES_PER_CHAR;
    transport.extraBody = mergeJson(body, this.#params.extraBody);
    if (Object.keys(plan.settings).length > 0)
      transport.checkBody = (sent) => checkSent(plan.request, adapter.sentSettings(sent, plan));
    try {
      const call = { ...callOptions(plan, this.target, adapter), ...options, abortSignal: transport.signal };
      for await (const part of (await model.doStream(call)).stream) {
        transport.noteOutput();
        reader.read(part);
        if (isOverLimit()) return reader.cutOff();
      }
      return reader.end(transport.sawDone);
    } catch (error) {
      if (isOverLimit() && !this.options.signal?.aborted) return reader.cutOff();
      throw error;
    }
  }

  #plan(adapter: Adapter): Plan {
    const { target, quirks, asked } = this;
    const params = this.#params;
    const longest = target.entry?.maxTokens;
    const usualCap = params.maxTokens
      ? Math.min(params.maxTokens, longest ?? Infinity)
      : (longest ?? adapter.defaultMaxTokens);
    const steady = steadyCap(asked.model.contextWindow, usualCap);
    const cap = this.#loweredCap ?? this.#firstCap(usualCap, steady);
    return planCall(asked, { target, adapter, params, quirks, cap, steadyCap: steady });
  }

  #firstCap(usualCap: number | undefined, steady: number): number | undefined {
    const { target, asked } = this;
    if (asked.maxOutputTokens) return Math.min(asked.maxOutputTokens, target.entry?.maxTokens ?? Infinity);
    if (!usualCap) return undefined;
    const window = this.services.windows.assumed(target, asked.cache?.key);
    const needsRoomToThink = target.traits.bindsThinking && (asked.thinkingLevel ?? 'off') !== 'off';
    return fittingCap(usualCap, window, this.#count(asked) ?? 0, needsRoomToThink ? steady : 0);
  }

  #count(request: ModelRequest): number | undefined {
    const tokenizer = this.services.api.find('tokenizer');
    return tokenizer && countPrompt(request, tokenizer);
  }
}

export async function complete(
  services: CallServices,
  target: Target,
  request: ModelRequest,
  options: CallOptions,
): Promise<AssistantMessage> {
  await services.api.find('tokenizer')?.prime?.(request.messages);
  const call = new WrittenCall(services, withKey(target, options.apiKey), request, options);
  // Loading an SDK takes time, which must not count as the server's silence.
  await loadAdapter(services.api, call.target, call.quirks);
  const answer = await sendUntilAnswered(services, call, options);
  // Not before the answer is accepted: it may be to a prompt that the server cut.
  call.drafts?.show(textOf(answer));
  return answer;
}
