// Calls that are answered and accounted, and that neither move the conversation nor start its housekeeping.
import { checkNotStopped, isTapped } from '@threadkeep/conventions';
import {
  type CallPlan,
  type EntryDraft,
  type Message,
  type ModelCall,
  modelName,
  type ModelRequest,
  type Snapshot,
  type Usage,
} from '@threadkeep/sdk';
import { asPlainText, countMessages, countPrompt, findCut, noUsage, textOf } from '@threadkeep/transcript';
import { hashOf } from '@threadkeep/util';
import { nativeAsStored } from './as-stored.js';
import { type Pin, runningTurn } from './erasures.js';
import { type History, type Item, readHistory, readMessages, systemText } from './items.js';
import { modelFor, readFailure } from './model.js';
import { isUntouched, type Original, type Originals, toPrompt, withNewestMarks } from './prompt.js';
import type { Parts } from './session.js';

/** A prompt may fill this much of the window by our count. Each overflow halves it. */
const PROMPT_SHARE = 0.9;
const MAX_OVERFLOWS = 3;
/** The cut in a prompt that is too large moves by this share of its limit, and leaves room for a summary. */
const STRIDE_SHARE = 0.4;
const SUMMARY_STRIDES = 0.5;
const WITHOUT_ADDED_TOOLS = { addedTools: [], answerAdded: async () => false };

/** One call, and what it works with. */
export type CallScope<Native> = Parts & { name: string; key: string; plan: CallPlan<Native> };

/** Lets the plugins store what they must, since the process may be stopped as soon as the caller has the answer. */
export async function endCall(
  { host, key }: Pick<CallScope<never>, 'host' | 'key'>,
  isLastStep: boolean,
): Promise<void> {
  await host.call('endCall', { sessionKey: key, isLastStep }).catch(() => {});
}

/** A call that was stopped or broke off is billed too. It has no `usage`, and counts as one that was not reported. */
export function reportCall<Native>({ host, key, plan }: CallScope<Native>, usage?: Partial<Usage>): void {
  const paid = { model: modelName(plan.model), usage: { ...noUsage(), ...usage } };
  host.emit({ type: 'modelCalled', sessionKey: key, purpose: 'turn', ...paid });
}

/** The conversation as its own calls show it, for a side call that goes on from its end. */
export interface Shared<Native> {
  messages: readonly Message[];
  originalOf: Originals<Native>;
  /** How many of the caller's items these stand for. */
  items: number;
}

/** A request, and the same in the caller's format. */
export type Prepared<Native> = Pick<ModelCall<Native>, 'messages' | 'request'>;

/** The oldest messages as a summary that needs no model, if the request has more than `maxTokens`. */
async function fitted(parts: Parts, session: Snapshot, request: ModelRequest, maxTokens: number): Promise<Message[]> {
  const tokenizer = parts.host.use('tokenizer');
  const messages = [...request.messages];
  await tokenizer.prime?.(messages);
  const tokens = countPrompt(request, tokenizer);
  if (tokens <= maxTokens) return messages;
  // Nothing remembers the last cut. Measured from the start in strides, it stays put as a sub-agent's history grows, so the cache holds.
  const stride = maxTokens * STRIDE_SHARE;
  const dropped = (Math.ceil((tokens - maxTokens) / stride) + SUMMARY_STRIDES) * stride;
  const tail = { keepTokens: countMessages(messages, tokenizer) - dropped, maxTokens };
  const cut = findCut(messages, tail, (message) => tokenizer.countMessage(message));
  const summary = await parts.views.condense(session, request.model, messages.slice(0, cut));
  return summary ? [summary, ...messages.slice(cut)] : messages;
}

/** What the plugins make of a history that is not stored. */
export async function prepareUnstored<Native>(
  scope: CallScope<Native>,
  history: History<Native>,
  { shared, share }: { shared?: Shared<Native>; share?: number } = {},
): Promise<Prepared<Native>> {
  const { host, key, plan } = scope;
  const { format, tools = [] } = plan;
  const first = shared?.items ?? 0;
  const own = new Map<Message, Original<Native>>(
    history.items.slice(first).map(({ message, native }, index) => [message, { native, position: first + index }]),
  );
  const originalOf: Originals<Native> = (message) => own.get(message) ?? shared?.originalOf(message);
  const session = await host.read(key);
  const messages = [...(shared?.messages ?? []), ...own.keys()];
  // No thinking of a side call is stored, and a round of tool calls that lacks it cannot go on with thinking.
  const thinkingLevel = messages.at(-1)?.role === 'toolResult' ? undefined : plan.thinkingLevel;
  const model = await modelFor(host, session, plan);
  const given: ModelRequest = { model, system: systemText(history), tools, messages, thinkingLevel };
  if (share) given.messages = await fitted(scope, session, given, model.contextWindow * share);
  if (shared && !thinkingLevel) given.cache = { key: hashOf(session.row?.sessionId) };
  const route = { ...(await host.resolve(key)), verbatim: true };
  const request = await host.call('prepareContext', given, { route, session });
  const isAsGiven = history.given && !shared && isUntouched(request, history, messages);
  if (isAsGiven && history.given) return { request, messages: history.given };
  return { request, messages: withNewestMarks(plan, history, toPrompt(format, request, history, originalOf)) };
}

