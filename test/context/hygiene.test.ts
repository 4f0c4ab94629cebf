import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { traitsOf } from '@threadkeep/formats';
import { scriptedModel } from '@threadkeep/testkit';
import { imagesOf, noUsage, textOf } from '@threadkeep/transcript';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { boot, LONG, MAIN, plugin } from '../support/kernel.js';
import { bootWire, fetchTool, wireText } from '../support/wire.js';
import { isExhaustive } from '../support/sweeps.js';

const PROVIDERS = [
  ['OpenAI', { api: 'openai-completions' }, 'test'],
  ['Responses', { api: 'openai-responses' }, 'gpt-5.6'],
  ['Anthropic', { api: 'anthropic-messages' }, 'test'],
  ['Gemini', { api: 'google-generative-ai' }, 'gemini-3-pro'],
  ['Mistral', { api: 'openai-completions', rules: 'mistral' }, 'mistral-large'],
  ['Bedrock', { api: 'anthropic-messages', rules: 'bedrock' }, 'bedrock-claude'],
];

function png(side, padding = 0) {
  const header = Buffer.from('89504e470d0a1a0a0000000d4948445200000001000000010806000000', 'hex');
  header.writeUInt32BE(side, 16);
  return {
    type: 'image',
    mimeType: 'image/png',
    data: Buffer.concat([header, Buffer.alloc(16 + padding)]).toString('base64'),
  };
}
const said = (text) => ({ type: 'text', text });
const assistant = (content, stopReason = 'stop') => ({
  role: 'assistant',
  content,
  stopReason,
  api: 'x',
  provider: 'double',
  model: 'test',
  usage: noUsage(),
});
const call = (id) => ({ type: 'toolCall', id, name: 'fetch', arguments: { q: 'half \ud83d' } });
const result = (toolCallId, content) => ({
  role: 'toolResult',
  toolCallId,
  toolName: 'fetch',
  content,
  isError: content.length === 0,
});

const store = (app, key, messages) =>
  app.kernel.hold(key, (session) =>
    session.commit({
      rotate: { previous: 'archive' },
      append: messages.map((message) => ({ type: 'message', message: { timestamp: 0, ...message } })),
    }),
  );

const id = fc.constantFrom('c1', 'c2', 'functions.fetch:0', `chatcmpl-tool-${'a'.repeat(60)}`, 'call_1|fc_2', '');
const text = fc.constantFrom(said('hello'), said(''), said(' \n'), said('cut \ud83d'), said('😀'));
const content = fc.array(
  fc.oneof(text, fc.constantFrom(png(10), png(9000), { type: 'image', mimeType: 'image/png', data: 'junk' })),
  { maxLength: 3 },
);
const anyHistory = fc.array(
  fc.oneof(
    content.map((blocks) => ({ role: 'user', content: blocks })),
    fc
      .tuple(
        fc.array(fc.oneof(text, id.map(call), fc.constant({ type: 'thinking', thinking: 'unsigned' })), {
          maxLength: 4,
        }),
        fc.constantFrom('stop', 'toolUse', 'aborted', 'error'),
      )
      .map((args) => assistant(...args)),
    fc.tuple(id, content).map((args) => result(...args)),
    fc.constantFrom(
      { role: 'custom', customType: 'x', content: 'aside' },
      { role: 'bashExecution', command: 'ls', output: '' },
    ),
  ),
  { maxLength: 14, size: 'max' },
);

/** The conversation of a request, without cache marks. */
const conversationOf = ({ body }) =>
  (body.messages ?? body.contents ?? body.input).map((message) =>
    JSON.stringify(message, (key, value) => (key === 'cache_control' ? undefined : value)),
  );

