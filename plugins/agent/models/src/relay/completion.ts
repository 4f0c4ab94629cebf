import type { Usage } from '@threadkeep/sdk';
import { addDetail, type Detail } from '../apis/reasoning-details.js';
import { endingOf } from '../ending.js';
import type { Target } from '../target.js';
import { toUsage } from '../usage.js';

type Fields = Record<string, unknown>;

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

const isObject = (value: unknown): value is Fields =>
  typeof value === 'object' && value !== null && !Array.isArray(value);
const objectsIn = (value: unknown): Fields[] => (Array.isArray(value) ? value.filter(isObject) : []);
const isBlank = (value: unknown): boolean => !value || (Array.isArray(value) && value.length === 0);
const count = (value: unknown): number | undefined => (typeof value === 'number' && value >= 0 ? value : undefined);
const asParts = (value: unknown): Fields[] =>
  value && typeof value === 'string' ? [{ type: 'text', text: value }] : objectsIn(value);

function addDelta(whole: Fields, delta: Fields): void {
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
export class Completion {
  finishReason?: string;
  /** Some choice has said something. */
  hasOutput = false;
  hasChoices = false;
  saysOllama = false;
  readonly #message: Fields = { role: 'assistant', content: null };
  readonly #calls: { index: unknown; call: Fields }[] = [];
  readonly #details: Detail[] = [];
  #usage?: Fields;

  add(chunk: Fields): void {
    if (isObject(chunk.usage)) this.#usage = chunk.usage;
    this.saysOllama ||= chunk.system_fingerprint === 'fp_ollama';
    for (const { index, delta, message, finish_reason: reason } of objectsIn(chunk.choices)) {
      const said = [delta, message].find(isObject) ?? {};
      this.hasChoices = true;
      this.hasOutput ||= Object.entries(said).some(([name, value]) => name !== 'role' && !isBlank(value));
      if (index) continue;
      if (reason && typeof reason === 'string') this.finishReason = reason;
      if (said === message) Object.assign(this.#message, said);
      else this.#addDelta(said);
    }
  }

  /** Some servers send `[DONE]` in place of a finish reason. */
  get isWhole(): boolean {
    return endingOf({ unified: 'other', raw: this.finishReason ?? 'stop' }) === 'whole';
  }

  get message(): Fields {
    return {
      ...this.#message,
      ...(this.#calls.length > 0 && { tool_calls: this.#calls.map(({ call }) => call) }),
      ...(this.#details.length > 0 && { reasoning_details: this.#details }),
    };
  }

  usage(target: Target): Usage {
    const raw = this.#usage;
    const cacheRead = count((raw?.prompt_tokens_details as Fields | undefined)?.cached_tokens);
    const reported = raw && {
      inputTokens: { total: count(raw.prompt_tokens), cacheRead, noCache: undefined, cacheWrite: undefined },
      outputTokens: { total: count(raw.completion_tokens), text: undefined, reasoning: undefined },
      raw: raw as Record<string, never>,
    };
    return toUsage(reported, target, false);
  }

  #addDelta({ tool_calls: calls, reasoning_details: details, ...rest }: Fields): void {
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
