import {
  type AgentItem,
  FORMAT,
  isCall,
  isInput,
  isResult,
  isStep,
  type Items,
  keyOf,
  saidIn,
} from '@threadkeep/formats/openai-agents';
import type { LoopSession, ModelCall, NativeAnswer } from '@threadkeep/sdk';
import { hasItem, isLasting, joined, lengthOf, newSteps, spanOf, startsWith, withMissingCalls } from './match.js';

/**
 * What a model's input is to a run.
 * - `own`: its conversation, carried on.
 * - `view`: made from its conversation, as by a handoff's input filter.
 * - `other`: another conversation, such as that of an agent used as a tool.
 */
export type Relation = 'own' | 'view' | 'other';

/** A model call that is not finished yet, with its answer. */
interface Answered {
  call: ModelCall<AgentItem>;
  answer: NativeAnswer<AgentItem>;
  /** Ends the call if the answer does not come back. Until then it keeps the whole history in memory. */
  timer?: NodeJS.Timeout;
}

/** How long a call waits for the SDK to accept its answer. The SDK gives no sign when it drops one. */
const ANSWER_GRACE_MS = 2000;

/** Ends a call whose answer is not stored. It was paid for all the same. */
export function countOnly({ call, answer }: Answered): Promise<void> {
  return call.finish({ messages: [], usage: { ...answer.usage, isCostOnly: true } });
}

/**
 * One run of the SDK. Its model calls are provisional, each on the history that the run began with. Its items join
 * the session in two steps: those up to a tool's result as soon as a model is sent it, and all when the SDK adds them.
 */
export class Run {
  /** What its calls have shown after the history, and the SDK has not added. */
  #own: Items = [];
  /** The part of that which is in the session already. */
  #kept: Items = [];
  /** Final answers and handoffs. A guardrail or an input filter may still drop one, so it is stored only when it comes back. */
  #waiting: Answered[] = [];
  /** The last item that the SDK added. */
  #lastAdded?: AgentItem;

  /** @param session Pinned, so that nothing of the run outlives an erasure. */
  constructor(
    readonly session: LoopSession,
    private history: Items,
  ) {}

