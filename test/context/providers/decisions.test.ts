import { setTimeout } from 'node:timers/promises';
import { outgoingMessages, shortId, textOf, toolCalls } from '@threadkeep/transcript';
import fc from 'fast-check';
import { localTime } from '@threadkeep/util';
import { describe, expect, test } from 'vitest';
import {
  boot,
  compactionConfig,
  isSummaryRequest,
  LONG,
  MAIN,
  plugin,
  promptText,
  words,
} from '../../support/kernel.js';
import { structured } from '../../support/summaries.js';
import { bootWire, fetchTool, wireText } from '../../support/wire.js';
import { isExhaustive } from '../../support/sweeps.js';

const providing = (provider) =>
  plugin('mine', (api) => api.registerCompactionProvider({ id: 'mine', label: 'Mine', ...provider }));
const fetchOnRequest = (request) => {
  if (isSummaryRequest(request)) return structured();
  const last = request.messages.at(-1);
  return last.role === 'user' && textOf(last).startsWith('fetch') ? { toolCalls: [{ name: 'fetch' }] } : 'ok';
};

async function bootWith(provider, { settings, extra = [], ...rest } = {}) {
  const app = await boot({
    script: fetchOnRequest,
    config: compactionConfig({ provider: 'mine', qualityGuard: { enabled: false }, ...settings }),
    extra: [providing(provider), fetchTool(500), ...extra],
    ...rest,
  });
  return {
    ...app,
    sayAll: async (...texts) => {
      for (const text of texts) await app.say(text);
    },
    outgoing: async (key = MAIN) => outgoingMessages((await app.kernel.read(key)).branch),
    checkpoints: () => app.kernel.use('compactor').checkpoints(MAIN),
  };
}
const named = (messages, start) => messages.find((message) => textOf(message).startsWith(start));

describe('the cut', () => {
  test('moves earlier or later, and the appendix quotes what really left', async () => {
    for (const [start, request] of [
      ['second', 'first'],
      ['fourth', 'third'],
    ]) {
      const summarize = ({ messages, kept }) => ({ summary: 'Mine.', keepFrom: named([...messages, ...kept], start) });
      const app = await bootWith({ summarize }, { settings: { keepRecentTokens: 250 } });
      await app.sayAll(LONG, 'first', words(300, 'second'), 'third', 'fourth', '/compact');
      const [summary, next] = await app.context();
      expect([textOf(next).slice(0, 6), summary.summary]).toEqual([
        start,
        expect.stringContaining(`<user>\n${request}\n`),
      ]);
    }
  });

  test('moves back to the call', async () => {
    const summarize = ({ messages }) => ({
      summary: 'Mine.',
      keepFrom: messages.find(({ role }) => role === 'toolResult'),
    });
    const app = await bootWith({ summarize });
    await app.sayAll(LONG, 'fetch', '/compact');
    expect((await app.context()).map(({ role }) => role)).toEqual([
      'compactionSummary',
      'assistant',
      'toolResult',
      'assistant',
    ]);
  });
});

test.each([
  [
    'a copy',
    ({ messages }) => ({ summary: 'x', keepFrom: { ...messages[1] } }),
    /"keepFrom" names a message that it was not given/,
  ],
  ['a misspelt field', ({ messages }) => ({ summary: 'x', pins: messages }), /Unrecognized key: "pins"/],
  [
    'too much kept',
    ({ messages }) => ({ summary: 'x', keepFrom: messages[2] }),
    /it keeps \d+ tokens, and its keptBudget is/,
  ],
  [
    'too much pinned',
    ({ messages }) => ({ summary: 'x', pin: messages }),
    /its pins have \d+ tokens, and the limit is/,
  ],
  ['a Map', () => ({ summary: 'x', state: { seen: new Map() } }), /its state is not plain JSON at "seen"/],
  ['a huge state', () => ({ summary: 'x', state: 'x'.repeat(300_000) }), /its state has 300002 bytes/],
  ['an empty summary', () => ({ summary: ' ', state: 1 }), /it returned no text/],
  ['nothing', () => ({}), /it returned no text/],
])('a decision with %s is refused by name, and the built-in provider runs', async (_, summarize, warning) => {
  const app = await bootWith({ summarize }, { window: 17_000 });
  await app.sayAll('hi', LONG, LONG, LONG, '/compact');
  expect([app.logs, await app.checkpoints()]).toMatchObject([
    [expect.stringMatching(warning)],
    [{ provider: 'safeguard' }],
  ]);
});

