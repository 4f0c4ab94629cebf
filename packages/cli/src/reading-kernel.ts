import { type Kernel, mountsOf, PluginError } from '@threadkeep/kernel';
import {
  checkRestrictions,
  routing,
  SERVICE_SECTIONS,
  sessionMethods,
  type Setup,
  startKernel,
  storageJsonl,
  type Tolerate,
  unsetUnder,
  type Variation,
} from '@threadkeep/library/internal';
import { messageOf, type Plugin } from '@threadkeep/sdk';

/** Without these, nothing can be read, or not what the config names. */
function isNeeded(plugin: Plugin): boolean {
  const isStorage = plugin.provides?.some((slot) => storageJsonl.provides?.includes(slot)) ?? false;
  return isStorage || plugin === routing || plugin === sessionMethods;
}

/** A wrong value among Threadkeep's own settings is a mistake in the file, and nothing that we lack. */
function isMistake({ code }: PluginError, plugin: Plugin, { file }: Setup): boolean {
  if (code !== 'CONFIG_INVALID' || !plugin.bundled) return false;
  const mounts = mountsOf(plugin);
  const isService = mounts.some(({ path: [section = ''] }) => SERVICE_SECTIONS.includes(section));
  return !isService && unsetUnder(file, mounts).length === 0;
}

/** Starts a kernel that can change nothing, without the plugins that do not start. No other takes their place. */
export async function startReadingKernel(setup: Setup, variation: Variation, tolerate: Tolerate): Promise<Kernel> {
  try {
    checkRestrictions(setup.plugins, setup.config);
  } catch (error) {
    tolerate(messageOf(error));
  }
  for (let { plugins } = setup; ; ) {
    try {
      return await startKernel({ ...setup, plugins }, { ...variation, readOnly: true });
    } catch (error) {
      const failure = [error, (error as Error).cause].find((each) => each instanceof PluginError);
      const index = plugins.findLastIndex(({ name }) => name === failure?.plugin);
      const plugin = plugins[index];
      if (!failure || !plugin || isNeeded(plugin) || isMistake(failure, plugin, setup)) throw error;
      // A bundled plugin is incompatible only because one that it requires was left out, which has been said.
      if (!plugin.bundled || failure.code !== 'PLUGIN_INCOMPATIBLE') tolerate(messageOf(error));
      plugins = plugins.toSpliced(index, 1);
    }
  }
}