  get items(): Items {
    return [...this.history, ...this.#own];
  }

  /** Whether the SDK has added its final answer. */
  get isOver(): boolean {
    return this.#lastAdded?.role === 'assistant';
  }

  get hasAnswers(): boolean {
    return this.#waiting.length > 0 || this.#own.some(isStep);
  }

  /** Whether a model's input ends with the result of one of this run's calls. */
  leadsTo(input: Items): boolean {
    const last = input.at(-1);
    if (!last || !isResult(last)) return false;
    const recent = [...this.#own, ...this.#waiting.flatMap(({ answer }) => answer.messages), this.#lastAdded ?? {}];
    return recent.some(({ callId }) => callId === last.callId);
  }

  /** Whether items that are being added came from this run's calls. */
  made(added: Items): boolean {
    return this.#acceptedIn(added) !== undefined || added.some((item) => isStep(item) && hasItem(this.#own, item));
  }

  relationOf(input: Items): Relation {
    const keys = new Set(input.map(keyOf));
    const isShown = (item: AgentItem): boolean => keys.has(keyOf(item));
    const hasHistory = this.history.some(isLasting);
    // Without a history, any conversation would pass for the run's own.
    if (!hasHistory && this.#isJudgedIn(input)) return 'other';
    const hasEveryStep = this.#own.filter(isStep).every(isShown);
    if (hasEveryStep && startsWith(input.filter(isLasting), this.history.filter(isLasting))) return 'own';
    // Another agent may be given one of the user's messages, but not several, nor an answer.
    const said = new Set(this.items.filter(({ role }) => role === 'user').map(keyOf));
    if (input.filter((item) => said.has(keyOf(item))).length > 1) return 'view';
    if (this.items.some((item) => item.role !== 'user' && (item.role || isStep(item)) && isShown(item))) return 'view';
    // The steps so far may be those of a guardrail's agent, and the main agent's must be compacted too.
    const isToolRunning = this.#own.findLastIndex(isCall) > this.#own.findLastIndex(isResult);
    return !hasHistory && !isToolRunning && input.some(isStep) ? 'view' : 'other';
  }

  /** Takes in the input of a call that is about to be made. */
  async advance(input: Items, relation: 'own' | 'view'): Promise<void> {
    if (relation === 'own') {
      const length = lengthOf(this.history, input);
      await this.#replaceHistory(input.slice(0, length));
      this.#own = input.slice(length);
    } else {
      await this.#restoreCalls(input);
      this.#own = [...this.#own, ...newSteps(input, this.history, this.#own)];
    }
    const steps = this.#own.slice(0, this.#own.findLastIndex(isResult) + 1);
    if (steps.length > 0 && !startsWith(this.#kept, steps)) await this.#keep(steps);
  }

  /** Stores an answer now. */
  async accept({ call, answer, timer }: Answered): Promise<void> {
    clearTimeout(timer);
    await call.finish(answer);
    this.#own = [...this.#own, ...answer.messages];
  }

  /** Stores an answer if it comes back. After the wait its call has ended, and `add` stores it. */
  holdBack(answered: Answered): void {
    const timer = setTimeout(() => void countOnly(answered).catch(() => {}), ANSWER_GRACE_MS).unref();
    this.#waiting.push({ ...answered, timer });
  }

  /** Stores the waiting answer that has come back among these items, if any. */
  async acceptFrom(items: Items): Promise<void> {
    const accepted = this.#acceptedIn(items);
    if (!accepted) return;
    this.#waiting = this.#waiting.filter((answered) => answered !== accepted);
    await this.accept(accepted);
  }

  /** Takes back what a failed call stored, except the steps that led to a tool's result. */
  takeBack(): Promise<void> {
    return this.#keep(this.#kept);
  }

  /** Puts what the SDK adds at the end of the session, in place of what was kept of it. */
  async add(added: Items = this.#own): Promise<void> {
    const accepted = this.#acceptedIn(added);
    for (const dropped of this.#waiting.filter((answered) => answered !== accepted)) await countOnly(dropped);
    await this.acceptFrom(added);
    // Of a streamed run that failed, the SDK adds only the input.
    const isOnlyInput = added.every((item) => isInput(item) && !isResult(item));
    if (isOnlyInput && this.#kept.length > 0 && added.every((item) => hasItem(this.#kept, item))) return;
    await this.session.update(FORMAT, (items) => {
      const span = spanOf(this.#kept, items);
      return joined(span ? items.toSpliced(span.start, span.length) : items, added);
    });
    this.history = joined(this.history, added);
    this.#lastAdded = added.at(-1);
    this.#own = [];
    this.#kept = [];
    this.#waiting = [];
  }

  /** An output guardrail's agent is given the answer as a user's words. */
  #isJudgedIn(input: Items): boolean {
    const asked = input.filter(({ role }) => role === 'user').map(saidIn);
    const answers = this.#waiting.flatMap(({ answer }) => answer.messages.filter(({ role }) => role).map(saidIn));
    return answers.some((answer) => answer !== '' && asked.some((text) => text.includes(answer)));
  }

  #acceptedIn(items: Items): Answered | undefined {
    return this.#waiting.findLast(({ answer }) => {
      const last = answer.messages.at(-1);
      // A call's id is unique. The same text may have been said before.
      return last && hasItem(isCall(last) ? items : items.slice(-1), last);
    });
  }

  async #keep(steps: Items): Promise<void> {
    await this.session.update(FORMAT, (items) => {
      const span = spanOf(this.#kept, items);
      this.#kept = steps;
      return span ? items.toSpliced(span.start, span.length, ...steps) : [...items, ...steps];
    });
  }

  /** The SDK sends no call that never got a result. Were it kept, the session and its prompts would be two branches for good. */
  async #replaceHistory(sent: Items): Promise<void> {
    const read = this.history;
    if (sent.length === read.length) return;
    // A filter may have changed a result for this one agent.
    const results = new Map(read.filter(isResult).map((item) => [keyOf(item), item]));
    const history = sent.map((item) => results.get(keyOf(item)) ?? item);
    this.history = history;
    await this.session.update(FORMAT, (items) =>
      startsWith(items, read) ? [...history, ...items.slice(read.length)] : items,
    );
  }

  async #restoreCalls(input: Items): Promise<void> {
    const restored = withMissingCalls(this.history, input);
    if (restored.length === this.history.length) return;
    this.history = restored;
    await this.session.update(FORMAT, (items) => withMissingCalls(items, input));
  }
}
