import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { calling, fileText, reading, sent, stubIds } from '../context/working-set/support.js';
import { expectLedgerKept } from '../hosts/support.js';
import { finish, json, modelServer, start } from '../support/cli.js';
import { tempDir } from '../support/files.js';
import { gate, isSummaryRequest, plugin, until, words } from '../support/kernel.js';
import { structured } from '../support/summaries.js';
import { APIS, conversation } from './clients.js';
import { BOUND, startProxy } from './proxy-support.js';

const KEY = 'sk-made-up-7f3a9c1e5b';
const look = ({ path }) => fileText(path, 2700);

/** A client before the proxy, before a strict double that takes the steps which a generator yields. */
async function proxied(api, { contextWindow = 200_000, client, double, ...options } = {}) {
  let steps;
  const server = await modelServer({
    api,
    contextWindow,
    apiKey: KEY,
    promptCache: {},
    countTokens: (text) => Math.ceil(text.length / 4),
    respond: (request) => (isSummaryRequest(request) ? structured() : (steps?.next(request).value ?? 'ok')),
    ...double,
  });
  const open = (more) => startProxy(server.baseUrl, { contextWindow, ...options, ...more });
  const app = { server, proxy: await open() };
  const settings = { origin: app.proxy.origin, apiKey: KEY, model: 'test', marksCache: true, ...client };
  const chat = conversation(api, settings, { look });
  return Object.assign(app, {
    chat,
    settings,
    turns: () => server.requests.filter((request) => !isSummaryRequest(request)),
    async run(text, script, talk = chat) {
      steps = script?.();
      const turn = await talk.say(text);
      await app.proxy.kernel.idle();
      return turn;
    },
    async restart() {
      await app.proxy.kernel.close();
      app.proxy = await open({ stateDir: app.proxy.stateDir });
      settings.origin = app.proxy.origin;
    },
  });
}

/** The proxy and its client as a driver of the hosts' tests. The client keeps its history across a restart. */
function proxyDriver(api) {
  const settings = { apiKey: KEY, model: 'test', marksCache: true, headers: { 'thread-id': 'one' } };
  const chat = conversation(api, settings);
  return {
    async open({ stateDir, server, config, plugins, contextWindow }) {
      const { kernel, origin, sessions } = await startProxy(server.baseUrl, {
        stateDir,
        config,
        plugins,
        contextWindow,
      });
      settings.origin = origin;
      const loop = { kernel, close: () => kernel.close() };
      loop.send = async ({ message }) => {
        const turn = await chat.say(message.text);
        [{ key: loop.key }] = await sessions();
        return turn;
      };
      return loop;
    },
  };
}

