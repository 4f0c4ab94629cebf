import type { Kernel } from '@threadkeep/kernel';
import { trialKey } from '@threadkeep/library/internal';
import { type AssistantMessage, type Clock, type ContextOptions, definePlugin, isThreadkeepError, type ModelInfo, type ModelRequest, type Plugin, type SessionEvent, type ToolSpec } from '@threadkeep/sdk';
import { withoutAppendix } from '@threadkeep/summarize';
import { isInterrupted, noUsage, outgoingItems, toolCalls } from '@threadkeep/transcript';
import { type Point, pointOf } from '@threadkeep/usage';
import { shownText } from '../cuts/needs.js';
import { RECORDED_MODEL } from '../messages.js';
import { PrefixCache } from '../player/prefix-cache.js';
import type { OwnWork } from './grade.js';
import type { Session } from './sessions.js';

/** How one provider did in one session. */
export interface Played {
  work: OwnWork;
  /** The messages before this index went through the summary of a fallback. */
  forfeitedBefore: number;
  calls: Point[];
  compactions: number;
  /** The compactions that failed, or in which another provider stood in. */
  fallbacks: number;
  /** The built-in providers that it left its summaries to. */
  summarizedBy: string[];
}

function toolsIn({ messages }: Session): ToolSpec[] {
  const names = new Set(messages.flatMap(toolCalls).map(({ name }) => name));
  return [...names].map((name) => ({ name, description: name, parameters: { type: 'object' } }));
}

/** Another program's transcript may have messages of a shape that no model is ever sent. */
function skipUnknown(error: unknown): [] {
  if (isThreadkeepError(error, 'BAD_MESSAGE')) return [];
  throw error;
}

/** Plays sessions through a kernel's engine, one at a time. The answers are the recorded ones, and all else is real. */
export class SessionPlayer {
  readonly clock: Clock = { now: () => this.#time };
  readonly plugin: Plugin = definePlugin({
    name: 'eval-player',
    setup: (api) => api.on('event', (event) => void this.#events.push(event)),
  });
  #time = 0;
  #events: SessionEvent[] = [];
  #cache = new PrefixCache();

  /** @param summarizer The model that providers are given, if there is one. */
  constructor(
    private readonly provider: string,
    private readonly summarizer: ModelInfo | undefined,
  ) {}

  async play(kernel: Kernel, session: Session, signal: AbortSignal): Promise<Played> {
    [this.#events, this.#cache] = [[], new PrefixCache()];
    const key = trialKey();
    const engine = kernel.engine(key, { signal });
    const options = { model: this.#modelFor(kernel, session), tools: toolsIn(session) };
    const places = new Map<string, number>();
    for (const [place, message] of session.messages.entries()) {
      signal.throwIfAborted();
      this.#time = message.timestamp;
      let sent = message;
      if (message.role === 'assistant') {
        // A request that cannot be made to fit costs nothing, and the recording goes on.
        const request = await engine.context(options).catch(() => undefined);
        // Otherwise the number of steps that pass during a summary would depend on the machine's speed.
        await kernel.idle();
        sent = request ? this.#billed(kernel, request, message) : { ...message, usage: noUsage() };
      }
      const [entry] = await engine.append([sent]).catch(skipUnknown);
      if (entry) places.set(entry.id, place);
      const endsTurn = message.role === 'assistant' && (isInterrupted(message) || toolCalls(message).length === 0);
      if (!endsTurn && place < session.messages.length - 1) continue;
      await engine.settle();
      await kernel.idle();
    }

    const items = outgoingItems((await kernel.read(key)).branch);
    const summary = items[0]?.entry.type === 'compaction' ? withoutAppendix(items[0].entry.summary) : '';
    const old = items.filter(({ entry }) => (places.get(entry.id) ?? Infinity) < session.horizon);
    return this.#outcome({ summary, messages: old.map(({ message }) => shownText(message)) }, places);
  }

  #outcome(work: OwnWork, places: ReadonlyMap<string, number>): Played {
    const results = this.#events.flatMap((event) => (event.type === 'compacted' ? [event.result] : []));
    const standIns = results.filter(({ provider, degraded }) => degraded || provider !== this.provider);
    const last = standIns.at(-1);
    return {
      work: last && last === results.at(-1) ? { ...work, summary: '' } : work,
      forfeitedBefore: last ? (places.get(last.firstKeptEntryId) ?? Infinity) : 0,
      calls: this.#events.flatMap((event) => (event.type === 'modelCalled' ? [pointOf(0, event)] : [])),
      compactions: results.length,
      fallbacks: standIns.length + this.#events.filter(({ type }) => type === 'compactionFailed').length,
      summarizedBy: results.flatMap(({ summarizedBy }) => summarizedBy ?? []),
    };
  }

  /** The summariser plays the session's own model if it has the room, so that it can be read from the cache. */
  #modelFor(kernel: Kernel, { contextWindow }: Session): ContextOptions['model'] {
    const real = this.summarizer;
    if (!real || real.contextWindow < contextWindow) return { ...RECORDED_MODEL, contextWindow };
    return {
      ...real,
      contextWindow,
      complete: async (request, options) =>
        this.#billed(kernel, request, await kernel.use('models').complete({ ...request, model: real }, options)),
    };
  }

  /** A response with the usage that a provider would report if it had been sent every request of the session. */
  #billed(kernel: Kernel, request: ModelRequest, response: AssistantMessage): AssistantMessage {
    const tokenizer = kernel.use('tokenizer');
    const { input, cacheRead } = this.#cache.use(request, tokenizer, this.#time);
    const output = tokenizer.countMessage(response);
    const usage = { ...noUsage(), input, cacheRead, output, totalTokens: input + cacheRead + output };
    const { api, provider, id: model } = request.model;
    return { ...response, usage, api, provider, model };
  }
}
