import { describeWorkingSet } from '@threadkeep/conventions';
import { describe, expect, test } from 'vitest';
import { words } from '../../support/kernel.js';
import { structured } from '../../support/summaries.js';
import { ALL_WAYS } from '../../support/ways.js';
import { agent, calling, extendsRequest, fileText, reading, sent, shows, stubIds } from './support.js';

const OFF = { 'working-set': { config: { budgetTokens: 'off' } } };
const billOf = ({ server }) =>
  server.requests.reduce((sum, { promptTokens, cache }) => sum + promptTokens - cache.read * 0.9, 0);
const stubId = (request) => stubIds(request)[0];
const breaksIn = (turns) => turns.filter((each, at) => at > 0 && !extendsRequest(each, turns[at - 1])).length;

describe.each(ALL_WAYS)('under %s', (way) => {
  test('old output is hidden in a few batches, never from the last three steps, and a stub opens in one call', async () => {
    const app = await agent(way);
    await app.run('Read them', () => reading(24));
    const turns = app.turns();
    for (const [at, request] of turns.entries())
      for (let back = 1; back <= Math.min(3, at); back++) expect(shows(request, `src/f${at - back}.ts`)).toBe(true);
    expect(turns.findIndex(stubId)).toBeGreaterThan(7);
    expect(breaksIn(turns)).toBeLessThan(4);
    expect(shows(turns.at(-1), 'src/f0.ts')).toBe(false);

    let opened;
    const answer = await app.run('Go on', function* () {
      opened = yield calling('recall_read', { id: stubId(app.server.requests.at(-1)) });
      yield 'Seen.';
    });
    expect([answer, opened.messages.at(-1).text]).toEqual(['Seen.', expect.stringMatching(/line 20 of src\/f\d+\.ts/)]);
    await app.run('Thanks');
    expect([(await app.figures()).rereads, app.server.rejections]).toEqual([1, []]);
  });

  test.each([2700, 8000])('two hidden files of %d tokens that stay in use are each read again once', async (tokens) => {
    const app = await agent(way, { tokens, tools: { run: ({ step }) => words(1200, `step ${step}`) } });
    const rereads = [];
    await app.run('Read them', () => reading(24));
    for (let turn = 0; turn < 3; turn++) {
      await app.run('Work', function* () {
        for (let step = 0; step < 20; step++) {
          const request = yield calling('run', { step: `${turn}.${step}` });
          for (const path of ['src/f0.ts', 'src/f1.ts'].filter((each) => !shows(request, each))) {
            rereads.push(path);
            yield calling('look', { path });
          }
        }
      });
    }
    expect(rereads).toEqual(['src/f0.ts', 'src/f1.ts']);
  });
});

test('the bill is far lower than with the setting that turns it off, and the figures say so', async () => {
  const [on, off] = [await agent('the AI SDK'), await agent('the AI SDK', { entries: OFF })];
  for (const app of [on, off]) await app.run('Read them', () => reading(55));
  expect([off.turns().some(stubId), await off.figures(), breaksIn(off.turns())]).toEqual([false, undefined, 0]);
  expect(billOf(on)).toBeLessThan(billOf(off) * 0.6);
  expect(describeWorkingSet(await on.figures()).join('\n')).toMatch(/Hidden so far: [1-9].*\n.*about [3-7]\d% lower/);
});

test.each([
  [64_000, 3, 4000, 0.7],
  [64_000, 3, 900, 0.8],
  [32_000, 2, 2700, 0.7],
  [16_000, 3, 900, 0.7],
  [200_000, 3, 4000, 1.1],
])(
  'at a window of %d, steps of %d results of %d tokens cost under %d of what summaries alone do, as the figures say',
  async (contextWindow, count, tokens, share) => {
    const summaryTokens = Math.min(2000, contextWindow / 16);
    const summarise = () => structured(fileText('src/s0-0.ts', summaryTokens));
    const [on, off] = await Promise.all(
      [undefined, OFF].map((entries) => agent('the AI SDK', { contextWindow, tokens, entries, summarise })),
    );
    for (const app of [on, off]) {
      await app.run('Work', function* () {
        for (let step = 0; step < 30; step++)
          yield { toolCalls: [...reading(count, `s${step}-`)].flatMap(({ toolCalls }) => toolCalls) };
      });
    }
    const costOf = (app) => billOf(app) + (app.server.requests.length - app.turns().length) * summaryTokens * 5;
    const { bill, baselineBill } = await on.figures();
    expect(costOf(on) / costOf(off)).toBeLessThan(share);
    expect(Math.abs(bill / baselineBill - costOf(on) / costOf(off))).toBeLessThan(0.3);
  },
  60_000,
);

