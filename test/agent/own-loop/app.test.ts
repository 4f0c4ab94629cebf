// What an app does with its sessions besides calling a model: lists, meters, titles, exports and erases them.
import { cpSync } from 'node:fs';
import { withThreadkeep } from '@threadkeep/library/ai-sdk';
import { callMethod } from '@threadkeep/sdk';
import { manualClock } from '@threadkeep/testkit';
import { generateText, streamText } from 'ai';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { contentsOf, tempDir } from '../../support/files.js';
import { gate, words } from '../../support/kernel.js';
import { structured } from '../../support/summaries.js';
import { open, provider } from './support.js';

async function start(options, script) {
  const [app, double] = [await open(options), await provider(script)];
  const wrap = (name) =>
    withThreadkeep(double.model, app.keep.session(name), { contextWindow: 16_000, history: 'new' });
  const say = (name, prompt = 'Hi') => generateText({ model: wrap(name), prompt });
  const names = async (which) => (await app.keep.list(which)).sessions.map(({ name }) => name);
  return { ...app, ...double, wrap, say, names };
}

describe('a list', () => {
  test('has one tenant’s sessions in pages, the latest first, with their titles', async () => {
    const clock = manualClock('2027-01-05T12:00:00Z');
    const { keep, say, names } = await start({ clock });
    for (const name of ['Ada:1', 'Ada:2', 'ada:1', 'Adam:1', 'Ada:3']) {
      await say(name);
      clock.advance(1000);
    }
    await keep.session('Ada:1').setTitle('Lisbon <b>');
    expect(await keep.list({ prefix: 'Ada:', limit: 2 })).toEqual({
      sessions: [
        { name: 'Ada:1', title: 'Lisbon <b>', updatedAt: clock.now() },
        { name: 'Ada:3', updatedAt: clock.now() - 1000 },
      ],
      total: 3,
      nextOffset: 2,
    });
    expect(await keep.list({ prefix: 'Ada:', offset: 2 })).toMatchObject({
      sessions: [{ name: 'Ada:2' }],
      nextOffset: undefined,
    });
    expect(await names()).toHaveLength(5);
    await expect(keep.list({ prefx: 'Ada:' })).rejects.toThrow(/prefx/);
  });

  test('gives back any name, and a prefix matches just what starts with it', async () => {
    const piece = fc.constantFrom(
      'a',
      'A',
      ':',
      '%',
      '%3a',
      '~',
      '_',
      ' ',
      '한',
      '😀',
      '/../',
      'x'.repeat(70),
      '語'.repeat(20),
    );
    const name = fc.array(piece, { minLength: 1, maxLength: 4 }).map((pieces) => pieces.join(''));
    const all = [...new Set(fc.sample(name, { seed: 20_270_104, numRuns: 40 }))];
    const { say, names } = await start();
    for (const each of all) await say(each);
    for (const prefix of ['', ...all, ...all.map((each) => each.slice(0, -1))])
      expect((await names({ prefix })).sort()).toEqual(all.filter((each) => each.startsWith(prefix)).sort());
  });
});

test('a prefix exports, counts and erases one tenant’s sessions, and nothing of another’s', async () => {
  const { keep, say, names, stateDir } = await start();
  const long = `acme:${'x'.repeat(300)}`;
  for (const name of ['acme:1', long]) await say(name, 'mkacme');
  await keep.session('acme:1').setTitle('mkacme');
  await say('acme2:1', 'mkother');

  const exported = await keep.export({ prefix: 'acme:' });
  expect(exported.sessions.map(({ name }) => name).sort()).toEqual(['acme:1', long]);
  expect(JSON.stringify(exported)).toMatch(/^(?!.*mkother).*mkacme/);
  expect([(await keep.usage({ prefix: 'acme:' })).calls, (await keep.usage({ prefix: '' })).calls]).toEqual([2, 3]);

  expect(await keep.erase({ prefix: '' })).toEqual({ erased: [], kept: [] });
  for (const missing of [undefined, {}, 'acme:']) await expect(keep.erase(missing)).rejects.toThrow(/invalid options/);
  expect((await keep.erase({ prefix: 'acme:' })).erased.sort()).toEqual(['acme:1', long]);
  expect(await names()).toEqual(['acme2:1']);
  await keep.close();
  expect(JSON.stringify(contentsOf(stateDir))).toMatch(/^(?!.*mkacme).*mkother/);
});

test('the status and the usage are current when a call ends, with its price', async () => {
  const { keep, say, server } = await start();
  const session = keep.session('s');
  expect([await session.status(), (await session.usage()).calls]).toEqual([{ contextTokens: 0, compactions: 0 }, 0]);
  for (const calls of [1, 2]) {
    await say('s', words(1000));
    const contextTokens = server.requests.at(-1).promptTokens;
    expect(await session.status()).toMatchObject({
      contextTokens,
      contextWindow: 16_000,
      compactions: 0,
      model: 'test',
    });
    expect(await session.usage()).toMatchObject({ calls, cost: null });
  }
  const priced = withThreadkeep({ ...provided(), provider: 'openai.chat', modelId: 'gpt-4.1' }, keep.session('t'));
  await generateText({ model: priced, prompt: 'Hi' });
  expect((await keep.usage({ prefix: 't' })).cost).toBeCloseTo(2, 5);
});

