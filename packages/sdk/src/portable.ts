import { z } from 'zod';
import type { CompactionProvider } from './providers.js';
import { ThreadkeepError } from './errors.js';
import { definePlugin, type Plugin, type PluginApi } from './plugin.js';

/** The part of OpenClaw's plugin API that Threadkeep has. Calling any other part fails with its name. */
export interface PortableApi {
  id: string;
  name: string;
  /** The value of `plugins.entries.<id>.config`. */
  pluginConfig: Record<string, unknown>;
  logger: Record<'debug' | 'info' | 'warn' | 'error', (message: string) => void>;
  /** In OpenClaw, a provider is given only the first five of its parameters. */
  registerCompactionProvider<State>(provider: CompactionProvider<State>): void;
}

/** A compaction provider plugin in OpenClaw's form, which runs there and here. */
export interface PortablePlugin {
  id: string;
  name?: string;
  version?: string;
  description?: string;
  register(api: PortableApi): void | Promise<void>;
}

/** Stands in for a part of the API at any depth, and fails when it is called. */
function lacking(path: string): unknown {
  const refuse = (): never => {
    throw new ThreadkeepError(
      'PLUGIN_INVALID',
      `it calls ${path}, which Threadkeep lacks. Of OpenClaw's API it has registerCompactionProvider, logger and pluginConfig.`,
    );
  };
  return new Proxy(refuse, { get: (_target, key) => (typeof key === 'string' ? lacking(`${path}.${key}`) : refuse) });
}

function optionsSchema(id: string, configSchema: object | undefined): z.ZodType {
  if (!configSchema) return z.looseObject({});
  // The zod is the application's, which may be older than this function.
  const { fromJSONSchema } = { ...z } as Partial<typeof z>;
  if (!fromJSONSchema)
    throw new ThreadkeepError(
      'PLUGIN_INVALID',
      `Checking the configSchema of plugin "${id}" needs zod 4.2 or later. Run "npm install zod@4", or leave the schema out.`,
    );
  return fromJSONSchema(configSchema as z.core.JSONSchema.JSONSchema);
}

/**
 * Makes a plugin of either form a Threadkeep plugin.
 * @param configSchema The JSON Schema in its `openclaw.plugin.json`.
 */
export function adaptPlugin(plugin: Plugin | PortablePlugin, configSchema?: object): Plugin {
  if ('setup' in plugin) return plugin;
  const { id, name = id, version } = plugin;
  const portable = (api: PluginApi): object => ({
    id,
    name,
    version,
    registrationMode: 'full',
    pluginConfig: api.options,
    config: { plugins: { entries: { [id]: { config: api.options } } } },
    logger: Object.fromEntries(
      (['debug', 'info', 'warn', 'error'] as const).map((level) => [
        level,
        (message: string) => api.log[level](message),
      ]),
    ),
    registerCompactionProvider: (provider: CompactionProvider) => api.registerCompactionProvider(provider),
  });
  return definePlugin({
    name: id,
    version,
    options: optionsSchema(id, configSchema),
    setup: (api) =>
      plugin.register(
        new Proxy(portable(api), {
          get: (known, key) => (key in known ? Reflect.get(known, key) : lacking(`api.${String(key)}`)),
        }) as PortableApi,
      ),
  });
}
