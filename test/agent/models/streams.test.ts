import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { Readable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import { memoryStorage } from '@threadkeep/testkit';
import { splitReasoning, textOf } from '@threadkeep/transcript';
import { describe, expect, onTestFinished, test } from 'vitest';
import { ALL_APIS, boot, configFor, connect, inTurn, serve } from './support.js';

async function watch(ask: Awaited<ReturnType<typeof boot>>['ask'], request = {}) {
  const drafts: string[] = [];
  return { answer: await ask(undefined, request, { onText: (text: string) => drafts.push(text) }), drafts };
}

/** A chat server that sends these choices, whatever it is asked. */
async function streaming(choices: Iterable<object>, options = {}) {
  function* events() {
    for (const choice of choices) yield `data: ${JSON.stringify({ choices: [choice] })}\n\n`;
  }
  const server = createServer((_, response) => void pipeline(Readable.from(events()), response).catch(() => {}));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close().closeAllConnections());
  const baseUrl = `http://127.0.0.1:${(server.address() as AddressInfo).port}/v1`;
  const local = { baseUrl, models: [{ id: 'test', contextWindow: 200_000 }] };
  return boot({ models: { providers: { local } }, agents: { defaults: { model: 'local/test' } } }, { options });
}

describe('inline reasoning', () => {
  const split = [
    { type: 'thinking', thinking: 'Private' },
    { type: 'text', text: 'Hello' },
  ];

  test.each([
    '<think>Private</think>Hello',
    '\n<THINKING>\nPrivate\n</THINKING>\n\nHello',
    '<think></think><thought>Private</thought> Hello',
    '[THINK]Private[/THINK]Hello',
    '◁think▷Private◁/think▷Hello',
    '<|channel>thought\nPrivate<channel|>Hello',
    '<|channel|>analysis<|message|>Private<|end|><|start|>assistant<|channel|>final<|message|>Hello',
    'analysisPrivateassistantfinalHello',
    '<|START_THINKING|>Private<|END_THINKING|><|START_RESPONSE|>Hello<|END_RESPONSE|>',
    '<|begin_of_thought|>Private<|end_of_thought|>\n<|begin_of_solution|>\nHello\n<|end_of_solution|>',
    '<think>Private</think><answer>Hello</answer>',
  ])('%j is split off, a character at a time', async (text) => {
    const { answer, drafts } = await watch((await connect({ respond: () => ({ chunks: [...text] }) })).ask);
    expect([answer.content, drafts]).toEqual([split, ['H', 'He', 'Hel', 'Hell', 'Hello']]);
  });

  test('without an opening tag, it stays out of the drafts of a model that is known for it', async () => {
    const reply = { chunks: ['Private', '\n</thi', 'nk>\n\n', 'Hello'] };
    const named = await connect({ respond: () => reply }, { entry: { id: 'DeepSeek-R1-Distill' } });
    expect(await watch(named.ask)).toMatchObject({ answer: { content: split }, drafts: ['Hello'] });

    const { ask } = await connect({ respond: inTurn(reply, reply, { text: 'Private', stopReason: 'length' }) });
    expect((await ask()).content).toEqual(split);
    expect((await watch(ask)).drafts).toEqual(['Hello']);
    expect(await watch(ask)).toMatchObject({ answer: { content: [split[0]], stopReason: 'length' }, drafts: [] });
  });

  test.each([
    ['reasons without an opening tag', ['Private', '\n</think>\n', 'Hello'], ['Hello']],
    ['does not', ['Close it so:\n', '</think>'], ['Close it so:\n', 'Close it so:\n</think>']],
  ])('that a model %s is known after a restart', async (_, chunks, expected) => {
    const first = expected.length > 1 ? 'Hello' : { chunks };
    const [server, plugins] = [await serve({ respond: inTurn(first, { chunks }) }), [memoryStorage()]];
    const before = await boot(configFor(server), { plugins });
    await before.ask();
    await before.kernel.close();
    const { answer, drafts } = await watch((await boot(configFor(server), { plugins })).ask);
    expect([textOf(answer), drafts]).toEqual([expected.at(-1), expected]);
  });

  test.each([
    ['it is asked to think', { thinkingLevel: 'low' }, ['Private']],
    ['it begins as reasoning does', {}, ['Okay, the user', ' wants a greeting.']],
    ['it goes on after an empty block', {}, ['<think></think>', 'We need to greet.']],
    ['it goes on after a nested block', {}, ['<think>One <think>two</think>', ' Private']],
  ])('a first answer shows no reasoning in its drafts if %s', async (_, request, thought) => {
    const { ask } = await connect({ respond: () => ({ chunks: [...thought, '\n</think>\n', 'Hello'] }) });
    expect((await watch(ask, request)).drafts).toEqual(['Hello']);
  });

  test.each(ALL_APIS)('a block that is never closed is all reasoning, in %s too', async (api) => {
    const { ask } = await connect({ api, respond: () => ({ text: '<think>Private', stopReason: 'length' }) });
    expect(await watch(ask)).toMatchObject({ answer: { content: [split[0]], stopReason: 'length' }, drafts: [] });
  });

  test.each([
    'Models write <think>this</think> first.',
    'It ends with </think> and then answers.',
    'Close it with `</think>`.',
    'The tag "</think>" ends it.',
    '```\nthought\n</think>\n```',
    '`<think>` opens it.',
    'analysis of the data',
    '<thinker>Rodin</thinker>',
    '<answer>4</answer>',
    '<',
  ])('%j stays text', async (text) => {
    const { answer, drafts } = await watch((await connect({ respond: () => ({ chunks: [...text] }) })).ask);
    expect([answer.content, drafts.at(-1)]).toEqual([[{ type: 'text', text }], text]);
  });

  const replyTo = async (reply: object, id = 'test') =>
    textOf(await (await connect({ respond: () => reply }, { entry: { id } })).ask());

  test.each([
    'Private so I say hi </think>\nHello',
    'Private, it is 4 </think> Hello',
    'Private:\n    - greet them</think>Hello',
    'Private, a ` there.</think>Hello',
    'Private:\n```py\nx = 1\nno wait.\n</think>\n\nHello',
    'Private, I must close my <think> block.\n</think>\n\nHello',
    'Private, `</think>` ends it, and <think>a</think> is a pair.\n</think>\n\nHello',
    'Private, so I write:\n</think>\n\nHello',
    '<think>\n\n</think>\n\nPrivate.\n</think>\n\nHello',
    '<think>Private <think>b</think> Private</think>Hello',
    '<|channel|>analysis<|message|>Private<|channel|>final<|message|>Hello',
    'Private\n[BEGIN FINAL RESPONSE]\nHello\n[END FINAL RESPONSE]',
  ])('%j does not leak when nothing is known of the model', async (text) => {
    expect(await replyTo({ text })).toBe('Hello');
  });

  test('what is known of the model decides a doubtful tag', async () => {
    const text = 'Add this line to your template:\n\n</think>\n\nThen restart.';
    expect(await replyTo({ text }, 'claude-sonnet-4-5')).toBe(text);
    expect(await replyTo({ text, thinking: 'Private' }, 'deepseek-r1')).toBe(text);
    expect(await replyTo({ text: 'Private so </think> hello' }, 'deepseek-r1')).toBe('hello');

    const { ask } = await connect({ respond: inTurn('Hi', text, 'Private.\n</think>\n\nHello') });
    expect([await ask(), await ask(), await ask()].map((answer) => textOf(answer))).toEqual(['Hi', text, 'Hello']);
  });

  test('reasoning may quote its closing tag, and the answer may use it', () => {
    expect(splitReasoning('<think>Explain `</think>`.</think>Use </think>.')).toEqual({
      thinking: 'Explain `</think>`.',
      text: 'Use </think>.',
    });
  });
});

