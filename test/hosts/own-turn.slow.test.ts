import { test } from 'vitest';
import { boot, MAIN } from '../support/kernel.js';
import { expectLedgerKept } from './support.js';

const ownTurn = {
  async open({ stateDir, server, config, plugins }) {
    const models = { providers: { double: server.providerConfig } };
    const agents = { defaults: { ...config.agents.defaults, model: 'double/test' } };
    const options = { script: null, storage: null, config: { models, agents }, extra: plugins, stateDir };
    const { kernel, send } = await boot(options);
    return {
      kernel,
      key: MAIN,
      close: () => kernel.close(),
      send: async ({ message }) => ({ text: (await send(message.text)).replies.at(-1) }),
    };
  },
};

test('the stateful provider that the hosts run also runs unchanged in our own turn', () => expectLedgerKept(ownTurn));
