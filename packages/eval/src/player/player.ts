import type { Kernel } from '@threadkeep/kernel';
import { type AssistantMessage, type CallOptions, type Clock, type CompactionResult, definePlugin, type ModelInfo, modelName, type ModelRequest, type Models, type Plugin, type PluginApi, ThreadkeepError } from '@threadkeep/sdk';
import { assistantMessage, countPrompt, noUsage, outgoingMessages, toolCalls } from '@threadkeep/transcript';
import type { RecordedTurn, Step } from '../replay/script.js';
import { watchSummaries } from '../replay/summaries.js';
import type { PrefixCache } from './prefix-cache.js';
import { housekeepingAnswer } from './stand-ins.js';

const AFTER_THE_END =
  'The recording has ended, and a replay has no model. To talk to one, run `threadkeep init` and then `threadkeep gateway`.';

/** A compaction, and how many requests came before it. */
export type Mark = Omit<CompactionResult, 'summary'> & { afterRequests: number; turn: number };

/** Stands in for the model and the tools with a recording, and notes what the pipeline does with it. */
export class Player {
  /** The size of each request. */
  readonly requests: number[] = [];
  readonly marks: Mark[] = [];
  readonly plugin: Plugin;
  /** The time of the latest recorded response. */
  readonly clock: Clock = { now: () => this.#time };
  #time = 0;
  #turnSignal?: AbortSignal;
  #turn = 0;
  #steps: Step[] = [];
  #current?: Step;
  #stop = new AbortController();
  #isFinished = false;

  /**
   * @param cache With it, each response reports what a provider would count.
   * @param options.hasHousekeeping Whether summaries and flushes are answered too.
   */
  constructor(
    turns: readonly RecordedTurn[],
    contextWindow: number,
    private readonly cache?: PrefixCache,
    private readonly options = { hasHousekeeping: cache !== undefined },
  ) {
    const model: ModelInfo = { provider: 'replay', id: 'recording', api: 'replay', contextWindow };
    const toolNames = new Set(
      turns.flatMap((turn) => turn.steps).flatMap((step) => toolCalls(step.response).map((call) => call.name)),
    );
    this.plugin = definePlugin({
      name: 'replay',
      provides: ['models'],
      setup: (api) => {
        api.provide('models', this.#models(api, model, watchSummaries(api)));
        for (const name of toolNames) if (name) this.#addTool(api, name);
        api.on(
          'prepareContext',
          async (request, { turn }) => {
            if (!turn) return request;
            this.#turnSignal = turn.signal;
            if (this.#isFinished) return request;
            // The recorded user interrupted here.
            if (!this.#steps[0]) this.#stop.abort();
            turn.signal.throwIfAborted();
            const append = this.#steps[0]?.asides.splice(0) ?? [];
            if (append.length === 0) return request;
            await turn.session.commit({ append });
            return { ...request, messages: outgoingMessages(turn.session.branch) };
          },
          { order: 'pre', requestsOnly: true },
        );
        api.on('event', (event) => {
          if (event.type !== 'compacted') return;
          const { summary: _summary, ...result } = event.result;
          this.marks.push({ ...result, afterRequests: this.requests.length, turn: this.#turn });
        });
      },
    });
  }

  /** Plays one turn and its housekeeping. Returns why it failed, unless it failed in the recording too. */
  async play(kernel: Kernel, sessionKey: string, { message, steps }: RecordedTurn): Promise<string | undefined> {
    this.#turn++;
    // Playing uses these lists up, and the recording is played again for its bill.
    this.#steps = steps.map((step) => ({ ...step, asides: [...step.asides], results: [...step.results] }));
    this.#advanceTo(steps[0]);
    this.#stop = new AbortController();
    const { error } = await kernel.handle({ ...message, sessionKey }, { signal: this.#stop.signal });
    await kernel.idle();
    return error?.code === 'NO_ANSWER' ? undefined : error?.message;
  }

  /** From now on it answers whoever writes from the console. */
  finish(): void {
    this.#isFinished = true;
  }

  #models(api: PluginApi, model: ModelInfo, summaryWritten: () => Promise<void>): Models {
    return {
      chain: async () => [model],
      // Another model has a cache of its own.
      resolve: async (name) => (name === modelName(model) ? model : { ...model, id: name }),
      configured: () => [],
      complete: async (request, options) => {
        if (!options?.isBackground) await summaryWritten();
        // The recorded usage describes another context.
        const response = { ...this.#answer(api, request, options), usage: noUsage(), timestamp: api.clock.now() };
        if (!this.cache) return response;
        const tokenizer = api.use('tokenizer');
        const { input, cacheRead } = this.cache.use(request, tokenizer, this.#time);
        const output = tokenizer.countMessage(response);
        const usage = { ...noUsage(), input, cacheRead, output, totalTokens: input + cacheRead + output };
        // Housekeeping uses the cache only if the session's own model gave the last answer.
        return {
          ...response,
          usage,
          api: request.model.api,
          provider: request.model.provider,
          model: request.model.id,
        };
      },
    };
  }

  #answer(api: PluginApi, request: ModelRequest, { onText, signal }: CallOptions = {}): AssistantMessage {
    const { hasHousekeeping } = this.options;
    // Only the runner streams, for a turn or for a flush. Anything else is a summariser.
    const isTurn = onText && (!hasHousekeeping || signal === this.#turnSignal);
    if (isTurn && this.#isFinished)
      return assistantMessage(request.model, {
        content: [{ type: 'text', text: AFTER_THE_END }],
        stopReason: 'stop',
        timestamp: 0,
      });
    if (!isTurn && hasHousekeeping) return housekeepingAnswer(request, onText !== undefined, this.#time);
    const step = isTurn && this.#steps.shift();
    if (!step)
      throw new ThreadkeepError('NO_MODEL', 'A replay is offline, and has no model to answer or summarise with.');
    this.#current = step;
    this.#advanceTo(step);
    this.requests.push(countPrompt(request, api.use('tokenizer')));
    return step.response;
  }

  #advanceTo(step: Step | undefined): void {
    const time = step?.response.timestamp ?? 0;
    if (time > this.#time) this.#time = time;
  }

  #addTool(api: PluginApi, name: string): void {
    api.registerTool({
      name,
      description: 'Returns its recorded result.',
      parameters: { type: 'object' },
      run: (_args, { callId }) => {
        const results = this.#current?.results ?? [];
        const index = results.findIndex((result) => result.toolCallId === callId);
        if (index < 0) throw new Error('The recording has no result for this call.');
        return results.splice(index, 1)[0] ?? '';
      },
    });
  }
}
