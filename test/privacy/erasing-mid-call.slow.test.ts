import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { withThreadkeep } from '@threadkeep/library/ai-sdk';
import { textOf } from '@threadkeep/transcript';
import { generateText, jsonSchema, stepCountIs } from 'ai';
import { describe, expect, test } from 'vitest';
import { open, provider } from '../agent/own-loop/support.js';
import { seeded } from '../context/simulation/random.js';
import { words } from '../support/kernel.js';
import { structured } from '../support/summaries.js';
import { isExhaustive } from '../support/sweeps.js';
import { CALLERS_LOOPS, converse } from '../support/ways.js';
import { wireText } from '../support/wire.js';

const ERASED = /zq(?:earlier|running)/;

function filesWith(pattern, stateDir) {
  const files = readdirSync(stateDir, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
  return files
    .map(({ parentPath, name }) => join(parentPath, name))
    .filter((path) => pattern.test(readFileSync(path, 'latin1')));
}

/** A turn of two tool steps. `reach` is called, and awaited, at each of its model calls and tools. */
async function startApp(way, { reusesIds } = {}) {
  const app = await converse(way, {
    contextWindow: 16_000,
    summarise: () => structured('zqearlier'),
    async answer({ messages }) {
      const turn = messages.slice(messages.findLastIndex(({ role }) => role === 'user'));
      if (!turn[0].text.includes('zqrunning')) return 'ok';
      const failure = await app.reach();
      if (failure) return failure;
      return turn.length < 5
        ? { toolCalls: [{ name: 'fetch', id: reusesIds ? `call_${turn.length}` : undefined }] }
        : 'zqrunning is done';
    },
    tools: { fetch: async () => (await app.reach(), words(1500, 'zqrunning')) },
  });
  app.reach = async () => {};
  return app;
}

/** The endpoint ends a call that is under way at an erasure with status 410. Any other turn gets its answer. */
async function runTurn(way, app) {
  const answer = await app.say('zqrunning').catch((error) => error);
  if (!(way.includes('endpoint') && /removed during the call/.test(answer.message)))
    expect(answer).toBe('zqrunning is done');
}

async function expectNothingBack(app) {
  await app.kernel.idle();
  expect(filesWith(ERASED, app.stateDir)).toEqual([]);
  const sent = app.server.requests.length;
  await app.say('A new start');
  await app.kernel.idle();
  expect(app.server.requests.slice(sent).map(wireText).join()).not.toMatch(ERASED);
  const { branch } = await app.kernel.read(app.key);
  expect(branch.flatMap(({ message }) => (message ? textOf(message) : []))).toEqual(['A new start', 'ok']);
  await app.kernel.close();
  expect(filesWith(ERASED, app.stateDir)).toEqual([]);
}

describe.each(CALLERS_LOOPS)('under %s', (way) => {
  test.each([0, 1, 2, 3, 4])('an erasure at step %i of a call holds', async (step) => {
    const app = await startApp(way);
    await app.say(words(500, 'zqearlier'));
    let steps = 0;
    let sent;
    app.reach = async () => {
      if (steps++ !== step) return;
      await app.erase();
      sent = app.server.requests.length;
    };
    await runTurn(way, app);
    expect(app.server.requests.slice(sent).map(wireText).join()).not.toContain('zqearlier');
    await expectNothingBack(app);
  });

  test.each(isExhaustive ? [1, 2, 3, 4, 5, 6, 7, 8] : [1, 2])(
    'an erasure at a random moment of a call that compacts holds (seed %i)',
    async (seed) => {
      const random = seeded(seed);
      const app = await startApp(way);
      for (let turn = random.between(2, 4); turn > 0; turn--) await app.say(words(2400, 'zqearlier'));
      let steps = random.between(0, 4);
      const erased = new Promise((resolve) => {
        app.reach = async () => void (steps-- === 0 && resolve(setTimeout(random.between(0, 25)).then(app.erase)));
      });
      await Promise.all([runTurn(way, app), erased]);
      await expectNothingBack(app);
    },
  );

  test('a new conversation is stored whole, though its provider gives a call the id of an erased one', async () => {
    const app = await startApp(way, { reusesIds: true });
    let steps = 0;
    app.reach = async () => void (steps++ === 1 && (await app.erase()));
    await app.say('zqrunning');
    await app.say('zqrunning again');
    const { branch } = await app.kernel.read(app.key);
    const texts = branch.flatMap(({ message }) => (message ? textOf(message) : []));
    expect([texts[0], texts.at(-1)]).toEqual(['zqrunning again', 'zqrunning is done']);
  });
});

test('the AI SDK’s retry of a call that failed during an erasure stores nothing', async () => {
  const app = await startApp('the AI SDK');
  await app.say('zqearlier');
  app.reach = async () => {
    app.reach = async () => {};
    await app.erase();
    return { status: 429, headers: { 'retry-after-ms': '1' }, body: { error: { message: 'Slow down' } } };
  };
  expect(await app.say('zqrunning')).toBe('zqrunning is done');
  await expectNothingBack(app);
});

test('an erasure holds against a loop that puts a message of the user’s after each tool result', async () => {
  const answer = ({ messages }) =>
    messages.filter(({ role }) => role === 'tool').length < 2 ? { toolCalls: [{ name: 'fetch' }] } : 'done';
  const { model, server } = await provider({ answer });
  const { keep, stateDir } = await open();
  const session = keep.session('s');
  let erased;
  await generateText({
    model: withThreadkeep(model, session),
    messages: ['zqearlier', 'ok', 'zqrunning'].map((content, index) => ({
      role: index % 2 ? 'assistant' : 'user',
      content,
    })),
    tools: {
      fetch: {
        inputSchema: jsonSchema({ type: 'object' }),
        execute: async () => (await (erased ??= session.erase()), 'x'),
      },
    },
    prepareStep: ({ messages }) => ({ messages: [...messages, { role: 'user', content: 'Mind the budget.' }] }),
    stopWhen: stepCountIs(5),
  });
  await keep.close();
  expect(filesWith(ERASED, stateDir)).toEqual([]);
  expect(server.requests.map((request) => wireText(request).match(/zq[a-z]+/g))).toEqual([
    ['zqearlier', 'zqrunning'],
    ['zqrunning'],
    ['zqrunning'],
  ]);
});

test('an erased loop does not join a new conversation whose call has the same id', async () => {
  const answer = ({ messages }) =>
    messages.at(-1).role === 'user' ? { toolCalls: [{ name: 'fetch', id: 'call_0' }] } : 'done';
  const { model } = await provider({ answer });
  const { keep, stateDir } = await open();
  const session = keep.session('s');
  const ask = (prompt, execute) =>
    generateText({
      model: withThreadkeep(model, session),
      prompt,
      tools: { fetch: { inputSchema: jsonSchema({ type: 'object' }), execute } },
      stopWhen: stepCountIs(5),
    });
  await ask('zqrunning', () =>
    session
      .erase()
      .then(() => ask('A new start', () => 'x'))
      .then(() => 'x'),
  );
  await keep.close();
  expect([filesWith(ERASED, stateDir), filesWith(/A new start/, stateDir).length]).toEqual([[], 1]);
});

test('a first message that failed before an erasure is stored when it is sent anew', async () => {
  const replies = [{ status: 503 }];
  const { model } = await provider({ answer: () => replies.shift() ?? 'ok' });
  const { keep, stored } = await open();
  const ask = () =>
    generateText({ model: withThreadkeep(model, keep.session('s')), prompt: 'I am Ada', maxRetries: 0 });
  await expect(ask()).rejects.toThrow();
  await keep.session('s').erase();
  await ask();
  expect((await stored('s')).map(textOf)).toEqual(['I am Ada', 'ok']);
});
