import { AsyncLocalStorage } from 'node:async_hooks';
import {
  type AgentItem,
  FORMAT,
  isResult,
  type Items,
  type RunContext,
  withoutRunId,
} from '@threadkeep/formats/openai-agents';
import type { LoopSession } from '@threadkeep/sdk';
import { mapLeaves } from '@threadkeep/util';
import { Run } from './run.js';

/** A run that the SDK has announced by reading the session. */
interface Started {
  runs: Runs;
  run?: Run;
}

/** The SDK gives no sign when a run fails, so each list of runs is bounded. */
const MAX_RUNS = 8;
const withLatest = <Value>(values: readonly Value[], latest: Value): Value[] => [latest, ...values].slice(0, MAX_RUNS);

/**
 * The SDK gives a session the run's context, but a model nothing. So the read that starts a run also marks its
 * asynchronous flow, in which the model is called. The flow can outlive the run, and must not keep its history.
 */
const flow = new AsyncLocalStorage<WeakRef<Started>[]>();

function openInFlow(): Started[] {
  const marks = (flow.getStore() ?? []).flatMap((mark) => mark.deref() ?? []);
  return marks.filter(({ run }) => run && !run.isOver);
}

/** Tells to which run of one session object a model call or an added item belongs. */
export class Runs {
  /** Whether a model has been wrapped for it. */
  hasModel = false;
  /** Whether it has been read, as the SDK does at the start of a run. */
  wasRead = false;
  #hasSeenContext = false;
  /** Latest first. An app may use one context for several runs, and the SDK reads again when it resumes one. */
  readonly #byContext = new WeakMap<RunContext, Started[]>();
  /** Latest first, for calls outside a marked flow: those of a resumed run, or of one that was given no session. */
  #recent: Run[] = [];
  readonly #unannounced = new WeakSet<Run>();
  readonly #sessionless = new WeakSet<Run>();

  constructor(readonly session: LoopSession) {}

  /** Must not wait for anything before it marks the flow, or the mark would not reach the SDK. */
  async read(context?: RunContext): Promise<AgentItem[]> {
    this.wasRead = true;
    if (!context) return (await this.session.read(FORMAT)).map(withoutRunId);
    this.#hasSeenContext = true;
    const started: Started = { runs: this };
    flow.enterWith(withLatest(flow.getStore() ?? [], new WeakRef(started)));
    this.#byContext.set(context, withLatest(this.#byContext.get(context) ?? [], started));
    const session = this.session.pin();
    // Another process's erasure shows only in a conversation that exists. A resumed run must not start one again.
    const isResumed = (context.usage?.requests ?? 0) > 0;
    const stored = await (isResumed ? session.read(FORMAT) : session.update(FORMAT, (items) => items));
    const history = stored.map(withoutRunId);
    started.run = this.#note(new Run(session, history));
    // The app's filters may change them in place.
    return mapLeaves(history) as AgentItem[];
  }

  async add(given: Items, context?: RunContext): Promise<void> {
    if (given.length === 0) return;
    const added = await this.session.asStored(FORMAT, given);
    const announced = this.#runsOf(context);
    const unannounced = this.#recent.filter((run) => this.#unannounced.has(run));
    const run = [...announced, ...unannounced].find((each) => each.made(added)) ?? announced[0];
    if (run) await run.add(added);
    else await this.session.update(FORMAT, (items) => [...items, ...added]);
    this.#recent = this.#recent.filter(({ isOver }) => !isOver);
  }

  /** Changes the conversation. A run can change only the one that it began in. */
  async change(edit: (items: AgentItem[]) => Items, context?: RunContext): Promise<void> {
    const runs = this.#runsOf(context);
    const { session } = runs.find(({ hasAnswers }) => hasAnswers) ?? runs[0] ?? this;
    await session.update(FORMAT, edit);
  }

  /** The run that a model call is made in, if any. */
  async runOf(input: Items): Promise<Run | undefined> {
    const current = this.#current();
    const open = [...(current ? [current] : []), ...this.#recent];
    const known = open.find((run) => run.leadsTo(input)) ?? current;
    if (known) return known;
    // An app's own wrapper around the session can keep the mark from the SDK.
    const announced = this.#hasSeenContext ? open.filter((run) => !this.#unannounced.has(run)) : [];
    const related = announced.find((run) => run.relationOf(input) !== 'other');
    return related ?? this.#adopt(input);
  }

  /** Whether no SDK is going to add the run's answer, because only the model knows the session. */
  isSessionless(run: Run): boolean {
    return this.#sessionless.has(run);
  }

  /** Makes a run for a call that no read has announced. */
  async #adopt(input: Items): Promise<Run | undefined> {
    const isResumed = isResult(input.at(-1) ?? {});
    if (this.#hasSeenContext && !isResumed) return undefined;
    // The app may have given `run` another object for the same session.
    const sibling = openInFlow().find(({ runs }) => runs.session.key === this.session.key);
    if (sibling?.run && !isResumed) {
      sibling.runs.hasModel = true;
      return this.#note(sibling.run);
    }
    const session = this.session.pin();
    const history = (await session.read(FORMAT)).map(withoutRunId);
    const run = new Run(session, history);
    if ((this.#hasSeenContext && history.length === 0) || run.relationOf(input) === 'other') return undefined;
    this.#unannounced.add(run);
    if (!this.wasRead && !isResumed) this.#sessionless.add(run);
    return this.#note(run);
  }

  #note(run: Run): Run {
    this.#recent = withLatest(this.#recent, run).filter(({ isOver }) => !isOver);
    return run;
  }

  /** The open run in whose flow this code runs. */
  #current(): Run | undefined {
    return openInFlow().find(({ runs }) => runs === this)?.run;
  }

  /** The runs with this context, the likeliest first. The SDK may add more to one that has its final answer. */
  #runsOf(context: RunContext | undefined): Run[] {
    const runs = ((context && this.#byContext.get(context)) ?? []).flatMap(({ run }) => run ?? []);
    const open = runs.filter(({ isOver }) => !isOver);
    const current = this.#current();
    if (current && open.includes(current)) return [current, ...open];
    return runs[0]?.isOver ? runs.slice(0, 1) : open;
  }
}