describe('a stream that never ends', () => {
  const piece = 'word '.repeat(100);
  function* forever(first: object, delta: (index: number) => object) {
    yield { delta: first };
    for (let index = 0; ; index++) yield { delta: delta(index) };
  }
  const call = (index: number, fields: object) => ({ tool_calls: [{ index, id: `c${index}`, function: fields }] });

  test.each([
    ['text', {}, () => ({ content: piece }), ['text']],
    ['reasoning', {}, () => ({ reasoning: piece }), ['thinking']],
    ['arguments', call(0, { name: 'read', arguments: '{"a":"' }), () => call(0, { arguments: piece }), []],
    ['calls', {}, (index: number) => call(index, { name: 'read', arguments: '{}' }), []],
    ['nothing', {}, () => ({ padding: piece.repeat(20) }), []],
  ])('of %s is cut off', async (_, first, delta, types) => {
    const { ask } = await streaming(forever(first, delta), { maxAnswerChars: 5000 });
    const { stopReason, content } = await ask();
    expect([stopReason, content.map(({ type }) => type)]).toEqual(['length', types]);
  });

  test.each([
    [undefined, 400_500],
    [20_000, 160_500],
    [50, 100_500],
  ])('with a cap of %s that the server ignores, ends at %d characters', async (maxOutputTokens, size) => {
    const { ask } = await streaming(forever({}, () => ({ content: piece })));
    expect(textOf(await ask(undefined, { maxOutputTokens }))).toHaveLength(size);
  });
});

