import { WebClient } from '@slack/web-api';
import type { Connecting, Platform, PositionStore } from '@threadkeep/channel';
import { type Origin, ThreadkeepError } from '@threadkeep/sdk';
import { contentOf } from './content.js';
import { Feed } from './feed.js';
import { History } from './history.js';
import { Directory } from './reading.js';
import type { SlackSettings } from './settings.js';
import { Threads } from './threads.js';
import { TypingReaction } from './typing-reaction.js';
import { clientOptions, fail, subscribe } from './web.js';

const SEND_MS = 30_000;
/** A slow look-up holds up its conversation. After 3 seconds Slack also sends the event again, which does no harm. */
const LOOKUP_MS = 10_000;
/** Without these the bot is deaf or mute, or gets a sign-in page in place of a file. */
const NEEDED_SCOPES = ['chat:write', 'im:history', 'channels:history', 'files:read'];

function tokensOf({ settings, accountId, api }: Connecting<SlackSettings>): { botToken: string; appToken: string } {
  const env = accountId === undefined ? api.env : {};
  const path = accountId === undefined ? 'channels.slack' : `channels.slack.accounts.${accountId}`;
  const off = (fix: string): Error => new ThreadkeepError('CONFIG_INVALID', `The account is off: ${fix}.`);
  if (settings.mode !== 'socket') throw off(`turn on the app’s Socket Mode, and set ${path}.mode to "socket"`);
  const botToken = (settings.botToken ?? env.SLACK_BOT_TOKEN)?.trim();
  const appToken = (settings.appToken ?? env.SLACK_APP_TOKEN)?.trim();
  if (!botToken) throw off(`set ${path}.botToken`);
  if (!appToken) throw off(`set ${path}.appToken`);
  return { botToken, appToken };
}

/** A job's address has only an id: a user's or a channel's, perhaps written as `user:U1` or `channel:C1`. */
function conversationOf({ group, raw, senderId }: Origin): string {
  return group?.id ?? (raw as { channel?: string } | undefined)?.channel ?? senderId.replace(/^(user|channel):/, '');
}

/** A post to a user's id lands in a conversation with another id, so a message's id holds that too. */
function placeOf(messageId: string): { channel: string; ts: string } {
  const [channel = '', ts = ''] = messageId.split(':');
  return { channel, ts };
}

export function connect(connecting: Connecting<SlackSettings>): Platform {
  const { settings, api, log } = connecting;
  const { botToken, appToken } = tokensOf(connecting);
  const apiRoot = settings.apiRoot ?? 'https://slack.com';
  const web = new WebClient(botToken, clientOptions(apiRoot, SEND_MS));
  const lookups = new WebClient(botToken, clientOptions(apiRoot, LOOKUP_MS));
  const directory = new Directory(lookups);
  const threads = new Threads(lookups);
  const warn = (what: string, problem: string): void =>
    log.warn(`Slack: ${what}. ${problem.replaceAll(botToken, '[redacted]')}`);

  const typing = new TypingReaction(connecting, lookups, warn);
  api.onDispose(() => typing.close());

  return {
    secrets: [botToken, appToken],
    fileOrigins: [settings.apiRoot ?? 'https://files.slack.com'],
    locate: (url) => ({ url, headers: { authorization: `Bearer ${botToken}` } }),
    async listen({ receive, signal }) {
      const { user_id: bot = '' } = await web.auth.test().catch(fail);
      const isCommand = (command: string): boolean => api.registered('commands').has(command);
      const around = { bot, settings, directory, threads, isCommand };
      const positions = connecting.positions as PositionStore;
      await positions.open(bot, `${Date.now() - 1}999`);
      api.background('Taking off reactions', () => typing.removeLeftovers());
      const feed = new Feed({ around, history: new History(lookups, bot, warn), positions, receive, warn });
      try {
        await subscribe({
          appToken,
          apiRoot,
          signal,
          onConnect: (connection) => feed.catchUp(connection),
          handle: (event) => feed.push(event),
        });
      } finally {
        await positions.flush();
      }
    },
    async send(to, message) {
      const { channel = '', ts = '' } = await web.chat
        .postMessage({
          channel: conversationOf(to),
          thread_ts: to.threadId,
          ...contentOf(message),
          mrkdwn: false,
          unfurl_links: false,
          unfurl_media: false,
        })
        .catch(fail);
      if (to.threadId) threads.note('joined', channel, to.threadId, ts);
      return `${channel}:${ts}`;
    },
    edit: (_, messageId, message) => web.chat.update({ ...placeOf(messageId), ...contentOf(message) }).catch(fail),
    delete: (_, messageId) => web.chat.delete(placeOf(messageId)).catch(fail),
    typing: (to) => to.messageId && typing.show({ channel: conversationOf(to), timestamp: to.messageId }, to),
    takeBack: (sessionKey) => typing.takeBack(sessionKey),
    async check() {
      const granted = (await web.auth.test().catch(fail)).response_metadata?.scopes;
      const missing = NEEDED_SCOPES.filter((scope) => granted?.includes(scope) === false);
      if (missing.length > 0) throw new Error(`The app lacks ${missing.join(', ')}; add that and reinstall it.`);
      await web.apps.connections.open({ token: appToken }).catch(fail);
    },
  };
}
