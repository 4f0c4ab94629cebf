import { type Plugin, VERSION } from '@threadkeep/sdk';

/** What every plugin that is released together with the kernel declares. */
export const BUNDLED: Pick<Plugin, 'bundled' | 'version' | 'kernel' | 'uses'> = {
  bundled: true,
  version: VERSION,
  kernel: `^${VERSION}`,
  uses: [],
};
