import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { memoryStorage } from '@threadkeep/testkit';
import { describe, expect, test } from 'vitest';
import { boot, gate, plugin, promptText, until } from '../support/kernel.js';
import { botApi, FORUM } from '../support/telegram.js';
import { serve } from './telegram-support.js';

const inForum = (topic, text) => ({ from: 111, chat: FORUM, isForum: true, topic, text });

describe('topics', () => {
  test('each forum topic, General included, has its own session, file and replies', async () => {
    const { tell, keys, stateDir, row, bot } = await serve({ storage: null });
    expect(await tell(inForum(12, 'a'))).toEqual([[FORUM, 12, 're a']]);
    expect(await tell(inForum(undefined, 'b'))).toEqual([[FORUM, undefined, 're b']]);
    expect(await keys()).toEqual([`group:${FORUM}:topic:1`, `group:${FORUM}:topic:12`]);
    const { sessionId } = await row(`agent:main:telegram:group:${FORUM}:topic:12`);
    expect(readdirSync(join(stateDir, 'agents/main/sessions'))).toContain(`${sessionId}-topic-12.jsonl`);
    expect(bot.rejections).toEqual([]);
  });

  test('/new resets only its topic, and a reply outside a forum is no topic', async () => {
    const { tell, keys, context } = await serve();
    await tell(inForum(12, 'a'), inForum(13, 'b'));
    expect(await tell(inForum(12, '/new@Test_Bot'), inForum(13, '/new@other_bot'))).toEqual([
      [FORUM, 12, 'New session started.'],
    ]);
    expect(
      [
        await context(`agent:main:telegram:group:${FORUM}:topic:12`),
        await context(`agent:main:telegram:group:${FORUM}:topic:13`),
      ].map(({ length }) => length),
    ).toEqual([0, 2]);
    await tell({ from: 111, chat: -55, replyTo: 40, text: 'c' });
    expect(await keys()).toContain('group:-55');
  });

  test('two private chats with topic 5 stay apart, and a quoted reply keeps its session', async () => {
    const { tell, keys, requests } = await serve();
    await tell({ from: 111, topic: 5, text: 'code 4471' });
    expect(await tell({ from: 222, topic: 5, text: 'hi' })).toEqual([[222, 5, 're hi']]);
    expect(promptText(requests.at(-1))).not.toContain('4471');
    await tell({ from: 333, text: 'a' }, { from: 333, replyTo: 101, text: 'b' });
    expect(await keys()).toEqual(['direct:111:thread:111:5', 'direct:222:thread:222:5', 'direct:333']);
  });

  test('a group that becomes a supergroup keeps its session and its place on the allow-list', async () => {
    const { tell, keys, requests } = await serve({ settings: { groups: { '-77': { requireMention: false } } } });
    await tell({ from: 111, chat: -77, text: 'before' }, { from: 111, chat: -77, migrateTo: -10077 });
    expect(await tell({ from: 111, chat: -10077, text: 'after' })).toEqual([[-10077, undefined, 're after']]);
    expect(promptText(requests.at(-1))).toContain('before');
    expect(await keys()).toEqual(['group:-77']);
  });

  test('an integrator’s own bot gets topics by passing its message as raw', async () => {
    const { say, deliveries } = await boot({ without: ['telegram', 'memory-flush'] });
    const from = (raw) => ({
      channel: 'telegram',
      senderId: '1',
      group: { id: '-5' },
      raw: { chat: { id: -5, is_forum: true }, ...raw },
    });
    expect((await say('a', { from: from({ is_topic_message: true, message_thread_id: 9 }) })).sessionKey).toBe(
      'agent:main:telegram:group:-5:topic:9',
    );
    expect(deliveries.at(-1).to.threadId).toBe('9');
    expect((await say('a', { from: from({}) })).sessionKey).toBe('agent:main:telegram:group:-5:topic:1');
    expect(deliveries.at(-1).to.threadId).toBeUndefined();
  });
});

