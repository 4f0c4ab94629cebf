import type { Engine, Host, Models, Run, Turn, TurnOutcome } from '@threadkeep/sdk';
import { isInterrupted, textOf } from '@threadkeep/transcript';
import { metered } from '@threadkeep/util';
import type { Deliveries } from './deliveries.js';
import { MAX_FRUITLESS_RETRIES } from './engine.js';
import type { Generation } from './generation.js';
import { type FinishedCall, withoutRepeats } from './repeat.js';

/** What the model's part of a turn works with. */
export interface RunParts {
  host: Host;
  turn: Turn;
  engine: Engine;
  generation: Generation;
  deliveries: Deliveries;
  /** Collects the run's messages and its last request. */
  outcome: TurnOutcome;
  /** The calls that must not run again. */
  earlierCalls: readonly FinishedCall[];
  /** Whether a shutdown has cut the turn short, and a later attempt will go on with it. */
  isSuspended(this: void): boolean;
}

/** A system event's model only passes through the main session. */
const isPassingThrough = ({ route, message }: Turn): boolean => route.main && message.system !== undefined;

/** Notes a message's own model on the row, before a command or a reset can start housekeeping, which follows it. */
export async function noteModel(turn: Turn, generation: Generation): Promise<void> {
  const { session, message } = turn;
  if (!message.model || !session.row || message.model === session.row.turnModel || isPassingThrough(turn)) return;
  // A name that is wrong fails the turn later, and must not fail the housekeeping too.
  const model = await generation
    .find('models')
    ?.resolve(message.model)
    .catch(() => undefined);
  if (model) await session.commit({ patch: { turnModel: message.model } });
}

/** A system event that names no model stays with the conversation's provider. */
async function chooseModels(turn: Turn, models: Models): Promise<Run['models']> {
  const { session, message } = turn;
  const name = message.model ?? (message.system ? session.row?.turnModel : undefined);
  const chain = name ? [await models.resolve(name)] : await models.chain(session.agentId, session.row);
  if (!isPassingThrough(turn) && name !== session.row?.turnModel)
    await session.commit({ patch: { turnModel: name ?? null } });
  return chain;
}

async function describeRun({
  host,
  turn,
  engine,
  generation,
  deliveries,
  outcome,
  earlierCalls,
  isSuspended,
}: RunParts): Promise<Run> {
  const { session, route, message, signal } = turn;
  const models = generation.use('models');
  const tools = generation.toolsFor(route).map((tool) => withoutRepeats(tool, earlierCalls));
  return {
    route,
    signal,
    tools,
    recorded: outcome.messages,
    complete: metered(models, host, session.key, 'turn').complete,
    models: await chooseModels(turn, models),
    async request(model) {
      const thinkingLevel = message.thinkingLevel ?? session.row?.thinkingLevel;
      outcome.request = await engine.context({ model, tools, thinkingLevel });
      return outcome.request;
    },
    async record(recorded) {
      const isPartial = recorded.role === 'assistant' && isInterrupted(recorded);
      // The next attempt asks the model again, so half an answer would only be in its way.
      if (isPartial && isSuspended()) return;
      const [entry] = await engine.append([recorded]);
      outcome.messages.push(recorded);
      if (entry && recorded.role === 'assistant' && !isPartial)
        await deliveries.send('reply', textOf(recorded), entry.id);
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
export async function runModel(parts: RunParts): Promise<void> {
  const { turn, generation, outcome } = parts;
  for (let fruitless = 0; ; fruitless++) {
    const recorded = outcome.messages.length;
    turn.signal.throwIfAborted();
    try {
      return await generation.use('runner').run(await describeRun(parts));
    } catch (error) {
      if (outcome.messages.slice(recorded).some((message) => message.role === 'toolResult')) fruitless = 0;
      if (turn.signal.aborted || fruitless >= MAX_FRUITLESS_RETRIES) throw error;
      await recover(error, parts);
    }
  }
}
