import type { RelayOptions, RelayReply } from '@threadkeep/sdk';
import { parseObject } from '@threadkeep/util';
import { Failure } from '../call/failure.js';
import { Completion } from './chat-completions.js';

const PASSED_HEADERS = /^(content-type|retry-after(-ms)?|x-should-retry|x-request-id|x-ratelimit-.*)$/;
const EVENT_END = /\r\n\r\n|\n\n|\r\r/g;
/** llama.cpp has sent errors in a field of their own. */
const DATA_LINE = /^(data|error): ?(.*)/gm;
const LONGEST_REPLY_CHARS = 64 * 2 ** 20;

/**
 * Reads a provider's response and passes its text on. What precedes the first output is held back, so that the call
 * can be made again unseen. So is the ending, so that the answer can be stored before the caller acts on it.
 */
export class ReplyReader {
  /** The provider has stated an error, which is in `rest`. */
  isRefusal = false;
  readonly #headers: Record<string, string>;
  #held = '';

  constructor(
    private readonly response: Response,
    private readonly answer: Completion,
    private readonly redact: (text: string) => string,
    private readonly onPart: RelayOptions['onPart'],
  ) {
    this.#headers = Object.fromEntries([...response.headers].filter(([name]) => PASSED_HEADERS.test(name)));
  }

  get rest(): RelayReply {
    return { status: this.response.status, headers: this.#headers, body: this.#held };
  }

  /** Throws what `diagnose` can read. */
  async read(onOutput: () => void): Promise<void> {
    const { ok, body } = this.response;
    const isStream = ok && /event-stream/i.test(this.#headers['content-type'] ?? '');
    let unread = '';
    let size = 0;
    for await (const text of body?.pipeThrough(new TextDecoderStream()) ?? []) {
      size += text.length;
      if (size > LONGEST_REPLY_CHARS) throw new Failure('overloaded', 'the answer has no end');
      unread = isStream ? this.#readEvents(unread, text) : unread + text;
      if (this.answer.hasOutput) onOutput();
      if (this.answer.sawLastEvent) return;
    }
    if (!isStream) return this.#readWhole(unread);
    this.#readEvent(unread);
    if (!this.answer.isComplete) throw new Failure('unreachable', 'the stream ended unfinished');
  }

  #readWhole(text: string): void {
    const { ok, status, headers } = this.response;
    if (!ok) {
      // A redirect's page would only name another address.
      if (status >= 400) this.#refuse(text);
      const report = { statusCode: status, responseBody: text, responseHeaders: Object.fromEntries(headers) };
      throw Object.assign(new Error(`HTTP ${status}`), report);
    }
    const whole = parseObject(text) ?? {};
    this.#throwErrorIn(whole, text);
    this.answer.addWhole(whole);
    this.#held = text;
  }

  /** Returns the start of an event that is not yet whole. */
  #readEvents(unread: string, added: string): string {
    if (!/[\r\n]/.test(added)) return unread + added;
    const text = unread + added;
    let start = 0;
    for (const { index, 0: end } of text.matchAll(EVENT_END)) {
      this.#readEvent(text.slice(start, index + end.length));
      start = index + end.length;
    }
    return text.slice(start);
  }

  #readEvent(event: string): void {
    const lines = [...event.matchAll(DATA_LINE)];
    const data = lines.map((line) => line[2]).join('\n');
    const chunk = parseObject(data) ?? {};
    this.#throwErrorIn(lines[0]?.[1] === 'error' ? { error: chunk } : chunk, event);
    const { shown, isEnding } = this.answer.addEvent(chunk, event);
    this.#held += shown;
    if (!this.answer.hasOutput || isEnding) return;
    this.onPart?.(this.rest);
    this.#held = '';
  }

  #throwErrorIn(chunk: Record<string, unknown>, text: string): void {
    const error = this.answer.errorIn(chunk);
    if (!error) return;
    this.#refuse(text);
    throw Object.assign(new Error('An error with status 200'), { value: error });
  }

  #refuse(text: string): void {
    this.isRefusal = true;
    this.#held += this.redact(text);
  }
}
