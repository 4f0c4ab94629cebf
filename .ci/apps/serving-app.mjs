// Starts the server, whose libraries are compiled into the package, and calls a model through the `models` plugin.
import { readFile } from 'node:fs/promises';
import { createKernel, defaultPlugins } from 'threadkeep';
import { startModelServer } from 'threadkeep/testkit';

const server = await startModelServer({ api: 'anthropic-messages', respond: () => 'Hello.' });
const local = { ...server.providerConfig, models: [{ id: 'model', contextWindow: 32_000 }] };
const kernel = await createKernel({
  plugins: defaultPlugins,
  stateDir: './serving-state',
  config: { gateway: { port: 0 }, models: { providers: { local } }, agents: { defaults: { model: 'local/model' } } },
});
await kernel.serve();
console.log((await kernel.handle({ text: 'Hi' })).replies[0]); // prints: Hello.

const { url } = JSON.parse(await readFile('./serving-state/.threadkeep/gateway.json', 'utf8'));
const { status } = await fetch(`${url.replace('ws', 'http')}/readyz`);
console.log('ready:', status); // prints: ready: 200
await kernel.close();
await server.close();
