import {
  type AssistantMessage,
  type Branch,
  type CallOptions,
  type Engine,
  type Message,
  messageOf,
  type ModelCall,
  type ModelError,
  type ModelRequest,
  type NativeAnswer,
  type Session,
  type ToolSpec,
  type Usage,
} from '@threadkeep/sdk';
import {
  assistantMessage,
  checkNotCopied,
  countPrompt,
  fileSizesEntry,
  noUsage,
  outgoingItems,
  outgoingMessages,
  toolCalls,
} from '@threadkeep/transcript';
import { AddedTool } from './added-tool.js';
import { nativeAsStored } from './as-stored.js';
import type { Pin } from './erasures.js';
import { measureFiles } from './file-sizes.js';
import { findSide } from './find-side.js';
import { doChore, NO_HISTORY } from './housekeeping.js';
import { type History, type Item, readHistory, readKnownHistory, readMessages, systemText } from './items.js';
import { modelFor, readFailure } from './model.js';
import { isUntouched, type Originals, originalsIn, toPrompt, withGivenArguments, withNewestMarks } from './prompt.js';
import {
  append,
  type Held,
  noteCompactedEdits,
  noteEdits,
  storeAnswer,
  storeFull,
  storeNew,
  takeBack,
} from './recognise.js';
import { markSettled, settleBranch } from './settled.js';
import { type CallScope, endCall, erasedCall, prepareUnstored, type Side, reportCall, sideCall } from './side-call.js';
import { knownSpeaker, nextSpeaker, type Speaker, speakerOf } from './speakers.js';
import { written } from './stored.js';
import { RECALL_TOOLS } from './tools.js';
import type { Node } from './tree.js';

/** The failures that another request may cure. The others are the caller's to wait out. */
const REJECTIONS = ['overflow', 'invalid_request', 'refused'];
/** A prompt with the added tool's results may fill this much of the window by our count. */
const PROMPT_SHARE = 0.85;

/** One model call of a caller's loop, as one exchange of the engine. The session is held only before and after it. */
export class LoopCall<Native> implements ModelCall<Native> {
  messages: readonly Native[] = [];
  readonly isErased = false;
  readonly isAside = false;
  readonly #engine: Engine;
  readonly #history: History<Native>;
  readonly #given: Message[];
  readonly #speaker: Speaker;
  readonly #added: AddedTool<Native>;
  /** The conversation that the call began in. If that is erased meanwhile, the call stores nothing more. */
  readonly #pin: Pin;
  /** For the messages of the last request. */
  #originalOf: Originals<Native> = () => undefined;
  /** Of each of the caller's items, when it passes its whole history. */
  #entryIds: readonly (string | null)[] = [];
  /** The last request, and the context that it was made from. */
  #sent!: { request: ModelRequest; branch: Branch };
  #failure?: ModelError;
  #statedWindow?: number;
  #hasEnded = false;

  constructor(
    private readonly scope: CallScope<Native>,
    pin: Pin | undefined,
  ) {
    const { host, trees, erasures, key, plan } = scope;
    // Housekeeping outlives the call, and some callers abort their signal as soon as they have the answer.
    this.#engine = host.engine(key, { verbatim: true });
    this.#history = readKnownHistory(trees.filesOf(key), plan.format, plan.messages);
    this.#given = this.#history.items.map(({ message }) => message);
    this.#speaker = speakerOf(systemText(this.#history), plan);
    this.#added = new AddedTool(scope);
    this.#pin = pin ?? erasures.pinForCall(key, this.#given, plan.messages);
  }

