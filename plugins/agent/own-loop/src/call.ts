import { isBlamed, parseFailure } from '@threadkeep/formats';
import {
  type AssistantMessage,
  type Branch,
  type CallOptions,
  type CallPlan,
  type Engine,
  isModelError,
  type Message,
  messageOf,
  type ModelCall,
  ModelError,
  type ModelInfo,
  type ModelRequest,
  type NativeAnswer,
  type Session,
  ThreadkeepError,
  type Usage,
} from '@threadkeep/sdk';
import {
  assistantMessage,
  branchTo,
  checkNotCopied,
  dropThinking,
  isScreening,
  latestCompaction,
  messagesBeforeLastRewrite,
  noUsage,
  outgoingItems,
  outgoingMessages,
  toolCalls,
} from '@threadkeep/transcript';
import { prepare } from './aside.js';
import type { Pin } from './erasures.js';
import { type History, type Item, readHistory, readMessages, systemText } from './items.js';
import { RECALL_TOOLS } from './names.js';
import { isUntouched, type Original, type Originals, paired, toPrompt } from './prompt.js';
import { append, type Held, noteEdits, storeAnswer, storeFull, storeNew, takeBack } from './recognise.js';
import type { Parts } from './session.js';
import { markSettled, settleBranch } from './settled.js';
import { toNative, written } from './stored.js';

/** The budget keeps about this much free for an answer in any case. */
const usualAnswerRoom = (contextWindow: number): number => Math.min(8192, contextWindow / 6);

/** One model call of a caller's loop, as one exchange of the engine. The session is held only before and after it. */
export class LoopCall<Native> implements ModelCall<Native> {
  messages: readonly Native[] = [];
  isErased = false;
  readonly #engine: Engine;
  readonly #history: History<Native>;
  /** For the messages of the last request. */
  #originalOf: Originals<Native> = () => undefined;
  /** Of each of the caller's items, when it passes its whole history. */
  #entryIds: readonly (string | null)[] = [];
  /** The conversation that the call began in. If that is erased meanwhile, the call stores nothing more. */
  readonly pin: Pin;
  /** The last request, and the context that it was made from. */
  #sent?: { request: ModelRequest; branch: Branch };
  #failure?: ModelError;
  #hasEnded = false;

  constructor(
    private readonly parts: Parts,
    private readonly key: string,
    private readonly plan: CallPlan<Native>,
    pin: Pin | undefined,
  ) {
    // Housekeeping outlives the call, and some callers abort their signal as soon as they have the answer.
    this.#engine = parts.host.engine(key, { verbatim: true });
    this.#history = readHistory(plan.format, plan.messages);
    this.pin = pin ?? parts.erasures.pinForCall(key, this.#given, plan.messages);
  }

  get #given(): Message[] {
    return this.#history.items.map(({ message }) => message);
  }

  async prepare(): Promise<void> {
    await this.#held(async (held) => {
      const { session, erasures } = held;
      this.isErased = this.pin.isErased(session) || (await erasures.continuesErased(session, this.#given));
      if (this.isErased) return this.pin.markErased();
      await this.#store(held);
      this.pin.bind(session);
      await this.#fit(held);
    });
  }

  async recover(error: unknown): Promise<boolean> {
    const { lessons, host } = this.parts;
    const failure = this.#toModelError(error);
    if (this.plan.signal?.aborted) return false;
    this.#failure = failure;
    const isStaleReasoning =
      failure.kind === 'invalid_request' &&
      this.messages !== this.plan.messages &&
      isBlamed(failure, 'thinking') &&
      !lessons.of(this.key, this.plan.model).bindsReasoning;
    if (failure.kind !== 'overflow' && !isStaleReasoning) return false;
    const before = this.#model().contextWindow;
    if (isStaleReasoning) lessons.learn(this.key, this.plan.model, { bindsReasoning: true });
    if (failure.contextWindow) lessons.learn(this.key, this.plan.model, { contextWindow: failure.contextWindow });
    try {
      return await this.#held(async (held) => {
        if (this.pin.isErased(held.session)) return false;
        // Another call may have moved the session meanwhile.
        await this.#store(held);
        // With a lesson, preparing the prompt again is the cure.
        const hasLearned = isStaleReasoning || this.#model().contextWindow < before;
        if (!hasLearned && !(await this.#engine.recover(failure))) return false;
        await this.#fit(held);
        return true;
      });
    } catch (cause) {
      host.log.warn({ sessionKey: this.key }, `An overflow could not be cured. ${messageOf(cause)}`);
      return false;
    }
  }

