import type { PendingCompaction, Plugin, RowField } from '@threadkeep/sdk';
import { guardRequestTap } from '@threadkeep/transcript';
import { guardViewTap } from '../engine/view.js';
import type { GuardedHookSpec } from './hooks.js';
import { PluginError } from './plugin-error.js';
import { KERNEL_FIELDS } from './row-fields.js';
import { guardModelCallTap, guardStoreTap, guardToolTap } from './tap-guards.js';

/** The hooks that the kernel declares. Plugins declare the others. */
const KERNEL_HOOKS: Readonly<Record<string, GuardedHookSpec>> = {
  routeSession: { kind: 'waterfall', failure: 'thrown', resultFields: ['key'] },
  openSession: { kind: 'waterfall', failure: 'thrown', resultFields: ['rotate', 'append', 'patch', 'progress'] },
  beforeTurn: { kind: 'bail', failure: 'thrown', resultFields: ['answer'] },
  resumeTurn: { kind: 'series', failure: 'thrown' },
  beforeStore: { kind: 'waterfall', failure: 'thrown', wrapTap: guardStoreTap },
  beforeModelCall: { kind: 'bail', failure: 'thrown', wrapTap: guardModelCallTap },
  aroundTool: { kind: 'waterfall', failure: 'thrown', wrapTap: guardToolTap },
  planView: { kind: 'series', failure: 'thrown', wrapTap: guardViewTap },
  beforeRequest: { kind: 'series', failure: 'logged' },
  prepareContext: {
    kind: 'waterfall',
    failure: 'thrown',
    resultFields: ['messages'],
    wrapTap: ({ bundled }, tap, options) => (bundled ? tap : guardRequestTap(tap, options)),
  },
  recoverContext: { kind: 'bail', failure: 'logged', resultFields: ['remedy', 'error'] },
  recoverTurn: { kind: 'bail', failure: 'logged', resultFields: ['retry', 'error'] },
  filterDelivery: {
    kind: 'waterfall',
    failure: 'thrown',
    resultFields: ['text', 'withheld'],
    filter: { refusal: 'withheld', expected: 'a delivery, { withheld } or nothing' },
  },
  settle: { kind: 'series', failure: 'logged' },
  afterTurn: { kind: 'series', failure: 'logged' },
  beforeCompact: {
    kind: 'bail',
    failure: 'logged',
    resultFields: ['veto'],
    sharesSession: ({ session }: PendingCompaction) => session.key,
  },
  idle: { kind: 'series', failure: 'logged' },
  event: { kind: 'parallel', failure: 'logged' },
};

/** The hooks and row fields that the kernel and a list of plugins declare. */
export interface Declarations {
  hooks: ReadonlyMap<string, GuardedHookSpec>;
  rowFields: ReadonlyMap<string, RowField>;
}

function gather<Value>(
  what: 'hook' | 'row field',
  own: Readonly<Record<string, Value>>,
  declared: [plugin: string, Readonly<Record<string, Value>> | undefined][],
): Map<string, Value> {
  const values = new Map(Object.entries(own));
  const owners = new Map<string, string>();
  for (const [plugin, declarations = {}] of declared) {
    for (const [name, value] of Object.entries(declarations)) {
      // Two plugins may share a row field's very declaration, so that either works alone.
      const isShared = what === 'row field' && values.get(name) === value;
      if (values.has(name) && !isShared) {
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
