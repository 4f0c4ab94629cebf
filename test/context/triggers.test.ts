import { countPrompt, textOf } from '@threadkeep/transcript';
import { describe, expect, test } from 'vitest';
import { boot, compactionConfig, isSummaryRequest, LONG, MAIN, plugin, promptText, words } from '../support/kernel.js';

const NOTHING = 'Nothing to compact. A summary would not make the context smaller.';
const plain = (settings) => compactionConfig({ mode: 'default', ...settings });
const summarising = (answer) => (request) => (isSummaryRequest(request) ? 'SUMMARY' : answer(request));
const inspect = async ({ kernel }) =>
  kernel.use('compactor').inspect(await kernel.read(MAIN), await kernel.route({ text: '' }));
const bigTool = (tokens, calls = []) =>
  plugin('big', (api) =>
    api.registerTool({
      name: 'fetch',
      description: '',
      parameters: { type: 'object' },
      run: (_, { callId }) => (calls.push(callId), words(tokens, callId)),
    }),
  );

describe('budgets', () => {
  test.each([
    [{}, 200_000, { reserveTokens: 20_000, threshold: 180_000, keepRecentTokens: 20_000, summaryTokens: 4000 }],
    [{}, 64_000, { reserveTokens: 20_000, keepRecentTokens: 20_000 }],
    [{ reserveTokens: 1000 }, 200_000, { reserveTokens: 20_000 }],
    [{ reserveTokensFloor: 0 }, 200_000, { reserveTokens: 16_384 }],
    [{ reserveTokens: 150_000 }, 200_000, { threshold: 50_000 }],
  ])('%j on a window of %i', async (settings, window, budget) => {
    expect((await inspect(await boot({ window, config: plain(settings) }))).budget).toMatchObject(budget);
  });

  test('on a small window the reserve shrinks, is shown, and nothing compacts', async () => {
    const app = await boot({ window: 16_384, without: [] });
    for (let turn = 0; turn < 3; turn++) await app.say(words(1000));
    const { budget } = await inspect(app);
    expect(budget.reserveTokens + budget.keepRecentTokens + budget.summaryTokens).toBeLessThan(16_384);
    expect((await app.say('/status')).replies[0]).toContain('reserve 5,461');
    expect(app.requests).toHaveLength(3);
  });
});