  checkCalls(messages: readonly Native[]): void {
    if (!this.#sent) return;
    const { branch, request } = this.#sent;
    for (const call of readMessages(this.plan.format, messages).flatMap(toolCalls))
      checkNotCopied(call, branch, request);
  }

  async finish(answer: NativeAnswer<Native>): Promise<void> {
    if (this.#hasEnded) return;
    try {
      this.checkCalls(answer.messages);
    } catch (error) {
      await this.#endUnanswered(answer.usage);
      throw error;
    }
    this.#hasEnded = true;
    const items = this.#answerItems(answer);
    // What said nothing by itself, such as an approval, was not stored with the call.
    if (this.plan.history === 'new') items[0]?.native.unshift(...this.#history.rest);
    // The caller waits until the answer is durable, and not for the counters or for housekeeping to start.
    await new Promise<void>((stored, failed) => {
      this.#held(async (held) => {
        if (this.pin.isErased(held.session))
          return stored(
            await held.erasures.noteCalls(
              this.key,
              items.map(({ message }) => message),
            ),
          );
        if (this.plan.history === 'new') await append(held, items);
        else if (items.length > 0) await this.#storeAnswer(held, items);
        if (items.some(({ message }) => toolCalls(message).some(({ name }) => RECALL_TOOLS.includes(name))))
          await this.#noteCompactedEdits(held);
        stored();
        await this.#engine
          .settle(answer.usage ?? {})
          .catch((error: unknown) =>
            this.parts.host.log.warn({ sessionKey: this.key }, `A call was not settled. ${messageOf(error)}`),
          );
      }).catch(failed);
    });
  }

  fail(): Promise<void> {
    return this.#endUnanswered();
  }

  async #endUnanswered(usage?: Partial<Usage>): Promise<void> {
    if (this.#hasEnded) return;
    this.#hasEnded = true;
    const wasRejected = this.#failure?.kind === 'refused' || this.#failure?.kind === 'invalid_request';
    if (this.#failure?.retryable) this.parts.erasures.expectRetry(this.key, this.#given, this.plan.messages, this.pin);
    await this.#held(async (held) => {
      if (this.pin.isErased(held.session)) return;
      // A caller that sends only new messages cannot take one back, and the provider would reject every later call for it.
      if (wasRejected && this.plan.history === 'new') await takeBack(held, this.#history.items);
      await this.#engine.settle(usage, this.plan.signal?.aborted ? 'aborted' : 'failed');
    }).catch(() => {});
  }

  #held<Result>(work: (held: Held<Native>) => Promise<Result>): Promise<Result> {
    const engine = this.#engine;
    return engine.batch((session) => work({ ...this.parts, engine, session, format: this.plan.format }));
  }

  async #store(held: Held<Native>): Promise<void> {
    const { items } = this.#history;
    if (this.plan.isProvisional) await markSettled(held);
    if (this.plan.history === 'new') await storeNew(held, items);
    else {
      this.#entryIds = await storeFull(held, items);
      await noteEdits(held, items, this.#entryIds);
    }
    if (!this.plan.isProvisional) await settleBranch(held.session);
  }

  async #storeAnswer(held: Held<Native>, answer: readonly Item<Native>[]): Promise<void> {
    // Another loop may have settled the branch since this call began.
    if (this.plan.isProvisional) await markSettled(held);
    await storeAnswer(held, this.#entryIds.at(-1), this.#history.items, answer);
  }

  /** This reads the whole transcript, so it waits until the model asks for something that was compacted. */
  async #noteCompactedEdits(held: Held<Native>): Promise<void> {
    const leafId = held.session.branch.at(-1)?.id;
    if (this.plan.history === 'new' || !leafId || !latestCompaction(held.session.branch)) return;
    const branch = await branchTo(held.host.use('storage').scan({ key: this.key }), leafId);
    const uncompacted = branch.filter(({ type }) => type !== 'compaction');
    await noteEdits(held, this.#history.items, this.#entryIds, outgoingItems(uncompacted));
  }