  get request(): ModelRequest {
    const request = withGivenArguments(this.#sent.request, this.#history, this.#originalOf);
    return { ...request, messages: [...request.messages, ...this.#added.tailMessages] };
  }

  get addedTools(): readonly ToolSpec[] {
    return this.#added.offered;
  }

  /** Resolves with this call if it is the conversation's own, and otherwise with the one that takes its place. */
  async begin(): Promise<ModelCall<Native>> {
    const { plan } = this.scope;
    const { items } = this.#history;
    const side = await this.#held(async (held): Promise<Side<Native> | 'erased' | undefined> => {
      const { session, erasures, trees } = held;
      if (this.#pin.isErased(session) || (await erasures.continuesErased(session, this.#given))) return 'erased';
      const path = plan.history === 'new' || plan.isAside ? undefined : (await trees.of(session)).follow(items);
      const found = await findSide(held, plan, { history: this.#history, speaker: this.#speaker, path });
      if (found) return found;

      await this.#store(held, path);
      this.#pin.bind(session);
      await this.#noteSpeaker(session);
      // A new message may have old results quoted before it.
      if (items.at(-1)?.message.role === 'user') await this.#noteCompactedEdits(held);
      await this.#retryWithheld(session);
      await this.#fit(held);
      return undefined;
    });
    if (side !== 'erased') return side ? sideCall(this.scope, this.#pin, side) : this;
    this.#pin.markErased();
    return erasedCall(this.scope, this.#pin);
  }

  async answerAdded(response: NativeAnswer<Native>): Promise<boolean> {
    if (this.addedTools.length === 0) return false;
    const { host } = this.scope;
    const items = this.#answerItems(response);
    const calls = items.flatMap(({ message }) => toolCalls(message));
    const own = calls.filter((call) => this.#added.isCalledBy(call));
    if (own.length === 0) return false;
    const hasFiles = this.#added.noteOpened(this.#sent, own);
    // The caller runs the other calls, and the next request shows what was opened.
    if (own.length < calls.length) return false;
    const isErased = await this.#held(async (held) => {
      if (this.#pin.isErased(held.session)) return true;
      await this.#store(held);
      await this.#noteCompactedEdits(held);
      return false;
    });
    if (isErased) return false;
    reportCall(this.scope, response.usage);
    const known = this.#added.tail.length;
    await this.#added.answer(items, own);
    this.messages = [...this.messages, ...this.#added.tail.slice(known).flatMap(({ native }) => native)];
    const { request } = this;
    const fits = countPrompt(request, host.use('tokenizer')) <= request.model.contextWindow * PROMPT_SHARE;
    return (fits && !hasFiles) || this.#showOpenedInPlace();
  }

  /** Makes the request again without the added tool's calls. False if the conversation has been erased. */
  #showOpenedInPlace(): Promise<boolean> {
    return this.#held(async (held) => {
      if (this.#pin.isErased(held.session)) return false;
      await this.#store(held);
      await this.#added.showInPlace(held.session);
      await this.#fit(held);
      return true;
    });
  }

  async recover(error: unknown): Promise<boolean> {
    const { host, key, plan } = this.scope;
    const { failure, parsed } = readFailure(host, plan, error);
    if (plan.signal?.aborted) return false;
    this.#failure = failure;
    if (!REJECTIONS.includes(failure.kind)) return false;
    const { request } = this.#sent;
    const models = host.find('models');
    // One error may be wrong. A window that was parsed here counts only if the `models` slot believes it.
    if (!parsed || !models?.noteOverflow) this.#statedWindow = failure.contextWindow ?? this.#statedWindow;
    try {
      if (this.#added.tail.length > 0) return await this.#showOpenedInPlace();
      if (parsed?.kind === 'overflow') await models?.noteOverflow?.(plan.model, request, parsed);
      return await this.#held(async (held) => {
        if (this.#pin.isErased(held.session)) return false;
        // Another call may have moved the session meanwhile.
        await this.#store(held);
        // With a smaller window, preparing the prompt again is the cure.
        const { contextWindow } = await modelFor(host, held.session, plan, this.#statedWindow);
        const hasLearned = contextWindow < request.model.contextWindow;
        if (!hasLearned && !(await this.#engine.recover(failure))) return false;
        await this.#fit(held);
        return true;
      });
    } catch (cause) {
      host.log.warn({ sessionKey: key }, `A rejected request could not be cured. ${messageOf(cause)}`);
      return false;
    }
  }

  checkCalls(messages: readonly Native[]): void {
    const { branch, request } = this.#sent;
    for (const call of readMessages(this.scope.plan.format, messages).flatMap(toolCalls))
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
    const isLastStep = await this.#held(async (held) => {
      const messages = await nativeAsStored(held.host, this.scope.key, held.format, answer.messages);
      const items = this.#answerItems({ ...answer, messages: [...messages] });
      // What said nothing by itself, such as an approval, was not stored with the call.
      if (this.scope.plan.history === 'new') items[0]?.native.unshift(...this.#history.rest);
      const said = items.map(({ message }) => message);
      const calls = said.flatMap(toolCalls);
      if (this.#pin.isErased(held.session)) {
        await held.erasures.noteCalls(this.scope.key, said);
        return false;
      }
      if (this.scope.plan.history === 'new') await append(held, items);
      else if (items.length > 0) await this.#storeAnswer(held, items);
      if (calls.some(({ name }) => RECALL_TOOLS.includes(name))) await this.#noteCompactedEdits(held);
      await this.#added.showInPlace(held.session);
      // The answer is stored, so the call has not failed whatever happens now.
      await this.#settle(held, answer.usage).catch((error: unknown) =>
        this.scope.host.log.warn({ sessionKey: this.scope.key }, `A call was not settled. ${messageOf(error)}`),
      );
      return calls.length === 0;
    });
    await endCall(this.scope, isLastStep);
  }

  fail(): Promise<void> {
    return this.#endUnanswered();
  }

  async #endUnanswered(usage?: Partial<Usage>): Promise<void> {
    if (this.#hasEnded) return;
    this.#hasEnded = true;
    const wasRejected = this.#failure?.kind === 'refused' || this.#failure?.kind === 'invalid_request';
    if (this.#failure?.retryable)
      this.scope.erasures.expectRetry(this.scope.key, this.#given, this.scope.plan.messages, this.#pin);
    await this.#held(async (held) => {
      if (this.#pin.isErased(held.session)) return;
      // A caller that sends only new messages cannot take one back, and the provider would reject every later call for it.
      if (wasRejected && this.scope.plan.history === 'new') await takeBack(held, this.#history.items);
      if (!usage && !this.#failure) reportCall(this.scope);
      await this.#engine.settle(usage, this.scope.plan.signal?.aborted ? 'aborted' : 'failed');
    }).catch(() => {});
    await endCall(this.scope, false);
  }

  #held<Result>(work: (held: Held<Native>) => Promise<Result>): Promise<Result> {
    const engine = this.#engine;
    const { format, model } = this.scope.plan;
    return engine.batch((session) =>
      work({ ...this.scope, engine, session, format, contextWindow: model.contextWindow }),
    );
  }

  async #noteSpeaker(session: Session): Promise<void> {
    const startsTurn = this.#history.items.at(-1)?.message.role === 'user';
    const speaker = !this.scope.plan.isProvisional && nextSpeaker(knownSpeaker(session), this.#speaker, startsTurn);
    if (speaker && session.row) await session.commit({ patch: { speaker } });
  }

  /** A message that was withheld and is sent again as the last one is given another try, and not answered unread. */
  async #retryWithheld({ branch }: Session): Promise<void> {
    const last = branch.at(-1)?.type === 'message' ? undefined : outgoingItems(branch).at(-1);
    if (last?.isWithheld) await this.#engine.rewind(last.entry.id);
  }

  async #settle({ host, session }: Held<Native>, usage: Partial<Usage> | undefined): Promise<void> {
    const sizes = measureFiles(this.#sent, usage, host.use('tokenizer'));
    if (sizes) await session.commit({ append: [fileSizesEntry(sizes)] });
    await this.#engine.settle(usage ?? {});
  }

  async #store(held: Held<Native>, path?: readonly Node[]): Promise<void> {
    const { items } = this.#history;
    if (this.scope.plan.isProvisional) await markSettled(held);
    if (this.scope.plan.history === 'new') await storeNew(held, items);
    else {
      this.#entryIds = await storeFull(held, items, { known: path, isReplayable: !this.scope.plan.isProvisional });
      await noteEdits(held, items, this.#entryIds);
    }
    if (!this.scope.plan.isProvisional) await settleBranch(held.session);
  }

  async #storeAnswer(held: Held<Native>, answer: readonly Item<Native>[]): Promise<void> {
    // Another loop may have settled the branch since this call began.
    if (this.scope.plan.isProvisional) await markSettled(held);
    await storeAnswer(held, this.#entryIds.at(-1), this.#history.items, answer);
  }

  async #noteCompactedEdits(held: Held<Native>): Promise<void> {
    if (this.scope.plan.history !== 'new') await noteCompactedEdits(held, this.#history.items, this.#entryIds);
  }

  async #fit({ session }: Held<Native>): Promise<void> {
    const { host, views, plan } = this.scope;
    const { format, thinkingLevel, view } = plan;
    const tools = [...(plan.tools ?? []), ...this.#added.available(session)];
    const history = this.#history;
    const model = {
      ...(await modelFor(host, session, plan, this.#statedWindow)),
      complete: (request: ModelRequest, options?: CallOptions) => this.#complete(request, options),
    };
    // A summary that starts meanwhile extends the previous request, in the caller's own form.
    this.#originalOf = originalsIn(outgoingItems(session.branch), format, history.items, this.#entryIds);
    // That request had the added tool if any earlier one did, and so must the summary's.
    await this.#added.offer(session, []);
    const request = await this.#engine.context({ model, tools, thinkingLevel, system: systemText(history) });
    this.#sent = { request, branch: session.branch };
    const { branch } = this.#engine.standIn(session) ?? session;
    const context = outgoingItems(branch);
    this.#originalOf = originalsIn(context, format, history.items, this.#entryIds);
    await this.#added.offer(session, context);
    if (!view) {
      const given = context.map(
        ({ entry, message, unshaped = message }, index) => entry.id === this.#entryIds[index] && unshaped,
      );
      const isAsGiven = isUntouched(request, history, given);
      this.messages = withNewestMarks(
        plan,
        history,
        isAsGiven ? plan.messages : toPrompt(format, request, history, this.#originalOf),
      );
      return;
    }
    // The view is cut from the caller's own messages, since those that a tap has changed cannot be matched with it.
    const untapped = { ...request, system: systemText(history), messages: outgoingMessages(branch) };
    const shown = await view(toPrompt(format, untapped, history, this.#originalOf), async (given) => {
      const summary = await views.condense(session, plan.model, readMessages(format, given));
      return summary ? written(format, summary) : [];
    });
    this.messages = (await prepareUnstored(this.scope, readHistory(format, shown))).messages;
  }

  #answerItems({ messages, content, usage, stopReason }: NativeAnswer<Native>): Item<Native>[] {
    return readHistory(this.scope.plan.format, messages).items.map((item) => {
      const { message } = item;
      if (message.role !== 'assistant') return item;
      const ending = stopReason ?? (toolCalls(message).length > 0 ? 'toolUse' : 'stop');
      const fields = { usage: { ...noUsage(), ...usage }, stopReason: ending, timestamp: 0 };
      return {
        ...item,
        message: assistantMessage(this.scope.plan.model, { ...fields, content: content ?? message.content }),
      };
    });
  }

  /** Housekeeping's call to the caller's model. */
  async #complete(given: ModelRequest, { signal }: CallOptions = {}): Promise<AssistantMessage> {
    const { format } = this.scope.plan;
    const extendsLast = given.cache !== undefined;
    const history = extendsLast ? this.#history : NO_HISTORY;
    const messages = [
      ...withNewestMarks(this.scope.plan, this.#history, toPrompt(format, given, history, this.#originalOf)),
    ];
    // The caller's settings hold for housekeeping too, and another level of thinking would miss the cache.
    // A summary can be asked for while this call's own request is still being made.
    const { thinkingLevel } = (extendsLast && this.#sent?.request) || this.scope.plan;
    const request = withGivenArguments({ ...given, thinkingLevel }, history, this.#originalOf);
    const addedTools = extendsLast ? this.addedTools : [];
    const chore = { messages, request, extendsLast, addedTools, maxOutputTokens: given.maxOutputTokens, signal };
    return doChore(this.scope.host, this.scope.plan, chore);
  }
}
