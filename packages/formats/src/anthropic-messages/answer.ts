import type { Usage } from '@threadkeep/sdk';
import { addUp, fieldsOf, isObject, type JsonObject, listIn, objectsIn, stringOf } from '@threadkeep/util';
import { endingNamed } from '../endings.js';
import { argumentsOf } from '../parts.js';
import { BrokenReply, countIn, type Gatherer, usageFrom } from '../wire/answer.js';

/** The fields of a block that a stream sends in pieces. */
const GROWING = ['text', 'thinking', 'signature', 'content'];
const NO_COUNTS = { input_tokens: 0, output_tokens: 0, cache_read_input_tokens: 0, cache_creation_input_tokens: 0 };

/** Gathers a response of the Messages API. */
export class MessagesAnswer implements Gatherer {
  hasOutput = false;
  sawLastEvent = false;
  rawUsage: JsonObject | undefined;
  readonly #blocks = new Map<unknown, JsonObject>();
  /** The JSON text of each call's arguments so far. */
  readonly #inputs = new Map<JsonObject, string>();
  #stopReason = '';

  errorIn(chunk: JsonObject): unknown {
    return chunk.type === 'error' && chunk.error;
  }

  addWhole(body: JsonObject): void {
    if (!Array.isArray(body.content)) throw new BrokenReply('overloaded', 'the answer is not a message');
    this.#addMessage(body);
  }

  addEvent(chunk: JsonObject, event: string): { shown: string; isEnding: boolean } {
    const { type, index } = chunk;
    if (type === 'message_start') this.#addMessage(fieldsOf(chunk.message));
    if (type === 'content_block_start') this.#blocks.set(index, { ...fieldsOf(chunk.content_block) });
    if (type === 'content_block_delta') this.#addDelta(this.#blocks.get(index) ?? {}, fieldsOf(chunk.delta));
    if (type === 'message_delta') this.#addMessage({ ...fieldsOf(chunk.delta), usage: chunk.usage });
    // A rejected request has a status of its own, so nothing but the opening needs to be held back.
    this.hasOutput ||= type !== 'message_start';
    this.sawLastEvent ||= type === 'message_stop';
    return { shown: event, isEnding: this.isComplete };
  }

  get isComplete(): boolean {
    return this.sawLastEvent || this.#stopReason !== '';
  }

  get isWhole(): boolean {
    return endingNamed(this.#stopReason || 'end_turn') === 'whole';
  }

  get message(): JsonObject {
    const content = Array.from(this.#blocks.values(), (block) => {
      const input = this.#inputs.get(block);
      return input ? { ...block, input: argumentsOf(input) } : block;
    });
    return { role: 'assistant', content };
  }

  get usage(): Usage {
    // The provider's own summaries are calls of their own, which the totals leave out.
    const calls = objectsIn(this.rawUsage?.iterations);
    const raw = calls.length > 1 ? calls.reduce(addUp, NO_COUNTS) : (this.rawUsage ?? {});
    const [cacheRead, cacheWrite] = [countIn(raw.cache_read_input_tokens), countIn(raw.cache_creation_input_tokens)];
    const prompt = countIn(raw.input_tokens) + cacheRead + cacheWrite;
    return usageFrom(this.rawUsage, { prompt, cacheRead, cacheWrite, output: raw.output_tokens });
  }

  #addMessage({ content, stop_reason: reason, usage }: JsonObject): void {
    for (const [index, block] of objectsIn(content).entries()) this.#blocks.set(index, block);
    this.#stopReason = stringOf(reason) || this.#stopReason;
    if (!isObject(usage)) return;
    // A later event gives null for the counts that have not changed.
    this.rawUsage = {
      ...this.rawUsage,
      ...Object.fromEntries(Object.entries(usage).filter(([, each]) => each !== null)),
    };
  }

  #addDelta(block: JsonObject, delta: JsonObject): void {
    for (const name of GROWING) if (typeof delta[name] === 'string') block[name] = stringOf(block[name]) + delta[name];
    if (delta.citation) block.citations = [...listIn(block.citations), delta.citation];
    if (delta.partial_json) this.#inputs.set(block, (this.#inputs.get(block) ?? '') + stringOf(delta.partial_json));
  }
}
