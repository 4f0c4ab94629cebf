import type { Usage } from '@threadkeep/sdk';
import { fieldsOf, isObject, type JsonObject, objectsIn } from '@threadkeep/util';
import { endingNamed } from '../endings.js';
import { BrokenReply, type Gatherer, usageFrom } from '../wire/answer.js';
import { addDetail, type Detail } from './reasoning-details.js';

/** The fields that a stream sends in pieces. */
const GROWING = new Set([
  'content',
  'refusal',
  'reasoning',
  'reasoning_content',
  'reasoning_text',
  'arguments',
  'input',
  'data',
  'transcript',
]);

const isBlank = (value: unknown): boolean => !value || (Array.isArray(value) && value.length === 0);
const asParts = (value: unknown): JsonObject[] =>
  value && typeof value === 'string' ? [{ type: 'text', text: value }] : objectsIn(value);

function addDelta(whole: JsonObject, delta: JsonObject): void {
  for (const [name, value] of Object.entries(delta)) {
    if (name === '__proto__') continue;
    const before = Object.hasOwn(whole, name) ? whole[name] : undefined;
    if (isBlank(value)) whole[name] = before ?? value;
    else if (isObject(value)) addDelta(isObject(before) ? before : (whole[name] = {}), value);
    // Mistral mixes lists of parts with plain text.
    else if (Array.isArray(value) || Array.isArray(before)) whole[name] = [...asParts(before), ...asParts(value)];
    else if (GROWING.has(name) && typeof before === 'string' && typeof value === 'string') whole[name] = before + value;
    else whole[name] = value;
  }
}

/** Gathers the first choice and the usage of a chat completion, whole or in chunks. */
export class ChatAnswer implements Gatherer {
  hasOutput = false;
  sawLastEvent = false;
  saysOllama = false;
  rawUsage: JsonObject | undefined;
  readonly #message: JsonObject = { role: 'assistant', content: null };
  readonly #calls: { index: unknown; call: JsonObject }[] = [];
  readonly #details: Detail[] = [];
  #finishReason?: string;

  /** @param hidesUsage The usage was asked for by us, and the caller does not expect it. */
  constructor(
    private readonly hasOneChoice: boolean,
    private readonly hidesUsage: boolean = false,
  ) {}

  errorIn(chunk: JsonObject): unknown {
    const error = chunk.error || objectsIn(chunk.choices)[0]?.error || (chunk.object === 'error' && chunk);
    return typeof error === 'string' ? { message: error } : error;
  }

  addWhole(body: JsonObject): void {
    if (objectsIn(body.choices).length === 0)
      throw new BrokenReply('overloaded', 'the answer is not a chat completion');
    this.#add(body);
  }

  addEvent(chunk: JsonObject, event: string): { shown: string; isEnding: boolean } {
    this.sawLastEvent ||= /^data:\s*\[DONE\]/m.test(event);
    this.#add(chunk);
    const isOnlyUsage = Boolean(chunk.usage) && objectsIn(chunk.choices).length === 0;
    const isEnding = this.sawLastEvent || isOnlyUsage || (this.hasOneChoice && this.#finishReason !== undefined);
    if (!this.hidesUsage) return { shown: event, isEnding };
    if (isOnlyUsage) return { shown: '', isEnding };
    return { shown: chunk.usage === null ? event.replace(/, ?"usage": ?null/, '') : event, isEnding };
  }

  get isComplete(): boolean {
    return this.sawLastEvent || this.#finishReason !== undefined;
  }

  #add(chunk: JsonObject): void {
    if (isObject(chunk.usage)) this.rawUsage = chunk.usage;
    this.saysOllama ||= chunk.system_fingerprint === 'fp_ollama';
    for (const { index, delta, message, finish_reason: reason } of objectsIn(chunk.choices)) {
      const said = [delta, message].find(isObject) ?? {};
      this.hasOutput ||= Object.entries(said).some(([name, value]) => name !== 'role' && !isBlank(value));
      if (index) continue;
      if (reason && typeof reason === 'string') this.#finishReason = reason;
      if (said === message) Object.assign(this.#message, said);
      else this.#addDelta(said);
    }
  }

  /** Some servers send `[DONE]` in place of a finish reason. */
  get isWhole(): boolean {
    return endingNamed(this.#finishReason ?? 'stop') === 'whole';
  }

  get message(): JsonObject {
    return {
      ...this.#message,
      ...(this.#calls.length > 0 && { tool_calls: this.#calls.map(({ call }) => call) }),
      ...(this.#details.length > 0 && { reasoning_details: this.#details }),
    };
  }

  get usage(): Usage {
    const raw = this.rawUsage ?? {};
    const { cached_tokens: cached, cache_write_tokens: cacheWrite } = fieldsOf(raw.prompt_tokens_details);
    const cacheRead = cached || raw.prompt_cache_hit_tokens;
    return usageFrom(raw, { prompt: raw.prompt_tokens, cacheRead, cacheWrite, output: raw.completion_tokens });
  }

  #addDelta({ tool_calls: calls, reasoning_details: details, ...rest }: JsonObject): void {
    addDelta(this.#message, rest);
    for (const piece of objectsIn(details)) addDetail(this.#details, piece);
    for (const { index, ...piece } of objectsIn(calls)) {
      let call = this.#calls.findLast((known) => known.index === index)?.call;
      // Some servers give every call the same index, or none.
      if (!call || (piece.id && call.id && piece.id !== call.id)) {
        call = {};
        this.#calls.push({ index, call });
      }
      addDelta(call, piece);
    }
  }
}
