import type { Plugin, PluginApi } from '@threadkeep/sdk';

/** Runs a plugin's setup with some members of its api replaced. Those named in `ignored` do nothing. */
export async function setUpPartly(
  plugin: Plugin,
  api: PluginApi,
  ignored: readonly string[],
  replaced: object = {},
): Promise<void> {
  const members = { ...Object.fromEntries(ignored.map((name) => [name, () => {}])), ...replaced };
  // A spread would read `stateDir`, which throws in a kernel that has none. Inherited members would be missed by a
  // plugin that lists them to set up another.
  const descriptors = { ...Object.getOwnPropertyDescriptors(api), ...Object.getOwnPropertyDescriptors(members) };
  await plugin.setup(Object.defineProperties({}, descriptors) as PluginApi);
}