describe('the Telegram channel', () => {
  test('in a group, only a sender whom a list names by id may reset', async () => {
    const { tell } = await serve({ settings: { groups: { [FORUM]: { allowFrom: ['*', '333'] } } } });
    expect(await tell({ ...inForum(12, '/new'), from: 444 })).toEqual([
      [FORUM, 12, expect.stringContaining('Only the owner')],
    ]);
    expect(await tell({ ...inForum(12, '/new'), from: 333 })).toEqual([[FORUM, 12, 'New session started.']]);
  });

  test('by default it hears only listed senders and groups, and in groups only when spoken to', async () => {
    const { tell, bot, logs } = await serve({ settings: { groups: { [FORUM]: {} } } });
    expect(
      await tell(
        { from: 999, text: 'hi' },
        { from: 111, chat: -8, text: '@test_bot hi' },
        { ...inForum(3, '@test_bot hi'), from: 999 },
        inForum(3, 'chatter'),
      ),
    ).toEqual([]);
    expect(logs.join()).toContain('user 999 is not in channels.telegram.allowFrom');
    expect(await tell(inForum(3, '@test_bot hi'))).toHaveLength(1);
    expect(await tell({ ...inForum(3, 'and?'), replyTo: bot.sent[0].id })).toEqual([[FORUM, 3, 're and?']]);
  });

  test('a long answer arrives whole and in order, through rate limits and a server error', async () => {
    const answer = `<b>*_${'😀'.repeat(5000)}\n\n${'word '.repeat(1500)}end`;
    const { tell, bot } = await serve({ script: () => answer, rateLimits: true });
    bot.failNext('sendMessage', { code: 502, description: 'Bad Gateway' });
    const pieces = await tell({ from: 111, text: 'go' });
    expect(
      pieces
        .map(([, , text]) => text)
        .join('')
        .replace(/\s/g, ''),
    ).toBe(answer.replace(/\s/g, ''));
    expect(bot.rejections).toEqual([expect.stringContaining('Too Many Requests')]);
  });

  test('a slow answer shows as a draft in private, and as one edited message in a group', async () => {
    const slow = plugin(
      'slow-runner',
      (api) =>
        api.provide('runner', {
          embedded: true,
          async run({ draft, record, complete, request, models }) {
            draft('Thinking');
            await sleep(1100);
            draft('Thinking aloud');
            const prompt = await request(models[0]);
            if (promptText(prompt).includes('fail')) throw new Error('cut off');
            await record(await complete(prompt));
          },
        }),
      { provides: ['runner'] },
    );
    const { tell, bot } = await serve({ extra: [slow], without: ['memory-flush', 'gateway', 'runner'] });
    expect((await tell({ from: 111, text: 'a' }, inForum(4, 'b'))).sort(([a], [b]) => b - a)).toEqual([
      [111, undefined, 're a'],
      [FORUM, 4, 're b'],
    ]);
    const methodsIn = (chat) => bot.calls.filter(({ params }) => params.chat_id === chat).map(({ method }) => method);
    expect(methodsIn(111)).toEqual(['sendChatAction', 'sendMessageDraft', 'sendMessage']);
    expect(methodsIn(FORUM)).toEqual(['sendChatAction', 'sendMessage', 'editMessageText']);
    await tell({ from: 111, chat: -9, text: 'fail' });
    await until(() => expect(methodsIn(-9)).toContain('deleteMessage'));
    expect(bot.sent.map(({ text }) => text)).not.toContain('Thinking aloud');
  });

  test('a reply to a deleted topic does not land in General', async () => {
    const { tell, bot, logs } = await serve();
    bot.failNext('sendMessage', { code: 400, description: 'message thread not found' });
    expect(await tell(inForum(12, 'a'))).toEqual([]);
    expect(logs.join()).toContain('message thread not found');
  });

  test('an update is confirmed only once it is stored, and is handled once across a restart', async () => {
    const [bot, storage, stored] = [await botApi(), memoryStorage(), gate()];
    const stall = plugin('stall', (api) => {
      const queue = api.use('queue');
      const add = queue.add.bind(queue);
      queue.claim = async () => [];
      queue.add = (item) => add(item).then(() => (stored.open(), Promise.reject(new Error('the process died here'))));
    });
    const first = await serve({ bot, storage, extra: [stall] });
    bot.receive({ from: 111, text: 'once' });
    await stored.opened;
    await first.kernel.close();
    expect([bot.unconfirmed(), bot.sent]).toEqual([1, []]);
    const { tell, context } = await serve({ bot, storage });
    await tell();
    expect(bot.sent.map(({ text }) => text)).toEqual(['re once']);
    expect(await context('agent:main:telegram:direct:111')).toHaveLength(2);
  });

  test('a wrong token is named once, and never printed', async () => {
    const { logs } = await serve({ settings: { botToken: '1:the-wrong-token' } });
    await until(() => expect(logs).toEqual([expect.stringContaining('rejected the bot token')]));
  });
});
