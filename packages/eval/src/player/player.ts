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
import { isInterrupted, noUsage, toolCalls } from '@threadkeep/transcript';
import { type Point, pointOf } from '@threadkeep/usage';
import { PrefixCache } from './bill.js';

/** A compaction, and when in the recording it came. */
type Mark = Omit<CompactionResult, 'summary'> & { afterRequests: number; turn: number };

/** What happened while one recording was played. */
export interface Playback {
  /** The number of user messages. */
  turns: number;
  /** The size of each request for a recorded answer. */
  requestTokens: number[];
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
}

const emptyPlayback = (): Playback => ({
  turns: 0,
  requestTokens: [],
  calls: [],
  marks: [],
  failedCompactions: 0,
  failures: [],
  places: new Map(),
});

function toolsIn(messages: readonly Message[]): ToolSpec[] {
  const names = new Set(messages.flatMap(toolCalls).map(({ name }) => name));
  return [...names].map((name) => ({ name, description: name, parameters: { type: 'object' } }));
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
    const tools = toolsIn(messages);

    const answer = async (recorded: AssistantMessage): Promise<AssistantMessage> => {
      const request = await engine.context({ model, tools }).catch((error: unknown) => {
        playback.failures.push(`Turn ${playback.turns}: ${messageOf(error)}`);
      });
      // Otherwise the number of steps that pass during a summary would depend on the machine's speed.
      await kernel.idle();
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
      const played = message.role === 'assistant' ? await answer(message) : message;
      const [entry] = await engine.append([played]).catch(skipUnknown);
      if (entry) playback.places.set(entry.id, place);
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
