import { type Run, ThreadkeepError, type ToolCall, type ToolResultMessage } from '@threadkeep/sdk';
import { textOf, toolCalls } from '@threadkeep/transcript';
import { hashOf, isObject, parseObject } from '@threadkeep/util';

/** Stamps and errors are short. A longer result is data, in which any change counts. */
const SHORT_RESULT_CHARS = 2000;
const ERROR_TEXT = /^\W*(\w*error:|error \d|rate.?limit|too many requests)/i;
const PROGRESS = /progress|percent|\d ?%/i;
/** What differs between two answers that say the same. */
const STAMPS = [
  /\b(?:x-)?(?:req|request|trace|correlation|span)[ _-]?id\W{1,4}[\w.-]+/gi,
  /"(?:ts|time|timestamp|now|(?:checked|fetched|updated|server)_?(?:at|time))": ?(?:"[^"]*"|[\d.]+)/gi,
  /\d{4}-\d\d-\d\d[T ]\d\d:\d\d[\d:.]*/g,
];

function isErrorJson(text: string): boolean {
  const { error, errors, isError, ok, success, status } = parseObject(text) ?? {};
  const hasErrors = Array.isArray(errors) && errors.length > 0;
  return Boolean(error || isError) || hasErrors || ok === false || success === false || status === 'error';
}

/** Many tools return their error as an ordinary result. */
function isFailure(result: ToolResultMessage): boolean {
  if (result.isError) return true;
  const text = textOf(result);
  return text.length <= SHORT_RESULT_CHARS && !PROGRESS.test(text) && (ERROR_TEXT.test(text) || isErrorJson(text));
}

/** A short text without its times and request ids, unless they are all that it says, as with a clock. */
function withoutStamps(text: string): string {
  if (text.length > SHORT_RESULT_CHARS) return text;
  const rest = STAMPS.reduce((left, stamp) => left.replace(stamp, ''), text);
  return /\p{L}{2}/u.test(rest) ? rest : text;
}

/** What a result tells the model. A failure's text is left out, because it often holds a time or a request id. */
function outcomeOf(result: ToolResultMessage): unknown {
  if (isFailure(result)) return 'failed';
  return result.content.map((block) => (block.type === 'text' ? withoutStamps(block.text) : block));
}

/** Rounds that fail in ever new ways may still be a search, so they get this many times the room of repeats. */
const FAILURES_PER_REPEAT = 5;

function withSortedKeys(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(withSortedKeys);
  if (!isObject(value)) return value;
  const keys = Object.keys(value).sort();
  return Object.fromEntries(keys.map((key) => [key, withSortedKeys(value[key])]));
}

const fingerprint = (call: ToolCall, result: ToolResultMessage | undefined): string =>
  hashOf(call.name, withSortedKeys(call.arguments), result && outcomeOf(result));

/**
 * Notices a run that has stopped getting anywhere. A round is a response with its results. It is a repeat if each
 * of its calls was made before with the same outcome, which covers cycles of any length.
 */
export class LoopGuard {
  readonly #seen = new Set<string>();
  /** How much of `recorded` was read. A run that starts again is read from its beginning. */
  #read = 0;
  #repeats = 0;
  #failures = 0;
  #lastTools: string[] = [];

  constructor(private readonly maxRepeats: number) {}

  /** Call it between rounds. Fails with `TOOL_LOOP`. */
  check(recorded: Run['recorded']): void {
    const unread = recorded.slice(this.#read);
    this.#read = recorded.length;
    for (const [index, message] of unread.entries()) {
      const calls = toolCalls(message);
      const results = unread.slice(index + 1, index + 1 + calls.length).filter((next) => next.role === 'toolResult');
      if (calls.length > 0) this.#count(calls, results, textOf(message).trim() !== '');
    }
    if (this.#repeats >= this.maxRepeats) throw this.#stop('kept repeating tool calls with the same outcome');
    if (this.#failures >= this.maxRepeats * FAILURES_PER_REPEAT)
      throw this.#stop(`made ${this.#failures} rounds of tool calls in a row that all failed`);
  }

  #count(calls: readonly ToolCall[], results: readonly ToolResultMessage[], hasText: boolean): void {
    const fingerprints = calls.map((call, index) => fingerprint(call, results[index]));
    const isRepeat = fingerprints.every((each) => this.#seen.has(each));
    const hasFailed = results.every(isFailure);
    for (const each of fingerprints) this.#seen.add(each);
    // Polling sees the same answer for a while. It gets twice the room, as long as it sends the user no messages.
    const weight = hasFailed || hasText ? 1 : 0.5;
    this.#repeats = isRepeat ? this.#repeats + weight : 0;
    this.#failures = hasFailed ? this.#failures + 1 : 0;
    this.#lastTools = [...new Set(calls.map(({ name }) => name))];
  }

  #stop(what: string): Error {
    return new ThreadkeepError(
      'TOOL_LOOP',
      `Stopped, because the agent ${what} (last: ${this.#lastTools.join(', ')}). Ask it to try another way, or raise plugins.entries.runner.config.maxRepeats.`,
    );
  }
}
