import { isSilent } from '@threadkeep/conventions';
import {
  type AssistantMessage,
  definePlugin,
  type Message,
  type Plugin,
  type Run,
  ThreadkeepError,
  z,
} from '@threadkeep/sdk';
import { isInterrupted, textOf, toolCalls } from '@threadkeep/transcript';
import { BUNDLED } from '@threadkeep/util';
import { isHeldResult } from './approvals/held-calls.js';
import { withholdRepeats } from './interim.js';
import { LoopGuard } from './loops.js';
import { type Budget, respond } from './respond.js';
import { runTool } from './tools.js';

export * from './approvals/index.js';

/**
 * Whether an empty response would leave someone waiting. What the model said before a tool call is no answer,
 * unless it was NO_REPLY. Background work, such as a flush, has no reader to offer drafts to, and may end in silence.
 */
function isAnswerAwaited({ recorded, draft }: Run): boolean {
  if (!draft) return recorded.length === 0;
  const spoken = recorded.findLast((message) => message.role === 'assistant' && textOf(message).trim() !== '');
  return !spoken || !isSilent(textOf(spoken));
}

function noAnswer({ stopReason }: AssistantMessage, { recorded }: Run): Error {
  const reason = stopReason === 'length' ? ': it was cut off at its length limit' : '';
  const hasRunTools = recorded.some(({ role }) => role === 'toolResult');
  const advice = hasRunTools ? 'Its tools have run; ask it how that went.' : 'Try again.';
  return new ThreadkeepError('NO_ANSWER', `The model answered with no text${reason}. ${advice}`);
}

/** The agent loop: calls the model, runs its tools in order, and repeats until it answers. */
export const runner: Plugin = definePlugin({
  name: 'runner',
  ...BUNDLED,
  requires: ['models'],
  provides: ['runner'],
  options: z.object({
    maxSteps: z.int().positive().default(200).describe('Model calls in a row before a turn is stopped.'),
    maxRepeats: z
      .int()
      .positive()
      .default(4)
      .describe(
        'Rounds in a row that only repeat earlier tool calls and outcomes, before a turn is stopped. A round that neither fails nor writes to the user counts half.',
      ),
    maxFailedRequests: z
      .int()
      .positive()
      .default(30)
      .describe('Requests to models that may fail in a row, over all retries, fallbacks and remedies of a turn.'),
    toolTimeoutSeconds: z.number().positive().default(600).describe('How long one tool call may take.'),
  }),
  setup(api) {
    const { maxSteps, maxRepeats, maxFailedRequests, toolTimeoutSeconds } = api.options;
    // After each remedy the turn starts a new run, with the same list of recorded messages.
    const budgets = new WeakMap<Run['recorded'], Budget>();

    async function loop(run: Run): Promise<void> {
      const chain = [...run.models];
      const responses = (): Message[] => run.recorded.filter(({ role }) => role === 'assistant');
      const budget = budgets.get(run.recorded) ?? { left: maxFailedRequests };
      budgets.set(run.recorded, budget);
      const guard = new LoopGuard(maxRepeats);
      while (responses().length < maxSteps) {
        guard.check(run.recorded);
        const needsAnswer = isAnswerAwaited(run);
        const response = await respond(api, run, chain, needsAnswer, budget);
        budget.left = maxFailedRequests;
        await run.record(response);
        if (isInterrupted(response))
          throw new ThreadkeepError('NO_ANSWER', response.errorMessage ?? 'The model broke off its answer.');

        const calls = toolCalls(response);
        if (calls.length === 0 && (textOf(response).trim() || !needsAnswer)) return;
        if (calls.length === 0) throw noAnswer(response, run);
        for (const call of calls) await run.record(await runTool(call, run, toolTimeoutSeconds * 1000, api.clock));
        run.signal.throwIfAborted();
        // The person has been asked, and their answer starts the next turn.
        if (run.recorded.slice(-calls.length).some(isHeldResult)) return;
      }
      throw new ThreadkeepError(
        'TOO_MANY_STEPS',
        `Stopped after ${maxSteps} rounds of tool calls. Ask the agent to go on, or raise plugins.entries.runner.config.maxSteps.`,
      );
    }

    api.on('filterDelivery', withholdRepeats, { order: 'pre' });
    api.provide('runner', { embedded: true, run: loop });
  },
});
