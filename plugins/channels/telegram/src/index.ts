import { defineChannel } from '@threadkeep/channel';
import type { Plugin } from '@threadkeep/sdk';
import { BUNDLED } from '@threadkeep/util';
import { plainLength } from './format.js';
import { ownSettings, restrictions, rulesFor } from './settings.js';

const MAX_LENGTH = 4096;
const START = /^\/start(\s|$)/i;
const GREETING = 'Hello. Write a message to begin, or /help for the commands.';

/** The Telegram channel, by long polling. It does nothing unless `channels.telegram` is configured. */
export const telegram: Plugin = {
  ...defineChannel({
    id: 'telegram',
    label: 'Telegram',
    limits: { textLength: MAX_LENGTH, pasteLength: MAX_LENGTH, measure: plainLength },
    settings: ownSettings,
    credentials: ['botToken', 'tokenFile'],
    idPrefixes: ['tg'],
    rulesFor,
    connect: async (connecting) => (await import('./connect.js')).connect(connecting),
    setup(api) {
      // Every client sends it when a chat is opened. A plugin may have a command of its own for that.
      api.on('beforeTurn', ({ text, message: { from, system } }) => {
        const isStart = from?.channel === 'telegram' && !system && START.test(text);
        return isStart && !api.registered('commands').has('start') ? { answer: GREETING } : undefined;
      });
    },
  }),
  ...BUNDLED,
  restrictions,
  requires: ['inbox', 'records'],
};