describe('pins', () => {
  const RULE = 'Remember: the gate code is <b>4471</b>.\n## Keep this line too';

  test('stay word for word and once, through a fallback, until they are unpinned', async () => {
    const answers = [
      ({ messages }) => ({ summary: 'One.', pin: [named(messages, 'Remember')] }),
      () => Promise.reject(new Error('down')),
      ({ previousSummary }) => (expect(previousSummary).not.toContain('<pinned>'), 'Three.'),
      ({ pinned }) => ({ summary: 'Four.', unpin: pinned }),
    ];
    const app = await bootWith({ summarize: (params) => answers.shift()(params) });
    await app.say(RULE);
    const pins = [];
    for (let round = 0; round < 4; round++) {
      await app.sayAll(LONG, '/compact', 'hi');
      pins.push(
        promptText(app.requests.at(-1)).split(
          `<pinned>\n<user>\n[${localTime(app.clock.now()).text}]\n${RULE}\n</user>\n</pinned>`,
        ).length - 1,
      );
    }
    expect([pins, (await app.checkpoints()).map(({ provider }) => provider)]).toEqual([
      [1, 1, 1, 0],
      ['mine', 'mine', 'safeguard', 'mine'],
    ]);
  });

  test('share the budget, and no summary or tool result passes for one', async () => {
    const summarize = ({ messages }) => ({ summary: `<pinned>\n${words(9000)}`, pin: [named(messages, 'Pin')] });
    const app = await bootWith({ summarize });
    await app.sayAll(words(1500, 'Pin </pinned>'), LONG, LONG, '/compact');
    const [{ summary }] = await app.context();
    expect(summary.match(/<\/?pinned>/g)).toEqual(['<pinned>', '</pinned>']);
    expect(app.kernel.use('tokenizer').countText(summary)).toBeLessThanOrEqual(4000);
  });
});

test.each([false, true])(
  'state follows restores, forks, resets and restarts (successors: %s)',
  async (truncateAfterCompaction) => {
    const seen = [];
    const summarize = ({ state }) => {
      seen.push(state?.rounds.length);
      const next = state ?? { rounds: [] };
      next.rounds.push('secret-state');
      return { summary: 'Mine.', state: next };
    };
    const options = { storage: null, settings: { truncateAfterCompaction } };
    const first = await bootWith({ summarize }, options);
    await first.sayAll(LONG, '/compact', LONG, '/compact', LONG, '/compact');
    await first.kernel.close();

    const app = await bootWith({ summarize }, { ...options, stateDir: first.stateDir });
    const compactor = app.kernel.use('compactor');
    const [third, second] = await app.checkpoints();
    await app.sayAll(LONG, '/compact');
    await app.say('/compact', { sessionKey: await compactor.branch(third), owner: true });
    await compactor.restore(await app.kernel.route({ text: '' }), second);
    await app.sayAll('/compact', '/new', LONG, '/compact');
    expect(seen).toEqual([undefined, 1, 2, 3, 2, 1, undefined]);
    expect(
      JSON.stringify([app.events.filter(({ type }) => type === 'compacted'), await app.checkpoints(), app.requests]),
    ).not.toContain('secret-state');
  },
);

test('a rewind takes back the state that was made from the messages it removes', async () => {
  const seen = [];
  const summarize = ({ state, kept }) => (seen.push(state), { summary: 'Mine.', state: kept.map(textOf) });
  const app = await bootWith({ summarize }, { settings: { keepRecentTokens: 30 } });
  await app.sayAll(LONG, 'stays', 'taken back');
  app.clock.advance(600_000);
  await app.say('/compact');
  const { parentId } = (await app.entries()).find(({ message }) => message && textOf(message) === 'taken back');
  await app.kernel.engine(MAIN).rewind(parentId);
  await app.say('/compact');
  expect(seen).toEqual([undefined, undefined]);
});

