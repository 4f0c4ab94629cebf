import { PrefixCache, Sources } from '@threadkeep/formats/billing';
import type { Kernel } from '@threadkeep/kernel';
import {
  type AssistantMessage,
  type Clock,
  type CompactionResult,
  type ContextOptions,
  definePlugin,
  isThreadkeepError,
  type Message,
  messageOf,
  type ModelRequest,
  type Plugin,
  type SessionEvent,
  type Tokenizer,
  type ToolSpec,
} from '@threadkeep/sdk';
import { isInterrupted, noUsage, textBlock, toolCalls } from '@threadkeep/transcript';
import { type Point, pointOf } from '@threadkeep/usage';
import { shownText } from '../messages.js';

/** A compaction, and when in the recording it came. */
type Mark = Omit<CompactionResult, 'summary'> & { afterRequests: number; turn: number };

/** What happened while one recording was played. */
export interface Playback {
  /** The number of user messages. */
  turns: number;
  /** The size of each request for a recorded answer. */
  requestTokens: number[];
  /** The recorded answers, and how many of them lacked something that they used. */
  steps: number;
  misses: number;
  /** Every model call, housekeeping's too, as a provider would bill it. */
  calls: Point[];
  marks: Mark[];
  failedCompactions: number;
  /** Why a request could not be made. */
  failures: string[];
  /** Each stored message's index in the recording, by its entry's id. */
  places: Map<string, number>;
}

interface PlayOptions {
  key: string;
  model: ContextOptions['model'];
  signal: AbortSignal;
  onTurn?: (turn: number) => void;
  /** Before a step that misses, the agent fetches what it lacks, in a call that the recording does not have. */
  chargesMisses?: boolean;
}

const REREAD_TOOL = 'reread';

const emptyPlayback = (): Playback => ({
  turns: 0,
  requestTokens: [],
  steps: 0,
  misses: 0,
  calls: [],
  marks: [],
  failedCompactions: 0,
  failures: [],
  places: new Map(),
});

/** The recording's tools, and the one that opens a stub, which every loop offers. */
function toolsFor(kernel: Kernel, messages: readonly Message[]): ToolSpec[] {
  const names = new Set(messages.flatMap(toolCalls).map(({ name }) => name));
  if (names.size > 0)
    for (const { name, opensEntries } of kernel.registered('tools').values()) if (opensEntries) names.add(name);
  return [...names].map((name) => ({ name, description: name, parameters: { type: 'object' } }));
}

/** A call for each of some earlier messages, and their texts as its results. */
function rereading(
  needed: readonly Message[],
  step: AssistantMessage,
  place: number,
): [AssistantMessage, ...Message[]] {
  const idAt = (index: number): string => `reread_${place}_${index}`;
  const content = needed.map((_, index) => ({
    type: 'toolCall' as const,
    id: idAt(index),
    name: REREAD_TOOL,
    arguments: {},
  }));
  const results = needed.map(
    (message, index): Message => ({
      role: 'toolResult',
      toolCallId: idAt(index),
      toolName: REREAD_TOOL,
      content: [textBlock(shownText(message))],
      isError: false,
      timestamp: step.timestamp,
    }),
  );
  return [{ ...step, content, stopReason: 'toolUse' }, ...results];
}

/** Another program's transcript may have messages of a shape that no model is ever sent. */
function skipUnknown(error: unknown): [] {
  if (isThreadkeepError(error, 'BAD_MESSAGE')) return [];
  throw error;
}

/** Plays recordings through a kernel's engine, one at a time. Answers and results are the recorded ones, and all else is real. */
export class Player {
  /** The time of the message that is being played. */
  readonly clock: Clock = { now: () => this.#time };
  /** The kernel needs it among its plugins. */
  readonly plugin: Plugin = definePlugin({
    name: 'player',
    bundled: true,
    setup: (api) => api.on('event', (event) => this.#note(event)),
  });
  #time = 0;
  #playback = emptyPlayback();
  #cache = new PrefixCache();

  async play(kernel: Kernel, messages: readonly Message[], options: PlayOptions): Promise<Playback> {
    const { key, model, signal, onTurn } = options;
    const playback = (this.#playback = emptyPlayback());
    this.#cache = new PrefixCache();
    const engine = kernel.engine(key, { signal });
    const tools = toolsFor(kernel, messages);
    const sources = options.chargesMisses ? new Sources() : undefined;

    async function nextRequest(): Promise<ModelRequest | void> {
      const request = await engine.context({ model, tools }).catch((error: unknown) => {
        playback.failures.push(`Turn ${playback.turns}: ${messageOf(error)}`);
      });
      // Otherwise the number of steps that pass during a summary would depend on the machine's speed.
      await kernel.idle();
      return request;
    }

    const answer = async (recorded: AssistantMessage, place: number): Promise<AssistantMessage> => {
      playback.steps++;
      let request = await nextRequest();
      const needed = (request && sources?.neededBy(recorded, request.messages)) || [];
      if (request && needed.length > 0) {
        playback.misses++;
        const [call, ...results] = rereading(needed, recorded, place);
        await engine.append([this.bill(request, call, kernel.use('tokenizer')), ...results]);
        request = await nextRequest();
      }
      // A request that cannot be made to fit costs nothing, and the recording goes on.
      if (!request) return { ...recorded, usage: noUsage() };
      const billed = this.bill(request, recorded, kernel.use('tokenizer'));
      playback.requestTokens.push(billed.usage.input + billed.usage.cacheRead);
      return billed;
    };

    for (const [place, message] of messages.entries()) {
      signal.throwIfAborted();
      if (message.timestamp > this.#time || place === 0) this.#time = message.timestamp || 0;
      if (message.role === 'user') playback.turns++;
      const played = message.role === 'assistant' ? await answer(message, place) : message;
      const [entry] = await engine.append([played]).catch(skipUnknown);
      if (entry) playback.places.set(entry.id, place);
      if (entry) sources?.add(message);
      const endsTurn = message.role === 'assistant' && (isInterrupted(message) || toolCalls(message).length === 0);
      if (!endsTurn && place < messages.length - 1) continue;
      onTurn?.(playback.turns);
      await engine.settle();
      await kernel.idle();
    }
    return playback;
  }

  /** A response with the usage that a provider would report if it had been sent every request of the recording. */
  bill(request: ModelRequest, response: AssistantMessage, tokenizer: Tokenizer): AssistantMessage {
    const { input, cacheRead } = this.#cache.use(request, tokenizer, this.#time);
    const output = tokenizer.countMessage(response);
    const usage = { ...noUsage(), input, cacheRead, output, totalTokens: input + cacheRead + output };
    // Housekeeping uses the cache only if the session's own model gave the last answer.
    const { api, provider, id: model } = request.model;
    return { ...response, usage, api, provider, model };
  }

  #note(event: SessionEvent): void {
    const playback = this.#playback;
    if (event.type === 'modelCalled') playback.calls.push(pointOf(0, event));
    if (event.type === 'compactionFailed') playback.failedCompactions++;
    if (event.type !== 'compacted') return;
    const { summary: _summary, ...result } = event.result;
    playback.marks.push({ ...result, afterRequests: playback.requestTokens.length, turn: playback.turns });
  }
}
