import { setTimeout as sleep } from 'node:timers/promises';
import { shownText, Sources } from '@threadkeep/eval';
import { REREAD } from './workloads.js';

const TOOL_MS = 100;
/** A library may add a date or the like to the user's text. */
const DECORATION_CHARS = 100;

const said = (content) => ({ role: 'user', content });
const made = ({ text, calls }) => ({
  role: 'assistant',
  content: [{ type: 'text', text }, ...calls.map(({ args }) => ({ type: 'toolCall', arguments: args }))],
});

/** Where the conversation stands: what the model says next, and what its tools return. */
export class Script {
  turnIndex = -1;
  /** The longest that a turn has stood between two of its steps, or before the first or after the last. */
  longestStepMs = 0;
  /** The recorded steps that were asked for, and those of them whose request lacked something that they used. */
  stepsAsked = 0;
  misses = 0;
  #sources = new Sources();
  /** One object for each text, so that it is looked through once. */
  #shown = new Map();
  #hasMissed = false;
  #steps = [];
  #calls;
  #unrun = [];
  #lastStepAt = 0;

  constructor(turns) {
    this.turns = turns;
  }

  beginTurn() {
    this.#steps = [...this.turns[++this.turnIndex].steps];
    this.#sources.add(said(this.turns[this.turnIndex].text));
    this.#calls = undefined;
    this.#lastStepAt = performance.now();
  }

  /** Whether the turn was played to its end. */
  endTurn() {
    this.#timeStep();
    return this.#steps.splice(0).length === 0 && this.#unrun.splice(0).length === 0;
  }

  /**
   * The next step, if the request ends with what that step answers. Housekeeping ends with something else,
   * also when it repeats the whole conversation before that.
   */
  takeStep(messages) {
    const last = messages.at(-1);
    const { text } = this.turns[this.turnIndex];
    const after = last.text.length - last.text.lastIndexOf(text) - text.length;
    const isNext = this.#calls
      ? this.#calls.some(({ id }) => id === last.callId)
      : last.role === 'user' && last.text.includes(text) && after < DECORATION_CHARS;
    if (!isNext || this.#steps.length === 0) return undefined;
    this.#timeStep();
    const step = this.#reread(messages) ?? this.#recordedStep();
    this.#calls = step.calls;
    this.#unrun.push(...step.calls);
    return step;
  }

  /** A step that fetches what the next one uses and the request lacks, if anything. */
  #reread(messages) {
    if (this.#hasMissed) return undefined;
    const shown = messages.map(({ text, arguments: given }) => {
      const key = text + given.join();
      if (!this.#shown.has(key))
        this.#shown.set(key, made({ text, calls: given.map((json) => ({ args: JSON.parse(json) })) }));
      return this.#shown.get(key);
    });
    const needed = this.#sources.neededBy(made(this.#steps[0]), shown);
    if (needed.length === 0) return undefined;
    this.#hasMissed = true;
    const miss = ++this.misses;
    const calls = needed.map((message, source) => ({
      id: `reread_${miss}_${source}`,
      name: REREAD,
      args: { source: miss * 10 + source },
      result: shownText(message),
    }));
    return { text: '', calls };
  }

  #recordedStep() {
    const step = this.#steps.shift();
    this.#hasMissed = false;
    this.stepsAsked++;
    this.#sources.add(made(step));
    for (const { result } of step.calls) this.#sources.add(said(result));
    return step;
  }

  async runTool(name) {
    const index = this.#unrun.findIndex((call) => call.name === name);
    if (index < 0) throw new Error(`The script has no call of ${name} here.`);
    const [{ result }] = this.#unrun.splice(index, 1);
    await sleep(TOOL_MS);
    return result;
  }

  #timeStep() {
    const now = performance.now();
    // The first turn loads code.
    if (this.turnIndex > 0) this.longestStepMs = Math.max(this.longestStepMs, now - this.#lastStepAt);
    this.#lastStepAt = now;
  }
}