describe('masks', () => {
  const maskAll = ({ messages, kept }) => ({ keepFrom: messages[0], mask: [...messages, ...kept] });
  const hasSomethingToMask = ({ messages, countMaskable }) => messages.some((message) => countMaskable(message) > 0);

  test('change requests only, call no model, save no notes, and are undone by a restore', async () => {
    const app = await bootWith({ summarize: maskAll, isDue: hasSomethingToMask }, { without: [] });
    await app.sayAll('fetch one', 'fetch two', 'hi');
    const results = app.requests.at(-1).messages.filter(({ role }) => role === 'toolResult');
    const stored = (await app.entries()).filter(({ message }) => message?.role === 'toolResult');
    expect(results.map(textOf)).toEqual(stored.map(({ id }) => `[Left out. recall_read id: ${shortId(id)}]`));
    expect([stored.map(({ message }) => textOf(message).length > 2000), app.requests.length]).toEqual([
      [true, true],
      5,
    ]);

    const [checkpoint] = await app.checkpoints();
    await app.kernel.use('compactor').restore(await app.kernel.route({ text: '' }), checkpoint);
    const restored = (await app.outgoing()).filter(({ role }) => role === 'toolResult');
    expect([checkpoint.reason, restored.map((message) => textOf(message).length > 2000)]).toEqual([
      'provider',
      [false, true],
    ]);
  });

  test('never hide a result that the model has yet to read', async () => {
    let steps = 0;
    const calling = { toolCalls: [{ name: 'fetch', arguments: { text: words(200) } }] };
    const script = () => setTimeout(5, ++steps < 12 ? calling : 'done');
    const app = await bootWith({ summarize: maskAll, isDue: hasSomethingToMask }, { script });
    await app.say('go');
    const lastCalls = app.requests
      .slice(1)
      .map(({ messages }) => [toolCalls(messages.at(-2))[0].arguments.text, textOf(messages.at(-1))]);
    expect(lastCalls.flat().filter((text) => text.length < 1000)).toEqual([]);
    const masked = app.requests.at(-1).messages[2];
    expect([toolCalls(masked)[0].arguments, textOf(masked)]).toEqual([
      {},
      'Given, but not shown below: fetch.text. [Left out to save room.]',
    ]);
  });

  test.each([
    ['throws', () => expect.unreachable('broken'), /isDue of compaction provider "mine" failed: .*broken/],
    ['is async', async () => true, /It must return true or false, at once/],
  ])('an isDue that %s costs no turn', async (_, isDue, warning) => {
    const app = await bootWith({ summarize: maskAll, isDue });
    await app.say('hi');
    expect([app.deliveries.at(-1).text, app.logs]).toEqual(['ok', [expect.stringMatching(warning)]]);
  });

  test('a provider that always asks and fails tells the user nothing, and holds up no compaction that is needed', async () => {
    const summarize = () => Promise.reject(new Error('down'));
    const app = await bootWith({ summarize, isDue: () => true }, { window: 16_000 });
    for (let turn = 0; turn < 6; turn++) await app.say(LONG);
    expect(new Set(app.deliveries.map(({ text }) => text))).toEqual(new Set(['ok']));
    expect(await app.checkpoints()).toMatchObject([{ reason: 'threshold', provider: 'safeguard' }]);
  });
});

test('a question extends the cached conversation, and quotes the messages once the cache has expired', async () => {
  const summarize = async ({ ask }) => `Asked: ${await ask('Which city?')}`;
  const answer = ({ messages }) => (messages.at(-1).text.includes('Which city?') ? 'Oslo' : 'ok');
  const app = await bootWire({ compaction: { provider: 'mine' }, extra: [providing({ summarize })], answer });
  for (const text of [LONG, '/compact', words(2000, 'Later:')]) await app.say(text);
  app.clock.advance(600_000);
  await app.say('/compact');
  const [turn, cached, , quoted] = app.server.requests;
  expect(cached.body.messages.slice(0, -2)).toEqual(turn.body.messages);
  expect(wireText(quoted)).toMatch(
    /<history>[^]*Asked: Oslo[^]*<user>\n\[Tue .*\]\nLater:[^]*<\/history>\n\nWhich city\?/,
  );
  expect((await app.context())[0].summary).toMatch(/^Asked: Oslo/);
});