  async #fit({ session }: Held<Native>): Promise<void> {
    const { format, tools, history: mode } = this.plan;
    const history = this.#history;
    const model = {
      ...this.#model(),
      complete: (request: ModelRequest, options?: CallOptions) => this.#complete(request, options),
    };
    const request = await this.#engine.context({ model, tools, system: systemText(history) });
    if (outgoingItems(session.branch).at(-1)?.isWithheld)
      throw new ThreadkeepError('CONTEXT_OVERFLOW', 'The last message is too large for the model. Send it in parts.');
    this.#sent = { request, branch: session.branch };
    this.#originalOf = this.#originals(session);
    if (this.plan.view) return this.#showView(session, request, this.plan.view);
    const isAsGiven = mode !== 'new' && isUntouched(request, history, this.#originalOf);
    this.messages = isAsGiven ? this.plan.messages : toPrompt(format, this.#valid(request), history, this.#originalOf);
  }

  /** The view is cut from the caller's own messages, since those that a tap has changed cannot be matched with it. */
  async #showView(session: Session, request: ModelRequest, view: NonNullable<CallPlan<Native>['view']>): Promise<void> {
    const { parts, plan } = this;
    const shown = parts.views.shown(session);
    const untapped = { ...request, system: systemText(this.#history), messages: outgoingMessages(shown.branch) };
    const compacted = toPrompt(plan.format, untapped, this.#history, this.#originalOf);
    const messages = await view(compacted, (given) => parts.views.condense(session, plan, given));
    this.messages = isScreening(parts.host)
      ? await prepare(parts, this.key, plan, readHistory(plan.format, messages))
      : messages;
  }

  /** A whole history is the caller's to keep valid. A stored one is ours. */
  #valid(request: ModelRequest): ModelRequest {
    return this.plan.history === 'new' ? { ...request, messages: paired(request.messages) } : request;
  }

  #model(): ModelInfo {
    const { model, maxOutputTokens = 0 } = this.plan;
    const window = Math.min(model.contextWindow, this.parts.lessons.of(this.key, model).contextWindow ?? Infinity);
    const moreForAnswer = Math.min(window / 2, Math.max(0, maxOutputTokens - usualAnswerRoom(window)));
    return { ...model, contextWindow: Math.floor(window - moreForAnswer) };
  }

  #originals({ branch }: Session): Originals<Native> {
    const entryIds = this.#entryIds;
    const { format, model } = this.plan;
    const { items } = this.#history;
    const positions = new Map<Message, number | undefined>();
    // The context's messages are the last of the caller's, in the same order. A trimmed one is not the caller's any more.
    let position = entryIds.length;
    for (const { entry, message, whole = message, isWithheld } of outgoingItems(branch).toReversed()) {
      if (entry.type !== 'message') continue;
      const at = entryIds[position - 1] === entry.id ? --position : undefined;
      if (whole === message && !isWithheld) positions.set(message, at);
    }
    const { bindsReasoning } = this.parts.lessons.of(this.key, model);
    const stale = new Set(bindsReasoning ? messagesBeforeLastRewrite(branch) : []);

    return (message): Original<Native> | undefined => {
      if (!positions.has(message)) return undefined;
      const at = positions.get(message);
      if (message.role === 'assistant' && stale.has(message))
        return { native: written(format, dropThinking(message)), position: at };
      return { native: items[at ?? -1]?.native ?? toNative(format, message), position: at };
    };
  }

  #answerItems({ messages, usage, stopReason }: NativeAnswer<Native>): Item<Native>[] {
    return readHistory(this.plan.format, messages).items.map((item) => {
      const { message } = item;
      if (message.role !== 'assistant') return item;
      const ending = stopReason ?? (toolCalls(message).length > 0 ? 'toolUse' : 'stop');
      const fields = { content: message.content, usage: { ...noUsage(), ...usage }, stopReason: ending, timestamp: 0 };
      return { ...item, message: assistantMessage(this.plan.model, fields) };
    });
  }

  async #complete(request: ModelRequest, { signal }: CallOptions = {}): Promise<AssistantMessage> {
    const { format, complete, model } = this.plan;
    const extendsLast = request.cache !== undefined;
    const history = extendsLast ? this.#history : { items: [], instructions: [], rest: [] };
    const messages = toPrompt(format, this.#valid(request), history, this.#originalOf);
    const answer = await complete({ messages, extendsLast, maxOutputTokens: request.maxOutputTokens, signal }).catch(
      (error: unknown) => {
        signal?.throwIfAborted();
        throw this.#toModelError(error);
      },
    );
    const content = this.#answerItems(answer).flatMap(({ message }) =>
      message.role === 'assistant' ? message.content : [],
    );
    const { usage, stopReason = 'stop' } = answer;
    return assistantMessage(model, { content, usage: { ...noUsage(), ...usage }, stopReason, timestamp: 0 });
  }

  #toModelError(error: unknown): ModelError {
    if (isModelError(error)) return error;
    const report = this.plan.describeError?.(error) ?? { body: messageOf(error) };
    const { kind, said, status, blames, window: contextWindow } = parseFailure(report, this.plan.model.provider);
    const message = this.parts.host.redact(said).slice(0, 500);
    return new ModelError(kind, message, { cause: error, status, blames, contextWindow });
  }
}
