import { describe, expect, test } from 'vitest';
import { FETCH, serve, step, user } from '../../serving/endpoint-support.js';
import { freePort } from '../../support/ports.js';
import { connect, english, hasLlamaCpp, LANGUAGES, startLlamaCpp } from './support.js';

const sum = (calls, field) => calls.reduce((total, call) => total + call[field], 0);
const cachedShare = (calls) => sum(calls, 'cached') / sum(calls, 'prompt');
const lastText = ({ body }) => JSON.stringify(body.messages.at(-1).content);
const isTurn = (call) => lastText(call).startsWith('"On day');
const isFlush = (call) => lastText(call).includes('NO_REPLY');

describe.skipIf(!hasLlamaCpp)('a real llama.cpp server', () => {
  test('gives the window of one slot, and the new one after a restart', async () => {
    const port = await freePort();
    const first = await startLlamaCpp(['-c', '8192', '-np', '2'], port);
    const { model, clock, call } = await connect(first);
    expect(await model()).toMatchObject({ contextWindow: 4096, windowSource: 'server' });
    expect((await call('doctor')).findings).toEqual([]);

    await first.stop();
    await startLlamaCpp(['-c', '6144'], port);
    clock.advance(60_000);
    expect(await model()).toMatchObject({ contextWindow: 6144, windowSource: 'server' });
  });

  test('cures a configured window that is too large', async () => {
    const server = await startLlamaCpp(['-c', '4096']);
    const { converse, model, refusals } = await connect(server, { entry: { contextWindow: 100_000 } });
    await converse(16, english);
    expect(await model()).toMatchObject({ contextWindow: 4096, windowSource: 'learned' });
    // The first refusal, and the resending that confirms it.
    expect(refusals()).toHaveLength(2);
  });

  test.each(LANGUAGES)('never has to refuse a prompt in %s', async (_language, textFor, turns) => {
    const { converse, refusals, row } = await connect(await startLlamaCpp(['-c', '4096']));
    await converse(turns, textFor);
    expect((await row()).compactionCount).toBeGreaterThan(3);
    expect(refusals()).toEqual([]);
  });

  test('refuses nothing when sessions and their housekeeping run at once', async () => {
    const { converse, refusals, send, kernel } = await connect(await startLlamaCpp(['-c', '4096']));
    await Promise.all(
      ['hook:a', 'hook:b', 'hook:c'].map((sessionKey) => converse(12, english, { say: send, sessionKey })),
    );
    await kernel.idle();
    expect(refusals()).toEqual([]);
  });

  test('reads each turn from its cache, but for what is new', async () => {
    const { converse, calls, entries } = await connect(await startLlamaCpp(['-c', '8192']));
    await converse(6, english);
    for (const [index, { cached }] of calls.slice(1).entries())
      expect(cached).toBeGreaterThanOrEqual(calls[index].prompt);
    expect((await entries()).at(-1).message.usage.cacheRead).toBe(calls.at(-1).cached);
  });

  test.each([[[]], [['-np', '1']]])('reads the summary and the flush from its cache, with flags %j', async (flags) => {
    const { converse, calls } = await connect(await startLlamaCpp(['-c', '8192', ...flags]));
    await converse(24, english);
    const summaries = calls.filter((call) => !isTurn(call) && !isFlush(call));
    expect(cachedShare(summaries)).toBeGreaterThan(0.8);
    expect(cachedShare(calls.filter(isFlush))).toBeGreaterThan(0.8);
  });

  test('OpenAI’s client runs through the endpoint for five windows, with a restart', async () => {
    const { composition, calls, refusals } = await connect(await startLlamaCpp(['-c', '4096']));
    let app = await serve(composition.config);
    const messages = [];
    for (let turn = 0; turn < 52; turn++) {
      if (turn === 26) app = await app.restart();
      messages.push(user(english(turn)));
      messages.push(await step(app.openai(), { model: 'lab/fixed', messages, tools: [FETCH], stream: turn % 2 === 0 }));
      expect(messages.at(-1).content).toBe('Noted.');
    }
    const [first, second] = calls;
    expect(52 * (second.prompt - first.prompt)).toBeGreaterThan(5 * 4096);
    expect([refusals(), (await app.stored()).length]).toEqual([[], 104]);
  });
});
