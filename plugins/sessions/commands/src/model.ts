// /model and /status, which both show the model that is in force.
import { describeWorkingSet, modelChoicePatch, sessionModels } from '@threadkeep/conventions';
import {
  type Command,
  type Host,
  isThreadkeepError,
  type ModelInfo,
  modelName,
  type Snapshot,
  type Turn,
} from '@threadkeep/sdk';
import { formatCount } from '@threadkeep/util';

/** The session, with the model that this message chose for itself, if it chose one. */
function sessionInForce({ session, message }: Turn): Snapshot {
  if (!message.model || !session.row) return session;
  return { ...session.snapshot(), row: { ...session.row, turnModel: message.model } };
}

/** An expected failure as an answer. Its details, such as paths and providers, are for the owner alone. */
function explain(error: unknown, { route }: Turn): string {
  if (!isThreadkeepError(error) || error.retryable) throw error;
  return route.ownerOnly ? error.message : 'That model is not available.';
}

export function modelCommand(host: Host): Command {
  async function run(name: string, turn: Turn): Promise<string> {
    const { route, session, message } = turn;
    const models = host.use('models');
    const inForce = async (): Promise<string> => modelName((await sessionModels(models, sessionInForce(turn)))[0]);
    // Otherwise any sender could spend the operator's keys, or another tenant's, on any model.
    const offered = models.configured(route.owner ? undefined : session.agentId);
    const isFixed = async (): Promise<boolean> =>
      Boolean(message.model ?? session.row?.turnModel) ||
      (Boolean(session.row?.modelOverride) && !offered.includes(await inForce()));
    if (!route.owner && (await isFixed())) return `Model: ${await inForce()}. It cannot be changed here.`;

    const choices = `Configured: ${offered.join(', ') || 'none'}.`;
    if (name === 'default') await session.commit({ patch: modelChoicePatch(undefined) });
    if (!name || name === 'default') return `Model: ${await inForce()}. ${choices}`;

    const model = await models.resolve(name);
    if (!route.owner && !offered.includes(modelName(model))) return `Only the owner can choose that model. ${choices}`;
    await session.commit({ patch: modelChoicePatch(model) });
    return `Model set to ${modelName(model)}.`;
  }
  return {
    name: 'model',
    usage: '[provider/id|default]',
    description: 'Show or choose this session’s model',
    idempotent: true,
    restricted: true,
    run: (name, turn) => run(name, turn).catch((error: unknown) => explain(error, turn)),
  };
}

function modelLines(model: ModelInfo): string[] {
  const guess = `Window: ${formatCount(model.contextWindow)} tokens is a guess; set the model's contextWindow`;
  return [`Model: ${modelName(model)}`, ...(model.windowSource === 'guess' ? [guess] : [])];
}

async function contextLines(host: Host, turn: Turn): Promise<string[]> {
  const session = sessionInForce(turn);
  const compactor = host.find('compactor');
  if (!compactor) {
    const [model] = await sessionModels(host.use('models'), session);
    return [
      ...modelLines(model),
      `Context: ${formatCount(session.row?.totalTokens ?? 0)} of ${formatCount(model.contextWindow)} tokens`,
    ];
  }
  const { model, size, budget } = await compactor.inspect(session, turn.route);
  const share = Math.round((100 * size.tokens) / budget.contextWindow);
  return [
    ...modelLines(model),
    `Context: ${formatCount(size.tokens)} of ${formatCount(budget.contextWindow)} tokens (${share}%${size.estimated ? ', estimate' : ''})`,
    `Budget: compacts above ${formatCount(budget.threshold)}; reserve ${formatCount(budget.reserveTokens)}, kept tail ${formatCount(budget.keepRecentTokens)}, summary ${formatCount(budget.summaryTokens)}`,
  ];
}

export function statusCommand(host: Host): Command {
  return {
    name: 'status',
    description: 'Show the session, its model and how full its context is',
    immediate: true,
    async run(_args, turn) {
      const { key, row } = turn.session;
      const context = await contextLines(host, turn).catch((error: unknown) => [`Model: ${explain(error, turn)}`]);
      return [
        `Session: ${key}`,
        `Session id: ${row?.sessionId ?? 'none yet'}`,
        ...context,
        `Compactions: ${row?.compactionCount ?? 0}`,
        ...describeWorkingSet(row?.workingSet),
        `Memory flush: ${row?.memoryFlushAt ? new Date(row.memoryFlushAt).toISOString() : 'not yet'}`,
      ].join('\n');
    },
  };
}
