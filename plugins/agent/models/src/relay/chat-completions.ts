// Passing OpenAI's chat completions through.
import type { Blame, RelayCall, Usage } from '@threadkeep/sdk';
import { fieldsOf, isObject, type JsonObject, objectsIn } from '@threadkeep/util';
import { maxTokensField } from '../apis/adapter.js';
import { addDetail, type Detail } from '../apis/reasoning-details.js';
import { Failure } from '../call/failure.js';
import { endingOf } from '../call/stream.js';
import { toUsage } from '../config/prices.js';
import type { Target } from '../config/target.js';
import type { Feature } from '../learned/store.js';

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
const count = (value: unknown): number | undefined => (typeof value === 'number' && value >= 0 ? value : undefined);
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
export class Completion {
  /** Some choice has said something. */
  hasOutput = false;
  sawLastEvent = false;
  saysOllama = false;
  readonly #message: JsonObject = { role: 'assistant', content: null };
  readonly #calls: { index: unknown; call: JsonObject }[] = [];
  readonly #details: Detail[] = [];
  #usage?: JsonObject;
  #finishReason?: string;

  /** @param hidesUsage The usage was asked for by us, and the caller does not expect it. */
  constructor(
    private readonly target: Target,
    private readonly hidesUsage: boolean,
    private readonly hasOneChoice: boolean,
  ) {}

  /** The error that a response with status 200 holds. */
  errorIn(chunk: JsonObject): unknown {
    const error = chunk.error || objectsIn(chunk.choices)[0]?.error || (chunk.object === 'error' && chunk);
    return typeof error === 'string' ? { message: error } : error;
  }

  addWhole(body: JsonObject): void {
    if (objectsIn(body.choices).length === 0) throw new Failure('overloaded', 'the answer is not a chat completion');
    this.#add(body);
  }

  /** Returns the event as the caller is to see it, and whether it belongs to the ending. */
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
    if (isObject(chunk.usage)) this.#usage = chunk.usage;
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
    return endingOf({ unified: 'other', raw: this.#finishReason ?? 'stop' }) === 'whole';
  }

  get message(): JsonObject {
    return {
      ...this.#message,
      ...(this.#calls.length > 0 && { tool_calls: this.#calls.map(({ call }) => call) }),
      ...(this.#details.length > 0 && { reasoning_details: this.#details }),
    };
  }

  get usage(): Usage {
    const raw = this.#usage;
    const cacheRead = count(fieldsOf(raw?.prompt_tokens_details).cached_tokens);
    const reported = raw && {
      inputTokens: { total: count(raw.prompt_tokens), cacheRead, noCache: undefined, cacheWrite: undefined },
      outputTokens: { total: count(raw.completion_tokens), text: undefined, reasoning: undefined },
      raw: raw as Record<string, never>,
    };
    return toUsage(reported, this.target, false);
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

/** OpenAI's newer models refuse chat completions only when they are to reason and have tools. */
const kindOfCall = ({ body, request }: RelayCall): Feature =>
  `relayed chat completions ${request.tools.length > 0 ? 'with' : 'without'} tools${body.reasoning_effort === 'none' ? ', with no reasoning' : ''}`;

/** A stream reports its usage only if it is asked to. */
const lacksUsage = ({ body }: RelayCall): boolean =>
  body.stream === true && fieldsOf(body.stream_options).include_usage !== true;

/** Whether the model takes this call as it is. OpenAI's own server takes chat completions too. */
export const isTaken = (
  call: RelayCall,
  { provider: { api, isOpenAi } }: Target,
  refused: ReadonlySet<Feature>,
): boolean =>
  (api === 'openai-completions' || (api === 'openai-responses' && isOpenAi)) && !refused.has(kindOfCall(call));

export function prepare(
  call: RelayCall,
  target: Target,
  refused: ReadonlySet<Feature>,
): { fields: JsonObject; answer: Completion } {
  const { body, request } = call;
  const { provider, compat } = target;
  const fields: JsonObject = { ...body, model: target.id };
  // OpenRouter always reports it.
  const canAsk = compat.supportsUsageInStreaming !== false && !provider.isOpenRouter && !refused.has('stream_options');
  const addsUsage = canAsk && lacksUsage(call);
  if (addsUsage) fields.stream_options = { ...fieldsOf(body.stream_options), include_usage: true };
  if (request.maxOutputTokens && !body.max_tokens && !body.max_completion_tokens)
    fields[maxTokensField(target)] = request.maxOutputTokens;
  return { fields, answer: new Completion(target, addsUsage, (body.n ?? 1) === 1) };
}

/** What a rejected call should go without. The caller's own fields are the caller's to change. */
export function unsupportedIn(blames: readonly Blame[], call: RelayCall): Feature[] {
  if (blames.includes('stream_options') && lacksUsage(call)) return ['stream_options'];
  return blames.includes('chat completions') ? [kindOfCall(call)] : [];
}