describe('hygiene', () => {
  test.each(PROVIDERS)('no history makes %s refuse, and each request extends the last', async (_, server, model) => {
    const app = await bootWire({ server, model: { id: model } });
    const numRuns = isExhaustive ? 60 : 12;
    for (const [index, messages] of fc.sample(anyHistory, { seed: 3, numRuns }).entries()) {
      const sessionKey = `agent:main:case-${index}`;
      await store(app, sessionKey, structuredClone(messages));
      for (const next of ['one', 'two']) await app.say(next, { sessionKey });
      expect(app.server.rejections, JSON.stringify(messages)).toEqual([]);
      const [first, second] = app.server.requests.slice(-2).map(conversationOf);
      expect(second.slice(0, first.length)).toEqual(first);
    }
    expect(app.server.requests).toHaveLength(2 * numRuns);
  });

  test.each(PROVIDERS)(
    'for %s, a call that a crash left open gets one error result, and the file is untouched',
    async (_, server, model) => {
      const app = await bootWire({ server, model: { id: model }, storage: null });
      await store(app, MAIN, [{ role: 'user', content: 'go' }, assistant([call('c7')], 'toolUse')]);
      const { sessionFile } = await app.row();
      const before = readFileSync(sessionFile, 'utf8');
      expect((await app.say('still there?')).replies).toEqual(['ok']);
      expect(
        app.server.requests[0].messages.filter(({ role }) => role === 'tool').map((message) => message.text),
      ).toEqual([expect.stringContaining('No result')]);
      expect(readFileSync(sessionFile, 'utf8').startsWith(before)).toBe(true);
      expect(await app.context()).toHaveLength(4);
    },
  );

  test('images that are too large or too many become notes, and the newest stay', async () => {
    const app = await bootWire({ server: { api: 'anthropic-messages', rules: 'bedrock' }, model: { id: 'bedrock' } });
    await store(app, MAIN, [
      { role: 'user', content: [png(10, 6_000_000), ...Array.from({ length: 30 }, () => png(3000))] },
    ]);
    await app.say('look');
    expect(app.server.rejections).toEqual([]);
    expect(wireText(app.server.requests[0])).toMatch(/too large[\s\S]*too many/);
    expect(app.server.requests[0].messages[0].images).toBeGreaterThan(9);
  });

  test('a model whose traits allow fewer images is sent no more than that', async () => {
    const model = scriptedModel(() => 'Seen.', { traits: { ...traitsOf({ provider: 'x', id: 'y' }), maxImages: 4 } });
    const app = await boot({ script: null, without: ['memory-flush', 'recall', 'models'], extra: [model] });
    await store(app, MAIN, [{ role: 'user', content: Array.from({ length: 7 }, (_, index) => png(100 + index)) }]);
    await app.say('look');
    const shown = model.requests[0].messages.flatMap(imagesOf);
    expect(shown).toEqual([103, 104, 105, 106].map((side) => png(side)));
  });

  test('an image that the model cannot read does not break the session, even as its first message', async () => {
    const app = await bootWire({
      answer: ({ messages }) =>
        messages.some(({ images }) => images) ? { status: 400, body: 'could not decode the image' } : 'ok',
    });
    expect((await app.say('look', { images: [png(10)] })).status).toBe('failed');
    expect((await app.say('never mind')).replies).toEqual(['ok']);
  });

  test('a model that takes no images or tools answers the same turn', async () => {
    const app = await bootWire({
      answer({ messages, tools }) {
        if (tools.length > 0) return { status: 400, body: 'test does not support tools' };
        return messages.some(({ images }) => images) ? { status: 500, body: 'image input is not supported' } : 'ok';
      },
    });
    expect((await app.say('look', { images: [png(10)] })).replies).toEqual(['ok']);
    expect([(await app.say('again')).replies, app.server.requests.length]).toEqual([['ok'], 4]);
  });

  test.each([
    ['commentary', 'openai-responses', { commentary: 'Checking.', text: 'NO_REPLY' }, []],
    ['inline reasoning', 'openai-completions', { text: '<think>private</think>Hello' }, ['Hello']],
  ])('%s is not delivered', async (_, api, reply, replies) => {
    const app = await bootWire({ server: { api }, answer: () => reply });
    expect((await app.say('hi')).replies).toEqual(replies);
  });

  test('when a provider still objects to the history, earlier turns go as plain text', async () => {
    const answer = ({ messages }) =>
      messages.some(({ role }) => role === 'tool') ? { status: 400, body: 'tool messages are not supported' } : 'ok';
    const app = await bootWire({ answer });
    await store(app, MAIN, [
      { role: 'user', content: 'go' },
      assistant([call('c1')], 'toolUse'),
      result('c1', [said('42')]),
    ]);
    expect((await app.say('and?')).replies).toEqual(['ok']);
    expect(wireText(app.server.requests[1])).toMatch(/<tool-result>\n.*\n42/);
  });
});

test('the reminder after an empty answer is valid where no user message may follow a tool result', async () => {
  const replies = [{ toolCalls: [{ name: 'list' }] }, '', 'ok'];
  const app = await bootWire({
    server: { rules: 'mistral' },
    model: { id: 'mistral-large' },
    answer: () => replies.shift(),
  });
  expect([(await app.say('go')).replies, app.server.rejections]).toEqual([['ok'], []]);
});

