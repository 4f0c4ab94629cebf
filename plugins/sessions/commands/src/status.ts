import { sessionModels } from '@threadkeep/conventions';
import { type Command, type Host, type ModelInfo, modelName, type Turn } from '@threadkeep/sdk';
import { formatCount } from '@threadkeep/util';
import { explain, sessionInForce } from './in-force.js';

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
        `Memory flush: ${row?.memoryFlushAt ? new Date(row.memoryFlushAt).toISOString() : 'not yet'}`,
      ].join('\n');
    },
  };
}
