import { defineChannel } from '@threadkeep/channel';
import type { Plugin } from '@threadkeep/sdk';
import { BUNDLED } from '@threadkeep/util';
import { escapeText } from './message.js';
import { prepareSettings, RENEWAL_MS, restrictions, rulesFor, settings } from './settings.js';

/** The Slack channel, over Socket Mode. It does nothing unless `channels.slack` is configured. */
export const slack: Plugin = {
  ...defineChannel({
    id: 'slack',
    label: 'Slack',
    limits: {
      // An edit's limit. Slack does not say in what unit, so we count in the strictest.
      textLength: 4000,
      measure: (text) => Buffer.byteLength(escapeText(text)),
      pasteLength: 4000,
      // A workspace gets about 50 edits a minute.
      draftGapMs: { direct: 2000, group: 4000 },
      typingMs: RENEWAL_MS,
    },
    settings,
    credentials: ['botToken', 'appToken'],
    idPrefixes: ['user'],
    prepareSettings,
    rulesFor,
    messageIds: { timeOf: (id) => Number(id.slice(0, -3)), lastAt: (ms) => `${Math.floor(ms)}999` },
    connect: async (connecting) => (await import('./connect.js')).connect(connecting),
  }),
  ...BUNDLED,
  restrictions,
  uses: ['records'],
};
