// Unseen calls, for the two APIs that answer with a list of blocks and stream each under its index.
import { chunkIn, eventFor, type Gatherer, isStream, splitEvents } from '@threadkeep/formats/wire';
import type { RelayReply, ToolSpec } from '@threadkeep/sdk';
import { addUp, fieldsOf, type JsonObject, objectsIn, parseObject } from '@threadkeep/util';
import type { Answer, UnseenCalls } from './apis/api.js';

/** Where such an API keeps what has to change. */
export interface BlockStream {
  gatherer(this: void): Gatherer;
  messagesIn(this: void, message: JsonObject): JsonObject[];
  /** Of a whole response. */
  listField: string;
  /** Of an event. */
  indexField: string;
  /** The `type` of a call of an added tool. */
  callType: string;
  isOpening(chunk: JsonObject): boolean;
  blockOpenedBy(chunk: JsonObject): unknown;
  endsBlock(chunk: JsonObject): boolean;
  /** An event with the totals of all responses, if it is one that states totals. */
  withTotals(chunk: JsonObject, totals: { opening: JsonObject; usage: unknown; blocks: JsonObject[] }): JsonObject;
}

export class UnseenBlocks implements UnseenCalls {
  #names: readonly unknown[] = [];
  /** The provider's present response, and all that the client has seen. */
  #response: Gatherer;
  readonly #seen: Gatherer;
  /** The client's index for each of the provider's; undefined for a block that it does not see. */
  readonly #indexes = new Map<unknown, number | undefined>();
  readonly #usages: unknown[] = [];
  #blocks = 0;
  #events = 0;
  /** The client's first event, and whether an earlier response gave it. */
  #opening?: JsonObject;
  #hasOpened = false;
  /** Something has been left out. Until then every event keeps its bytes. */
  #isSpliced = false;

  constructor(
    private readonly stream: BlockStream,
    private readonly check: (messages: JsonObject[]) => void,
  ) {
    this.#response = stream.gatherer();
    this.#seen = stream.gatherer();
  }

  start(tools: readonly ToolSpec[]): void {
    this.#names = tools.map(({ name }) => name);
    this.#response = this.stream.gatherer();
    this.#indexes.clear();
    this.#hasOpened = this.#events > 0;
  }

  shown(reply: RelayReply): RelayReply {
    if (this.#names.length + this.#usages.length === 0) return reply;
    if (!isStream(reply)) return { ...reply, body: this.#shownWhole(reply.body) };
    const { events, unread } = splitEvents(reply.body);
    return { ...reply, body: [...events, unread].map((event) => this.#shownEvent(event)).join('') };
  }

  drop({ rest }: Answer): void {
    this.#isSpliced = true;
    if (!isStream(rest)) this.#response.addWhole(parseObject(rest.body) ?? {});
    else for (const event of splitEvents(`${rest.body}\n\n`).events) this.#response.addEvent(chunkIn(event), event);
    this.#usages.push(this.#response.rawUsage);
  }

  finish(answer: Answer): Answer {
    const rest = this.shown(answer.rest);
    if (!this.#isSpliced) return answer;
    // The model's own content is of its last response alone, and the client will send back all that it has seen.
    return { ...answer, rest, message: this.#seen.message, content: undefined };
  }

  #isAdded(block: unknown): boolean {
    const { type, name } = fieldsOf(block);
    return type === this.stream.callType && this.#names.includes(name);
  }

  #shownWhole(text: string): string {
    const body = parseObject(text) ?? {};
    const all = objectsIn(body[this.stream.listField]);
    const blocks = all.filter((block) => !this.#isAdded(block));
    this.#isSpliced ||= blocks.length < all.length;
    if (!this.#isSpliced) return text;
    const shown = { ...body, [this.stream.listField]: blocks, usage: this.#usages.reduce(addUp, body.usage) };
    this.#seen.addWhole(shown);
    return JSON.stringify(shown);
  }

  #shownEvent(event: string): string {
    const chunk = chunkIn(event);
    if (!chunk.type) return event;
    this.#response.addEvent(chunk, event);
    const shown = this.#shownChunk(chunk);
    this.#isSpliced ||= !shown;
    if (!shown) return '';
    this.#events++;
    this.#seen.addEvent(shown, event);
    // A client may run a call as soon as its block has ended.
    if (this.stream.endsBlock(shown)) this.check(this.stream.messagesIn(this.#seen.message));
    return shown === chunk ? event : eventFor(shown);
  }

  #shownChunk(chunk: JsonObject): JsonObject | undefined {
    const { stream } = this;
    if (this.#hasOpened && stream.isOpening(chunk)) return undefined;
    this.#opening ??= chunk;
    const given = chunk[stream.indexField];
    if (given !== undefined && !this.#indexes.has(given))
      this.#indexes.set(given, this.#isAdded(stream.blockOpenedBy(chunk)) ? undefined : this.#blocks++);
    const index = this.#indexes.get(given);
    if (given !== undefined && index === undefined) return undefined;
    if (!this.#isSpliced) return chunk;
    const sequence = chunk.sequence_number === undefined ? undefined : this.#events;
    const placed = { ...chunk, [stream.indexField]: index, sequence_number: sequence };
    const usage = this.#usages.reduce(addUp, this.#response.rawUsage);
    return stream.withTotals(placed, {
      opening: this.#opening,
      usage,
      blocks: objectsIn(this.#seen.message[stream.listField]),
    });
  }
}
