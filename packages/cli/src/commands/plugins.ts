import { table } from '@threadkeep/library/internal';
import type { PluginInfo } from '@threadkeep/sdk';
import type { Command } from 'commander';
import { reading } from './action.js';
import { addCreatePlugin } from './create-plugin.js';

export function addPlugins(program: Command): void {
  const plugins = program.command('plugins').description('work with plugins');
  addCreatePlugin(plugins);
  reading<{ plugins: PluginInfo[] }>(
    plugins.command('list').description('list the loaded plugins'),
    'plugins.list',
    () => ({}),
    (result) =>
      table([
        ['Plugin', 'Version', 'Provides', 'Hooks'],
        ...result.plugins.map(({ name, version = '', hooks, registers }) => [
          name,
          version,
          [...(registers.slots ?? []), ...(registers.compactionProviders ?? [])].join(' '),
          hooks.join(' '),
        ]),
      ]),
  );
}
