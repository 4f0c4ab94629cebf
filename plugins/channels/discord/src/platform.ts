import { setMaxListeners } from 'node:events';
import { hostname } from 'node:os';
import type { Connecting, Listening, Platform, PositionStore } from '@threadkeep/channel';
import { isThreadkeepError, messageOf, ThreadkeepError } from '@threadkeep/sdk';
import { hashOf } from '@threadkeep/util';
import { type APIApplication, type APIUser, ApplicationFlags, GatewayIntentBits, Routes } from 'discord-api-types/v10';
import { Directory } from './directory.js';
import { Feed } from './feed.js';
import { MISSING_INTENT, stayConnected } from './gateway.js';
import { outbound } from './outbound.js';
import { lookupWith, Rest } from './rest.js';
import type { Settings } from './settings.js';
import { lastIdBefore } from './snowflake.js';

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
    listen: (listening) => listen(connecting, rest, listening).catch(stopAtWrongToken),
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

function intentsFor({ intents }: Settings): GatewayIntentBits {
  const content = intents?.messageContent === false ? 0 : GatewayIntentBits.MessageContent;
  return GatewayIntentBits.Guilds | GatewayIntentBits.GuildMessages | GatewayIntentBits.DirectMessages | content;
}

/** Passes on the bot's messages, and those that it missed, until `signal` aborts. */
async function listen(connecting: Connecting<Settings>, rest: Rest, listening: Listening): Promise<void> {
  const { api, log, settings, accountId } = connecting;
  const { receive, signal: stop } = listening;
  const { id: botId } = await rest.get<APIUser>(Routes.user());
  if (stop.aborted) return;
  const store = connecting.positions as PositionStore;
  const atStart = await store.open(botId, lastIdBefore(rest.now()));
  // Gateways that share a storage would otherwise take one session from each other.
  const holder = hashOf(hostname(), api.stateDir, settings.apiRoot);

  const failure = new AbortController();
  const signal = AbortSignal.any([stop, failure.signal]);
  // Each chat may be waiting to try a lookup again.
  setMaxListeners(0, signal);
  const fail = (error: unknown): void => failure.abort(new Error(messageOf(error)));
  const warn = (problem: string): void => log.warn(`Discord${accountId ? ` (${accountId})` : ''}: ${problem}`);
  const lookup = lookupWith(rest, log, signal);
  const reader = { botId, settings, lookup, directory: new Directory(lookup) };
  const hasBegun = async (key: string): Promise<boolean> => {
    const isWaiting = (await api.use('inbox').waiting(key)).some(({ system }) => !system);
    return isWaiting || (await api.read(key)).branch.some(({ type }) => type === 'message' || type === 'compaction');
  };
  const now = (): number => rest.now();
  const feed = new Feed({ ...reader, hasBegun, receive, signal, store, atStart, now, warn, fail });
  try {
    await stayConnected({
      rest,
      token: rest.token,
      intents: intentsFor(settings),
      session: atStart.session?.holder === holder ? atStart.session : undefined,
      onDispatch: (event, session) => feed.push(event, { ...session, holder }),
      signal,
      warn,
    });
    failure.signal.throwIfAborted();
  } finally {
    failure.abort();
    // A stop does not wait long, and a lookup may be hanging. So what is done is written first.
    await store.flush();
    await feed.settled();
    await store.flush();
  }
}

/** A reply waits for a new token, but listening stops: only a new config can help, so it is said once. */
function stopAtWrongToken(error: unknown): never {
  throw isThreadkeepError(error, 'WRONG_TOKEN') ? new ThreadkeepError(error.code, error.message) : error;
}
