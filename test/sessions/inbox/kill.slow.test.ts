import { once } from 'node:events';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { seeded } from '../../context/simulation/random.js';
import { configFor, json, modelServer, start, stateWith } from '../../support/cli.js';
import { listening } from '../../support/gateway.js';
import { until } from '../../support/kernel.js';
import { isFlushRequest } from '../../support/summaries.js';
import { isExhaustive } from '../../support/sweeps.js';
import { botApi, telegramConfig } from '../../support/telegram.js';

// KILL_ROUNDS=1000 makes a long run.
const ROUNDS = Number(process.env.KILL_ROUNDS ?? (isExhaustive ? 6 : 3));
const CHATS = [111, 222, 333];
const KINDS = { plain: 6, long: 2, tool: 2, reset: 1 };
const piecesOf = ({ kind, mark }) =>
  ({
    plain: [`re ${mark}`],
    long: [`first ${mark}`, `second ${mark}`],
    tool: [`acting ${mark}`, `done ${mark}`],
    reset: [`re ${mark}`],
  })[kind];

function respond(request) {
  if (isFlushRequest(request)) return 'NO_REPLY';
  const [, kind, mark] = request.messages.flatMap(({ text }) => [...text.matchAll(/<(\w+) (m\d+)>/g)]).at(-1);
  const [first, second] = piecesOf({ kind, mark });
  if (kind === 'long') return `${first} ${'.'.repeat(4000)}\n\n${second} ${'.'.repeat(200)}`;
  if (kind !== 'tool') return first;
  if (request.messages.some(({ text }) => text === first)) return second;
  return {
    text: first,
    toolCalls: [{ name: 'write', arguments: { path: 'effects.txt', content: `${mark}\n`, append: true } }],
  };
}

test('kill -9 at any moment leaves no acknowledged message unanswered', {
  timeout: 60_000 + 10_000 * ROUNDS,
}, async () => {
  const random = seeded(1);
  const model = await modelServer({ respond });
  const bot = await botApi({ rateLimits: false });
  const dir = stateWith(
    configFor(model, { ...telegramConfig(bot, { streaming: 'off' }), session: { reset: { mode: 'none' } } }),
  );
  const written = [];
  /** How many messages the bot had sent when each kill had taken effect. */
  const kills = [];
  const answered = () => new Set(bot.sent.map(({ text }) => text)).size;
  const expected = () => written.flatMap(piecesOf).length;

  for (let round = 0; round < ROUNDS; round++) {
    // There is always more to do than a round gets done.
    while (expected() < answered() + 24) {
      const message = { from: random.pick(CHATS), kind: random.weighted(KINDS), mark: `m${written.length}` };
      written.push(message);
      bot.receive({
        from: message.from,
        text: `${message.kind === 'reset' ? '/new ' : ''}<${message.kind} ${message.mark}>`,
      });
    }
    const child = start(dir, ['gateway', '--port', '0']);
    const exited = once(child, 'exit');
    await listening(child);
    const target = bot.sent.length + random.pick([0, 1, 1, 2, 4, 8, 12, 16]);
    for (const end = Date.now() + 30_000; bot.sent.length < target; await sleep(1))
      expect(Date.now(), child.log).toBeLessThan(end);
    await sleep(random.between(0, random.pick([3, 30])));
    child.kill('SIGKILL');
    await exited;
    await sleep(10);
    kills.push(bot.sent.length);
    model.requests.length = 0;
  }

  await listening(start(dir, ['gateway', '--port', '0']));
  await until(() => expect(answered()).toBeGreaterThanOrEqual(expected()));
  await until(async () => expect(await json(dir, ['inbox'])).toMatchObject({ waiting: 0, undelivered: 0, dead: 0 }));

  let repeats = 0;
  for (const chat of CHATS) {
    const got = bot.sent.flatMap(({ chat: to, text }, index) =>
      to === chat ? [{ index, text: text.replace(/[ .\n]+$/, '') }] : [],
    );
    const isRepeat = ({ index, text }, place) =>
      text === got[place - 1]?.text && kills.some((kill) => got[place - 1].index < kill && kill <= index);
    repeats += got.filter(isRepeat).length;
    const own = written.filter(({ from }) => from === chat);
    expect(got.filter((piece, place) => !isRepeat(piece, place)).map(({ text }) => text)).toEqual(
      own.flatMap(piecesOf),
    );
    const { conversations } = await json(dir, ['sessions', 'history', `telegram:direct:${chat}`, '--limit', 'all']);
    expect(conversations).toHaveLength(own.slice(1).filter(({ kind }) => kind === 'reset').length + 1);
  }
  const effects = readdirSync(dir, { recursive: true })
    .filter((name) => name.endsWith('effects.txt'))
    .flatMap((name) => readFileSync(join(dir, name), 'utf8').trim().split('\n'));
  expect([effects.length, model.rejections]).toEqual([new Set(effects).size, []]);
  if (process.env.KILL_ROUNDS)
    console.log({ rounds: ROUNDS, messages: written.length, pieces: expected(), repeats, toolRuns: effects.length });
});
