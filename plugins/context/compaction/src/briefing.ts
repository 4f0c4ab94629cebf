import { metered } from '@threadkeep/conventions';
import {
  type CompactionParams,
  type Host,
  type Message,
  type ModelInfo,
  modelName,
  type Models,
  type SummarizeParams,
  type SummaryPlan,
} from '@threadkeep/sdk';
import { askAbout, fitSummary, pinnedSection, withoutPins } from '@threadkeep/summarize';
import { stateFor } from './carried.js';
import type { Copies } from './copies.js';
import { type Layout, NOTHING_SUMMARISED } from './layout.js';
import { Masks } from './masks.js';
import { type SummaryRequest, timesRejected } from './request.js';
import { type ScreenedInput, screenInput } from './screened.js';
import type { Settings } from './settings.js';

/** What providers are told about one layout, once the `planSummary` taps have had their say. */
export class Briefing {
  readonly masks: Masks;
  readonly pinned: readonly Message[];
  /** The position in `masks.items` of the first message that stays. */
  readonly cut: number;
  readonly #positions = new Map<Message, number>();

  private constructor(
    private readonly host: Host,
    private readonly request: SummaryRequest,
    readonly layout: Layout,
    private readonly input: ScreenedInput,
    private readonly original: SummaryPlan,
    readonly given: SummaryPlan,
  ) {
    const { plan, carried } = layout;
    this.masks = new Masks(host, request.session.branch, request.toolNames);
    this.pinned = carried.pinned ?? [];
    this.cut = this.masks.items.length - plan.kept.length;
    this.#place(plan.leaving, given.params.messages, this.cut - plan.leaving.length);
    this.#place(plan.kept, given.kept, this.cut);
  }

  static async of(
    { host, settings, service, models }: { host: Host; settings: Settings; service?: Models; models: ModelInfo[] },
    request: SummaryRequest,
    layout: Layout,
    signal: AbortSignal,
  ): Promise<Briefing> {
    const { plan, carried } = layout;
    const { key } = request.session;
    const { countText } = host.use('tokenizer');
    const tokenBudget = plan.summaryTokens - countText(pinnedSection(carried.pinned ?? []));
    const input = await screenInput(host, request, layout, models);
    const params: SummarizeParams = {
      messages: input.leaving,
      previousSummary: input.previousSummary,
      customInstructions: [settings.customInstructions, input.instructions].filter(Boolean).join('\n\n') || undefined,
      signal,
      sessionKey: key,
      tokenBudget,
      countTokens: countText,
      models: service && metered(service, host, key, 'summary'),
      thinkingLevel: settings.thinkingLevel,
    };
    const original: SummaryPlan = {
      builtIn: 'default',
      params,
      kept: input.kept,
      toolNames: request.toolNames,
      // Only the host's own section may pass for the pins.
      finish: (text) =>
        fitSummary(withoutPins(text).replaceAll('<pinned>', '&lt;pinned>').trim(), tokenBudget, countText),
    };
    return new Briefing(host, request, layout, input, original, await host.call('planSummary', original));
  }

  /** Where in `masks.items` a message is that a provider was given. */
  positionOf(message: Message): number | undefined {
    return this.#positions.get(message);
  }

  readonly countMessage = (message: Message): number =>
    this.host.use('tokenizer').countMessage(this.masks.items[this.positionOf(message) ?? -1]?.message ?? message);

  paramsFor(provider: string, model: ModelInfo | undefined, copies: Copies): CompactionParams {
    const isBuiltIn = provider === this.given.builtIn;
    const own = (messages: readonly Message[]): readonly Message[] => (isBuiltIn ? messages : messages.map(copies.of));
    const params = model ? this.#withModel(model, isBuiltIn) : this.given.params;
    return {
      ...params,
      reason: this.request.reason,
      userInstructions: this.original.params.customInstructions,
      messages: own(params.messages),
      kept: own(this.given.kept),
      pinned: own(this.pinned),
      state: stateFor(this.layout.carried, provider),
      keptBudget: this.layout.plan.keptBudget,
      countMessage: (message) => this.countMessage(copies.original(message)),
      countMaskable: (message) => this.masks.saving(this.masks.items[this.positionOf(copies.original(message)) ?? -1]),
      ask: (question, { maxTokens = params.tokenBudget } = {}) => askAbout(params, question, maxTokens),
    };
  }

  /** The summary to store for a provider's text. Empty if that says nothing. */
  async finish(text: string): Promise<string> {
    const summary = /[\p{L}\p{N}]/u.test(text) && (await this.given.finish(text));
    return summary ? summary + pinnedSection(this.pinned) : '';
  }

  /** The summary to store when no message leaves. With the same pins it is the same text, so the cache still serves. */
  unchangedSummary({ plan, carried }: Layout): string {
    const { countTokens } = this.original.params;
    const pins = pinnedSection(carried.pinned ?? []);
    return (
      fitSummary(plan.previousSummary ?? NOTHING_SUMMARISED, plan.summaryTokens - countTokens(pins), countTokens) + pins
    );
  }

  /** A tap may have put copies in place of the messages. Those count as the originals, if there is one for each. */
  #place(originals: readonly Message[], given: readonly Message[], start: number): void {
    for (const messages of given.length === originals.length ? [originals, given] : [originals])
      messages.forEach((message, index) => this.#positions.set(message, start + index));
  }

  #withModel(model: ModelInfo, isBuiltIn: boolean): SummarizeParams {
    const { params } = this.given;
    const { session, conversation } = this.request;
    const failedBefore = timesRejected(session, modelName(model)) > 0;
    // A tap may have taken out what a summary must not hold, and the cached conversation still has it.
    const { messages: planned, previousSummary } = this.original.params;
    if (params.messages !== planned || params.previousSummary !== previousSummary)
      return { ...params, model, failedBefore };

    const isCached = conversation && modelName(conversation.request.model) === modelName(model);
    // The model may since have turned out to have a smaller window.
    const cached = isCached ? { ...conversation, request: { ...conversation.request, model } } : undefined;
    return {
      ...params,
      messages: isBuiltIn ? this.input.leavingMasked : planned,
      model,
      conversation: cached,
      failedBefore,
    };
  }
}
