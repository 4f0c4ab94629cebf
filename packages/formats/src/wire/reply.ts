import type { RelayOptions, RelayReply } from '@threadkeep/sdk';
import { type JsonObject, parseObject } from '@threadkeep/util';
import { BrokenReply, type Gatherer } from './answer.js';

const EVENT_END = /\r\n\r\n|\n\n|\r\r/g;
/** llama.cpp has sent errors in a field of their own. */
const DATA_LINE = /^(data|error): ?(.*)/gm;
const LONGEST_REPLY_CHARS = 64 * 2 ** 20;

export const isStream = ({ headers }: Pick<RelayReply, 'headers'>): boolean =>
  /event-stream/i.test(headers['content-type'] ?? '');

/** The whole events in a text, each with its ending, and the start of the next. */
export function splitEvents(text: string): { events: string[]; unread: string } {
  const events: string[] = [];
  let start = 0;
  for (const { index, 0: end } of text.matchAll(EVENT_END))
    events.push(text.slice(start, (start = index + end.length)));
  return { events, unread: text.slice(start) };
}

/** An event's data, or an empty object if that is no JSON object. */
export function chunkIn(event: string): JsonObject {
  const lines = [...event.matchAll(DATA_LINE)];
  const chunk = parseObject(lines.map((line) => line[2]).join('\n')) ?? {};
  return lines[0]?.[1] === 'error' ? { error: chunk } : chunk;
}

/** An event of the APIs that name each one by its `type`. */
export const eventFor = (chunk: JsonObject): string =>
  `event: ${String(chunk.type)}\ndata: ${JSON.stringify(chunk)}\n\n`;

/** A provider's response, before its body is read. */
export interface Reply extends Omit<RelayReply, 'body'> {
  body: AsyncIterable<Uint8Array> | Iterable<Uint8Array>;
}

interface Reading extends Pick<RelayOptions, 'onPart'> {
  /** For the text of an error. */
  redact?(this: void, text: string): string;
  /** Goes on past the last event and past an error, so that the caller can be given every byte. */
  readsToEnd?: boolean;
}

/**
 * Reads a provider's response and passes its text on. What precedes the first output is held back, so that the call
 * can be made again unseen. So is the ending, so that the answer can be stored before the caller acts on it.
 */
export class ReplyReader {
  /** The provider has stated an error, which is in `rest`. */
  isRefusal = false;
  #held = '';
  #error?: Error;

  constructor(
    private readonly reply: Reply,
    private readonly answer: Gatherer,
    private readonly reading: Reading,
  ) {}

  get rest(): RelayReply {
    return { status: this.reply.status, headers: this.reply.headers, body: this.#held };
  }

  /** Throws a `BrokenReply`, or what `reportIn` can read. */
  async read(onOutput?: () => void): Promise<void> {
    const hasEvents = this.reply.status < 300 && isStream(this.reply);
    const decoder = new TextDecoder('utf-8', { ignoreBOM: this.reading.readsToEnd });
    let unread = '';
    let size = 0;
    for await (const bytes of this.reply.body) {
      const text = decoder.decode(bytes, { stream: true });
      size += text.length;
      if (size > LONGEST_REPLY_CHARS) throw new BrokenReply('overloaded', 'the answer has no end');
      unread = hasEvents && /[\r\n]/.test(text) ? this.#readEvents(unread + text) : unread + text;
      if (this.answer.hasOutput) onOutput?.();
      if (this.answer.sawLastEvent && !this.reading.readsToEnd) return;
    }
    if (!hasEvents) return this.#readWhole(unread);
    this.#readEvent(unread);
    if (this.#error) throw this.#error;
    if (!this.answer.isComplete) throw new BrokenReply('unreachable', 'the stream ended unfinished');
  }

  #readWhole(text: string): void {
    const { status, headers } = this.reply;
    if (status >= 300) {
      // A redirect's page would only name another address.
      if (status >= 400) this.#refuse(text);
      else this.#held = text;
      throw Object.assign(new Error(`HTTP ${status}`), {
        statusCode: status,
        responseBody: text,
        responseHeaders: headers,
      });
    }
    const whole = parseObject(text) ?? {};
    const error = this.#errorIn(whole, text);
    if (error) throw error;
    this.#held = text;
    this.answer.addWhole(whole);
  }

  /** Returns the start of an event that is not yet whole. */
  #readEvents(text: string): string {
    const { events, unread } = splitEvents(text);
    for (const event of events) this.#readEvent(event);
    return unread;
  }

  #readEvent(event: string): void {
    if (this.#error) return this.#refuse(event);
    const chunk = chunkIn(event);
    this.#error = this.#errorIn(chunk, event);
    if (this.#error && !this.reading.readsToEnd) throw this.#error;
    if (this.#error) return;
    const { shown, isEnding } = this.answer.addEvent(chunk, event);
    this.#held += shown;
    if (!this.answer.hasOutput || isEnding) return;
    this.reading.onPart?.(this.rest);
    this.#held = '';
  }

  #errorIn(chunk: JsonObject, text: string): Error | undefined {
    const value = this.answer.errorIn(chunk);
    if (!value) return undefined;
    this.#refuse(text);
    return Object.assign(new Error('An error with status 200'), { value });
  }

  #refuse(text: string): void {
    this.isRefusal = true;
    this.#held += this.reading.redact?.(text) ?? text;
  }
}
