import { isBlamed } from '@threadkeep/formats';
import type { CallOptions, ModelRequest, Usage } from '@threadkeep/sdk';
import { countPrompt, promptTokens } from '@threadkeep/transcript';
import { Failure, toModelError } from '../call/failure.js';
import type { Target } from '../config/target.js';
import { recent } from '../learned/store.js';
import type { Windows } from '../learned/windows.js';
import type { ModelsApi } from '../settings.js';
import type { Discovery } from './discovery.js';
import { SlotQueue, TurnsFirst } from './queues.js';

/** The text may have changed its kind since it was measured, so an estimate cannot stop requests for ever. */
const MAX_STOPS = 2;

interface Measure {
  /** The server's tokens for each of ours. */
  ratio: number;
  stops: number;
}

const nameOf = (model: string, sessionKey = ''): string => `${model} ${sessionKey}`;

/**
 * Estimates a server's count of a prompt from its count of the session's last one. Some tokenizers
 * need three times our tokens for Hindi or Thai. A request of no session goes by the model's last call.
 */
class PromptSizes {
  readonly #measures = recent<Measure>();

  expect(model: string, sessionKey: string | undefined, counted: number): number {
    const measure = this.#measures.get(nameOf(model, sessionKey));
    return measure && measure.stops < MAX_STOPS ? Math.round(counted * measure.ratio) : counted;
  }

  noteStopped(model: string, sessionKey: string | undefined): void {
    const measure = this.#measures.get(nameOf(model, sessionKey));
    if (measure) measure.stops++;
  }

  noteAnswer(model: string, sessionKey: string | undefined, counted: number, reported: number): void {
    if (reported === 0) return;
    for (const name of [nameOf(model, sessionKey), nameOf(model)])
      this.#measures.set(name, { ratio: reported / counted, stops: 0 });
  }
}

/** Started without `--parallel`, llama.cpp has this many slots, and they share its window. */
const DEFAULT_SLOTS = 4;
const USUAL_ANSWER_TOKENS = 512;

/** Undefined if the request turned out not to be for this way of calling. */
type Answered = { usage: Usage } | undefined;

/** Keeps from llama.cpp and Ollama the requests that they would refuse, truncate or read again from the start. */
export class LocalServers {
  readonly #queues = new Map<string, SlotQueue>();
  /** Models that have shown a shared window without being asked. */
  readonly #crowded = new Set<string>();
  readonly #servers = new Map<string, TurnsFirst>();
  readonly #sizes = new PromptSizes();

  constructor(
    private readonly api: ModelsApi,
    private readonly discovery: Discovery,
    private readonly windows: Windows,
  ) {}

  /** Runs `call` when the server is ready for the request. A hosted one always is. */
  async send<Answer extends Answered>(
    target: Target,
    request: ModelRequest,
    options: CallOptions,
    call: (options: CallOptions) => Promise<Answer>,
  ): Promise<Answer> {
    await this.discovery.beforeCall(target, options.signal);
    const slots = this.#slotsOf(target);
    const isOllama = target.provider.isOllama || this.discovery.report(target).software === 'ollama';
    if (!slots && !isOllama) return this.#send(target, request, options.signal, () => call(options));

    const server = this.#servers.get(target.provider.baseUrl) ?? new TurnsFirst();
    this.#servers.set(target.provider.baseUrl, server);
    if (options.isBackground)
      return server.background(options.signal, (signal) =>
        this.#send(target, request, signal, () => call({ ...options, signal })),
      );
    return server.turn((onServed) => {
      const onText = (text: string): void => {
        onServed();
        options.onText?.(text);
      };
      return this.#send(target, request, options.signal, () => {
        // With several slots a request waits in our queue, and with one in the server's, where only its answer shows progress.
        if (slots && slots > 1) onServed();
        return call({ ...options, onText });
      });
    });
  }

  async #send<Answer extends Answered>(
    target: Target,
    request: ModelRequest,
    signal: AbortSignal | undefined,
    call: () => Promise<Answer>,
  ): Promise<Answer> {
    const needsMeasuring =
      this.discovery.report(target).software || this.#slotsOf(target) || this.#isOutdated(target, request);
    try {
      return await (needsMeasuring ? this.#sendMeasured(target, request, signal, call) : call());
    } catch (error) {
      if (!isBlamed(error, 'shared window')) throw error;
      this.#crowded.add(target.name);
      return this.#sendMeasured(target, request, signal, call);
    }
  }

  /** Whether the request was sized for a larger window than the model has since turned out to have. */
  #isOutdated(target: Target, { model, cache }: ModelRequest): boolean {
    const isLearned = this.windows.usable(target, cache?.key).source === 'learned';
    return isLearned && model.contextWindow > this.windows.assumed(target, cache?.key);
  }

  #slotsOf(target: Target): number | undefined {
    if (this.#crowded.has(target.name)) return DEFAULT_SLOTS;
    return this.discovery.report(target).slots ?? (target.provider.id === 'llama.cpp' ? DEFAULT_SLOTS : undefined);
  }

  async #sendMeasured<Answer extends Answered>(
    target: Target,
    request: ModelRequest,
    signal: AbortSignal | undefined,
    call: () => Promise<Answer>,
  ): Promise<Answer> {
    const tokenizer = this.api.find('tokenizer');
    await tokenizer?.prime?.(request.messages);
    const counted = tokenizer ? countPrompt(request, tokenizer) : 0;
    const key = request.cache?.key;
    const expected = this.#sizes.expect(target.name, key, counted);
    const window = this.windows.assumed(target, key);

    if (expected >= window && (this.discovery.report(target).window || this.#isOutdated(target, request))) {
      this.#sizes.noteStopped(target.name, key);
      const said = `about ${expected} tokens were not sent to a window of ${window}`;
      throw toModelError(new Failure('overflow', said), target, (text) => text, { contextWindow: window });
    }
    const slots = this.#slotsOf(target) ?? 1;
    const needed = 1.2 * expected + (request.maxOutputTokens ?? USUAL_ANSWER_TOKENS);
    const share = slots === DEFAULT_SLOTS ? needed / window : 0;
    const answer = await (slots > 1 ? this.#queueOf(target).run({ key, share }, signal, call) : call());
    // In a short prompt the chat template outweighs the text.
    if (answer && counted > window / 8) this.#sizes.noteAnswer(target.name, key, counted, promptTokens(answer.usage));
    return answer;
  }

  #queueOf({ name }: Target): SlotQueue {
    const queue = this.#queues.get(name) ?? new SlotQueue();
    this.#queues.set(name, queue);
    return queue;
  }
}
