import { once } from 'node:events';
import { readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { configFor, json, modelServer, start, stateWith } from '../support/cli.js';
import { listening } from '../support/gateway.js';
import { isSummaryRequest, until, words } from '../support/kernel.js';
import { isFlushRequest, structured } from '../support/summaries.js';
import { botApi, FORUM, telegramConfig } from '../support/telegram.js';
import { wireText } from '../support/wire.js';

const PLACES = {
  alpha: { from: 111, chat: FORUM, isForum: true, topic: 12 },
  beta: { from: 222, chat: FORUM, isForum: true, topic: 13 },
  general: { from: 111, chat: FORUM, isForum: true },
  ada: { from: 111 },
  bob: { from: 222 },
};
const marksIn = (text) => text.match(/\b(alpha|beta|general|ada|bob)-\d+/g) ?? [];

async function* slowly(chunks) {
  for (const chunk of chunks) yield await sleep(500, chunk);
}

test('one real process serves topics and private chats through a compaction, a cron job, an edit and kill -9', async () => {
  let isStuck = false;
  const server = await modelServer({
    contextWindow: 8000,
    countTokens: (text) => Math.ceil(text.length / 5),
    respond(request) {
      const last = request.messages.at(-1);
      if (isSummaryRequest(request)) return structured(marksIn(wireText(request)).join(' '));
      if (isFlushRequest(request))
        return last.role === 'tool'
          ? 'NO_REPLY'
          : {
              toolCalls: [
                {
                  name: 'write',
                  arguments: { path: /memory\/[\w/.-]+\.md/.exec(wireText(request))[0], content: '- noted' },
                },
              ],
            };
      if (last.text.includes('hush')) return { chunks: slowly(['N', 'O', '_', 'RE', 'PLY']) };
      return isStuck ? new Promise(() => {}) : `re ${marksIn(last.text).at(-1) ?? 'cron'}`;
    },
  });
  const bot = await botApi({ rateLimits: false });
  const config = (allowFrom) =>
    JSON.stringify(
      configFor(server, {
        ...telegramConfig(bot, { allowFrom, groupAllowFrom: ['*'] }),
        session: { reset: { mode: 'none' } },
      }),
    );
  const dir = stateWith(config([111, 222]));
  const written = [];
  const write = (name, number, padding = 0) => {
    written.push([name, `${name}-${number}`]);
    bot.receive({ ...PLACES[name], text: words(padding, `${name}-${number}`) });
  };
  const everyoneWrites = (number) =>
    Object.keys(PLACES).forEach((name) => write(name, number, name === 'alpha' ? 900 : 0));
  const answered = () =>
    until(() => expect(bot.sent.filter(({ text }) => marksIn(text).length > 0)).toHaveLength(written.length));

  const first = start(dir, ['gateway', '--port', '0']);
  await listening(first);
  for (let round = 1; round <= 8; round++) everyoneWrites(round);
  for (const name of ['beta', 'ada']) bot.receive({ ...PLACES[name], text: 'hush' });
  await json(dir, [
    'cron',
    'add',
    '--at',
    '1s',
    '--message',
    'Report.',
    '--channel',
    'telegram',
    '--to',
    `${FORUM}:topic:13`,
  ]);
  await answered();
  await until(() => expect(bot.sent).toContainEqual(expect.objectContaining({ text: 're cron', topic: 13 })));

  writeFileSync(join(dir, 'threadkeep.json'), config([111, 222, 333]));
  await until(() => expect(first.log).toContain('Applied'));
  bot.receive({ from: 333, text: '/status' });
  await until(() => expect(bot.sent.at(-1).chat).toBe(333));
  everyoneWrites(9);
  await answered();

  isStuck = true;
  everyoneWrites(10);
  everyoneWrites(11);
  await until(() =>
    expect(
      new Set(server.requests.flatMap((request) => marksIn(wireText(request)).filter((mark) => mark.endsWith('-10'))))
        .size,
    ).toBe(5),
  );
  first.kill('SIGKILL');
  await once(first, 'exit');
  isStuck = false;
  everyoneWrites(12);
  await listening(start(dir, ['gateway', '--port', '0']));
  await answered();

  for (const [name, { from, chat = from, topic }] of Object.entries(PLACES)) {
    const got = bot.sent
      .filter((message) => message.chat === chat && message.topic === topic)
      .flatMap(({ text }) => marksIn(text));
    expect(got).toEqual(written.filter(([writer]) => writer === name).map(([, mark]) => mark));
  }
  for (const request of server.requests)
    expect(new Set(marksIn(wireText(request)).map((mark) => mark.split('-')[0])).size).toBeLessThanOrEqual(1);
  expect(bot.calls.filter(({ params: { text } }) => text && 'NO_REPLY'.startsWith(text.slice(0, 8)))).toEqual([]);
  expect(bot.sent.filter(({ text }) => text === 're cron')).toHaveLength(1);
  expect([server.rejections, bot.rejections]).toEqual([[], []]);

  const { sessions } = await json(dir, ['sessions']);
  expect(
    sessions.filter(({ compactionCount, memoryFlushAt }) => compactionCount > 0 && memoryFlushAt).map(({ key }) => key),
  ).toEqual([`agent:main:telegram:group:${FORUM}:topic:12`]);
  expect(
    readdirSync(join(dir, 'workspace/memory'), { recursive: true }).filter((name) => name.endsWith('.md')),
  ).toHaveLength(1);
});
