import {
  type CheckedComposition,
  type Composition,
  createKernel as createBareKernel,
  type Kernel,
  type KernelOptions,
} from '@threadkeep/kernel';
import { withAgentList } from './config/file.js';
import { permittedPlugins } from './config/plugin-switches.js';
import { checkRestrictions } from './config/restrictions.js';

/**
 * Sets up the plugins. If one fails, the others are disposed of and the error names it. It also fails, and so does a
 * reload, if the config has a restriction that no running plugin enforces.
 * @example
 * const kernel = await createKernel({ plugins: defaultPlugins, config, stateDir: './state' });
 * const { replies } = await kernel.handle({ text: 'Hi', from: { channel: 'web', senderId: 'ada' } });
 * await kernel.close();
 */
export async function createKernel(options: KernelOptions): Promise<Kernel> {
  const { readOnly } = options;
  function checked({ plugins: listed, config: given = {} }: Composition): CheckedComposition {
    const config = withAgentList(given);
    const plugins = permittedPlugins(listed, config);
    const check = (channels: readonly string[]): void => checkRestrictions(plugins, config, { channels, listed });
    return { plugins, config, check: readOnly ? undefined : check };
  }

  const kernel = await createBareKernel({ ...options, ...checked(options) });
  return { ...kernel, reload: async (composition) => kernel.reload(checked(composition)) };
}
