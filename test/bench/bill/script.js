import { setTimeout as sleep } from 'node:timers/promises';

const TOOL_MS = 100;
/** A library may add a date or the like to the user's text. */
const DECORATION_CHARS = 100;

/** Where the conversation stands: what the model says next, and what its tools return. */
export class Script {
  turnIndex = -1;
  /** The longest that a turn has stood between two of its steps, or before the first or after the last. */
  longestStepMs = 0;
  #steps = [];
  #calls;
  #unrun = [];
  #lastStepAt = 0;

  constructor(turns) {
    this.turns = turns;
  }

  beginTurn() {
    this.#steps = [...this.turns[++this.turnIndex].steps];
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
  takeStep(last) {
    const { text } = this.turns[this.turnIndex];
    const after = last.text.length - last.text.lastIndexOf(text) - text.length;
    const isNext = this.#calls
      ? this.#calls.some(({ id }) => id === last.callId)
      : last.role === 'user' && last.text.includes(text) && after < DECORATION_CHARS;
    if (!isNext || this.#steps.length === 0) return undefined;
    this.#timeStep();
    const step = this.#steps.shift();
    this.#calls = step.calls;
    this.#unrun.push(...step.calls);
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