describe.each(APIS)('on %s', (api) => {
  test.each([true, false])(
    'the vendor’s SDK works for five windows, across a restart, and opens a stub unseen (streaming: %s)',
    async (stream) => {
      const app = await proxied(api, { contextWindow: 40_000, client: { stream } });
      for (let turn = 0; turn < 8; turn++) {
        await app.run(`Work on part ${turn}`, function* () {
          for (const step of reading(9, `p${turn}-`)) yield { ...step, text: words(250, 'Next:'), thinking: 'Hm.' };
        });
        if (turn === 3) await app.restart();
      }
      expect(JSON.stringify(app.chat.history).length / 4).toBeGreaterThan(200_000);

      let opened;
      const { text } = await app.run('Look again', function* () {
        let request = yield calling('look', { path: 'src/last.ts' });
        for (let more = 0; stubIds(request).length === 0; more++) request = yield calling('look', { path: `m${more}` });
        opened = yield { ...calling('recall_read', { id: stubIds(request)[0] }), text: 'Let me see.' };
        yield 'Seen.';
      });
      expect(opened.messages.at(-1).text).toMatch(/line 20 of/);
      expect(text).toMatch(/Seen\.$/);
      expect(JSON.stringify(app.chat.history)).not.toContain('recall_read');
      await app.run('Thanks');
      const rejections = api === 'anthropic-messages' ? [expect.stringMatching(BOUND)] : [];
      expect([app.server.rejections, app.proxy.warnings()]).toEqual([rejections, []]);
      expect(app.server.requests.filter(isSummaryRequest).length).toBeGreaterThan(0);
      expect(await app.proxy.sessions()).toHaveLength(1);
    },
    120_000,
  );

  test('a call of the added tool beside the client’s own is kept from the client, and shown in its place', async () => {
    const app = await proxied(api, { client: { stream: true } });
    await app.run('Read them', () => reading(24));
    const [id] = stubIds(app.turns().at(-1));
    await app.run('Compare', function* () {
      yield {
        toolCalls: [calling('recall_read', { id }), calling('look', { path: 'b.ts' })].flatMap(
          (each) => each.toolCalls,
        ),
      };
    });
    expect(JSON.stringify(app.chat.history)).not.toContain('recall_read');
    expect([stubIds(app.turns().at(-1)).includes(id), app.server.rejections]).toEqual([false, []]);
  });

  test('the stateful provider that the hosts run also runs unchanged here', () =>
    expectLedgerKept(proxyDriver(api), { api }));

  test('an overflow that the proxy did not expect never reaches the client', async () => {
    const app = await proxied(api, { contextWindow: 200_000, double: { contextWindow: 16_000 } });
    expect((await app.run('Read them', () => reading(10))).text).toBe('ok');
    expect(app.server.rejections.length).toBeGreaterThan(0);
  });

  test('the receipt has the provider’s usage, and its estimate is near what the other way costs', async () => {
    const [kept, observed] = [await proxied(api), await proxied(api, { observe: true })];
    for (const app of [kept, observed]) await app.run('Read them', () => reading(45));
    const [on, off] = [await kept.proxy.receipt(), await observed.proxy.receipt()];
    for (const [{ usage, calls }, { server }] of [
      [on, kept],
      [off, observed],
    ]) {
      const prompts = server.requests.reduce((sum, { promptTokens }) => sum + promptTokens, 0);
      expect([calls, usage.input + usage.cacheRead + usage.cacheWrite]).toEqual([server.requests.length, prompts]);
    }
    expect([observed.turns().flatMap(stubIds), observed.server.requests.length]).toEqual([[], 46]);
    expect(on.billed.tokens).toBeLessThan(off.billed.tokens * 0.7);
    expect(Math.abs(on.estimated.tokens / off.billed.tokens - 1)).toBeLessThan(0.15);
    expect(Math.abs(off.estimated.tokens / on.billed.tokens - 1)).toBeLessThan(0.15);
  }, 60_000);

  test('if a plugin fails, the request goes on as it came, and the log says so', async () => {
    const failing = plugin('failing', (host) =>
      host.on('planView', () => {
        throw new Error('It broke.');
      }),
    );
    const app = await proxied(api, { plugins: [failing], client: { headers: { 'thread-id': 't' } } });
    expect((await app.run('Hello')).text).toBe('ok');
    expect(app.proxy.warnings()).toContainEqual(expect.stringMatching(/went on as it came.*It broke/));
  });
});

test('a caller with another key gets nothing of a session by naming it', async () => {
  const app = await proxied('openai-completions', {
    double: { apiKey: undefined },
    client: { headers: { 'x-session-id': 'one' } },
  });
  await app.run('The vault opens with zebra-4471.', () => reading(24));
  const stranger = conversation('openai-completions', { ...app.settings, apiKey: 'sk-another' }, { look });
  await stranger.say('What opens the vault?');
  expect(sent(app.turns().at(-1))).not.toContain('zebra');
  expect([app.turns().at(-1).tools, (await app.proxy.sessions()).length]).toEqual([['look'], 2]);
});