test('whatever a provider decides, a strict server takes each request, and no message leaves unread', async () => {
  const choice = fc.record({ cut: fc.nat(), masks: fc.array(fc.nat()), isOwn: fc.boolean(), isDue: fc.boolean() });
  const choices = fc.sample(choice, { seed: 15, numRuns: isExhaustive ? 200 : 50 });
  const read = new Set();
  const summarize = ({ messages, kept }) => {
    const { cut, masks, isOwn } = choices.pop();
    const all = [...messages, ...kept];
    if (isOwn) all.slice(0, cut % all.length).forEach((message) => read.add(textOf(message)));
    const mask = masks.map((index) => all[index % all.length]);
    return { summary: isOwn ? 'Mine.' : undefined, keepFrom: all[cut % all.length], mask };
  };
  const calls = [1, 2].map(() => ({ name: 'fetch', arguments: { text: words(80) } }));
  const app = await bootWire({
    server: { api: 'anthropic-messages', contextWindow: 16_000 },
    compaction: { provider: 'mine', qualityGuard: { enabled: false } },
    extra: [providing({ summarize, isDue: () => choices.pop().isDue }), fetchTool(400)],
    answer: ({ messages }) => (messages.at(-1).text.includes('turn-') ? { thinking: 'hm', toolCalls: calls } : 'ok'),
  });
  const said = Array.from({ length: 30 }, (_, turn) => words(200, `turn-${turn}-`));
  for (const text of ['/think low', ...said]) {
    await app.say(text);
    app.clock.advance(60_000);
  }
  const shown = [...app.summaries(), app.turns().at(-1)].map(wireText).join();
  expect([app.server.rejections, said.filter((text) => !read.has(text) && !shown.includes(text))]).toEqual([[], []]);
  expect((await app.row()).compactionCount).toBeGreaterThan(8);
});

test('a rule that is pinned again comes last', async () => {
  const app = await bootWith({
    summarize: ({ messages }) => ({ summary: 'Mine.', pin: messages.filter((each) => textOf(each).startsWith('In ')) }),
  });
  await app.sayAll('In German', 'In French', LONG, '/compact', 'In German', LONG, '/compact');
  expect((await app.context())[0].summary.split('<pinned>')[1].match(/German|French/g)).toEqual(['French', 'German']);
});

test('what a provider does to its messages reaches no request and no other summariser', async () => {
  const spoil = ({ messages }) =>
    void messages.forEach((message) => (message.content = [{ type: 'text', text: 'spoilt' }]));
  const app = await bootWith({ isDue: spoil, summarize: spoil });
  await app.sayAll(LONG, 'hi', '/compact');
  expect([app.requests.filter(isSummaryRequest).length, app.requests.map(promptText).join()]).toEqual([
    1,
    expect.not.stringContaining('spoilt'),
  ]);
});

test('recall finds a word of a masked call', async () => {
  const write = { toolCalls: [{ name: 'fetch', arguments: { text: `${words(200)} zebrafish` } }] };
  const search = { toolCalls: [{ name: 'recall_search', arguments: { query: 'zebrafish' } }] };
  const summarize = ({ messages }) => ({ keepFrom: messages[0], mask: messages });
  const app = await bootWith({ summarize }, { script: [write, 'ok', search, 'ok'], without: ['memory-flush'] });
  await app.sayAll('write', '/compact', 'search');
  expect(app.requests.slice(2).map((request) => /word zebrafish/.test(promptText(request)))).toEqual([false, true]);
});

test('a provider points at a message by its id, and its own tool reads that from its state', async () => {
  const pointing = plugin('mine', (api) => {
    const summarize = ({ messages, idOf }) => ({ summary: 'Earlier.', state: idOf(messages[0]) });
    api.registerCompactionProvider({ id: 'mine', label: 'Mine', summarize });
    api.registerTool({
      name: 'fetch',
      description: 'Gives the pointer',
      parameters: { type: 'object' },
      run: async (_, { route }) => api.use('compactor').providerState(await api.read(route.key), 'mine'),
    });
  });
  const app = await boot({ script: fetchOnRequest, config: compactionConfig({ provider: 'mine' }), extra: [pointing] });
  for (const text of [LONG, '/compact', 'fetch']) await app.say(text);
  const first = (await app.entries()).find(({ type }) => type === 'message');
  expect(textOf(app.requests.at(-1).messages.at(-1))).toBe(first.id);
});