describe('signed thinking', () => {
  async function thinking({ answer = () => ({ thinking: 'hm', text: 'ok' }), ...rest } = {}) {
    const app = await bootWire({ server: { api: 'anthropic-messages', contextWindow: 32_000 }, answer, ...rest });
    await app.say('/think low');
    return {
      ...app,
      blocks: () => JSON.stringify(app.turns().at(-1).body.messages).match(/"signature"/g)?.length ?? 0,
    };
  }

  test('is replayed, then left out of the kept tail for good after a compaction', async () => {
    const app = await thinking({ compaction: { keepRecentTokens: 30 } });
    const counts = [];
    for (const next of [LONG, 'b', 'c', '/compact', 'd', 'e']) counts.push((await app.say(next), app.blocks()));
    expect([counts, app.server.rejections]).toEqual([[0, 1, 2, 2, 0, 1], []]);
  });

  test('a request appended to the conversation is neither joined to it nor marked', async () => {
    let extend;
    const housekeeping = plugin('housekeeping', (api) =>
      api.on('prepareContext', (request, context) => (extend ? extend(request, context) : request), { order: 'pre' }),
    );
    const app = await thinking({ extra: [housekeeping] });
    await app.say('a');
    extend = (request) => ({
      ...request,
      messages: [
        ...request.messages,
        { role: 'custom', customType: 'x', content: 'Summarise.', display: false, timestamp: 0 },
      ],
      cache: { ...request.cache, uncachedMessages: 1 },
    });
    await app.say('b');
    expect(app.blocks()).toBe(1);
    expect(
      app
        .turns()
        .at(-1)
        .body.messages.at(-1)
        .content.map((block) => [block.text, 'cache_control' in block]),
    ).toEqual([
      [expect.stringMatching(/^\[Tue .*\]\nb$/), true],
      ['Summarise.', false],
    ]);
  });

  test('that of an answer to a reminder is not sent back', async () => {
    const replies = [{ thinking: 'hm', toolCalls: [{ name: 'list' }] }, ''];
    const app = await thinking({ answer: () => replies.shift() ?? { thinking: 'hm', text: 'ok' } });
    for (const text of ['go', 'thanks']) await app.say(text);
    expect([app.turns().length, app.server.rejections]).toEqual([4, []]);
  });

  test('a compaction in the middle of a tool round is not refused', async () => {
    const calls = [];
    const answer = ({ body }) => ({
      thinking: body.thinking && 'hm',
      ...(calls.length < 12 ? { toolCalls: [{ name: 'fetch' }] } : { text: 'done' }),
    });
    const app = await thinking({ answer, extra: [fetchTool(4000, calls)] });
    expect([(await app.say('go')).replies, app.server.rejections]).toEqual([['done'], []]);
    expect((await app.row()).compactionCount).toBeGreaterThan(0);
  });

  test('a rejected signature gets one retry without the old thinking, and is not sent again', async () => {
    const app = await thinking();
    await app.say('a');
    mkdirSync(join(app.stateDir, 'workspace'));
    writeFileSync(join(app.stateDir, 'workspace/AGENTS.md'), 'A new rule.');
    expect([(await app.say('b')).replies, (await app.say('c')).replies, app.blocks()]).toEqual([['ok'], ['ok'], 1]);
    expect(app.server.rejections).toEqual([expect.stringContaining('bound to a different conversation')]);
  });
});

describe('pruning', () => {
  async function pruned(contextPruning) {
    const answer = ({ messages }) => (messages.at(-1).text === 'fetch' ? { toolCalls: [{ name: 'fetch' }] } : 'ok');
    const app = await bootWire({
      server: { contextWindow: 64_000 },
      answer,
      defaults: { contextPruning },
      extra: [fetchTool(6000)],
    });
    for (let turn = 0; turn < 5; turn++) await app.say('fetch');
    const sizes = async () => (
      await app.say('hi'),
      app
        .turns()
        .at(-1)
        .messages.filter(({ role }) => role === 'tool')
        .map((message) => Math.round(message.text.length / 1000))
    );
    return { ...app, sizes };
  }

  test('waits for the cache to expire, spares recent results, and holds still afterwards', async () => {
    const app = await pruned({ mode: 'cache-ttl', ttl: '1h30m' });
    app.clock.advance(89 * 60_000);
    expect(await app.sizes()).toEqual([30, 30, 30, 30, 30]);
    app.clock.advance(91 * 60_000);
    expect(await app.sizes()).toEqual([3, 3, 3, 3, 30]);
    expect(await app.sizes()).toEqual([3, 3, 3, 3, 30]);
    expect(
      (await app.context())
        .filter(({ role }) => role === 'toolResult')
        .every((message) => textOf(message).length > 30_000),
    ).toBe(true);
  });

  test.each([
    [{}, [30, 30, 30, 30, 30]],
    [{ mode: 'cache-ttl', tools: { deny: ['fe*'] } }, [30, 30, 30, 30, 30]],
    [{ mode: 'cache-ttl', softTrim: { maxChars: 1e6 } }, [0, 30, 30, 30, 30]],
  ])('%j', async (settings, sizes) => {
    const app = await pruned(settings);
    app.clock.advance(10 * 60_000);
    expect(await app.sizes()).toEqual(sizes);
  });
});
