import { findGateway } from '@threadkeep/gateway';
import { defaultPlugins, pluginsForProxy, startKernel } from '@threadkeep/library/internal';
import { callPlugin } from '@threadkeep/sdk';
import { onTestFinished } from 'vitest';
import { tempDir } from '../support/files.js';

/** A provider that binds thinking to its prompt says so once in a conversation, and the client does not hear of it. */
export const BOUND = /bound to a different conversation/;

/** The plugins of `threadkeep proxy`, before one server. */
export async function startProxy(upstream, { stateDir = tempDir(), plugins = [], config = {}, ...options } = {}) {
  const logs = [];
  const settings = { openai: upstream, anthropic: upstream, ...options };
  const kernel = await startKernel(
    { stateDir, config, plugins: [], file: { asWritten: String } },
    {
      plugins: pluginsForProxy([...defaultPlugins, ...plugins]),
      overrides: { gateway: { port: 0 }, 'plugins.entries.proxy.config': settings },
      log: { level: 'debug', write: (line) => logs.push(JSON.parse(line)) },
    },
  );
  onTestFinished(() => kernel.close({ cancel: true }));
  await kernel.serve();
  return {
    kernel,
    stateDir,
    logs,
    origin: (await findGateway(stateDir)).url.replace('ws', 'http'),
    warnings: () => logs.filter(({ level }) => level >= 40).map(({ msg }) => msg),
    receipt: () => kernel.idle().then(() => callPlugin(kernel, 'proxy.receipt', {})),
    sessions: async () => (await callPlugin(kernel, 'sessions.list', {})).sessions,
  };
}