/** A model whose every call reads a million tokens. */
function provided() {
  const usage = { inputTokens: { total: 1_000_000 }, outputTokens: { total: 0 } };
  const answer = { content: [{ type: 'text', text: 'ok' }], finishReason: { unified: 'stop' }, usage, warnings: [] };
  return { specificationVersion: 'v3', supportedUrls: {}, doGenerate: async () => answer };
}

describe('compacting on request', () => {
  async function afterRestart() {
    const first = await start();
    for (const turn of [1, 2, 3]) await first.say('s', words(1500, `turn-${turn}`));
    await first.keep.close();
    return start({ stateDir: first.stateDir });
  }

  test('uses the model that was wrapped for the session, and tells its listeners', async () => {
    const { keep, wrap, summaries } = await afterRestart();
    const [session, heard] = [keep.session('s'), []];
    for (const type of ['compacting', 'compacted', 'compactingEnded']) session.on(type, (event) => heard.push(event));
    keep.session('other').on('compacting', () => heard.push('another’s'));
    session.on('compacting', () => heard.push('a stopped listener’s'))();
    wrap('s');
    const { tokensBefore, tokensAfter, summary } = await session.compact({ instructions: 'Keep the fares.' });
    expect([summary, JSON.stringify(summaries()[0].body)]).toEqual([
      expect.stringContaining('## Decisions'),
      expect.stringContaining('Keep the fares.'),
    ]);
    expect(await session.status()).toMatchObject({ contextTokens: tokensAfter, compactions: 1 });
    expect((await session.usage()).calls).toBe(3 + summaries().length);
    await keep.kernel.idle();
    const compacted = { type: 'compacted', tokensBefore, tokensAfter };
    expect(heard).toEqual([{ type: 'compacting' }, compacted, { type: 'compactingEnded' }]);
  });

  test('needs no model, and does nothing to a session that has not started', async () => {
    const { keep, server } = await afterRestart();
    expect(await keep.session('s').compact()).toMatchObject({ provider: 'extractive' });
    expect([await keep.session('new').compact(), server.requests]).toEqual([undefined, []]);
  });
});

test('a method that is given a session’s name in place of its key does nothing, and names the key', async () => {
  const { keep, say, names } = await start();
  await say('Acme:1');
  for (const method of ['erase', 'export', 'delete', 'compact', 'costs', 'patch'])
    await expect(
      callMethod(keep.kernel.registered('methods'), `sessions.${method}`, { key: 'Acme:1' }),
    ).rejects.toThrow(keep.session('Acme:1').key);
  expect(await names()).toEqual(['Acme:1']);
});

describe('a process that stops', () => {
  /** The state as it is on the disk just now. */
  async function callsLeftIn(stateDir) {
    const copy = tempDir();
    cpSync(stateDir, copy, { recursive: true, filter: (path) => !path.endsWith('.lock') });
    return (await (await open({ stateDir: copy })).keep.usage({ prefix: '' })).calls;
  }

  test('when a call ends has stored its usage, a side call’s too', async () => {
    const { keep, say, model, stateDir } = await start();
    await say('s');
    expect(await callsLeftIn(stateDir)).toBe(1);
    await generateText({ model: withThreadkeep(model, keep.session('s'), { isAside: true }), prompt: 'A title' });
    expect(await callsLeftIn(stateDir)).toBe(2);
  });

  test('when `waitUntil` lets it has stored its summary, and what that cost', async () => {
    const [written, waits] = [gate(), []];
    const summarise = () => written.opened.then(() => structured());
    const { keep, say, server, stateDir } = await start({ waitUntil: (work) => waits.push(work) }, { summarise });
    for (const turn of [1, 2, 3]) await say('s', words(4000, `turn-${turn}`));
    written.open();
    await waits.at(-1);
    expect([(await keep.session('s').status()).compactions, waits.length]).toEqual([1, 3]);
    expect(await callsLeftIn(stateDir)).toBe(server.requests.length);
  });
});

describe('usage counts', () => {
  test('a side call before the first turn, once the session has a title', async () => {
    const { keep, model, say } = await start();
    await keep.session('s').setTitle('New chat');
    await generateText({ model: withThreadkeep(model, keep.session('s'), { isAside: true }), prompt: 'A title' });
    await say('s');
    expect((await keep.usage({ prefix: 's' })).calls).toBe(2);
  });

  test.each([false, true])('an answer that was stopped, as unreported (a side call: %s)', async (isAside) => {
    const rest = gate();
    async function* chunks() {
      yield 'Half';
      await rest.opened;
    }
    const { keep, model } = await start({}, { answer: () => ({ chunks: chunks() }) });
    const [session, stop] = [keep.session('s'), new AbortController()];
    await session.setTitle('New chat');
    const wrapped = withThreadkeep(model, session, { isAside });
    for await (const _ of streamText({ model: wrapped, prompt: 'Hi', abortSignal: stop.signal }).textStream)
      stop.abort();
    await expect.poll(() => session.usage()).toMatchObject({ calls: 1, unreportedCalls: 1 });
    rest.open();
  });

  test('no call that the provider turned away', async () => {
    const { keep, say } = await start({}, { answer: () => ({ status: 401, body: { error: { message: 'No.' } } }) });
    await expect(say('s')).rejects.toThrow('No.');
    expect((await keep.session('s').usage()).calls).toBe(0);
  });
});
