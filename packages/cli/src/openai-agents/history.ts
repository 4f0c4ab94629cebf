import type { LoopSession, ModelCall, NativeAnswer } from '@threadkeep/sdk';
import { FORMAT } from './format.js';
import { isCall, isResult, isStep, keyOf, withoutRunId } from './items.js';
import { newSteps, startOf, startsWith } from './match.js';
import { withoutNewMedia } from './rejected.js';
import { noteRun, openRun } from './runs.js';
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
const awaitsTool = (items: readonly AgentItem[]): boolean =>
  items.findLastIndex(isCall) > items.findLastIndex(isResult);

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
  /** Whether it was read since the last step. Then the next call may be that of a new run. */
  #mayBeNewRun = false;
  /** The keys of what the app added during the run. The run is not shown it, though no filter hides it. */
  #notes = new Set<string>();
  /** What the app added since the last call began, which that call's answer must not displace. */
  #late?: { at: number; items: AgentItem[] };
  #writes: Promise<unknown> = Promise.resolve();
  /** Final answers and handoffs. A guardrail or an input filter may still drop one, so it is stored only when it comes back. */
  #waiting: Answered[] = [];

  constructor(readonly session: LoopSession) {}

  async read(): Promise<AgentItem[]> {
    const items = await this.#inTurn(() => this.#load());
    this.wasRead = true;
    this.#mayBeNewRun = true;
    return this.#kept(items).map(withoutRunId);
  }

  async add(added: readonly AgentItem[]): Promise<void> {
    if (added.length === 0) return;
    await this.#inTurn(async () => {
      await this.#finishWaiting(added);
      const items = this.#items ?? [];
      const found = startOf(added, items.slice(this.#confirmed));
      if (found < 0) return this.#addNew(added);
      const start = this.#confirmed + found;
      const isStored = startsWith(items.slice(start).map(keyOf), added.map(keyOf));
      this.#notes.clear();
      await this.replace(isStored ? items : [...items.slice(0, start), ...added], start + added.length);
    });
  }

  async replace(items: readonly AgentItem[], confirmed = items.length): Promise<void> {
    await this.session.store(FORMAT, items);
    this.#set(items, confirmed);
  }

  /** Takes back the input of a call that failed. */
  failed(input: readonly AgentItem[], wasRejected: boolean): Promise<void> {
    return this.#inTurn(async () => {
      const items = await this.#load();
      const isAsLeft = items.length === input.length && startsWith(items.map(keyOf), input.map(keyOf));
      if (!isAsLeft) return;
      const kept = this.#kept(items);
      await this.replace(wasRejected ? withoutNewMedia(kept, this.#confirmed) : kept, this.#confirmed);
    });
  }

  /** The items less those that the app added during the run. */
  withoutNotes(items: readonly AgentItem[]): readonly AgentItem[] {
    return items.filter((item) => !this.#notes.has(keyOf(item)));
  }

  async relationOf(input: readonly AgentItem[]): Promise<Relation> {
    await this.#finishWaiting(input);
    const items = this.#items ?? (await this.#load());
    const given = lastingKeys(input);
    const all = lastingKeys(items);
    if (given.length > all.length && startsWith(given, all)) return 'own';
    const keys = new Set(input.map(keyOf));
    const hasEveryCall = items.slice(this.#confirmed).every((item) => !isCall(item) || keys.has(keyOf(item)));
    if ((hasEveryCall || this.#mayBeNewRun) && startsWith(given, lastingKeys(items.slice(0, this.#confirmed))))
      return 'own';
    // Another agent may be given the user's words, but not the answers.
    const isAnswer = (item: AgentItem): boolean => item.role !== 'user' && (isLasting(item) || isStep(item));
    return items.some((item) => isAnswer(item) && keys.has(keyOf(item))) ? 'view' : 'other';
  }

  /** Notes that a call of the session's own conversation stores its input. */
  began(input: readonly AgentItem[]): void {
    let lasting = this.#items?.slice(0, this.#confirmed).filter(isLasting).length ?? 0;
    this.#set(input, lasting === 0 ? 0 : input.findIndex((item) => isLasting(item) && --lasting === 0) + 1);
    this.#notes.clear();
    this.#late = undefined;
    this.#mayBeNewRun = false;
  }

  /** An answer is stored at once if a tool will run because of it, or if no SDK is going to add it. */
  async answered(answered: Answered, runsTools: boolean): Promise<void> {
    if (runsTools || !this.wasRead) return this.#inTurn(() => this.#finish(answered));
    this.#waiting = [...this.#waiting, answered].slice(-MAX_WAITING);
  }

  /** The items, once they have the tool steps that only this view had. */
  async withStepsOf(view: readonly AgentItem[]): Promise<readonly AgentItem[]> {
    const stored = this.#items ?? [];
    const items = this.#mayBeNewRun ? this.#kept(stored) : stored;
    const all = [...items, ...newSteps(view, items, this.#confirmed)];
    this.#late = undefined;
    this.#mayBeNewRun = false;
    if (items.length < stored.length || all.length > items.length) await this.replace(all, this.#confirmed);
    return all;
  }

  /** What stays if the run under way goes no further: of its items, those that lead up to a tool's result. */
  #kept(items: readonly AgentItem[]): readonly AgentItem[] {
    return items.slice(0, Math.max(this.#confirmed, items.findLastIndex(isResult) + 1));
  }

  /** Adds items that no call has stored. */
  async #addNew(added: readonly AgentItem[]): Promise<void> {
    const items = await this.#load();
    const at = this.#confirmed;
    const isToolRunning = awaitsTool(items.slice(at)) && !added.some(isResult);
    const owner = openRun(this.session.key, items)?.owner.deref();
    if (isToolRunning && owner && owner !== this) return owner.add(added);
    // Only a run that is under way, or an answer that waits, can displace them.
    if (at < items.length || this.#late) {
      for (const item of added) this.#notes.add(keyOf(item));
      this.#late = { at: this.#late?.at ?? at, items: [...(this.#late?.items ?? []), ...added] };
    }
    // They go before the run, as in the SDK's own sessions, and so never between a call and its result.
    if (isToolRunning) return this.replace(items.toSpliced(at, 0, ...added), at + added.length);
    await this.replace([...this.#kept(items), ...added]);
  }

  /** Tools that run side by side may each add items. */
  #inTurn<Result>(work: () => Promise<Result>): Promise<Result> {
    const result = this.#writes.then(work);
    this.#writes = result.catch(() => {});
    return result;
  }

  #set(items: readonly AgentItem[], confirmed: number): void {
    this.#items = items;
    this.#confirmed = confirmed;
    noteRun(this.session.key, items, { start: confirmed, owner: new WeakRef(this) });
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
    const items = [...input, ...answer.messages];
    const late = this.#late;
    this.#late = undefined;
    if (late) await this.replace(items.toSpliced(late.at, 0, ...late.items), late.at + late.items.length);
    else this.#set(items, this.#confirmed);
  }

  async #load(): Promise<AgentItem[]> {
    const stored = await this.session.read(FORMAT);
    const known = this.#items;
    // A read in the middle of a run confirms nothing, since the SDK has yet to add that run's items.
    const isKnown = known?.length === stored.length && startsWith(stored.map(keyOf), known.map(keyOf));
    if (!isKnown) this.#confirmed = openRun(this.session.key, stored)?.start ?? stored.length;
    this.#items = stored;
    return stored;
  }
}
