import { defineChannel } from '@threadkeep/channel';
import type { Plugin, PluginApi } from '@threadkeep/sdk';
import { BUNDLED } from '@threadkeep/util';
import { escapedLength } from './markup.js';
import { positionStore } from './position-store.js';
import { rulesFor } from './rules.js';
import { ownSettings, prepareSettings } from './settings.js';

const channel = defineChannel({
  id: 'discord',
  label: 'Discord',
  limits: { textLength: 2000, measure: escapedLength, typingMs: 8000, draftGapMs: { direct: 1500, group: 4000 } },
  settings: ownSettings,
  credentials: ['token'],
  idPrefixes: ['user'],
  prepareSettings,
  rulesFor,
  connect: async (connecting) => (await import('./platform.js')).openPlatform(connecting),
});

/** Positions stay when the channel is turned off, so these taps do not depend on the config. */
function tapErasure(api: PluginApi): void {
  const store = positionStore(api);
  api.on('eraseSession', ({ route }) => store.erase(route.key));
  api.on('exportSession', async ({ route, add }) => {
    const chats = await store.chatsOf(route.key);
    if (chats.length > 0) add('discord', chats);
  });
  api.on('event', async (event) => {
    // This gateway may have had a position of that session still to write.
    if (event.type === 'relayed' && event.what === 'erased') await store.erase(event.sessionKey);
  });
}

/** The Discord channel. It connects only if `channels.discord` is configured. */
export const discord: Plugin = {
  ...channel,
  ...BUNDLED,
  uses: ['records'],
  setup(api) {
    tapErasure(api);
    return channel.setup(api);
  },
};
