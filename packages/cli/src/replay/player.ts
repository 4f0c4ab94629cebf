import type { Kernel } from '@threadkeep/kernel';
import {
  type CompactionResult,
  definePlugin,
  type ModelInfo,
  type Models,
  type Plugin,
  type PluginApi,
  ThreadkeepError,
} from '@threadkeep/sdk';
import { countPrompt, noUsage, outgoingMessages, toolCalls } from '@threadkeep/transcript';
import type { RecordedTurn, Step } from './script.js';

/** A compaction, and how many requests came before it. */
export type Mark = Omit<CompactionResult, 'summary'> & { afterRequests: number; turn: number };

/** Stands in for the model and the tools with a recording, and notes what the pipeline does with it. */
export class Player {
  /** The size of each request. */
  readonly requests: number[] = [];
  readonly marks: Mark[] = [];
  readonly plugin: Plugin;
  #turn = 0;
  #steps: Step[] = [];
  #current?: Step;
  #stop = new AbortController();

  constructor(turns: readonly RecordedTurn[], contextWindow: number) {
    const model: ModelInfo = { provider: 'replay', id: 'recording', api: 'replay', contextWindow };
    const toolNames = new Set(
      turns.flatMap((turn) => turn.steps).flatMap((step) => toolCalls(step.response).map((call) => call.name)),
    );
    this.plugin = definePlugin({
      name: 'replay',
      provides: ['models'],
      setup: (api) => {
        api.provide('models', this.#models(api, model));
        for (const name of toolNames) if (name) this.#addTool(api, name);
        api.on(
          'prepareContext',
          async (request, { turn }) => {
            if (!turn) return request;
            // The recorded user interrupted here.
            if (!this.#steps[0]) this.#stop.abort();
            turn.signal.throwIfAborted();
            const append = this.#steps[0]?.asides.splice(0) ?? [];
            if (append.length > 0) await turn.session.commit({ append });
            return { ...request, messages: outgoingMessages(turn.session.branch) };
          },
          { order: 'pre' },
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
    this.#steps = [...steps];
    this.#stop = new AbortController();
    const { error } = await kernel.handle({ ...message, sessionKey }, { signal: this.#stop.signal });
    await kernel.idle();
    return error?.code === 'NO_ANSWER' ? undefined : error?.message;
  }

  #models(api: PluginApi, model: ModelInfo): Models {
    return {
      chain: async () => [model],
      resolve: async () => model,
      configured: () => [],
      complete: async (request, options) => {
        // Only the runner streams. Anything else is a summariser, which a recording cannot answer.
        const step = options?.onText && this.#steps.shift();
        if (!step)
          throw new ThreadkeepError('NO_MODEL', 'A replay is offline, and has no model to answer or summarise with.');
        this.#current = step;
        this.requests.push(countPrompt(request, api.use('tokenizer')));
        // The recorded usage describes another context.
        return { ...step.response, usage: noUsage(), timestamp: api.clock.now() };
      },
    };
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