test.each(['/status', '/usage'])('%s says what is hidden', async (command) => {
  const app = await agent('our own turn');
  await app.run('Read them', () => reading(24));
  expect(await app.run(command)).toMatch(/Hidden so far: [1-9]\d* \([\d,]+ tokens\); restored: 0; read again: 0/);
});

test('people’s words are summarised only at the threshold', async () => {
  const app = await agent('the AI SDK');
  for (let turn = 0; turn < 30; turn++) await app.run(words(2500, `Turn ${turn}:`));
  expect([await app.compactions(), breaksIn(app.turns())]).toEqual([0, 0]);
});

test('masking at a small window neither thrashes nor hides what was just read', async () => {
  const app = await agent('the endpoint', { contextWindow: 60_000, compaction: { provider: 'masking' } });
  await app.run('Read them', () => reading(40));
  expect(await app.compactions()).toBeLessThan(2);
  expect(breaksIn(app.turns())).toBeLessThan(9);
  expect([37, 38, 39].map((index) => shows(app.turns().at(-1), `src/f${index}.ts`))).toEqual([true, true, true]);
  expect(app.turns().at(-1).tools).toContain('recall_read');
});

test('a stub names what only it held, but no credential', async () => {
  const text = `export const retryBackoffMs = 5;\napiKey = "sk-ant-${'a1B2'.repeat(10)}"\n${words(3000)}`;
  const app = await agent('the AI SDK', { tools: { config: () => text } });
  await app.run('Read them', function* () {
    yield calling('config');
    yield* reading(24);
  });
  const stub = app
    .turns()
    .at(-1)
    .messages.find(({ role }) => role === 'tool').text;
  expect(stub).toMatch(/^\[This config result is hidden\..* retryBackoffMs/);
  expect(stub).not.toContain('a1B2');
});

test('files that were fetched again together stay together', async () => {
  const app = await agent('the AI SDK', { tokens: 4000, tools: { run: ({ step }) => words(1200, `step ${step}`) } });
  const paths = [0, 1, 2, 3].map((index) => `src/f${index}.ts`);
  const rereads = [];
  await app.run('Read them', () => reading(24));
  await app.run('Work', function* () {
    for (let step = 0; step < 50; step++) {
      const request = yield calling('run', { step });
      for (const path of paths.filter((each) => !shows(request, each))) {
        rereads.push(path);
        yield calling('look', { path });
      }
    }
  });
  expect(rereads).toEqual(paths);
});

test('two files that differ in one line are not taken for one', async () => {
  const settings = ({ path }) => `${fileText('shared', 2700)}\nthis one is ${path}`;
  const app = await agent('the endpoint', { tools: { settings, run: ({ step }) => words(1200, `step ${step}`) } });
  const paths = ['staging/values.yaml', 'production/values.yaml'];
  const rereads = [];
  await app.run('Read them', function* () {
    for (const path of paths) yield calling('settings', { path });
    yield* reading(24);
  });
  await app.run('Work', function* () {
    for (let step = 0; step < 60; step++) {
      const request = yield calling('run', { step });
      for (const path of paths.filter((each) => !sent(request).includes(`this one is ${each}`))) {
        rereads.push(path);
        yield calling('settings', { path });
      }
    }
  });
  expect([rereads, (await app.figures()).rereads]).toEqual([paths, 2]);
});
