import {
  erasure,
  gateway,
  maintenance,
  offline,
  recall,
  sessionMethods,
  storageJsonl,
  timeline,
  usage,
} from '@threadkeep/library/internal';
import type { Plugin } from '@threadkeep/sdk';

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
