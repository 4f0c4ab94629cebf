import type { Connecting, Platform } from '@threadkeep/channel';
import { ThreadkeepError } from '@threadkeep/sdk';
import { type APIApplication, ApplicationFlags, Routes } from 'discord-api-types/v10';
import { MISSING_INTENT } from './gateway.js';
import { listen } from './listen.js';
import { outbound } from './outbound.js';
import { Rest } from './rest.js';
import type { Settings } from './settings.js';

const FILE_ORIGINS = ['https://cdn.discordapp.com', 'https://media.discordapp.net'];
const MAY_READ_CONTENT = ApplicationFlags.GatewayMessageContent | ApplicationFlags.GatewayMessageContentLimited;

function tokenOf({ settings, accountId, api }: Connecting<Settings>): string {
  const isDefault = accountId === undefined;
  const given = settings.token ?? (isDefault ? api.env.DISCORD_BOT_TOKEN : undefined);
  const token = given?.trim().replace(/^Bot\s+/i, '');
  if (!token) {
    const where = isDefault ? 'token or DISCORD_BOT_TOKEN' : `accounts.${accountId}.token`;
    throw new ThreadkeepError('CONFIG_INVALID', `There is no token. Set channels.discord.${where}.`);
  }
  if (/[^!-~]/.test(token))
    throw new ThreadkeepError(
      'CONFIG_INVALID',
      'The token holds a space or a character that no token has. Copy it again.',
    );
  return token;
}

/** One bot. Loading this file loads Discord's clients. */
export function openPlatform(connecting: Connecting<Settings>): Platform {
  const { apiRoot, intents } = connecting.settings;
  const token = tokenOf(connecting);
  const rest = new Rest(apiRoot, token);
  return {
    ...outbound(rest),
    listen: (listening) => listen({ ...connecting, token, rest }, listening),
    async check() {
      const { flags } = await rest.get<APIApplication>(Routes.currentApplication());
      if (intents?.messageContent !== false && !(flags & MAY_READ_CONTENT)) throw new Error(MISSING_INTENT);
    },
    // The address is signed, and needs no token.
    locate: (url) => ({ url }),
    fileOrigins: [...FILE_ORIGINS, apiRoot],
    secrets: [token],
  };
}
