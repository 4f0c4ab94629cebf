import { modelChoicePatch, sessionModels } from '@threadkeep/conventions';
import { type Command, type Host, modelName } from '@threadkeep/sdk';
import { explain, sessionInForce } from './in-force.js';

export function modelCommand(host: Host): Command {
  const run: Command['run'] = async (name, turn) => {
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
    if (name === 'default')
      await session.commit({
        patch: modelChoicePatch(undefined),
      });
    if (!name || name === 'default') return `Model: ${await inForce()}. ${choices}`;

    const model = await models.resolve(name);
    if (!route.owner && !offered.includes(modelName(model))) return `Only the owner can choose that model. ${choices}`;
    await session.commit({
      patch: modelChoicePatch(model),
    });
    return `Model set to ${modelName(model)}.`;
  };
  return {
    name: 'model',
    usage: '[provider/id|default]',
    description: 'Show or choose this session’s model',
    idempotent: true,
    restricted: true,
    run: async (name, turn) => {
      try {
        return await run(name, turn);
      } catch (error) {
        return explain(error, turn);
      }
    },
  };
}
