import { metered } from '@threadkeep/conventions';
import {
  type CachedConversation,
  type CompactionParams,
  type CompactionReason,
  type Host,
  type Message,
  type ModelInfo,
  modelName,
  type Models,
  type Route,
  type Snapshot,
  type SummarizeParams,
  type SummaryPlan,
} from '@threadkeep/sdk';
import { askAbout, fitSummary, pinnedSection, withoutPins } from '@threadkeep/summarize';
import { type CompactionPlan, screenMessages, screenWithNotes, summaryMessage, textOf } from '@threadkeep/transcript';
import type { Selection } from './decision.js';
import { stateFor } from './pins.js';
import { type MessageCopies, ProviderView, stillMasked } from './provider-view.js';
import type { Settings } from './settings.js';

export interface SummaryRequest {
  route?: Route;
  session: Snapshot;
  plan: CompactionPlan;
  reason: CompactionReason;
  /** The caller's own model. */
  models?: Models;
  /** The text after `/compact`. */
  instructions?: string;
  signal?: AbortSignal;
  /** The only provider to ask. */
  provider?: string;
  /** With this, a summariser may read the whole conversation from the cache, and not only what leaves. */
  conversation?: CachedConversation;
  toolNames?: readonly string[];
}

/** A request, with all that is the same for each summariser. */
export interface SummaryTask {
  host: Host;
  settings: Settings;
  request: SummaryRequest;
  signal: AbortSignal;
  /** The id of the provider that is used when none is chosen. */
  builtIn: string;
  service?: Models;
  /** The models that may write the summary. */
  readers: readonly ModelInfo[];
}

/** What a summariser may read: all as the `prepareContext` taps leave it. Each list of messages keeps its length. */
interface Screened {
  previousSummary?: string;
  leaving: Message[];
  /** The same, with stubs for the masked ones. */
  leavingMasked: Message[];
  kept: Message[];
  instructions?: string;
}

async function screen({ host, request, readers }: SummaryTask, plan: CompactionPlan): Promise<Screened> {
  const { session, route, instructions = '' } = request;
  const screening = { session, route, readers };
  const screenText = async (message: Message): Promise<string | undefined> => {
    const [shown] = textOf(message) ? await screenMessages(host, screening, [message]) : [];
    return shown && textOf(shown);
  };
  // As one list, since a tap may judge a message by those around it.
  const shown = await screenWithNotes(host, screening, [...plan.leaving, ...plan.kept]);
  const leaving = shown.slice(0, plan.leaving.length);
  const masked = stillMasked(plan.leaving, session.branch);
  const hasMasks = masked.some((message, index) => message !== plan.leaving[index]);
  const summary = plan.previousSummary ?? '';
  return {
    previousSummary: await screenText(summaryMessage(summary)),
    leaving,
    leavingMasked: hasMasks ? await screenWithNotes(host, screening, masked) : leaving,
    kept: shown.slice(plan.leaving.length),
    instructions: await screenText({ role: 'user', content: [{ type: 'text', text: instructions }], timestamp: 0 }),
  };
}

/** What providers are given for one selection of messages, once the `planSummary` taps have shaped it. */
export class SummaryInput {
  readonly view: ProviderView;
  /** The position in `view.items` of the first message that stays. */
  readonly cut: number;

  private constructor(
    private readonly request: SummaryRequest,
    host: Host,
    readonly selection: Selection,
    /** The leaving messages, with stubs for the masked ones. */
    private readonly leavingMasked: readonly Message[],
    /** The plan before the taps. */
    private readonly unshaped: SummaryPlan,
    readonly plan: SummaryPlan,
  ) {
    const { leaving, kept } = selection.plan;
    this.view = new ProviderView(host, request.session.branch, request.toolNames);
    this.cut = this.view.items.length - kept.length;
    // A tap may have put copies in place of the messages. They count as the originals if there is one for each.
    this.view.place(leaving, this.cut - leaving.length);
    if (plan.params.messages.length === leaving.length)
      this.view.place(plan.params.messages, this.cut - leaving.length);
    if (plan.kept.length === kept.length) this.view.place(plan.kept, this.cut);
  }

  static async of(task: SummaryTask, selection: Selection): Promise<SummaryInput> {
    const { host, settings, request, service, signal, builtIn } = task;
    const { key } = request.session;
    const { countText } = host.use('tokenizer');
    const tokenBudget = selection.plan.summaryTokens - countText(pinnedSection(selection.carried.pinned ?? []));
    const input = await screen(task, selection.plan);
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
    // Only the host's own section may pass for the pins.
    const finish = (text: string): string =>
      fitSummary(withoutPins(text).replaceAll('<pinned>', '&lt;pinned>').trim(), tokenBudget, countText);
    const unshaped = { builtIn, params, kept: input.kept, toolNames: request.toolNames, finish };
    const plan = await host.call('planSummary', unshaped);
    return new SummaryInput(request, host, selection, input.leavingMasked, unshaped, plan);
  }

  get pinned(): readonly Message[] {
    return this.selection.carried.pinned ?? [];
  }

  paramsFor(
    { provider, model }: { provider: string; model?: ModelInfo },
    failedBefore: boolean,
    copies: MessageCopies,
  ): CompactionParams {
    const isBuiltIn = provider === this.plan.builtIn;
    const own = (messages: readonly Message[]): readonly Message[] => (isBuiltIn ? messages : messages.map(copies.of));
    const params = model ? { ...this.#paramsWith(model, isBuiltIn), failedBefore } : this.plan.params;
    return {
      ...params,
      ...this.view.counters(copies),
      reason: this.request.reason,
      userInstructions: this.unshaped.params.customInstructions,
      messages: own(params.messages),
      kept: own(this.plan.kept),
      pinned: own(this.pinned),
      state: stateFor(this.selection.carried, provider),
      keptBudget: this.selection.plan.keptBudget,
      ask: (question, { maxTokens = params.tokenBudget } = {}) => askAbout(params, question, maxTokens),
    };
  }

  /** The summary to store for a provider's text. Fails if that says nothing. */
  async finish(text: string): Promise<string> {
    const summary = /[\p{L}\p{N}]/u.test(text) && (await this.plan.finish(text));
    if (!summary) throw new Error('it returned no text.');
    return summary + pinnedSection(this.pinned);
  }

  #paramsWith(model: ModelInfo, isBuiltIn: boolean): SummarizeParams {
    const { params } = this.plan;
    const { conversation } = this.request;
    const { messages, previousSummary } = this.unshaped.params;
    // A tap may have taken out what a summary must not hold, and the cached conversation still has it.
    if (params.messages !== messages || params.previousSummary !== previousSummary) return { ...params, model };

    const isCached = conversation && modelName(conversation.request.model) === modelName(model);
    // The model may since have turned out to have a smaller window.
    const cached = isCached ? { ...conversation, request: { ...conversation.request, model } } : undefined;
    return { ...params, messages: isBuiltIn ? this.leavingMasked : messages, model, conversation: cached };
  }
}
