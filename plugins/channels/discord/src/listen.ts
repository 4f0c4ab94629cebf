import { setMaxListeners } from 'node:events';
import { hostname } from 'node:os';
import type { Connecting, Listening, PositionStore } from '@threadkeep/channel';
import { isThreadkeepError, messageOf, ThreadkeepError } from '@threadkeep/sdk';
import { hashOf } from '@threadkeep/util';
import { type APIUser, GatewayIntentBits, Routes } from 'discord-api-types/v10';
import { Directory } from './directory.js';
import { Feed } from './feed.js';
import { stayConnected } from './gateway.js';
import { lookupWith, type Rest } from './rest.js';
import type { Settings } from './settings.js';
import { lastIdBefore } from './snowflake.js';

/** One account, ready to make calls. */
export interface Bot extends Connecting<Settings> {
  token: string;
  rest: Rest;
}

function intentsFor({ intents }: Settings): GatewayIntentBits {
  const content = intents?.messageContent === false ? 0 : GatewayIntentBits.MessageContent;
  return GatewayIntentBits.Guilds | GatewayIntentBits.GuildMessages | GatewayIntentBits.DirectMessages | content;
}

async function feedFromGateway(bot: Bot, { receive, signal: stop }: Listening): Promise<void> {
  const { api, log, settings, accountId, token, rest } = bot;
  const { id: botId } = await rest.get<APIUser>(Routes.user());
  if (stop.aborted) return;
  const store = bot.positions as PositionStore;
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
  const reader = { botId, settings, directory: new Directory(lookup) };
  const hasBegun = async (key: string): Promise<boolean> => {
    const isWaiting = (await api.use('inbox').waiting(key)).some(({ system }) => !system);
    return isWaiting || (await api.read(key)).branch.some(({ type }) => type === 'message' || type === 'compaction');
  };
  const feed = new Feed({
    ...reader,
    hasBegun,
    receive,
    signal,
    store,
    atStart,
    lookup,
    now: () => rest.now(),
    warn,
    fail,
  });
  try {
    await stayConnected({
      rest,
      token,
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

/** Passes on the bot's messages, and those that it missed, until `signal` aborts. */
export async function listen(bot: Bot, listening: Listening): Promise<void> {
  try {
    await feedFromGateway(bot, listening);
  } catch (error) {
    // Said once, since only a new config can help.
    throw isThreadkeepError(error, 'WRONG_TOKEN') ? new ThreadkeepError(error.code, error.message) : error;
  }
}