describe('the size of the context', () => {
  test.each([
    [180_000, 0],
    [180_001, 1],
  ])('a context of %i, cache included, gives %i compactions', async (tokens, compactions) => {
    const usages = [{}, { input: tokens - 100_010, cacheRead: 90_000, cacheWrite: 10_000, output: 10 }];
    const { say, row } = await boot({
      config: plain(),
      script: summarising(() => ({ text: 'ok', usage: usages.shift() })),
    });
    await say(words(120_000));
    await say('and now?');
    expect((await row()).compactionCount ?? 0).toBe(compactions);
  });

  test('with compaction off, only /compact compacts', async () => {
    const { say, row } = await boot({
      window: 16_000,
      config: plain({ enabled: false }),
      script: summarising(() => 'ok'),
    });
    await say(words(12_000));
    expect((await row()).compactionCount).toBeUndefined();
    expect((await say(words(4000))).error.message).toMatch(/too many for the 16,000-token window.*\/compact/);
    await say('/compact');
    expect((await say('hi')).replies).toEqual(['ok']);
  });

  test('usage from before a compaction no longer counts', async () => {
    const usages = [{}, { input: 185_000 }];
    const app = await boot({
      config: plain({ keepRecentTokens: 9000 }),
      script: summarising(() => ({ text: 'ok', usage: usages.shift() })),
    });
    await app.say(words(170_000));
    await app.say(words(8000));
    await app.kernel.hold(MAIN, (session) => session.commit({ append: [{ type: 'custom', customType: 'note' }] }));
    expect((await app.context()).some((message) => message.usage?.input === 185_000)).toBe(true);
    expect((await app.say('/status')).replies[0]).toMatch(/Context: [89],\d{3} of 200,000/);
    await app.say('next');
    expect((await app.row()).compactionCount).toBe(1);
  });

  test('the calls of one turn are summed in the counters, but not in the context', async () => {
    const usage = { input: 40_000, output: 10 };
    const script = [
      ...Array.from({ length: 7 }, () => ({ usage, toolCalls: [{ name: 'list' }] })),
      { usage, text: 'done' },
    ];
    const app = await boot({ script });
    await app.say(words(38_000));
    expect((await inspect(app)).size).toEqual({ tokens: 40_010, estimated: false });
    expect(await app.row()).toMatchObject({
      inputTokens: 320_000,
      outputTokens: 80,
      totalTokens: 40_000,
      totalTokensFresh: true,
      contextTokens: 200_000,
    });
    expect(app.requests).toHaveLength(8);
  });

  test('without usage, a labelled estimate drives status, the trigger and the tail', async () => {
    const chinese = '我们今天讨论了仓库搬迁的预算和时间安排，并确认由财务部门复核每笔费用。'.repeat(86).slice(0, 3000);
    const large = await boot();
    for (let turn = 0; turn < 10; turn++) await large.say(chinese);
    expect((await inspect(large)).size.tokens).toBeGreaterThanOrEqual(18_000);
    expect((await large.say('/status')).replies[0]).toContain('estimate');

    const small = await boot({ window: 24_000, config: plain(), script: summarising(() => 'ok') });
    for (let turn = 0; turn < 10; turn++) await small.say(chinese);
    const { tokensAfter } = small.events.find(({ type }) => type === 'compacted').result;
    // The tail also holds the part of a turn by which the context passed the threshold.
    const turnTokens = small.kernel.use('tokenizer').countText(chinese);
    expect(tokensAfter).toBeLessThan((await inspect(small)).budget.keepRecentTokens + turnTokens);
  });

  test('the tokenizer takes special tokens and very long runs', async () => {
    const { countText } = (await boot()).kernel.use('tokenizer');
    expect(countText('<|endoftext|>')).toBeGreaterThan(1);
    expect(countText('a'.repeat(4_000_000))).toBeCloseTo(500_000, -4);
  });
});

describe('manual compaction', () => {
  async function sixMessages(settings) {
    const app = await boot({
      config: plain(settings),
      script: summarising(({ messages }) => `answer ${messages.length}`),
    });
    for (const text of [words(100, 'first'), 'second', 'third']) await app.say(text);
    return app;
  }

  test('by default it is a hard checkpoint that all six messages reach', async () => {
    const { say, requests, context, entries } = await sixMessages();
    expect((await say('/compact keep the dates')).replies[0]).toMatch(/^Compacted/);
    for (const text of ['first', 'second', 'third', 'answer 1', 'answer 3', 'answer 5', 'keep the dates'])
      expect(promptText(requests[3])).toContain(text);
    expect((await context()).map(textOf)).toEqual(['SUMMARY']);
    const compaction = (await entries()).at(-1);
    expect(compaction.firstKeptEntryId).toBe(compaction.id);
    expect((await say('/compact')).replies).toEqual([NOTHING]);
  });

  test('an explicit tail is honoured, and when it holds everything nothing changes', async () => {
    const all = await sixMessages({ keepRecentTokens: 20_000 });
    expect((await all.say('/compact')).replies).toEqual([NOTHING]);
    expect(await all.context()).toHaveLength(6);
    const some = await sixMessages({ keepRecentTokens: 30 });
    await some.say('/compact');
    expect((await some.context()).map(textOf)).toEqual(['SUMMARY', 'third', 'answer 5']);
  });

  test('an empty conversation is never summarised', async () => {
    const { say, requests } = await boot();
    expect([(await say('/compact')).replies, requests]).toEqual([[NOTHING], []]);
  });

  test('compaction.provider selects a registered provider', async () => {
    const mine = plugin('mine', (api) =>
      api.registerCompactionProvider({
        id: 'mine',
        label: 'Mine',
        summarize: ({ messages }) => `${messages.length} messages`,
      }),
    );
    const { say, context, requests } = await boot({ config: compactionConfig({ provider: 'mine' }), extra: [mine] });
    await say(LONG);
    await say('/compact');
    expect(textOf((await context())[0])).toMatch(/^2 messages/);
    expect(requests).toHaveLength(1);
  });

  test('beforeCompact can veto', async () => {
    const veto = plugin('veto', (api) => api.on('beforeCompact', () => ({ veto: 'legal hold' })));
    const { say, context } = await boot({ extra: [veto] });
    await say(LONG);
    expect((await say('/compact')).error.message).toContain('legal hold');
    expect(await context()).toHaveLength(2);
  });
});

