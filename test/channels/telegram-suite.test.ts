import { telegram } from '@threadkeep/library';
import { channelSuite, startBotApi } from '@threadkeep/testkit';
import { test } from 'vitest';
import { telegramConfig } from '../support/telegram.js';

const STRANGER = 999;
const other = { id: 77, is_bot: false, first_name: 'Cy' };

channelSuite(test.concurrent, async () => {
  const bot = await startBotApi({ rateLimits: false });
  let people = 0;
  function fieldsFor({ quote, forward, file, bot: isBot }, from) {
    const stored = file && bot.upload(file.bytes);
    return {
      ...(quote && { reply_to_message: { message_id: 1, date: 1, chat: { id: from }, from: other, text: quote } }),
      ...(forward && { forward_origin: { type: 'user', date: 1, sender_user: other } }),
      ...(file?.mimeType === 'image/png' && { photo: [stored] }),
      ...(file &&
        file.mimeType !== 'image/png' && { document: { ...stored, file_name: file.name, mime_type: file.mimeType } }),
      ...(isBot && { from: { id: from, is_bot: true, first_name: 'Dice' } }),
    };
  }
  const person = (from = ++people, { chat = from, ...place } = {}) => ({
    say(said, extras = {}) {
      const text = extras.forward ?? (extras.mention ? `@test_bot ${said}` : said);
      bot.receive({ from, chat, ...place, text, fields: fieldsFor(extras, from) });
    },
    heard: () =>
      bot.sent.flatMap((sent) => (sent.chat === chat && sent.topic === place.topic ? sent.text : [])).join('\n'),
    sawTyping: () => bot.calls.some(({ method, params }) => method === 'sendChatAction' && params.chat_id === chat),
  });
  const forum = { chat: -100, isForum: true };
  const refusals = {
    outage: { code: 502, description: 'Bad Gateway' },
    rateLimit: { code: 429, description: 'Too Many Requests: retry after 1', parameters: { retry_after: 1 } },
  };
  return {
    plugin: telegram,
    config: telegramConfig(bot, { allowFrom: [1, 2, 3], groups: { '*': {} } }),
    person,
    stranger: () => person(STRANGER),
    group: () => person(3, { chat: -50 }),
    thread: () => ({ inside: person(3, { ...forum, topic: 7 }), outside: person(3, forum) }),
    takes: ['quote', 'forward', 'file', 'bot'],
    pasteLength: 4096,
    survivesRestart: true,
    redeliver: bot.redeliver,
    disconnect: bot.disconnect,
    refuseSend: (how) => bot.failNext('sendMessage', refusals[how]),
    unacknowledged: bot.unconfirmed,
    pings: { texts: ['@ada_l', '[Ada](tg://user?id=1)'], notified: () => bot.notified },
    secrets: [bot.token],
    close: bot.close,
  };
});
