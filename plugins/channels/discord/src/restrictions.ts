import type { Restrictions } from '@threadkeep/sdk';

export const restrictions: Restrictions = {
  unsupported: [
    {
      path: /^channels\.discord\.(accounts\.[^.]+\.)?contextVisibility$/,
      harmless: ['all'],
      fix: 'remove it if the model may read what an admitted sender replies to or forwards, whoever wrote that',
    },
    {
      path: /^channels\.discord\.(accounts\.[^.]+\.)?proxy$/,
      fix: 'Threadkeep would connect without it, so remove it, or name a relay as the channel’s apiRoot',
    },
  ],
};
