import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { corpus } from '../../support/files.js';
import { ALL_APIS, boot, configFor, connect, failing, inTurn, serve, session, user } from './support.js';

const one = session();

/** A stated limit is believed only of a prompt that may have exceeded it. */
const above = (limit: number) => [user('word '.repeat(limit + 1))];

describe.skipIf(!corpus)('errors that providers really sent', () => {
  const lines = corpus ? readFileSync(join(corpus, 'provider-errors.jsonl'), 'utf8').trim().split('\n') : [];

  test.each(lines.map((line) => JSON.parse(line)))('$kind from $provider: $message', async (row) => {
    const { ask, window } = await connect(
      { contextWindow: 9_000_000, respond: () => ({ status: row.status ?? 400, body: row.message }) },
      { id: row.provider, entry: { contextWindow: 9_000_000 }, options: { retries: 0 } },
    );
    await expect(ask(above(row.limit ?? 0), { cache: one.cache })).rejects.toMatchObject({ kind: row.kind });
    expect(await window(one.row)).toBe(row.limit ?? 9_000_000);
  });
});

describe('kinds of failure', () => {
  test.each([
    ['overflow', 400, 'request_too_large'],
    ['overflow', 400, 'context length exceeded'],
    ['overflow', 400, 'input exceeds the maximum number of tokens'],
    ['overflow', 400, 'input token count exceeds the maximum number of input tokens'],
    ['overflow', 400, 'input is too long for the model'],
    ['overflow', 500, 'ollama error: context length exceeded'],
    ['overflow', 400, 'Your request of 9000 tokens exceeds the available context size'],
    ['billing', 402, 'Lower max_tokens: the request exceeds what you can afford'],
    ['rate_limit', 429, 'Your input exceeds the daily token limit'],
    ['overloaded', 500, 'context deadline exceeded'],
    ['invalid_request', 400, 'The input image is too large'],
    ['invalid_request', 400, ''],
  ])('%s from %d "%s", with no retry unless it may pass', async (kind, status, body) => {
    const { ask, server } = await connect({ respond: () => ({ status, body }) });
    await expect(ask()).rejects.toMatchObject({ code: 'MODEL_FAILED', kind });
    expect(server.requests).toHaveLength(kind === 'overloaded' ? 3 : 1);
  });

  test("OpenRouter's wrapped error is read and quoted", async () => {
    const raw = JSON.stringify({ error: { message: 'prompt is too long: 9,100 tokens > 9,000 maximum' } });
    const body = { error: { message: 'Provider returned error', code: 400, metadata: { raw } } };
    const { ask, window } = await connect({ respond: () => ({ status: 400, body }) });
    await expect(ask(above(9000), { cache: one.cache })).rejects.toMatchObject({
      kind: 'overflow',
      message: expect.stringContaining('400: prompt is too'),
    });
    expect(await window(one.row)).toBe(9000);
  });

  test.each([
    ['overflow', ALL_APIS[1], { text: 'Half', stopReason: 'model_context_window_exceeded' }],
    ['overflow', ALL_APIS[0], { stopReason: 'length' }],
    ['refused', ALL_APIS[0], { text: 'Half', stopReason: 'content_filter' }],
    ['overloaded', ALL_APIS[2], { stopReason: 'MALFORMED_FUNCTION_CALL' }],
  ])('%s from %s with status 200 and %j', async (kind, api, reply) => {
    await expect((await connect({ api, respond: () => reply })).ask()).rejects.toMatchObject({ kind });
  });
});

describe.each(ALL_APIS)('%s', (api) => {
  test('a wrong key is one sentence with the fix, and is not retried', async () => {
    const server = await serve({ api, apiKey: 'right-key' });
    server.providerConfig.apiKey = 'wrong-key';
    await expect((await boot(configFor(server))).ask()).rejects.toMatchObject({
      kind: 'auth',
      message: expect.stringMatching(
        /^local\/test rejected the API key; check models.providers.local.apiKey \(HTTP 40.*\)\.$/,
      ),
    });
    expect(server.requests).toHaveLength(1);
  });

  test('an unreachable server is named', async () => {
    const server = await serve({ api });
    await server.close();
    await expect((await boot(configFor(server))).ask()).rejects.toMatchObject({
      kind: 'unreachable',
      message: expect.stringContaining(`unreachable at ${new URL(server.baseUrl).origin}; check`),
    });
  });

  test.each([
    ['unreachable', { cutOff: 'end' }],
    ['unreachable', { cutOff: 'drop' }],
    ['overloaded', { streamError: 'Overloaded' }],
    ['overflow', { streamError: 'context length exceeded' }],
  ] as const)('half an answer is the failure %s after %j', async (kind, ending) => {
    const { ask } = await connect({ api, respond: () => ({ text: 'Half', ...ending }) });
    await expect(ask()).rejects.toMatchObject({ kind });
  });

  test('a retry starts the answer again', async () => {
    const { ask } = await connect({
      api,
      respond: inTurn(failing(503, 'Down'), { text: 'Half', cutOff: 'end' }, 'Whole'),
    });
    const drafts: string[] = [];
    const answer = await ask(undefined, {}, { onText: (text: string) => drafts.push(text) });
    expect([answer.content, drafts]).toEqual([[{ type: 'text', text: 'Whole' }], ['Half', 'Whole']]);
  });

  test('a stream that stalls is given up', async () => {
    async function* chunks() {
      yield 'Half';
      await new Promise(() => {});
    }
    const { ask } = await connect({ api, respond: () => ({ chunks: chunks() }) }, { options: { stallTimeoutMs: 150 } });
    await expect(ask()).rejects.toMatchObject({
      kind: 'unreachable',
      message: expect.stringContaining('stallTimeoutMs'),
    });
  });
});

describe('retries', () => {
  // The plugin's own delay would outlast the test.
  const options = { retryDelayMs: 600_000, maxRetryDelayMs: 600_000 };

  test.each([{ 'retry-after-ms': '1' }, { 'retry-after': '0' }, { 'retry-after': new Date(0).toUTCString() }])(
    'wait as long as %j says',
    async (headers) => {
      const { ask } = await connect({ respond: inTurn(failing(429, 'Slow down', headers), 'ok') }, { options });
      expect((await ask()).stopReason).toBe('stop');
    },
  );

  test.each([
    failing(429, 'Slow down', { 'retry-after': '60' }),
    failing(429, 'Please retry in 55.2s.'),
    failing(429, 'On tokens per minute: Limit 6000, Requested 9000'),
    failing(500, 'Broken', { 'x-should-retry': 'false' }),
  ])('are not made after $body.error.message', async (reply) => {
    const { ask, server } = await connect({ respond: () => reply });
    await expect(ask()).rejects.toMatchObject({ code: 'MODEL_FAILED' });
    expect(server.requests).toHaveLength(1);
  });

  test('end with an abort', async () => {
    const controller = new AbortController();
    const reason = new Error('Stopped');
    const respond = () => {
      setTimeout(() => controller.abort(reason), 50);
      return failing(503, 'Down');
    };
    const { ask } = await connect({ respond }, { options });
    await expect(ask(undefined, {}, { signal: controller.signal })).rejects.toBe(reason);
  });
});

test("the provider's words are shortened, and hold no part of a key", async () => {
  const apiKey = 'sk-0123456789abcdefghij';
  const { ask } = await connect({ apiKey, respond: () => failing(400, `${apiKey}\n`.repeat(500)) });
  const { message } = await ask().catch((error) => error);
  expect(message).not.toMatch(/sk-|ghij|\n/);
  expect(message.length).toBeLessThan(450);
});
