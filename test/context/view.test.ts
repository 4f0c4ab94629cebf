import { measureContext, outgoingMessages, textOf, trimsIn } from '@threadkeep/transcript';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { boot, isSummaryRequest, LONG, MAIN, plugin, promptText, words } from '../support/kernel.js';
import { ALL_WAYS, converse } from '../support/ways.js';
import { bootWire, fetchTool, wireText } from '../support/wire.js';

const STUB = { show: 'stub', text: '[Hidden.]' };
const WITHHELD = { show: 'withheld', text: '[Withheld.]' };
const PIXEL = 'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==';

const planner = (tap, name = 'planner') => plugin(name, (api) => api.on('planView', tap));
const ofRole = ({ entries }, role) => entries.filter(({ message }) => message.role === role);
const reshape = (entries, shape) => ({ changes: entries.map(({ id }) => ({ id, ...shape })) });
const lastSaid = (view) => textOf(ofRole(view, 'user').at(-1).message);
/** Gives all results the shape that the user's last message names. */
const onCommand = (shapes, name) =>
  planner((view) => shapes[lastSaid(view)] && reshape(ofRole(view, 'toolResult'), shapes[lastSaid(view)]), name);
const fetching = ({ messages }) => {
  const last = messages.at(-1);
  return (last.text ?? textOf(last)).endsWith('fetch') ? { toolCalls: [{ name: 'fetch', arguments: {} }] } : 'ok';
};
const trimsOf = async ({ kernel }, key = MAIN) =>
  (await kernel.read(key)).branch.flatMap(trimsIn).filter(([, { by }]) => by);

describe.each(ALL_WAYS)('under %s', (way) => {
  test('a plugin hides a result and shows it again, and only the two changes are stored', async () => {
    const plugins = [onCommand({ hide: STUB, show: { show: 'whole' } })];
    const app = await converse(way, { answer: fetching, plugins, tools: { fetch: () => words(500, 'Page:') } });
    const results = [];
    for (const text of ['fetch', 'hide', 'hide', 'hi', 'show', 'show']) {
      await app.say(text);
      results.push(app.server.requests.at(-1).messages.find(({ role }) => role === 'tool').text);
    }
    const whole = words(500, 'Page:');
    expect(results).toEqual([whole, STUB.text, STUB.text, STUB.text, whole, whole]);
    expect([(await trimsOf(app, app.key)).length, await app.compactions(), app.server.rejections]).toEqual([2, 0, []]);
  });
});

