import { Readable } from 'node:stream';
import { textOf } from '@threadkeep/transcript';
import { describe, expect, test } from 'vitest';
import { boot, plugin } from '../support/kernel.js';

const withTool = (run) =>
  plugin('act', (api) => api.registerTool({ name: 'act', description: 'Acts.', parameters: { type: 'object' }, run }));
const act = (args = {}, text = undefined) => ({ text, toolCalls: [{ name: 'act', arguments: args }] });

async function play(script, run = () => 'done') {
  let count = 0;
  const next = typeof script === 'function' ? () => script(count++) : script;
  const app = await boot({ script: next, extra: [withTool(run)] });
  return { ...app, ...(await app.say('go')) };
}

describe('an empty answer after a tool call', () => {
  test('is asked for again, with a reminder that is not stored', async () => {
    const { status, replies, requests, context } = await play([act({}, 'One moment'), '', 'It is 12.']);
    expect({ status, replies }).toEqual({ status: 'answered', replies: ['One moment', 'It is 12.'] });
    expect(textOf(requests[2].messages.at(-1))).toContain('was empty');
    expect((await context()).map(textOf)).toEqual(['go', 'One moment', 'done', 'It is 12.']);
  });

  test.each([
    ['', /no text\. Its tools have run/],
    [' \n', /no text/],
    [{ stopReason: 'length' }, /cut off/],
  ])('ends with a notice if it is %j again', async (empty, notice) => {
    const { status, deliveries } = await play([act({}, 'One moment'), empty, empty]);
    expect(status).toBe('failed');
    expect(deliveries.at(-1)).toMatchObject({ kind: 'error', text: expect.stringMatching(notice) });
  });

  test.each([[[act(), 'NO_REPLY']], [[act({}, 'NO_REPLY'), '']]])('is fine with NO_REPLY: %j', async (script) => {
    expect(await play(script)).toMatchObject({ status: 'answered', replies: [] });
  });

  test('is fine in a flush', async () => {
    const note = { name: 'write', arguments: { path: 'memory/2027-01-05.md', content: '- Locker 4471' } };
    const { say, requests, events } = await boot({ script: ['ok', { toolCalls: [note] }, ''], without: [] });
    await say('My locker is 4471.');
    await say('/new');
    expect(requests).toHaveLength(3);
    expect(events).toContainEqual(expect.objectContaining({ type: 'flushed', status: 'done' }));
  });
});

describe('a loop stops early', () => {
  let count = 0;
  const fail = () => Promise.reject(new Error(`refused, request ${count++}`));
  test.each([
    ['the same failing call', () => act({}, 'Trying again'), fail, 5],
    ['an error that is not marked as one', () => act({}, 'One moment'), () => ({ error: 'busy', id: count++ }), 5],
    ['a result with a new request id', () => act({}, 'One moment'), () => ({ state: 'busy', requestId: count++ }), 5],
    ['a result with a new time', () => act(), () => `Busy at ${new Date(1000 * count++).toISOString()}`, 9],
    ['its arguments in another order', (n) => act(n % 2 ? { a: 1, b: 2 } : { b: 2, a: 1 }), fail, 5],
    ['a tool that does not exist', () => ({ toolCalls: [{ name: 'nope' }] }), fail, 5],
    ['the same result, with a message each time', (n) => act({}, `Check ${n}`), undefined, 5],
    ['the same result, silently', () => act(), undefined, 9],
    ['an alternating pair', (n) => act({ page: n % 2 }), undefined, 10],
    ['a cycle of five', (n) => act({ page: n % 5 }), undefined, 13],
    ['ever new calls that all fail', (n) => act({ n }), fail, 20],
  ])('%s', async (_, script, run, calls) => {
    const { error, requests, replies, context } = await play(script, run);
    expect(error).toMatchObject({ code: 'TOOL_LOOP', message: expect.stringMatching(/^Stopped, because/) });
    expect(requests).toHaveLength(calls);
    expect(replies.length).toBeLessThanOrEqual(5);
    expect((await context()).at(-1).role).toBe('toolResult');
  });

  test('the same interim text is sent once, while polling goes on', async () => {
    const script = (n) => (n < 12 ? act({}, 'One moment') : 'One moment');
    const { status, replies } = await play(script, () => ({ done: count++, error: null, requestId: count }));
    expect({ status, replies }).toEqual({ status: 'answered', replies: ['One moment', 'One moment'] });
  });

  test('but not polling that makes progress, nor a failing check between new edits', async () => {
    let polls = 0;
    const progress = () => `${Math.floor(polls++ / 6)}0%`;
    expect((await play((n) => (n < 30 ? act() : 'Ready'), progress)).replies).toEqual(['Ready']);
    const edits = (n) => (n < 30 ? act(n % 2 ? {} : { edit: n + 1 }) : 'Fixed');
    expect((await play(edits, ({ edit }) => edit ?? fail())).replies).toEqual(['Fixed']);
  });
});

describe('a tool returns', () => {
  const resultOf = async (output) => {
    const { status, requests } = await play([act(), 'ok'], () => output);
    expect(status).toBe('answered');
    return requests[1].messages.at(-1);
  };

  test.each([
    [{ temperature: 12 }],
    [{ empty: {}, at: new Date(0) }],
    [[1, 'two']],
    [0],
    [false],
    [null],
    [{ content: 'A post', id: 7 }],
    [{ content: [{ id: 1 }, null], page: 1 }],
    [{ content: [], total: 0 }],
    [{ content: [{ type: 'text', text: 5 }] }],
  ])('%j, which the model gets as JSON', async (output) => {
    expect(await resultOf(output)).toMatchObject({ isError: false, content: [{ text: JSON.stringify(output) }] });
  });

  test('nothing, or the parts of a result', async () => {
    expect(await resultOf(undefined)).toMatchObject({ isError: false, content: [{ text: expect.any(String) }] });
    const parts = { content: [{ type: 'text', text: 'No.' }], isError: true };
    expect(await resultOf({ ...parts, extra: 1 })).toMatchObject(parts);
  });

  const circle = {};
  circle.self = circle;
  test.each([
    ['a circle', circle],
    ['a bigint', { id: 1n }],
    [
      'a generator',
      (function* () {
        yield 1;
      })(),
    ],
    ['search parameters', { query: new URLSearchParams('a=1') }],
    ['a stream', Readable.from(['a'])],
    ['a function', () => {}],
    ['a map', { found: new Map([['a', 1]]) }],
    ['details that cannot be stored', { content: [{ type: 'text', text: 'ok' }], details: circle }],
  ])('%s, which gives a clear error', async (_, output) => {
    const result = await resultOf(output);
    expect([result.isError, textOf(result)]).toEqual([true, expect.stringContaining('cannot be written as JSON')]);
  });
});
