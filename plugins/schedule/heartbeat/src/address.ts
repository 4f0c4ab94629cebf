import { ownerAddress, replyAddress } from '@threadkeep/conventions';
import type { Host, Origin } from '@threadkeep/sdk';
import type { Config, Settings } from './settings.js';

/** Where a heartbeat in this session sends its answer, if anywhere. */
export async function addressOf(
  host: Host,
  settings: Settings,
  config: Config,
  key: string,
): Promise<Origin | undefined> {
  const { target = 'none', to, accountId } = settings;
  if (target === 'none') return undefined;
  const address =
    target === 'owner'
      ? ownerAddress(host, config['commands.ownerAllowFrom'])
      : replyAddress(target, to, await host.use('storage').get(key));
  return address && accountId ? { ...address, accountId } : address;
}