test('two conversations that open alike are credited with no more than each saves', async () => {
  const app = await proxied('openai-completions');
  const twin = conversation('openai-completions', app.settings, { look });
  for (const chat of [app.chat, twin]) await chat.say('Hi');
  for (let turn = 0; turn < 18; turn++) {
    await app.run(`One ${turn}`, () => reading(1, `one${turn}-`));
    await app.run(`Two ${turn}`, () => reading(1, `two${turn}-`), twin);
  }
  const { billed, estimated } = await app.proxy.receipt();
  expect([(await app.proxy.sessions()).length, app.turns().flatMap(stubIds).length > 0]).toEqual([1, true]);
  expect(estimated.tokens).toBeLessThan(billed.tokens * 1.5);
});

test.each([false, true])(
  'a title that overlaps the steps changes no estimate (observing: %s)',
  async (observe) => {
    async function estimate(hasTitle) {
      const titled = gate();
      let steps;
      const respond = (request) =>
        request.system === 'Write a title.' ? titled.opened.then(() => 'Files') : (steps?.next(request).value ?? 'ok');
      const app = await proxied('openai-completions', {
        observe,
        double: { respond },
        client: { headers: { 'thread-id': 't' } },
      });
      await app.run('Hi');
      const messages = [
        { role: 'system', content: 'Write a title.' },
        { role: 'user', content: 'Hi' },
      ];
      const headers = { 'content-type': 'application/json', authorization: `Bearer ${KEY}`, 'thread-id': 't' };
      const body = JSON.stringify({ model: 'test', messages });
      const title = hasTitle && fetch(`${app.proxy.origin}/v1/chat/completions`, { method: 'POST', headers, body });
      await until(() => expect(app.server.requests).toHaveLength(hasTitle ? 2 : 1));
      for (const part of ['a', 'b']) {
        steps = reading(22, part);
        await app.chat.say('Read them');
        titled.open();
        await title;
      }
      return (await app.proxy.receipt()).estimated.tokens;
    }
    expect((await estimate(true)) / (await estimate(false))).toBeCloseTo(1, 1.7);
  },
  60_000,
);

test('a sub-agent has a session of its own, by each client’s headers', async () => {
  const app = await proxied('anthropic-messages');
  const claude = { 'x-claude-code-session-id': 'c' };
  const codex = { 'session-id': 'shared' };
  for (const headers of [
    claude,
    { ...claude, 'x-claude-code-agent-id': 'a' },
    { ...codex, 'thread-id': '1' },
    { ...codex, 'thread-id': '2' },
  ])
    await conversation('anthropic-messages', { ...app.settings, headers }).say('Hello');
  expect(await app.proxy.sessions()).toHaveLength(4);
});

test('the command needs no config, and ends with a receipt', async () => {
  const server = await modelServer({ api: 'openai-responses' });
  const dir = tempDir();
  const child = start(dir, ['proxy', '--port', '0', '--openai', server.baseUrl]);
  const ended = finish(child);
  let said = '';
  child.stderr.on('data', (chunk) => (said += chunk));
  await until(() => expect(said).toContain('ANTHROPIC_BASE_URL'));
  const [origin] = /http:\/\/[\d.:]+\d/.exec(said);
  expect((await fetch(`${origin}/readyz`)).status).toBe(200);
  const headers = { 'thread-id': 'one' };
  await conversation('openai-responses', { origin, apiKey: KEY, model: 'gpt-4.1', headers }).say('Hello');
  // The proxy holds its store meanwhile, and other commands still get through.
  const stateDir = ['--state-dir', join(dir, 'proxy')];
  const [{ key }] = (await json(dir, ['sessions', ...stateDir])).sessions;
  await json(dir, ['sessions', 'erase', key, '--yes', ...stateDir]);
  expect((await json(dir, ['sessions', ...stateDir])).sessions).toEqual([]);
  child.kill('SIGINT');
  const { code, stdout } = await ended;
  expect(stdout).toMatch(
    /Calls: 1\..*\nWith Threadkeep, by the provider’s usage: \$0\.00.*\nWithout Threadkeep, estimated/,
  );
  expect(code).toBe(0);
}, 60_000);
