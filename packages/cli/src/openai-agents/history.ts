import type { LoopSession, ModelCall, NativeAnswer } from '@threadkeep/sdk';
import { FORMAT } from './format.js';
import { isCall, isInput, isResult, keyOf, withoutRunId } from './items.js';
import type { AgentItem } from './types.js';

/**
 * What a model's input is to a session.
 * - `own`: its conversation, carried on.
 * - `view`: made from its conversation, as by a handoff's input filter.
 * - `other`: another conversation, such as that of an agent used as a tool.
 */
export type Relation = 'own' | 'view' | 'other';

/** A model call of the session's own conversation, with its answer. */
export interface Answered {
  call: ModelCall<AgentItem>;
  input: readonly AgentItem[];
  answer: NativeAnswer<AgentItem>;
}

/** Bounds the answers that never come back. */
const MAX_WAITING = 4;

/** The SDK leaves a call without a result out of later prompts, with its reasoning. Messages and results always stay. */
const isLasting = (item: AgentItem): boolean => item.role !== undefined || isResult(item);
const lastingKeys = (items: readonly AgentItem[]): string[] => items.filter(isLasting).map(keyOf);
const startsWith = (keys: readonly string[], start: readonly string[]): boolean =>
  start.every((key, index) => key === keys[index]);

/** Where `added` begins among `stored`, or -1. A filter may have hidden some of it from the model. */
function startOf(added: readonly string[], stored: readonly string[]): number {
  const whole = stored.findIndex((_, start) => startsWith(added, stored.slice(start, start + added.length)));
  return whole >= 0 ? whole : stored.findLastIndex((key) => key === added[0]);
}

/**
 * A session's items. The model wrapper stores each step as it happens, and the SDK adds the same items
 * when the run ends. This matches the two, so that each item is stored once.
 */
export class History {
  /** Whether a model has been wrapped for it. */
  hasModel = false;
  /** Whether it has been read, as the SDK does at the start of a run. */
  wasRead = false;
  #items?: readonly AgentItem[];
  /** How many of the items `add` will not be given again. */
  #confirmed = 0;
  /** How many of them `read` has given out. */
  #shown = 0;
  /** Final answers and handoffs. A guardrail or an input filter may still drop one, so it is stored only when it comes back. */
  #waiting: Answered[] = [];

  constructor(readonly session: LoopSession) {}

  async read(): Promise<AgentItem[]> {
    const items = await this.#load();
    this.wasRead = true;
    this.#shown = items.length;
    return items.map(withoutRunId);
  }

  async add(added: readonly AgentItem[]): Promise<void> {
    if (added.length === 0) return;
    const keys = added.map(keyOf);
    await this.#finishWaiting(added);
    const items = this.#items && this.#items.length > this.#confirmed ? this.#items : await this.#load();
    const unconfirmed = items.slice(this.#confirmed).map(keyOf);
    const found = startOf(keys, unconfirmed);
    // What a failed run left stays. What else is unconfirmed was a guardrail's call, or a filter's addition.
    const kept = Math.max(this.#confirmed, this.#shown, items.findLastIndex(isResult) + 1);
    const start = found >= 0 ? this.#confirmed + found : Math.min(kept, items.length);
    const isStored = found >= 0 && startsWith(unconfirmed.slice(found), keys);
    await this.replace(isStored ? items : [...items.slice(0, start), ...added], start + added.length);
  }

  async replace(items: readonly AgentItem[], confirmed = items.length): Promise<void> {
    await this.session.store(FORMAT, items);
    this.#items = items;
    this.#confirmed = confirmed;
    this.#shown = Math.min(this.#shown, items.length);
  }

  async relationOf(input: readonly AgentItem[]): Promise<Relation> {
    await this.#finishWaiting(input);
    const items = this.#items ?? (await this.#load());
    const given = lastingKeys(input);
    const all = lastingKeys(items);
    if (given.length > all.length && startsWith(given, all)) return 'own';
    const keys = new Set(input.map(keyOf));
    const hasEveryCall = items.slice(this.#confirmed).every((item) => !isCall(item) || keys.has(keyOf(item)));
    if (hasEveryCall && startsWith(given, lastingKeys(items.slice(0, this.#confirmed)))) return 'own';
    // Another agent may be given the user's words, but not the answers.
    return items.some((item) => item.role !== 'user' && isLasting(item) && keys.has(keyOf(item))) ? 'view' : 'other';
  }

  /** Notes that a call of the session's own conversation has stored its input. */
  began(input: readonly AgentItem[]): void {
    let lasting = this.#items?.slice(0, this.#confirmed).filter(isLasting).length ?? 0;
    this.#confirmed = lasting === 0 ? 0 : input.findIndex((item) => isLasting(item) && --lasting === 0) + 1;
    this.#items = input;
  }

  /** An answer is stored at once if a tool will run because of it, or if no SDK is going to add it. */
  async answered(answered: Answered, runsTools: boolean): Promise<void> {
    if (runsTools || !this.wasRead) return this.#finish(answered);
    this.#waiting = [...this.#waiting, answered].slice(-MAX_WAITING);
  }

  /** The items, once they have the tool steps that only this view had. */
  async withStepsOf(view: readonly AgentItem[]): Promise<readonly AgentItem[]> {
    const items = this.#items ?? [];
    const known = new Set(items.map(keyOf));
    const first = view.findIndex((item) => (isCall(item) || isResult(item)) && !known.has(keyOf(item)));
    if (first < 0) return items;
    const start = isResult(view[first] ?? {}) ? first : view.slice(0, first).findLastIndex(isInput) + 1;
    const all = [...items, ...view.slice(start)];
    await this.replace(all, this.#confirmed);
    return all;
  }

  async #finishWaiting(items: readonly AgentItem[]): Promise<void> {
    const accepted = this.#waiting.findLast(({ answer }) => {
      const last = answer.messages.at(-1);
      // A call's id is unique. The same text may have been said before.
      return last && (isCall(last) ? items : items.slice(-1)).some((item) => keyOf(item) === keyOf(last));
    });
    if (!accepted) return;
    this.#waiting = [];
    await this.#finish(accepted);
  }

  async #finish({ call, input, answer }: Answered): Promise<void> {
    await call.finish(answer);
    this.#items = [...input, ...answer.messages];
  }

  async #load(): Promise<AgentItem[]> {
    const stored = await this.session.read(FORMAT);
    const known = this.#items;
    // A read in the middle of a run confirms nothing, since the SDK has yet to add that run's items.
    const isKnown = known?.length === stored.length && startsWith(stored.map(keyOf), known.map(keyOf));
    if (!isKnown) this.#confirmed = stored.length;
    this.#items = stored;
    return stored;
  }
}
