import type { Plugin, z } from '@threadkeep/sdk';
import { PluginError } from './plugin-error.js';

/** A whole config, as its file holds it. */
export type Config = Record<string, unknown>;

/** A schema, and the path in the config that it reads. */
export interface Mount {
  path: string[];
  schema: z.ZodType;
}

/** What one plugin reads from the config. */
export interface Settings {
  config: Record<string, unknown>;
  options: unknown;
}

const optionsPath = (plugin: Plugin): string[] => ['plugins', 'entries', plugin.name, 'config'];

/** Everything that a plugin reads. */
export function mountsOf(plugin: Plugin): Mount[] {
  const mounts = Object.entries(plugin.config ?? {}).map(([path, schema]) => ({ path: path.split('.'), schema }));
  return plugin.options ? [...mounts, { path: optionsPath(plugin), schema: plugin.options }] : mounts;
}

function parseMount(plugin: Plugin, { path, schema }: Mount, config: Config): unknown {
  const refuse = (problems: string[]): never => {
    throw new PluginError(
      plugin.name,
      'CONFIG_INVALID',
      `Invalid config for plugin "${plugin.name}": ${problems.join('; ')}.`,
    );
  };
  const value = path.reduce<unknown>((section, key, depth) => {
    if (section === undefined) return undefined;
    const isSection = typeof section === 'object' && section && !Array.isArray(section);
    return isSection ? (section as Config)[key] : refuse([`${path.slice(0, depth).join('.')} must be an object`]);
  }, config);

  let parsed = schema.safeParse(value);
  if (!parsed.success && value === undefined) parsed = schema.safeParse({});
  if (parsed.success) return parsed.data;
  return refuse(parsed.error.issues.map((issue) => `${[...path, ...issue.path].join('.')}: ${issue.message}`));
}

/** Fails with `CONFIG_INVALID`, naming each wrong key. */
export function parseSettings(plugin: Plugin, config: Config): Settings {
  const mounted = Object.entries(plugin.config ?? {}).map(([path, schema]) => [
    path,
    parseMount(plugin, { path: path.split('.'), schema }, config),
  ]);
  const options = plugin.options && parseMount(plugin, { path: optionsPath(plugin), schema: plugin.options }, config);
  return { config: Object.fromEntries(mounted), options };
}
