// Unseen calls, for chat completions.
import { isStream } from '@threadkeep/formats/wire';
import type { RelayReply } from '@threadkeep/sdk';
import { addUp, fieldsOf, isObject, type JsonObject, parseObject, objectsIn } from '@threadkeep/util';
import type { Answer, UnseenCalls } from './apis/api.js';

const DATA = /^(data: ?)(\{.*)$/gm;
const BETWEEN_RESPONSES = '\n\n';

export class UnseenChatCalls implements UnseenCalls {
  #names: readonly unknown[] = [];
  /** Whether the client sees each call of this response, by the provider's index. */
  readonly #isShown = new Map<unknown, boolean>();
  readonly #usages: unknown[] = [];
  /** The text that the client has been streamed, and the part of it that came before this response's own. */
  #text = '';
  #earlierText = '';
  #hasSpoken = false;

  start(tools: readonly { name: string }[]): void {
    this.#names = tools.map(({ name }) => name);
    this.#isShown.clear();
    this.#earlierText = this.#text;
    this.#hasSpoken = false;
  }

  drop({ rest }: Answer): void {
    const texts = isStream(rest) ? Array.from(rest.body.matchAll(DATA), ([, , json = '']) => json) : [rest.body];
    this.#usages.push(texts.map((json) => parseObject(json)?.usage).findLast(isObject));
  }

  shown(reply: RelayReply): RelayReply {
    if (this.#names.length + this.#usages.length === 0) return reply;
    const body = isStream(reply)
      ? reply.body.replace(DATA, (_line, field: string, json: string) => field + this.#rewritten(json))
      : this.#rewritten(reply.body);
    return { ...reply, body };
  }

  finish(answer: Answer): Answer {
    const rest = this.shown(answer.rest);
    const message = { ...answer.message };
    this.#removeCalls(message);
    const content = answer.content?.filter((block) => block.type !== 'toolCall' || !this.#names.includes(block.name));
    if (!this.#earlierText) return { ...answer, rest, message, content };
    const text = { type: 'text', text: this.#earlierText } as const;
    return { ...answer, rest, message: { ...message, content: this.#text }, content: content && [text, ...content] };
  }

  #isAdded(call: JsonObject): boolean {
    return this.#names.includes(fieldsOf(call.function).name);
  }

  #removeCalls(message: JsonObject): void {
    const calls = objectsIn(message.tool_calls);
    if (calls.some((call) => this.#isAdded(call))) message.tool_calls = calls.filter((call) => !this.#isAdded(call));
  }

  #rewritten(json: string): string {
    const chunk = parseObject(json);
    if (!chunk) return json;
    const before = JSON.stringify(chunk);
    const [{ delta, message } = {}] = objectsIn(chunk.choices);
    if (isObject(message)) this.#removeCalls(message);
    if (isObject(delta)) this.#rewriteDelta(delta);
    if (chunk.usage) chunk.usage = this.#usages.reduce(addUp, chunk.usage);
    const after = JSON.stringify(chunk);
    return after === before ? json : after;
  }

  #rewriteDelta(delta: JsonObject): void {
    if (typeof delta.content === 'string' && delta.content) {
      if (this.#earlierText && !this.#hasSpoken) {
        this.#earlierText += BETWEEN_RESPONSES;
        delta.content = BETWEEN_RESPONSES + delta.content;
      }
      this.#hasSpoken = true;
      this.#text += delta.content;
    }
    const pieces = objectsIn(delta.tool_calls);
    if (pieces.length === 0) return;
    const shown = pieces.flatMap((piece) => {
      if (fieldsOf(piece.function).name) this.#isShown.set(piece.index, !this.#isAdded(piece));
      if (this.#isShown.get(piece.index) === false) return [];
      // Clients take the index for a place in their list.
      const removed = [...this.#isShown].filter(([index, isShown]) => !isShown && Number(index) < Number(piece.index));
      return removed.length > 0 ? { ...piece, index: Number(piece.index) - removed.length } : piece;
    });
    delta.tool_calls = shown.length > 0 ? shown : undefined;
  }
}
