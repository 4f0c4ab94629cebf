import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { defineTool, z } from '@threadkeep/sdk';
import { memoryStorage } from '@threadkeep/testkit';
import { textOf } from '@threadkeep/transcript';
import { expect, test } from 'vitest';
import { configFor, modelServer } from '../support/cli.js';
import { tempDir } from '../support/files.js';
import { boot, isSummaryRequest, plugin, until, words } from '../support/kernel.js';
import { never } from '../support/pipeline.js';
import { isFlushRequest, structured } from '../support/summaries.js';

const toolNamed = (name, run = () => name) => defineTool({ name, description: '', parameters: z.object({}), run });
const calling = (...names) => ({ toolCalls: names.map((name) => ({ name })) });
const from = (senderId) => ({ from: { channel: 'web', senderId } });
const keyed = (apiKey) => ({ context: { credentials: { double: { apiKey } } } });
const keyOf = ({ headers }) =>
  headers['x-api-key'] ?? headers['x-goog-api-key'] ?? headers.authorization?.replace('Bearer ', '');

function allWritten({ stateDir, logs, events }) {
  const files = readdirSync(stateDir, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
  return JSON.stringify([
    files.map(({ parentPath, name }) => readFileSync(join(parentPath, name), 'utf8')),
    logs,
    events,
  ]);
}

test('a system prompt and tools hold for one turn, and a tool is told who asked', async () => {
  const seen = [];
  const note = (_, { sender, route, metadata }) => void seen.push([sender?.senderId, route.owner, metadata]);
  const extra = [plugin('who', (api) => api.registerTool(toolNamed('who', note)))];
  const { say, requests } = await boot({ script: [calling('own', 'who'), 'ok', calling('who'), 'ok'], extra });
  const metadata = { tenant: 'acme-7' };
  await say('go', from('ada'), { context: { system: 'Speak for Acme.', tools: [toolNamed('own', note)], metadata } });
  await say('go');
  expect(seen).toEqual([
    ['ada', false, metadata],
    ['ada', false, metadata],
    [undefined, true, undefined],
  ]);
  const given = requests.map(({ system, tools }) => [
    system.includes('Acme'),
    tools.some(({ name }) => name === 'own'),
  ]);
  expect(given.flat()).toEqual([true, true, true, true, false, false, false, false]);
  expect(JSON.stringify(requests)).not.toContain('acme-7');
});

test.each([
  ['the config', { tools: { deny: ['pay'] } }, {}],
  ['toolsAllow', {}, { toolsAllow: ['read'] }],
])('a turn’s own tools are under %s, and replace those of their names', async (_, config, message) => {
  const { say, requests } = await boot({ script: [calling('pay', 'read'), 'ok'], config });
  await say('go', message, { context: { tools: [toolNamed('pay'), toolNamed('read')] } });
  expect(requests[0].tools.filter(({ name }) => ['pay', 'read'].includes(name))).toMatchObject([{ name: 'read' }]);
  expect(requests[1].messages.slice(-2).map(textOf)).toEqual([expect.stringContaining('no tool'), 'read']);
});

test.each([
  { credentials: { double: { apiKey: '' } } },
  { credentials: { double: { apiKey: undefined } } },
  { credentials: { double: { apiKey: 'key-of-ada\n' } } },
  { credentials: { apiKey: 'key-of-ada' } },
  { apiKey: 'key-of-ada' },
  { tools: [{ name: 'x' }] },
])('a malformed context is refused before anything is stored (%#)', async (context) => {
  const { say, kernel } = await boot();
  const { code, message } = await say('go', {}, { context }).catch((error) => error);
  expect([code, message.includes('key-of-ada')]).toEqual(['BAD_ARGUMENTS', false]);
  expect((await kernel.read('agent:main:main')).row).toBeUndefined();
});

test.each([
  ['openai-completions', 'Authorization', 'Bearer operator'],
  ['openai-responses', 'authorization', 'Bearer operator'],
  ['anthropic-messages', 'X-Api-Key', 'operator'],
  ['google-generative-ai', 'x-goog-api-key', 'operator'],
])('on %s each turn goes on its own key', async (api, header, value) => {
  const server = await modelServer({ api });
  const double = { ...server.providerConfig, apiKey: 'operator', headers: { [header]: value } };
  const { say } = await boot({ script: null, config: configFor(server, { models: { providers: { double } } }) });
  await Promise.all([
    say('key-a', from('a'), keyed('key-a')),
    say('key-b', from('b'), keyed('key-b')),
    say('operator', from('a')),
  ]);
  expect(server.requests.map(keyOf)).toEqual(server.requests.map(({ messages }) => messages.at(-1).text));
  expect(server.requests).toHaveLength(3);
});

test('a refused key is sent to no fallback, and written nowhere although the provider quotes it', async () => {
  const refusing = (request) => ({ status: 401, body: { error: { message: `Bad key ${keyOf(request)}` } } });
  const [first, second] = [await modelServer({ respond: refusing }), await modelServer({ respond: refusing })];
  const config = {
    models: { providers: { double: first.providerConfig, other: { ...second.providerConfig, apiKey: 'operator' } } },
    agents: { defaults: { model: { primary: 'double/test', fallbacks: ['other/test'] } } },
  };
  const app = await boot({ script: null, storage: null, config });
  const { error } = await app.say('go', { id: '1' }, keyed('key-of-ada'));
  expect([first.requests.map(keyOf), second.requests.map(keyOf)]).toEqual([['key-of-ada'], ['operator']]);
  expect(error.message).toContain('check the credentials of this call');
  expect(allWritten(app) + error.message + JSON.stringify(second.requests)).not.toContain('key-of-ada');
});

test('a turn whose credentials miss its provider says so', async () => {
  const { say, logs } = await boot();
  await say('go', {}, keyed('key-of-ada'));
  expect(logs).toEqual([expect.stringContaining('no key for "scripted"')]);
});

async function housekeeping(compaction = {}) {
  const server = await modelServer({
    contextWindow: 16_000,
    countTokens: (text) => Math.ceil(text.length / 5),
    respond: (request) => (isSummaryRequest(request) ? structured() : 'ok'),
  });
  const agents = { defaults: { compaction: { qualityGuard: { enabled: false }, ...compaction } } };
  const app = await boot({ script: null, storage: null, without: [], config: configFor(server, { agents }) });
  const purposes = () => new Set(app.events.filter(({ type }) => type === 'modelCalled').map(({ purpose }) => purpose));
  return { ...app, server, purposes };
}

test('housekeeping goes on the turn’s key, and extends its request with its prompt and tools', async () => {
  const app = await housekeeping();
  const context = { ...keyed('key-of-ada').context, system: 'Speak for Acme.', tools: [toolNamed('own')] };
  for (let turn = 0; turn < 14; turn++) await app.say(words(1000, `turn-${turn}-`), {}, { context });
  const { requests, rejections } = app.server;
  expect([app.purposes(), rejections]).toEqual([new Set(['turn', 'flush', 'summary']), []]);
  expect(new Set(requests.map(keyOf))).toEqual(new Set(['key-of-ada']));
  const isTurn = ({ messages }) => messages.at(-1).text.startsWith('turn-');
  const sent = requests.filter(isTurn).map(({ body }) => [body.tools, body.messages]);
  for (const { body } of requests.filter((request) => !isTurn(request)))
    expect(sent).toContainEqual([body.tools, body.messages.slice(0, -2)]);
  expect(allWritten(app)).not.toContain('key-of-ada');
});

test.each([
  ['/compact', {}, 'summary'],
  ['/compact', { model: 'double/test' }, 'summary'],
  ['/new', {}, 'flush'],
])('the housekeeping of %s goes on the turn’s key (%j)', async (command, compaction, purpose) => {
  const app = await housekeeping(compaction);
  for (const text of [words(2000), words(2000), words(2000), command]) await app.say(text, {}, keyed('key-of-ada'));
  expect([...app.purposes()]).toContain(purpose);
  expect(new Set(app.server.requests.map(keyOf))).toEqual(new Set(['key-of-ada']));
  expect(allWritten(app)).not.toContain('key-of-ada');
});

test('a flush that ran on a turn’s key is not resumed on the operator’s', async () => {
  const common = { storage: memoryStorage(), stateDir: tempDir(), without: ['gateway'] };
  const first = await boot({ ...common, script: (request) => (isFlushRequest(request) ? never() : 'ok') });
  const tenant = { context: { credentials: { scripted: { apiKey: 'key-of-ada' } } } };
  await first.say('Remember the tulips.', from('ada'), tenant);
  await first.send('/new', from('ada'), tenant);
  await until(() => expect(first.requests.some(isFlushRequest)).toBe(true));
  await first.kernel.close({ cancel: true });
  const second = await boot(common);
  await second.kernel.serve();
  await second.kernel.idle();
  expect(second.requests).toEqual([]);
});
