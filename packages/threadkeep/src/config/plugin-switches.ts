import type { Config } from '@threadkeep/kernel';
import { type Plugin, z } from '@threadkeep/sdk';
import { invalidConfig } from './file.js';

/** The keys under `plugins` that say which plugins may run. */
export const switchesSchema = z.object({
  enabled: z.boolean().default(true),
  allow: z.array(z.string()).optional(),
  deny: z.array(z.string()).default([]),
  entries: z
    .record(z.string(), z.object({ enabled: z.boolean().default(true), config: z.unknown().optional() }))
    .default({}),
});

export type Switches = z.output<typeof switchesSchema>;

function hasAny(list: readonly string[], names: readonly string[]): boolean {
  return list.some((entry) => names.some((name) => entry.trim().toLowerCase() === name.toLowerCase()));
}

/** Whether the config turns off the plugin that goes by these names. */
export function isTurnedOff({ deny, entries }: Switches, names: readonly string[]): boolean {
  return hasAny(deny, names) || names.some((name) => entries[name]?.enabled === false);
}

/** The key that keeps out a plugin which is not bundled, if there is one. */
export function excludingKey({ enabled, allow }: Switches, names: readonly string[]): string | undefined {
  if (!enabled) return 'plugins.enabled';
  return !allow || hasAny(allow, ['*', ...names]) ? undefined : 'plugins.allow';
}

/**
 * A program's plugins, less those that the config turns off by name. One that is only missing from `plugins.allow`
 * is refused instead: the program may rely on it as a guard.
 */
export function permittedPlugins(plugins: readonly Plugin[], config: Config): Plugin[] {
  const { data: switches, error } = switchesSchema.safeParse(config.plugins ?? {});
  if (error) throw invalidConfig(problemsUnderPlugins(error));
  return plugins.filter((plugin) => {
    // What is no plugin gets its own error later.
    if (typeof plugin?.name !== 'string') return true;
    if (isTurnedOff(switches, [plugin.name])) return false;
    const key = plugin.bundled ? undefined : excludingKey(switches, [plugin.name]);
    if (!key) return true;
    throw invalidConfig(
      `${key} keeps out plugin "${plugin.name}". Allow it there, or leave it out of the list of plugins`,
    );
  });
}

/** What is wrong with the section `plugins`, key by key. */
export const problemsUnderPlugins = ({ issues }: z.ZodError): string =>
  issues.map(({ path, message }) => `${['plugins', ...path].join('.')}: ${message}`).join('; ');
