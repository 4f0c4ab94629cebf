import { chooseModels, type FinishedCall, metered, withoutRepeats, withToolHook } from '@threadkeep/conventions';
import {
  type Engine,
  isThreadkeepError,
  modelName,
  type Models,
  type Run,
  ThreadkeepError,
  type Tool,
  type ToolCall,
  type Turn,
  type TurnOutcome,
} from '@threadkeep/sdk';
import { assistantMessage, checkNotCopied, isInterrupted } from '@threadkeep/transcript';
import { LONGEST_TIMER_MS, untilAborted } from '@threadkeep/util';
import { MAX_FRUITLESS_RETRIES } from '../engine/engine.js';
import { isSuspended, type TurnParts } from './attempts.js';
import type { Deliveries } from './deliveries.js';
import { toolsOf } from './turn-context.js';
import { eventsOf, withReasoning } from './turn-events.js';

/** What the model's part of a turn works with. */
interface RunParts extends TurnParts {
  turn: Turn;
  engine: Engine;
  deliveries: Deliveries;
  /** Collects the run's messages and its last request. */
  outcome: TurnOutcome;
  /** The calls that must not run again. */
  earlierCalls: readonly FinishedCall[];
}

/** The tool, which does not run on a stub that the model has copied from the context. */
function refusingStubs(tool: Tool, check: (call: ToolCall) => void): Tool {
  return {
    ...tool,
    run(args, context) {
      check({ type: 'toolCall', id: context.callId, name: tool.name, arguments: args });
      return tool.run(args, context);
    },
  };
}

/** Gives the turn's `firstCall` as the first response, so that any runner stores and runs it like the model's own. */
function withFirstCall(complete: Models['complete'], { turn, host }: RunParts): Models['complete'] {
  return async (request, options) => {
    const { firstCall } = turn;
    if (!firstCall) return complete(request, options);
    turn.firstCall = undefined;
    return assistantMessage(request.model, {
      content: [firstCall],
      stopReason: 'toolUse',
      timestamp: host.clock.now(),
    });
  };
}

async function describeRun(parts: RunParts, signal: AbortSignal): Promise<Run> {
  const { host, turn, engine, generation, deliveries, outcome, earlierCalls } = parts;
  const { context, onEvent } = parts.attempt;
  const { session, route, message } = turn;
  const models = route.models ?? generation.use('models');
  const { chain, own } = await chooseModels(turn, models, host.log);
  await untilAborted(generation.prepareTools(route), signal);
  // As the last request showed it. A summary may land before the tools run.
  let shown = session.branch;
  const tools = toolsOf(generation, route, context?.tools).map((tool) =>
    refusingStubs(
      withoutRepeats(withToolHook(generation, tool, turn), earlierCalls),
      (call) => outcome.request && checkNotCopied(call, shown, outcome.request),
    ),
  );
  const { complete } = metered(models, host, session.key, 'turn');
  const provider = chain[0]?.provider ?? '';
  if (context?.credentials && !Object.hasOwn(context.credentials, provider))
    host.log.warn(
      { sessionKey: session.key },
      `The turn's credentials have no key for "${provider}", so the configured one is used.`,
    );
  return {
    route,
    signal,
    sender: message.from,
    metadata: context?.metadata,
    tools,
    recorded: outcome.messages,
    complete: withFirstCall(onEvent && !message.silent ? withReasoning(complete, onEvent) : complete, parts),
    models: chain,
    async request(model) {
      const thinkingLevel = message.thinkingLevel ?? session.row?.thinkingLevel;
      const ownModel = modelName(own) === modelName(model) ? undefined : own;
      outcome.request = await engine.context({ model, system: context?.system, tools, thinkingLevel, ownModel });
      shown = session.branch;
      return outcome.request;
    },
    async record(given) {
      const isPartial = given.role === 'assistant' && isInterrupted(given);
      // The next attempt asks the model again, so half an answer would only be in its way.
      if (isPartial && isSuspended(parts)) return;
      const [entry] = await engine.append([given]);
      const recorded = entry?.type === 'message' ? (entry.message as typeof given) : given;
      outcome.messages.push(recorded);
      if (entry && recorded.role === 'assistant' && !isPartial) await deliveries.reply(recorded, entry.id);
      if (onEvent) for (const event of eventsOf(recorded)) onEvent(event);
    },
    draft: (text) => deliveries.draft(text),
  };
}

/** Asks the engine and then the `recoverTurn` taps for a cure. It resolves if the run should start again. */
async function recover(error: unknown, { turn, engine, generation }: RunParts): Promise<void> {
  let failure = error;
  try {
    if (await engine.recover(error)) return;
  } catch (explained) {
    failure = explained;
  }
  const verdict = await generation.call('recoverTurn', failure, turn);
  if (!verdict) throw failure;
  if ('error' in verdict) throw verdict.error;
}

/** Lets the runner work until it has an answer, and starts it again after each failure that was cured. */
async function runUntilAnswered(parts: RunParts, signal: AbortSignal): Promise<void> {
  const { generation, outcome } = parts;
  for (let fruitless = 0; ; fruitless++) {
    const recorded = outcome.messages.length;
    signal.throwIfAborted();
    try {
      return await generation.use('runner').run(await describeRun(parts, signal));
    } catch (error) {
      if (outcome.messages.slice(recorded).some((message) => message.role === 'toolResult')) fruitless = 0;
      if (signal.aborted || isThreadkeepError(error, 'STOPPED') || fruitless >= MAX_FRUITLESS_RETRIES) throw error;
      await recover(error, parts);
    }
  }
}

/** The model's part of a turn, within the message's time limit. The runner is waited for, since it may still record. */
export async function runModel(parts: RunParts): Promise<void> {
  const { message, signal } = parts.turn;
  if (message.timeoutSeconds === undefined) return runUntilAnswered(parts, signal);
  const limit = new AbortController();
  const timedOut = new ThreadkeepError('TURN_TIMED_OUT', `The turn timed out after ${message.timeoutSeconds} s.`);
  const timer = setTimeout(() => limit.abort(timedOut), Math.min(message.timeoutSeconds * 1000, LONGEST_TIMER_MS));
  try {
    await runUntilAnswered(parts, AbortSignal.any([signal, limit.signal]));
  } catch (error) {
    throw limit.signal.aborted ? timedOut : error;
  } finally {
    clearTimeout(timer);
  }
}
