import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { tempDir } from '../support/files.js';
import { boot, words } from '../support/kernel.js';
import { chatAnswer, plainServer, refusal } from '../support/plain-server.js';

const CHAT = '/v1/chat/completions';

/** Every default plugin. `refuse` gives the server's answer to the requests that it does not like. */
async function open(refuse, { defaults = {}, list = [], instructions = 'Be a harbour pilot.' } = {}) {
  const server = await plainServer({ [CHAT]: ({ body }) => refuse(body) || chatAnswer() });
  const workspace = join(tempDir(), 'workspace');
  mkdirSync(workspace);
  writeFileSync(join(workspace, 'AGENTS.md'), instructions);
  const models = ['good', 'bad'].map((id) => ({ id, contextWindow: 4000, reasoning: true }));
  const config = {
    models: { providers: { lab: { baseUrl: `${server.url}/v1`, models } } },
    agents: { defaults: { model: 'lab/good', workspace, ...defaults }, list },
    plugins: { entries: { models: { config: { retries: 0 } } } },
  };
  const app = await boot({ script: null, config, without: [] });
  const errors = async () =>
    (await app.call('doctor')).findings.filter(({ level }) => level === 'error').map(({ message }) => message);
  return { ...app, server, errors };
}

describe('doctor fails wherever a real turn would', () => {
  test('its request is a first turn’s, but for the words', async () => {
    const { say, errors, server } = await open(() => undefined);
    await say('Say OK.');
    expect(await errors()).toEqual([]);
    const [turn, probe] = server.requests.map(({ body }) => ({ ...body, prompt_cache_key: undefined }));
    turn.messages.at(-1).content = turn.messages.at(-1).content.replace(/^\[Tue .*\]\n/, '');
    expect([server.requests.length, turn.tools.length > 0]).toEqual([2, true]);
    expect(probe).toEqual(turn);
  });

  test.each([
    [
      'tools with a model’s own reasoning',
      (body) => body.tools && refusal('Function tools with reasoning_effort are not allowed here'),
      {},
      /reasoning_effort/,
    ],
    [
      'the system prompt',
      (body) => JSON.stringify(body).includes('harbour') && refusal('Blocked by policy'),
      {},
      /Blocked/,
    ],
    ['an empty answer', () => chatAnswer(''), {}, /no text/],
    ['instructions that fill the window', () => undefined, { instructions: words(3900) }, /Shorten AGENTS/],
  ])('on %s', async (_cause, refuse, options, reason) => {
    const { say, errors } = await open(refuse, options);
    expect(await errors()).toEqual([expect.stringMatching(reason)]);
    expect((await say('hi')).error).toBeDefined();
  });

  test('on a tool’s result, though it runs no tool', async () => {
    const call = {
      index: 0,
      id: 'c1',
      type: 'function',
      function: { name: 'read', arguments: '{"path":"AGENTS.md"}' },
    };
    const choices = [{ index: 0, delta: { tool_calls: [call] }, finish_reason: 'tool_calls' }];
    const calling = { ...chatAnswer(), body: `data: ${JSON.stringify({ choices })}\n\ndata: [DONE]\n\n` };
    const { errors, server } = await open(({ messages }) =>
      messages.at(-1).role === 'tool' ? refusal('Roles must alternate') : calling,
    );
    expect(await errors()).toEqual([expect.stringContaining('Roles must alternate')]);
    expect(server.requests.at(-1).body.messages.at(-1).content).toMatch(/^Not run/);
  });

  test('on the thinking level that a session chose', async () => {
    const { say, errors } = await open((body) => body.reasoning_effort && refusal('Not with this key'));
    expect(await errors()).toEqual([]);
    await say('hi');
    await say('/think high');
    expect(await errors()).toEqual([expect.stringContaining('Not with this key')]);
  });

  test.each([
    ['an agent that has no session yet', { list: [{ id: 'main' }, { id: 'work', model: 'lab/bad' }] }, /^lab\/bad/],
    ['a fallback', { defaults: { model: { primary: 'lab/good', fallbacks: ['lab/bad'] } } }, /^lab\/bad/],
    ['summaries', { defaults: { compaction: { model: 'lab/bad' } } }, /compaction\.model: lab\/bad/],
    ['summaries, misspelt', { defaults: { compaction: { model: 'lba/good' } } }, /compaction\.model: Unknown model/],
    ['the flush', { defaults: { compaction: { memoryFlush: { model: 'lab/bad' } } } }, /memoryFlush\.model: lab\/bad/],
  ])('on the model of %s', async (_whose, options, reason) => {
    const { errors } = await open((body) => body.model === 'bad' && refusal('No such model', 404), options);
    expect(await errors()).toEqual([expect.stringMatching(reason)]);
  });
});
