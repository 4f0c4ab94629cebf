import type { Restrictions } from '@threadkeep/sdk';

export const restrictions: Restrictions = {
  unsupported: [
    {
      path: /^channels\.telegram\.(accounts\.[^.]+\.)?(groups\..+\.groupPolicy|(direct|dms)\..+\.(groupPolicy|dmPolicy|allowFrom|groupAllowFrom|enabled))$/,
      harmless: ['open', true, ['*']],
      fix: 'use allowFrom and the policies directly under channels.telegram, or a group’s enabled and allowFrom',
    },
    {
      path: /^channels\.telegram\.(accounts\.[^.]+\.)?contextVisibility$/,
      harmless: ['all'],
      fix: 'remove it if the model may read what an admitted sender replies to or forwards, whoever wrote that',
    },
    {
      path: /^channels\.telegram\.(accounts\.[^.]+\.)?proxy$/,
      fix: 'Threadkeep would connect without it, so remove it, or name a relay as the channel’s apiRoot',
    },
    {
      path: /^channels\.telegram\..+\.topics\.[^.]+\.agentId$/,
      fix: 'remove it, and use bindings to give the whole chat to that agent',
    },
    {
      path: /^channels\.telegram\..+\.requireTopic$/,
      harmless: [false],
      fix: 'remove it if that sender may write outside topics',
    },
  ],
};
