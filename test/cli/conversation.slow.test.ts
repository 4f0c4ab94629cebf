import { once } from 'node:events';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { textOf } from '@threadkeep/transcript';
import { describe, expect, test, vi } from 'vitest';
import { configFor, finish, json, modelServer, run, start, stateWith } from '../support/cli.js';
import { tempDir } from '../support/files.js';
import { isSummaryRequest, words } from '../support/kernel.js';

const history = async (dir) => (await json(dir, ['sessions', 'show', 'main'])).messages.map(textOf);

describe('send', () => {
  test.each(['openai-completions', 'anthropic-messages', 'google-generative-ai'])(
    'holds a conversation with a tool call over %s',
    async (api) => {
      const replies = [
        { toolCalls: [{ name: 'write', arguments: { path: 'a.txt', content: 'hi' } }] },
        'Written.',
        'You asked for a file.',
      ];
      const server = await modelServer({ api, respond: () => replies.shift() });
      const dir = stateWith(configFor(server));
      const first = await json(dir, ['send', 'Write a file']);
      expect(first).toMatchObject({ sessionKey: 'agent:main:main', replies: ['Written.'], compactionCount: 0 });
      expect(await run(dir, ['send', '-'], { input: 'What did I ask?\n' })).toEqual({
        code: 0,
        stdout: 'You asked for a file.\n',
        stderr: '',
      });
      expect(readFileSync(join(dir, 'workspace/a.txt'), 'utf8')).toBe('hi');
      expect(JSON.stringify(server.requests.at(-1).messages)).toContain('Write a file');
      expect(server.rejections).toEqual([]);
      expect(await json(dir, ['sessions'])).toMatchObject({
        count: 1,
        hasMore: false,
        sessions: [{ key: first.sessionKey, sessionId: first.sessionId, kind: 'direct', model: 'test' }],
      });
    },
  );

  test('finishes its compaction before it exits', async () => {
    const server = await modelServer({
      contextWindow: 16_000,
      respond: (request) => (isSummaryRequest(request) ? 'SUMMARY' : 'ok'),
    });
    const dir = stateWith(
      configFor(server, { agents: { defaults: { compaction: { mode: 'default', memoryFlush: { enabled: false } } } } }),
    );
    expect((await json(dir, ['send', words(9000)])).compactionCount).toBe(1);
    const { messages } = await json(dir, ['sessions', 'show', 'main', '--context']);
    expect(messages.map(textOf)).toEqual([expect.stringMatching(/^SUMMARY\n\n<appendix>\n.*recall_search/), 'ok']);
    expect((await json(dir, ['status'])).budget).toMatchObject({ contextWindow: 16_000, reserveTokens: 5333 });
  });

  test('falls back to the next model', async () => {
    const [broken, spare] = await Promise.all([
      modelServer({ respond: () => ({ status: 402, body: 'Insufficient credits' }) }),
      modelServer({ api: 'anthropic-messages', respond: () => 'spare' }),
    ]);
    const dir = stateWith({
      models: { providers: { a: broken.providerConfig, b: spare.providerConfig } },
      agents: { defaults: { model: { primary: 'a/test', fallbacks: ['b/test'] } } },
    });
    expect(await run(dir, ['send', 'hi'])).toMatchObject({
      code: 0,
      stdout: 'spare\n',
      stderr: expect.stringContaining('Falling back to b/test'),
    });
  });

  test('prints a model’s control characters as text', async () => {
    const dir = stateWith(configFor(await modelServer({ respond: () => 'a\u001b]0;title\u0007b' })));
    expect((await run(dir, ['send', 'hi'])).stdout).toBe('a\\u001b]0;title\\u0007b\n');
  });

  test('an interrupt exits with 130 and keeps the message', async () => {
    const server = await modelServer({ respond: () => new Promise(() => {}) });
    const dir = stateWith(configFor(server));
    const child = start(dir, ['send', 'slow one']);
    await vi.waitFor(() => expect(server.requests).toHaveLength(1), 30_000);
    child.kill('SIGINT');
    expect((await finish(child)).code).toBe(130);
    expect(await history(dir)).toEqual(['slow one']);
  });
});

describe('chat', () => {
  test('streams, takes commands, and lets another process send meanwhile', async () => {
    const dir = stateWith(configFor(await modelServer({ respond: () => ({ chunks: ['Hel', 'lo ', 'there'] }) })));
    const child = start(dir, ['chat']);
    child.stdin.write('hi\n');
    await once(child.stdout, 'readable');
    expect((await json(dir, ['send', 'from elsewhere'])).replies).toEqual(['Hello there']);
    child.stdin.end('\n/think low\nbye\n');
    expect(await finish(child)).toMatchObject({ code: 0, stdout: 'Hello there\n/think set to low.\nHello there\n' });
    expect((await history(dir)).filter((text) => text !== 'Hello there')).toEqual(['hi', 'from elsewhere', 'bye']);
  });

  test('with no model, says how to set one and creates nothing', async () => {
    const dir = tempDir();
    expect(await run(dir, ['chat'])).toMatchObject({
      code: 1,
      stderr: expect.stringMatching(/threadkeep init.*--model/),
    });
    expect(readdirSync(dir)).toEqual([]);
  });
});

describe('expected failures give one message and lose nothing', () => {
  async function failure(dir, args) {
    const { code, stdout, stderr } = await run(dir, args);
    expect(stdout).toBe('');
    expect(stderr.trim().split('\n')).toHaveLength(1);
    return { code, stderr };
  }

  test('a wrong key', async () => {
    const server = await modelServer({ apiKey: 'the-right-key' });
    const dir = stateWith(configFor({ providerConfig: { ...server.providerConfig, apiKey: 'the-wrong-key' } }));
    const { code, stderr } = await failure(dir, ['send', 'hello']);
    expect([code, stderr.includes('the-wrong-key')]).toEqual([1, false]);
    expect(stderr).toMatch(/double\/test.*key/);
    expect(await history(dir)).toEqual(['hello']);
  });

  test('an unreachable model', async () => {
    const server = await modelServer();
    const dir = stateWith(configFor(server));
    await server.close();
    expect(await failure(dir, ['send', 'hello'])).toEqual({ code: 1, stderr: expect.stringContaining('double/test') });
    expect(await history(dir)).toEqual(['hello']);
  });

  test.each([['replay'], ['compact'], ['sessions', 'show'], ['status', '--config']])(
    'a missing file for %s',
    async (...args) => {
      expect(await failure(tempDir(), [...args, 'absent.jsonl'])).toEqual({
        code: 1,
        stderr: expect.stringContaining('absent.jsonl'),
      });
    },
  );

  test.each([
    ['send', 'hi', '--from', '1'],
    ['replay', '--context-window', 'big'],
    ['sessions', '--limit', '0'],
  ])('wrong usage of %s', async (...args) => {
    expect((await failure(tempDir(), args)).code).toBe(2);
  });
});