describe('endings', () => {
  test.each(ALL_APIS)('keep-alives from %s are waited for', async (api) => {
    async function* chunks() {
      for (let ping = 0; ping < 30; ping++) yield sleep(20, '');
      yield 'ok';
    }
    const { ask } = await connect({ api, respond: () => ({ chunks: chunks() }) }, { options: { stallTimeoutMs: 500 } });
    expect(textOf(await ask())).toBe('ok');
  });

  test.each([
    [ALL_APIS[0], '', 'stop'],
    [ALL_APIS[0], 'eos_token', 'stop'],
    [ALL_APIS[0], 'abort', 'length'],
    [ALL_APIS[0], 'insufficient_system_resource', 'length'],
    [ALL_APIS[1], 'pause_turn', 'length'],
    [ALL_APIS[2], 'OTHER', 'length'],
    [ALL_APIS[2], 'LANGUAGE', 'length'],
    [ALL_APIS[3], 'max_messages', 'length'],
  ])('%s with the reason %j is %s', async (api, reason, stopReason) => {
    const { ask } = await connect({ api, respond: () => ({ text: 'Text', stopReason: reason, usage: { output: 7 } }) });
    expect(await ask()).toMatchObject({ stopReason, content: [{ text: 'Text' }], usage: { output: 7 } });
  });

  test('a tool call with [DONE] and no reason is made', async () => {
    const { ask } = await connect({ respond: () => ({ toolCalls: [{ name: 'read' }], stopReason: '' }) });
    expect((await ask()).stopReason).toBe('toolUse');
  });
});

describe('refusals', () => {
  test.each([
    [ALL_APIS[0], 'content_filter'],
    [ALL_APIS[0], 'sensitive'],
    [ALL_APIS[1], 'refusal'],
    [ALL_APIS[2], 'SAFETY'],
    [ALL_APIS[2], 'IMAGE_PROHIBITED_CONTENT'],
    [ALL_APIS[2], 'blocked:OTHER'],
    [ALL_APIS[3], 'content_filter'],
  ])('%s with the reason %s, and its bill', async (api, stopReason) => {
    const { ask } = await connect({ api, respond: () => ({ stopReason, usage: { input: 70 } }) });
    await expect(ask()).rejects.toMatchObject({ kind: 'refused', usage: { input: 70 } });
  });

  test.each([
    [400, { code: 'content_filter', message: 'The response was filtered.' }],
    [400, { code: 'invalid_prompt', message: 'We have limited access to this content.' }],
    [400, { message: 'Output blocked by content filtering policy' }],
    [400, { message: 'Content Exists Risk' }],
    [400, { code: 'data_inspection_failed', message: 'No.' }],
    [403, { message: 'Your input was flagged for "violence"', metadata: { flagged_input: 'rate limit billing' } }],
  ])('%d %j', async (status, error) => {
    const { ask, server } = await connect({ respond: () => ({ status, body: { error } }) });
    await expect(ask()).rejects.toMatchObject({ kind: 'refused' });
    expect(server.requests).toHaveLength(1);
  });

  test("the model's own words are quoted", async () => {
    const { ask } = await streaming([{ delta: { refusal: 'I cannot help' }, finish_reason: 'stop' }]);
    await expect(ask()).rejects.toMatchObject({ kind: 'refused', message: expect.stringContaining('I cannot help') });
  });
});