describe('tool calls', () => {
  test('a cut between parallel results moves back to the call', async () => {
    const script = [
      'ok',
      {
        toolCalls: [
          { id: 'c1', name: 'fetch' },
          { id: 'c2', name: 'fetch' },
        ],
      },
      'done',
      'SUMMARY',
    ];
    const { say, context } = await boot({ script, config: plain({ keepRecentTokens: 700 }), extra: [bigTool(500)] });
    for (const text of [words(100), 'fetch both', '/compact']) await say(text);
    expect((await context()).map((message) => message.toolCallId ?? message.role)).toEqual([
      'compactionSummary',
      'assistant',
      'c1',
      'c2',
      'assistant',
    ]);
  });

  test('one huge result is truncated in the request only, with no compaction', async () => {
    const app = await boot({
      window: 16_000,
      script: [{ toolCalls: [{ name: 'fetch' }] }, 'done', 'more'],
      extra: [bigTool(50_000)],
    });
    expect((await app.say('go')).replies).toEqual(['done']);
    await app.say('next');
    const [shown, shownAgain] = app.requests.slice(1).map((request) => textOf(request.messages[2]));
    expect(shown).toContain('characters left out');
    expect(shownAgain).toBe(shown);
    expect(textOf((await app.context())[2]).length).toBeGreaterThan(250_000);
  });

  test.each(['default', 'safeguard'])(
    'forty large results in %s mode: every request fits, and no call reruns',
    async (mode) => {
      const calls = [];
      const script = summarising(() => (calls.length < 40 ? { toolCalls: [{ name: 'fetch' }] } : 'done'));
      const config = compactionConfig({ mode, qualityGuard: { enabled: false } });
      const { say, requests, kernel, row } = await boot({
        window: 128_000,
        script,
        config,
        extra: [bigTool(5000, calls)],
      });
      expect((await say('go')).replies).toEqual(['done']);
      expect([calls.length, new Set(calls).size]).toEqual([40, 40]);
      expect((await row()).compactionCount).toBeGreaterThan(0);
      for (const request of requests)
        expect(countPrompt(request, kernel.use('tokenizer')) + (request.maxOutputTokens ?? 0)).toBeLessThan(128_000);
    },
  );

  test('the precheck can be turned off', async () => {
    const config = plain({ midTurnPrecheck: { enabled: false } });
    const { send, requests } = await boot({
      window: 16_000,
      config,
      script: [{ toolCalls: [{ name: 'fetch' }] }, 'done', 'SUMMARY'],
      extra: [bigTool(20_000)],
    });
    await send('go');
    expect(textOf(requests[1].messages[2])).not.toContain('left out');
  });

  test('a message larger than the window is kept and refused with its size, and the next is answered at once', async () => {
    const { say, requests, entries } = await boot({ window: 8000, config: plain(), script: summarising(() => 'ok') });
    expect((await say(words(20_000, 'needle'))).error.message).toMatch(
      /about 20,\d{3} tokens, too many for the 8,000-token window/,
    );
    expect((await say('what was that?')).replies).toEqual(['ok']);
    expect(requests.map(promptText)).toEqual([expect.not.stringContaining('needle')]);
    expect(JSON.stringify(await entries())).toContain('needle');
  });
});
