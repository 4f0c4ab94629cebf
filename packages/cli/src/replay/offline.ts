import type { Plugin } from '@threadkeep/sdk';
import { offline } from '../offline.js';
import { erasure, gateway, maintenance, recall, sessionMethods, storageJsonl, timeline, usage } from '../plugins.js';

const BEHIND_THE_CONSOLE = [sessionMethods, timeline, recall, maintenance, usage, erasure];

/** The user's pipeline on files, without models or tools. Only the gateway serves, and only if the replay is shown. */
export function pluginsForReplay(plugins: readonly Plugin[], { isShown = false } = {}): Plugin[] {
  const kept = plugins.filter(({ provides }) => !provides?.some((slot) => slot === 'models' || slot === 'storage'));
  return [
    storageJsonl,
    ...offline(kept, { also: isShown ? BEHIND_THE_CONSOLE : [], hasTools: false }),
    ...(isShown && plugins.includes(gateway) ? [gateway] : []),
  ];
}
