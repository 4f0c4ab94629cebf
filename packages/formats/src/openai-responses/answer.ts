import type { Usage } from '@threadkeep/sdk';
import { fieldsOf, isObject, type JsonObject, objectsIn, stringOf } from '@threadkeep/util';
import { BrokenReply, type Gatherer, usageFrom } from '../wire/answer.js';

/** A request may still be rejected after these. */
export const OPENING_EVENTS: readonly unknown[] = ['response.created', 'response.queued', 'response.in_progress'];
export const LAST_EVENTS: readonly unknown[] = ['response.completed', 'response.incomplete'];

/** Gathers a response of the Responses API. */
export class ResponsesAnswer implements Gatherer {
  hasOutput = false;
  isComplete = false;
  isWhole = false;
  rawUsage: JsonObject | undefined;
  #output: JsonObject[] = [];

  errorIn(chunk: JsonObject): unknown {
    if (chunk.type === 'error') return chunk.error ?? chunk;
    return chunk.type === 'response.failed' ? (fieldsOf(chunk.response).error ?? chunk) : chunk.error;
  }

  addWhole(body: JsonObject): void {
    if (!Array.isArray(body.output)) throw new BrokenReply('overloaded', 'the answer is not a response');
    this.#end(body);
  }

  addEvent(chunk: JsonObject, event: string): { shown: string; isEnding: boolean } {
    if (chunk.type === 'response.output_item.done') this.#output.push(fieldsOf(chunk.item));
    if (LAST_EVENTS.includes(chunk.type)) this.#end(fieldsOf(chunk.response));
    this.hasOutput ||= !OPENING_EVENTS.includes(chunk.type);
    return { shown: event, isEnding: this.isComplete };
  }

  get sawLastEvent(): boolean {
    return this.isComplete;
  }

  get message(): JsonObject {
    return { output: this.#output };
  }

  get usage(): Usage {
    const { input_tokens: prompt, output_tokens: output, input_tokens_details: details } = this.rawUsage ?? {};
    const { cached_tokens: cacheRead, cache_write_tokens: cacheWrite } = fieldsOf(details);
    const usage = usageFrom(this.rawUsage, { prompt, cacheRead, cacheWrite, output });
    // The provider's own tools take further calls, whose prompts are added up.
    const hasRunTools = this.#output.some((item) => stringOf(item.type).endsWith('_call') && !item.call_id);
    return hasRunTools ? { ...usage, isCostOnly: true } : usage;
  }

  #end({ output, status = 'completed', usage }: JsonObject): void {
    // Some servers leave the items out of the last event, and some send them there alone.
    if (this.#output.length === 0) this.#output = objectsIn(output);
    if (isObject(usage)) this.rawUsage = usage;
    this.isComplete = true;
    this.isWhole = status === 'completed';
  }
}
