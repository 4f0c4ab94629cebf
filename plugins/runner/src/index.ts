import { definePlugin, type Message, type Plugin, type Run, ThreadkeepError, z } from '@threadkeep/sdk';
import { isInterrupted, textOf, toolCalls } from '@threadkeep/transcript';
import { BUNDLED } from '@threadkeep/util';
import { respond } from './respond.js';
import { runTool } from './tools.js';

/** The agent loop: calls the model, runs its tools in order, and repeats until it answers. */
export const runner: Plugin = definePlugin({
  name: 'runner',
  ...BUNDLED,
  requires: ['models'],
  provides: ['runner'],
  options: z.object({
    maxSteps: z.int().positive().default(200).describe('Model calls in a row before a turn is stopped.'),
    toolTimeoutSeconds: z.number().positive().default(600).describe('How long one tool call may take.'),
  }),
  setup(api) {
    const { maxSteps, toolTimeoutSeconds } = api.options;

    async function loop(run: Run): Promise<void> {
      const chain = [...run.models];
      const responses = (): Message[] => run.recorded.filter(({ role }) => role === 'assistant');
      const hasSpoken = (): boolean => responses().some((response) => textOf(response).trim() !== '');
      while (responses().length < maxSteps) {
        const response = await respond(api, run, chain, !hasSpoken());
        await run.record(response);
        if (isInterrupted(response))
          throw new ThreadkeepError('NO_ANSWER', response.errorMessage ?? 'The model broke off its answer.');

        const calls = toolCalls(response);
        if (calls.length === 0 && hasSpoken()) return;
        if (calls.length === 0) throw new ThreadkeepError('NO_ANSWER', 'The model answered with no text. Try again.');
        for (const call of calls) {
          await run.record({ ...(await runTool(call, run, toolTimeoutSeconds * 1000)), timestamp: api.clock.now() });
        }
        run.signal.throwIfAborted();
      }
      throw new ThreadkeepError(
        'TOO_MANY_STEPS',
        `Stopped after ${maxSteps} rounds of tool calls. Ask the agent to go on, or raise plugins.entries.runner.config.maxSteps.`,
      );
    }

    api.provide('runner', { embedded: true, run: loop });
  },
});