/** The engine does this for a call of the conversation itself. */
async function checkMayCall<Native>({ host, key, plan }: CallScope<Native>): Promise<void> {
  if (!isTapped(host, 'beforeModelCall')) return;
  const route = { ...(await host.resolve(key)), verbatim: true };
  await checkNotStopped(host, { route, session: await host.read(key), model: plan.model });
}

/** Whether the session can be charged. A side call does not start one. */
async function hasAccount<Native>({ host, key }: CallScope<Native>, pin: Pin): Promise<boolean> {
  const row = await host.use('storage').get(key);
  return row !== undefined && !pin.isErased({ row });
}

/** How a side call stands to its conversation. */
export interface Side<Native> {
  history: History<Native>;
  shared?: Shared<Native>;
  /** For a call that must be kept beside the conversation, the entry that does so. */
  entryFor?(answer: readonly Item<Native>[]): EntryDraft | undefined;
}

/** A call beside the conversation, such as a title's or a sub-agent's. */
export async function sideCall<Native>(
  scope: CallScope<Native>,
  pin: Pin,
  side: Side<Native>,
): Promise<ModelCall<Native>> {
  const { host, key, plan } = scope;
  await checkMayCall(scope);
  let overflows = 0;
  let isOver = false;
  let wasRejected = false;
  let { shared } = side;
  const prepare = (): Promise<Prepared<Native>> =>
    prepareUnstored(scope, side.history, { shared, share: PROMPT_SHARE / 2 ** overflows });
  const call: ModelCall<Native> = {
    ...(await prepare()),
    ...WITHOUT_ADDED_TOOLS,
    isErased: false,
    isAside: true,
    checkCalls() {},
    async fail() {
      if (isOver || wasRejected) return;
      isOver = true;
      if (await hasAccount(scope, pin).catch(() => false)) reportCall(scope);
      await endCall(scope, false);
    },
    async recover(error) {
      wasRejected = !plan.signal?.aborted;
      const refused = call.messages.length;
      const { kind } = readFailure(host, plan, error).failure;
      if (kind === 'invalid_request' && shared && shared === side.shared) {
        // The conversation's thinking, files and calls may not be valid under this call's prompt and tools.
        shared = { ...shared, messages: shared.messages.map(asPlainText).filter((each) => textOf(each).trim()) };
        Object.assign(call, await prepare());
        return true;
      }
      if (kind !== 'overflow') return false;
      while (overflows < MAX_OVERFLOWS && call.messages.length >= refused) {
        overflows++;
        Object.assign(call, await prepare());
      }
      return call.messages.length < refused;
    },
    async finish({ messages, usage }) {
      isOver = true;
      if (!(await hasAccount(scope, pin))) return;
      reportCall(scope, usage);
      const entry = side.entryFor?.(
        readHistory(plan.format, await nativeAsStored(host, key, plan.format, messages)).items,
      );
      if (entry)
        await host.engine(key).batch(async (session) => pin.isErased(session) || session.commit({ append: [entry] }));
      await endCall(scope, false);
    },
  };
  return call;
}

/** A step of a turn whose conversation was erased. The turn may end, but the model is sent nothing from before it. */
export async function erasedCall<Native>(scope: CallScope<Native>, pin: Pin): Promise<ModelCall<Native>> {
  const { erasures, key, plan } = scope;
  await checkMayCall(scope);
  const whole = readHistory(plan.format, (await plan.view?.(plan.messages, async () => [])) ?? plan.messages);
  const instructions = whole.instructions.map((instruction) => ({ ...instruction, position: 0 }));
  const turn = { instructions, items: runningTurn(whole.items, ({ message }) => message), rest: whole.rest };
  const messages = whole.items.map(({ message }) => message);
  let isAnswered = false;
  return {
    ...(await prepareUnstored(scope, turn)),
    ...WITHOUT_ADDED_TOOLS,
    isErased: true,
    isAside: false,
    checkCalls() {},
    recover: async () => false,
    finish(answer) {
      isAnswered = true;
      return erasures.noteCalls(key, readMessages(plan.format, answer.messages));
    },
    async fail() {
      if (!isAnswered) erasures.expectRetry(key, messages, plan.messages, pin);
    },
  };
}
