import type { HookSpec, Plugin, RowField } from '@threadkeep/sdk';
import { KERNEL_HOOKS } from './hooks.js';
import { PluginError } from './plugin-error.js';
import { KERNEL_FIELDS } from './row-fields.js';

/** The hooks and row fields that the kernel and a list of plugins declare. */
export interface Declarations {
  hooks: ReadonlyMap<string, HookSpec>;
  rowFields: ReadonlyMap<string, RowField>;
}

function gather<Value>(
  what: string,
  own: Readonly<Record<string, Value>>,
  declared: [plugin: string, Readonly<Record<string, Value>> | undefined][],
): Map<string, Value> {
  const values = new Map(Object.entries(own));
  const owners = new Map<string, string>();
  for (const [plugin, declarations = {}] of declared) {
    for (const [name, value] of Object.entries(declarations)) {
      if (values.has(name)) {
        const owner = owners.has(name) ? `plugin "${owners.get(name)}"` : 'the kernel';
        throw new PluginError(
          plugin,
          'PLUGIN_CONFLICT',
          `Plugin "${plugin}" declares the ${what} "${name}", which belongs to ${owner}. Give it another name.`,
        );
      }
      values.set(name, value);
      owners.set(name, plugin);
    }
  }
  return values;
}

export function declarationsOf(plugins: readonly Plugin[]): Declarations {
  return {
    hooks: gather(
      'hook',
      KERNEL_HOOKS,
      plugins.map(({ name, hooks }) => [name, hooks]),
    ),
    rowFields: gather(
      'row field',
      KERNEL_FIELDS,
      plugins.map(({ name, rowFields }) => [name, rowFields]),
    ),
  };
}
