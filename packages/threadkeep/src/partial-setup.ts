import type { Plugin, PluginApi } from '@threadkeep/sdk';

/** Runs a plugin's setup with some members of its api replaced. Those named in `ignored` do nothing. */
export async function setUpPartly(
  plugin: Plugin,
  api: PluginApi,
  ignored: readonly string[],
  replaced: object = {},
): Promise<void> {
  const members = { ...Object.fromEntries(ignored.map((name) => [name, () => {}])), ...replaced };
  // A copy of the api would read `stateDir`, which throws in a kernel that has none.
  await plugin.setup(Object.create(api, Object.getOwnPropertyDescriptors(members)) as PluginApi);
}
