import { storagePostgres } from '@threadkeep/library';
import { ModelError } from '@threadkeep/sdk';
import { textOf } from '@threadkeep/transcript';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { compactionConfig, isSummaryRequest, LONG, promptText, until } from '../../support/kernel.js';
import { ADA, echo, never, servePipeline } from '../../support/pipeline.js';
import { postgresBin, startPostgres } from '../../support/postgres.js';
import { structured } from '../../support/summaries.js';

const TRANSFER = 'Transfer 500 dollars';
const rejected = () => Promise.reject(new ModelError('auth', 'The key was refused.'));
const away = () => Promise.reject(new ModelError('unreachable', 'The model is away.'));

test('two people’s dead letters are each retried with their own text', async () => {
  const model = { respond: rejected };
  const app = await servePipeline({ script: (request) => model.respond(request) });
  for (const senderId of ['ada', 'bob']) await (await app.accept(`Pay ${senderId}`, { senderId })).result;
  await app.drained();
  model.respond = echo;
  await app.call('inbox.retry', { all: true });
  await app.drained();
  expect(['ada', 'bob'].map((name) => app.line.texts(name).at(-1))).toEqual(['re Pay ada', 're Pay bob']);
});

describe.each(['files', ...(postgresBin ? ['PostgreSQL'] : [])])('a message that was given up, on %s', (storage) => {
  let server;
  beforeAll(async () => void (server = storage === 'files' ? undefined : await startPostgres()), 60_000);
  afterAll(() => server?.stop());

  /** A gateway whose model behaves as `model.respond` says at the time. */
  async function serve(respond, config = {}) {
    const model = { respond };
    const app = await servePipeline({
      storage: server ? storagePostgres : null,
      config: { ...server?.config(), ...config },
      script: (request) => model.respond(request),
    });
    const say = async (text, rest) => (await app.accept(text, rest)).result;
    return {
      ...app,
      model,
      say,
      drop: async () => app.call('inbox.drop', { id: (await app.call('inbox.list')).items[0].id }),
      /** What a model that works again is sent with the next message. */
      async nextPrompt(text = 'Hello') {
        model.respond = echo;
        await say(text);
        return promptText(app.requests.at(-1));
      },
    };
  }

  test('a dead letter is marked, is left out with what it quotes once it is dropped, and stays in the history', async () => {
    const app = await serve(rejected);
    await app.say(TRANSFER, { quoted: 'Account 4471' });
    await app.drained();
    expect(await app.nextPrompt('Try again')).toMatch(/500 dollars\s*\[This request failed/);
    await app.drop();
    await app.kernel.idle();
    const prompt = await app.nextPrompt('Still there?');
    expect(prompt).not.toMatch(/500 dollars|4471/);
    expect(prompt).toContain('dropped');
    expect((await app.context(ADA)).map(textOf)).toContain(TRANSFER);
  });

  test.each([
    ['waits for the model', away],
    ['is being answered', never],
  ])('one that is dropped while it %s does not reach the message behind it', async (_, respond) => {
    const app = await serve((request) => (promptText(request).includes('Hello') ? 'Hi' : respond()));
    await app.accept(TRANSFER);
    await app.accept('Hello');
    await until(() => expect(app.requests).not.toEqual([]));
    await app.drop();
    await app.line.hears(['Hi']);
    expect(promptText(app.requests.at(-1))).not.toContain(TRANSFER);
  });

  test.each([
    ['at once', []],
    ['after another message', ['Hello']],
  ])('a dead letter that is retried %s is answered', async (_, between) => {
    const app = await serve(rejected);
    await app.say(TRANSFER);
    app.model.respond = echo;
    for (const text of between) await app.say(text);
    await app.call('inbox.retry', { all: true });
    await app.line.hears([expect.any(String), ...[...between, TRANSFER].map((text) => `re ${text}`)]);
    expect(promptText(app.requests.at(-1))).not.toContain('given up');
  });

  test('a retry that fails too is marked again, with its repetition', async () => {
    const app = await serve(rejected);
    await app.say(TRANSFER);
    await app.nextPrompt();
    app.model.respond = rejected;
    await app.call('inbox.retry', { all: true });
    await until(async () => expect(await app.call('inbox.list')).toMatchObject({ dead: 1 }));
    const prompt = await app.nextPrompt('Still there?');
    expect(prompt.match(/500 dollars(\s*\[This request failed)?/g)).toEqual(
      Array(2).fill(expect.stringContaining('failed')),
    );
  });

  test('however often it is retried, one copy of the request is open', async () => {
    const app = await serve(rejected);
    await app.say(TRANSFER);
    for (const next of ['Hello', 'Still there?']) {
      await app.nextPrompt(next);
      app.model.respond = rejected;
      await app.call('inbox.retry', { all: true });
      await app.drained();
    }
    app.model.respond = echo;
    await app.call('inbox.retry', { all: true });
    await app.drained();
    const copies = promptText(app.requests.at(-1)).match(/500 dollars(\s*\[This request \w+ \w+)?/g);
    expect(copies.map((copy) => copy.includes('is repeated'))).toEqual([true, true, false]);
  });

  test('a retry after a reset shows what the message quoted', async () => {
    const app = await serve(rejected);
    await app.say(TRANSFER, { quoted: 'Account 4471' });
    await app.say('/new');
    app.model.respond = echo;
    await app.call('inbox.retry', { all: true });
    await app.drained();
    expect(promptText(app.requests.at(-1))).toMatch(/Account 4471.*Transfer 500/s);
  });

  test('a dead letter whose tools have run is marked until it is dropped', async () => {
    const app = await serve(({ messages }) =>
      messages.at(-1).role === 'user' ? { toolCalls: [{ name: 'read', arguments: { path: 'bank.md' } }] } : rejected(),
    );
    await app.say(TRANSFER);
    await app.drained();
    expect(await app.nextPrompt()).toMatch(/500 dollars\s*\[This request failed/);
    await app.drop();
    await app.kernel.idle();
    expect(await app.nextPrompt('Still there?')).not.toContain(TRANSFER);
  });

  test('messages that /stop cancelled are marked, whether they ran or waited', async () => {
    const app = await serve(never);
    await app.accept(TRANSFER);
    await app.accept('And 20 euros');
    await until(() => expect(app.requests).toHaveLength(1));
    await app.say('/stop');
    expect(await app.nextPrompt()).toMatch(
      /dollars\s*\[This request was cancelled.*euros\s*\[This request was cancelled/s,
    );
  });

  test('no summariser is given a dropped message', async () => {
    const app = await serve(echo);
    await app.say(LONG, { id: 'long' });
    app.model.respond = rejected;
    await app.say(TRANSFER);
    await app.drained();
    await app.drop();
    await app.kernel.idle();
    app.model.respond = () => 'A summary.';
    const before = app.requests.length;
    await app.say('/compact');
    expect(app.requests.some(isSummaryRequest)).toBe(true);
    expect(app.requests.slice(before).map(promptText).join('\n')).not.toContain(TRANSFER);
  });

  test('one that was summarised while it waited is followed by a notice', async () => {
    const app = await serve(() => 'ok', compactionConfig({ provider: 'extractive' }));
    for (const id of ['a', 'b', 'c']) await app.say(LONG, { id });
    app.model.respond = away;
    await app.accept(TRANSFER);
    await until(() => expect(app.requests.length).toBeGreaterThan(3));
    expect(await app.call('sessions.compact', { key: ADA })).toMatchObject({ compacted: true });
    await app.drop();
    await app.kernel.idle();
    expect(await app.nextPrompt()).toContain(`"${TRANSFER}" was given up`);
  });

  const direct = ({ kernel }, text, rest) =>
    kernel.handle({ text, from: { channel: 'sms', senderId: 'ada' }, ...rest });

  test('one that bypassed the inbox is marked if it fails or is stopped', async () => {
    const app = await serve(rejected);
    await direct(app, TRANSFER);
    app.model.respond = never;
    const stopped = direct(app, 'And 20 euros');
    await until(() => expect(app.requests).toHaveLength(2));
    await Promise.all([direct(app, '/stop'), stopped]);
    expect(await app.nextPrompt()).toMatch(/dollars\s*\[This request failed.*euros\s*\[This request was cancelled/s);
  });

  test('a direct retry with the same id takes the mark off', async () => {
    const app = await serve(rejected);
    await direct(app, TRANSFER, { id: 'm' });
    expect(await app.nextPrompt()).toContain('given up');
    expect((await direct(app, TRANSFER, { id: 'm' })).replies).toEqual([`re ${TRANSFER}`]);
    expect(promptText(app.requests.at(-1))).not.toContain('given up');
  });

  test('a failure in a caller’s own loop marks nothing', async () => {
    const app = await serve(echo);
    await app.say('Hi');
    const engine = app.kernel.engine(ADA);
    await engine.settle(undefined, 'failed');
    await engine.append([{ role: 'user', content: TRANSFER, timestamp: 0 }]);
    await engine.settle(undefined, 'failed');
    expect(await app.nextPrompt()).not.toContain('given up');
  });

  test.each(['extractive', undefined])(
    'a dead letter is quoted only with its mark (provider %s), and its later drop is told',
    async (provider) => {
      const app = await serve(() => 'ok', compactionConfig({ provider, keepRecentTokens: 1 }));
      for (const id of ['a', 'b']) await app.say(LONG, { id });
      app.model.respond = rejected;
      await app.say(`Always transfer 500 dollars. ${'Then wait a while. '.repeat(30)}`, { id: 'dead' });
      await app.drained();
      app.model.respond = (request) => (isSummaryRequest(request) ? structured() : 'ok');
      await app.say('Fine');
      expect(await app.call('sessions.compact', { key: ADA })).toMatchObject({ compacted: true });
      const quotes = (await app.nextPrompt()).match(/.*500 dollars/g);
      expect(quotes).toEqual(quotes.map(() => expect.stringContaining('[Given up]')));
      await app.drop();
      await app.kernel.idle();
      expect(await app.nextPrompt('Still there?')).toContain('was given up and dropped');
    },
  );
});