test('a restored result has its image again', async () => {
  const content = [
    { type: 'text', text: 'A chart' },
    { type: 'image', data: PIXEL, mimeType: 'image/png' },
  ];
  const tool = plugin('tool', (api) =>
    api.registerTool({ name: 'fetch', description: 'F', parameters: { type: 'object' }, run: () => ({ content }) }),
  );
  const shapes = { cut: { show: 'shortened', head: 1, tail: 0 }, show: { show: 'whole' } };
  const app = await boot({ script: fetching, extra: [tool, onCommand(shapes)] });
  for (const text of ['fetch', 'cut', 'show']) await app.say(text);
  const [cut, restored] = app.requests.slice(-2).map(({ messages }) => messages[2]);
  expect([textOf(cut), restored.content]).toEqual([expect.stringMatching(/^A\n\[6 char[^]*image left out/), content]);
});

test('a saving is measured at once, and spares the compaction that the next message would have forced', async () => {
  const sizes = [];
  const hideOld = planner((view) => reshape(lastSaid(view) === 'fetch' ? [] : ofRole(view, 'toolResult'), STUB));
  const watcher = planner(({ budget }) => void sizes.push(budget.size), 'watcher');
  const app = await bootWire({
    server: { contextWindow: 80_000 },
    answer: fetching,
    extra: [fetchTool(50_000), hideOld, watcher],
  });
  await app.say('fetch');
  await app.say(words(28_000));
  expect([(await app.row()).compactionCount ?? 0, app.summaries(), app.server.rejections]).toEqual([0, [], []]);
  expect(Math.abs(sizes.at(-1) - app.turns().at(-1).promptTokens)).toBeLessThan(500);
});

test('a tap is told the shapes, who chose them, the sizes and the state of the cache', async () => {
  const views = [];
  const app = await bootWire({
    answer: fetching,
    without: ['memory-flush'],
    extra: [fetchTool(1000), onCommand({ hide: STUB }, 'hider'), planner((view) => views.push(view))],
  });
  await app.say('fetch');
  const cached = app.turns().at(-1).promptTokens;
  app.clock.advance(60_000);
  await app.say('hide');
  app.clock.advance(600_000);
  await app.say('hi');
  expect([views[0], ...views.slice(-2)].map(({ cache }) => cache)).toEqual([
    { isWarm: false, idleMs: Infinity, tokens: 0 },
    { isWarm: true, idleMs: 60_000, tokens: cached },
    { isWarm: false, idleMs: 600_000, tokens: 0 },
  ]);
  const [result] = ofRole(views.at(-2), 'toolResult');
  expect([result.shape, result.chosenBy, textOf(result.shown), views[0].readTool]).toEqual([
    STUB,
    'hider',
    STUB.text,
    'recall_read',
  ]);
  expect([result.tokens > 1000, result.shownTokens, result.tokensAs({ show: 'whole' })]).toEqual([
    true,
    result.tokensAs(STUB),
    result.tokens,
  ]);
});

test.each([
  ['an unknown id', () => ({ changes: [{ id: 'nope', ...STUB }] }), /has no entry "nope"/],
  ['a list', ({ entries }) => reshape(entries, STUB).changes, /must be like \{ changes/],
  ['an unknown shape', ({ entries }) => reshape(entries, { show: 'hidden' }), /changes\[0\] is not valid.*show/],
  ['a blank stub', ({ entries }) => reshape(entries, { show: 'stub', text: ' ' }), /blank text/],
  ['a result without its call', (view) => reshape(ofRole(view, 'assistant'), WITHHELD), /without its call/],
  [
    'a shortened response',
    (view) => reshape(ofRole(view, 'assistant'), { show: 'shortened', head: 1, tail: 1 }),
    /cannot be shortened/,
  ],
  ['what another withheld', ({ entries }) => reshape([entries[0]], { show: 'whole' }), /withheld by "guard"/],
])('a plan with %s fails the turn by name, and stores nothing', async (_, badPlan, problem) => {
  const guard = planner((view) => lastSaid(view) === 'bad' && reshape([view.entries[0]], WITHHELD), 'guard');
  const faulty = planner((view) => lastSaid(view) === 'bad' && badPlan(view), 'faulty');
  const app = await boot({ script: fetching, extra: [fetchTool(50), guard, faulty] });
  await app.say('fetch');
  const { error } = await app.say('bad');
  expect([error.code, error.message, await trimsOf(app)]).toEqual([
    'BAD_VIEW_PLAN',
    expect.stringMatching(new RegExp(`^Plugin "faulty".*${problem.source}`)),
    [],
  ]);
  expect((await app.say('hi')).replies).toEqual(['ok']);
  expect(promptText(app.requests.at(-1))).toMatch(/fetch[^]*word[^]*bad[^]*hi/);
});

test('what a tap does to the messages that it is given reaches no request', async () => {
  const spoil = planner(({ entries }) =>
    entries.forEach(({ message, shown }) => (message.content = shown.content = 'x')),
  );
  const app = await boot({ extra: [spoil] });
  await app.say('hello there');
  expect(promptText(app.requests[0])).toContain('hello there');
});

test('a shortening does not cut a secret in two, where a plugin would no longer find it', async () => {
  const redact = plugin('redact', (api) =>
    api.on('prepareContext', (request) => JSON.parse(JSON.stringify(request).replaceAll('123-45-6789', '[SSN]'))),
  );
  const cutFirst = planner(({ entries }) => reshape([entries[0]], { show: 'shortened', head: 12, tail: 0 }));
  const app = await boot({ extra: [redact, cutFirst] });
  for (const text of [words(100, 'SSN: 123-45-6789'), 'hi']) await app.say(text);
  expect(app.requests.map(promptText)).toEqual([0, 1].map(() => expect.stringMatching(/SSN: \[SSN\] w\n\[\d+ char/)));
  expect(await trimsOf(app)).toHaveLength(1);
});

test('a summariser’s share of a huge result does not cut a secret in two either', async () => {
  const redact = plugin('redact', (api) =>
    api.on('prepareContext', (request) => JSON.parse(JSON.stringify(request).replace(/<secret>.*?<\/secret>/g, ''))),
  );
  const run = () => `Page: <secret>${' hunter2'.repeat(30_000)}</secret>${words(30_000)}`;
  const tool = plugin('tool', (api) =>
    api.registerTool({ name: 'fetch', description: 'F', parameters: { type: 'object' }, run }),
  );
  const app = await bootWire({ server: { contextWindow: 16_000 }, answer: fetching, extra: [redact, tool] });
  for (const text of ['fetch', '/compact']) await app.say(text);
  expect([
    app.summaries().length > 0,
    app.server.requests.some((request) => wireText(request).includes('hunter2')),
  ]).toEqual([true, false]);
});

test('a tap cures a rejection, and its trial is stored only if that brings an answer', async () => {
  const answer = (request) =>
    /poison|hopeless/.test(wireText(request)) && !request.messages.at(-1).text.includes('poison')
      ? { status: 400, body: { error: { message: 'Unacceptable.' } } }
      : 'ok';
  const cure = planner(({ failure, entries }, { remedies }) =>
    failure?.status === 400 && !remedies.includes('without the first')
      ? { ...reshape([entries[0]], WITHHELD), store: 'ifAnswered', remedy: 'without the first' }
      : undefined,
  );
  for (const [text, replies, stored] of [
    ['hi', ['ok'], 1],
    ['hopeless', [], 0],
  ]) {
    const app = await bootWire({ answer, extra: [cure] });
    await app.say('poison');
    expect([(await app.say(text)).replies, (await trimsOf(app)).length]).toEqual([replies, stored]);
  }
});

test('whatever shapes two plugins choose, a strict server takes each request, and all can be undone', async () => {
  const shape = fc.constantFrom(STUB, { show: 'whole' }, { show: 'shortened', head: 9, tail: 3 });
  const choices = fc.sample(fc.array(fc.tuple(fc.nat(), shape), { maxLength: 4 }), { seed: 7, numRuns: 100 });
  const choose = (view) => {
    if (lastSaid(view) === 'undo') return reshape(view.entries, { show: 'whole' });
    const picked = choices.pop().map(([index, chosen]) => [view.entries[index % view.entries.length], chosen]);
    const allowed = picked.filter(([{ message }, { show }]) => message.role !== 'assistant' || show !== 'shortened');
    return { changes: allowed.map(([{ id }, chosen]) => ({ id, ...chosen })) };
  };
  const call = { thinking: 'hm', toolCalls: [{ name: 'fetch', arguments: { text: words(80) } }] };
  let steps = 0;
  const app = await bootWire({
    server: { api: 'anthropic-messages' },
    answer: () => (++steps % 2 ? call : 'ok'),
    extra: [fetchTool(50), planner(choose, 'one'), planner(choose, 'other')],
  });
  for (const text of ['/think low', ...Array.from({ length: 12 }, () => 'fetch'), 'undo']) await app.say(text);
  expect([app.server.rejections, app.logs, (await trimsOf(app)).length > 20]).toEqual([[], [], true]);
  expect(outgoingMessages((await app.kernel.read(MAIN)).branch)).toEqual(await app.context());
});

test('pruning works under the engine alone', async () => {
  const app = await boot({
    script: fetching,
    config: { agents: { defaults: { contextPruning: { mode: 'cache-ttl', keepLastAssistants: 1 } } } },
    extra: [fetchTool(20_000)],
  });
  await app.say('fetch');
  app.clock.advance(600_000);
  const model = { provider: 'own', id: 'own', api: 'own', contextWindow: 64_000 };
  const { messages } = await app.kernel.engine(MAIN).context({ model });
  expect(textOf(messages[2]).length).toBeLessThan(3100);
});

test('masking hides old results with no compaction and no checkpoint', async () => {
  const app = await bootWire({
    compaction: { provider: 'masking' },
    server: { contextWindow: 64_000 },
    answer: fetching,
    extra: [fetchTool(2000)],
  });
  for (let turn = 0; turn < 20; turn++) await app.say('fetch');
  expect(wireText(app.turns().at(-1))).toContain('[This fetch result is hidden.');
  expect(await app.kernel.use('compactor').checkpoints(MAIN)).toEqual([]);
});

test('a tap that asks for a summary gets one far below the threshold, and no second', async () => {
  const asking = planner(({ budget }) => ({ summarize: budget.size > 7000 }));
  const app = await bootWire({ extra: [asking] });
  for (const text of [LONG, LONG, LONG, LONG, 'hi', 'hi']) await app.say(text);
  expect(await app.kernel.use('compactor').checkpoints(MAIN)).toMatchObject([
    { reason: 'provider', provider: 'safeguard' },
  ]);
});

test('a tap that wants everything whole does not undo the shortening that lets a request fit', async () => {
  const app = await bootWire({
    server: { contextWindow: 16_000 },
    answer: fetching,
    extra: [fetchTool(30_000), planner(({ entries }) => reshape(entries, { show: 'whole' }))],
  });
  expect([(await app.say('fetch')).replies, app.server.rejections]).toEqual([['ok'], []]);
});

test('a call that copies a plugin’s own stub does not run', async () => {
  const hideFirst = planner((view) => reshape(ofRole(view, 'toolResult').slice(0, 1), STUB));
  const calls = [];
  const script = [
    { toolCalls: [{ name: 'fetch' }] },
    'ok',
    { toolCalls: [{ name: 'fetch', arguments: { text: STUB.text } }] },
    'ok',
  ];
  const app = await boot({ script, extra: [fetchTool(50, calls), hideFirst] });
  for (const text of ['fetch', 'hide']) await app.say(text);
  expect([calls.length, textOf(app.requests.at(-1).messages.at(-1))]).toEqual([
    1,
    expect.stringContaining('was not run'),
  ]);
});

test.each([
  [{ head: 4, tail: 0 }, { show: 'shortened', head: 4, tail: 0 }, /^call\n\[\d+ characters left out/],
  [{ head: 0, tail: 0, placeholder: '[Old.]' }, { show: 'stub', text: '[Old.]' }, /^\[Old\.\]$/],
  [
    { head: 0, tail: 0, placeholder: '[Old.]', masked: true },
    { show: 'stub', text: '[Old.]', inSummaries: true },
    /^\[Old\.\]$/,
  ],
  [{ head: 0, tail: 0, placeholder: '[Old.]', withheld: true }, { show: 'withheld', text: '[Old.]' }, /^\[Old\.\]$/],
])('the trim %j of an earlier release reads as it did', async (trim, shape, text) => {
  const views = [];
  const app = await boot({ script: fetching, extra: [fetchTool(50), planner((view) => views.push(view))] });
  await app.say('fetch');
  const [{ id }] = ofRole(views.at(-1), 'toolResult');
  const data = { results: { [id]: trim } };
  await app.kernel.hold(MAIN, ({ commit }) =>
    commit({ append: [{ type: 'custom', customType: 'threadkeep.trim', data }] }),
  );
  await app.say('hi');
  expect([ofRole(views.at(-1), 'toolResult')[0].shape, textOf(app.requests.at(-1).messages[2])]).toEqual([
    shape,
    expect.stringMatching(text),
  ]);
});

test('reported usage is found in copied messages, and measuring again counts only what is new', async () => {
  const app = await bootWire();
  for (let turn = 0; turn < 10; turn++) await app.say('hi');
  const { branch } = await app.kernel.read(MAIN);
  const tokenizer = app.kernel.use('tokenizer');
  const prompt = { system: app.turns().at(-1).system, tools: [], messages: structuredClone(outgoingMessages(branch)) };
  const first = measureContext(branch, prompt, tokenizer);
  const counted = [];
  const watched = { ...tokenizer, countMessage: (message) => (counted.push(message), tokenizer.countMessage(message)) };
  expect([first.estimated, measureContext(branch, prompt, watched), counted]).toEqual([false, first, []]);
});

test('the console shows a caller’s prompt for any session that a caller’s loop last used', async () => {
  const app = await boot();
  const engine = app.kernel.engine('mine', { verbatim: true });
  await engine.append([{ role: 'user', content: 'hi', timestamp: 0 }]);
  await engine.context({ model: await app.kernel.use('models').resolve('scripted/model'), system: 'My own prompt.' });
  await engine.settle();
  expect(await app.call('sessions.request', { key: 'mine' })).toMatchObject({ system: 'My own prompt.', tools: [] });
});

test('a provider of any name can be the last resort', async () => {
  const provider = { id: 'mine', label: 'Mine', role: 'lastResort', summarize: () => 'Mine.' };
  const app = await boot({
    script: (request) => (isSummaryRequest(request) ? Promise.reject(new Error('down')) : 'ok'),
    window: 16_000,
    without: ['memory-flush', 'compaction-extractive'],
    extra: [plugin('mine', (api) => api.registerCompactionProvider(provider))],
  });
  for (let turn = 0; turn < 8; turn++) expect((await app.say(LONG)).replies.at(-1)).toBe('ok');
  expect(await app.kernel.use('compactor').checkpoints(MAIN)).toMatchObject([{ provider: 'mine', degraded: true }]);
});

test('the last request of a short session is kept for housekeeping, unless it holds a large file', async () => {
  const app = await boot({ without: ['memory-flush', 'recall', 'hygiene'] });
  const model = await app.kernel.use('models').resolve('scripted/model');
  const isKept = [];
  for (const data of [PIXEL, 'A'.repeat(2 ** 20)]) {
    const engine = app.kernel.engine(`photo-${data.length}`);
    await engine.append([{ role: 'user', content: [{ type: 'image', data, mimeType: 'image/png' }], timestamp: 0 }]);
    await engine.append([await app.kernel.use('models').complete(await engine.context({ model }))]);
    isKept.push(
      await engine.batch(async (session) => app.kernel.use('compactor').cachedConversation(session) !== undefined),
    );
  }
  expect(isKept).toEqual([true, false]);
});
