import { contextVisibilityKey, defineChannel, proxyKey } from '@threadkeep/channel';
import type { Plugin } from '@threadkeep/sdk';
import { BUNDLED } from '@threadkeep/util';
import { escapedLength } from './markup.js';
import { ownSettings, prepareSettings, rulesFor } from './settings.js';
import { lastIdBefore, timeOf } from './snowflake.js';

const channel = defineChannel({
  id: 'discord',
  label: 'Discord',
  limits: { textLength: 2000, measure: escapedLength, typingMs: 8000, draftGapMs: { direct: 1500, group: 4000 } },
  settings: ownSettings,
  credentials: ['token'],
  idPrefixes: ['user'],
  prepareSettings,
  rulesFor,
  messageIds: { timeOf, lastAt: (ms) => lastIdBefore(ms + 1) },
  connect: async (connecting) => (await import('./platform.js')).openPlatform(connecting),
});

const restrictions = { unsupported: [contextVisibilityKey('discord'), proxyKey('discord')] };

/** The Discord channel. It connects only if `channels.discord` is configured. */
export const discord: Plugin = { ...channel, ...BUNDLED, restrictions, uses: ['records'] };
