import { readFile } from 'node:fs/promises';
import {
  definePlugin,
  isRetryable,
  isThreadkeepError,
  messageOf,
  type Origin,
  type Plugin,
  ThreadkeepError,
  z,
} from '@threadkeep/sdk';
import { BUNDLED } from '@threadkeep/util';
import type { Update, UserFromGetMe } from 'grammy/types';
import type { Connection } from './connect.js';
import { contentOf, isListed, originOf, refusalOf } from './inbound.js';
import { poll } from './poller.js';
import { rulesFor, settingsSchema } from './settings.js';
import { splitMessage } from './split.js';

const MAX_REPORTED_REFUSALS = 100;

/** The Telegram channel, by long polling. It does nothing unless `channels.telegram` is configured. */
export const telegram: Plugin = definePlugin({
  name: 'telegram',
  ...BUNDLED,
  requires: ['inbox', 'records'],
  config: { 'channels.telegram': settingsSchema.optional() },
  setup(api) {
    const settings = api.config['channels.telegram'];
    if (!settings?.enabled) return;

    let connection: Promise<Connection | undefined> | undefined;
    const connect = (): NonNullable<typeof connection> =>
      (connection ??= (async () => {
        const token =
          settings.botToken ??
          (settings.tokenFile ? (await readFile(settings.tokenFile, 'utf8')).trim() : api.env.TELEGRAM_BOT_TOKEN);
        if (!token) {
          api.log.warn('Telegram is off: set channels.telegram.botToken.');
          return undefined;
        }
        return (await import('./connect.js')).openConnection(token, settings);
      })());

    async function formerIdOf({ group }: Origin): Promise<string | undefined> {
      if (!group) return undefined;
      try {
        const migrations = await api.use('records').readDocument('telegram/migrations');
        return (migrations as Record<string, string> | undefined)?.[group.id];
      } catch (error) {
        if (isRetryable(error)) throw error;
        // Routing reads the same document, and keeps the message as a dead letter with the reason.
        return undefined;
      }
    }

    api.on('routeSession', async (route, { from }) => {
      if (from?.channel !== 'telegram' || route.commands !== 'open') return route;
      return isListed(settings, from, await formerIdOf(from)) ? { ...route, commands: 'all' } : route;
    });

    const reported = new Set<string>();
    const report = (refusal: string): void => {
      if (reported.has(refusal) || reported.size >= MAX_REPORTED_REFUSALS) return;
      reported.add(refusal);
      api.log.warn(`Ignored a Telegram message: ${refusal}.`);
    };

    const store = async ({ update_id: updateId, message }: Update, me: UserFromGetMe): Promise<void> => {
      if (!message) return;
      const from = originOf(message);
      const formerId = message.migrate_from_chat_id?.toString() ?? (await formerIdOf(from));
      // Routing notes the group's new id, whoever upgraded it.
      if (
        (message.migrate_to_chat_id ?? message.migrate_from_chat_id) &&
        (settings.groupPolicy === 'open' || rulesFor(settings, [formerId, from.group?.id], undefined))
      )
        await api.route({ text: '', from });
      const content = contentOf(message, me);
      if (!content) return;
      const refusal = refusalOf(settings, from, formerId);
      if (refusal) return report(refusal);
      if (
        from.group &&
        !content.isAddressed &&
        (rulesFor(settings, [formerId, from.group.id], from.threadId)?.requireMention ?? true)
      )
        return;
      try {
        await api.use('inbox').accept({
          id: `telegram:${me.id}:${updateId}:${message.chat.id}:${message.message_id}`,
          text: content.text,
          from,
        });
      } catch (error) {
        // One flooded session must not hold up every other chat, so its sender is told instead.
        if (!isThreadkeepError(error)) throw new ThreadkeepError('STORAGE_FAILED', messageOf(error), { cause: error });
        if (error.code !== 'QUEUE_FULL' && error.code !== 'BAD_MESSAGE') throw error;
        const notice = {
          kind: 'error' as const,
          text: `That message was not saved. ${error.message}`,
          sessionKey: '',
          to: from,
        };
        api.background('Refusing a Telegram message', async () => (await connect())?.sender.deliver(notice));
      }
    };

    api.registerChannel({
      id: 'telegram',
      split: splitMessage,
      async deliver({ to, ...delivery }) {
        const open = await connect();
        if (!open)
          throw new ThreadkeepError('SEND_FAILED', 'Telegram is off: set channels.telegram.botToken.', {
            retryable: true,
          });
        if (to) await open.sender.deliver({ ...delivery, to });
      },
      withdrawDraft: async ({ sessionKey }) => (await connection)?.sender.withdraw(sessionKey),
    });
    api.registerMethod({
      name: 'telegram.check',
      description: 'For `doctor`: whether Telegram takes the bot’s token.',
      params: z.strictObject({}),
      async run() {
        const problem = await (await connect())?.bot.getMe().then(() => undefined, messageOf);
        return {
          findings: problem
            ? [{ level: 'error', message: `Telegram: ${problem} Check channels.telegram.botToken.` }]
            : [],
        };
      },
    });

    api.on('prepareContext', async (request, { turn }) => {
      const from = turn?.message.from;
      const extra =
        from?.channel === 'telegram' &&
        from.group &&
        rulesFor(settings, [await formerIdOf(from), from.group.id], from.threadId)?.systemPrompt;
      return extra ? { ...request, system: `${request.system}\n\n${extra}` } : request;
    });
    api.onServe(async () => {
      const bot = (await connect())?.bot;
      const stop = new AbortController();
      const polling = bot && poll(bot, store, api.log, stop.signal);
      return () => {
        stop.abort();
        return polling;
      };
    });
  },
});
