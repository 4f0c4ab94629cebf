import { type Command, type Host, modelName } from '@threadkeep/sdk';
import { explain, sessionInForce } from './in-force.js';

export function modelCommand(host: Host): Command {
  const run: Command['run'] = async (name, turn) => {
    const { route, session } = turn;
    const models = host.use('models');
    const choices = `Configured: ${models.configured().join(', ') || 'none'}.`;
    if (name === 'default')
      await session.commit({ patch: { providerOverride: null, modelOverride: null, modelOverrideSource: null } });
    if (!name || name === 'default')
      return `Model: ${modelName((await models.chain(session.agentId, (await sessionInForce(host, turn)).row))[0])}. ${choices}`;

    const model = await models.resolve(name);
    // Otherwise any sender could spend the operator's keys on any model.
    if (!route.owner && !models.configured().includes(modelName(model)))
      return `Only the owner can choose that model. ${choices}`;
    await session.commit({
      patch: { providerOverride: model.provider, modelOverride: model.id, modelOverrideSource: 'user' },
    });
    return `Model set to ${modelName(model)}.`;
  };
  return {
    name: 'model',
    usage: '[provider/id|default]',
    description: 'Show or choose this session’s model',
    idempotent: true,
    run: async (name, turn) => {
      try {
        return await run(name, turn);
      } catch (error) {
        return explain(error, turn);
      }
    },
  };
}
