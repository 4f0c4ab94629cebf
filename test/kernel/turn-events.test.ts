import { defineTool, ModelError, streamTurn, z } from '@threadkeep/sdk';
import { expect, test } from 'vitest';
import { configFor, modelServer } from '../support/cli.js';
import { boot, gate, plugin } from '../support/kernel.js';

const echo = defineTool({
  name: 'echo',
  description: '',
  parameters: z.object({ say: z.string() }),
  run: ({ say }) => say,
});
const ECHOING = [
  {
    thinking: 'hm',
    text: 'One moment.',
    toolCalls: [{ id: 'c', name: 'echo', arguments: { say: 'x' } }],
    usage: { input: 5 },
  },
  { chunks: ['It is ', 'x.'] },
];
const ofType = (events, type) => events.filter((event) => event.type === type);

async function follow(app, text = 'go', message = {}, options = {}) {
  const events = [];
  const onEvent = (event) => events.push(event);
  await app.say(text, message, { context: { tools: [echo] }, onEvent, ...options }).catch(() => {});
  return events;
}

/** The replies of a reader who follows the deltas. */
function shown(events) {
  const replies = [''];
  for (const { delta, replaces, isFinal } of ofType(events, 'text')) {
    replies.push((replaces ? (replies.pop(), '') : replies.pop()) + delta);
    if (isFinal) replies.push('');
  }
  return replies.filter(Boolean);
}

test('a turn tells each of its steps, in order', async () => {
  const events = await follow(await boot({ script: ECHOING }));
  expect(events).toMatchObject([
    { type: 'start', sessionKey: 'agent:main:main' },
    { type: 'reasoning', delta: 'hm' },
    { type: 'text', delta: 'One moment.', isFinal: false },
    { type: 'text', text: 'One moment.', delta: '', isFinal: true },
    { type: 'toolCall', id: 'c', name: 'echo', arguments: { say: 'x' } },
    { type: 'usage', model: 'scripted/model', usage: { input: 5 } },
    { type: 'toolResult', id: 'c', name: 'echo', content: [{ text: 'x' }], isError: false },
    { type: 'text' },
    { type: 'text', text: 'It is x.' },
    { type: 'text', isFinal: true },
    { type: 'usage' },
    { type: 'end', status: 'answered', replies: ['One moment.', 'It is x.'] },
  ]);
  expect(shown(events)).toEqual(['One moment.', 'It is x.']);
});

test.each([
  ['NO_REPLY', { chunks: ['NO', '_RE', 'PLY'] }, {}, {}],
  ['a silent turn', { thinking: 'hm', text: 'secret' }, { silent: true }, {}],
  ['a send policy', 'secret', {}, { session: { sendPolicy: { default: 'deny' } } }],
])('no text is told against %s', async (_, reply, message, config) => {
  const events = await follow(await boot({ script: [reply], config }), 'go', message);
  expect(events.map(({ type }) => type)).toEqual(['start', 'usage', 'end']);
});

test.each([
  ['streamed apart', { thinking: 'secret', chunks: ['It ', 'is.'] }],
  ['inline', { chunks: ['<thi', 'nk>secret</th', 'ink>It ', 'is.'] }],
])('reasoning that is %s is told as reasoning, and never as text', async (_, reply) => {
  const server = await modelServer({ respond: () => reply });
  const events = await follow(await boot({ script: null, config: configFor(server) }));
  expect([ofType(events, 'reasoning'), shown(events)]).toEqual([[{ type: 'reasoning', delta: 'secret' }], ['It is.']]);
  expect(JSON.stringify(ofType(events, 'text'))).not.toMatch(/secret|</);
});

test('text that a fallback replaces, or a filter withholds, is taken back', async () => {
  const seen = gate();
  async function* broken() {
    yield 'Half';
    await seen.opened;
  }
  const first = await modelServer({ respond: () => ({ chunks: broken(), streamError: 'Invalid request' }) });
  const second = await modelServer({ respond: () => 'Whole' });
  const config = {
    models: { providers: { first: first.providerConfig, second: second.providerConfig } },
    agents: { defaults: { model: { primary: 'first/test', fallbacks: ['second/test'] } } },
    plugins: { entries: { models: { config: { retries: 0 } } } },
  };
  const events = await follow(await boot({ script: null, config }), 'go', {}, { deliver: () => seen.open() });
  expect([ofType(events, 'text')[0].text, shown(events)]).toEqual(['Half', ['Whole']]);

  const censor = plugin('censor', (api) =>
    api.on('filterDelivery', ({ kind }) => (kind === 'reply' ? { withheld: 'no' } : undefined)),
  );
  expect(shown(await follow(await boot({ extra: [censor] })))).toEqual([]);
});

test.each([
  ['failed', 'go', () => Promise.reject(new ModelError('auth', 'No.'))],
  ['aborted', 'go', (controller) => (controller.abort(), new Promise(() => {}))],
  ['handled', '/status', () => 'ok'],
  ['rejected', ' ', () => 'ok'],
])('a turn that is %s ends once, and last', async (status, text, reply) => {
  const controller = new AbortController();
  const events = await follow(await boot({ script: () => reply(controller) }), text, {}, { signal: controller.signal });
  expect(ofType(events, 'end')).toMatchObject([{ status }]);
  expect([events.at(-1).type, shown(events).length]).toEqual(['end', status === 'handled' ? 1 : 0]);
});

test.each([
  ['throws', () => JSON.parse('{'), 1],
  ['rejects', () => Promise.reject(new Error('No.')), 1],
  ['never returns', () => new Promise(() => {}), 0],
  ['changes its events', (event) => event.arguments && (event.arguments.say = 'y'), 0],
])('a listener that %s does not break the turn', async (_, onEvent, warnings) => {
  const { say, logs, requests } = await boot({ script: ECHOING });
  const { replies } = await say('go', {}, { context: { tools: [echo] }, onEvent });
  expect([replies.at(-1), requests[1].messages.at(-1).content[0].text]).toEqual(['It is x.', 'x']);
  expect(logs.filter((line) => line.includes('onEvent'))).toHaveLength(warnings);
});

test('the events can be iterated, also when the loop is left or the kernel is closed', async () => {
  const { kernel, requests } = await boot();
  async function all() {
    const events = [];
    for await (const event of streamTurn(kernel, { text: 'go' })) events.push(event);
    return events;
  }
  for await (const event of streamTurn(kernel, { text: 'first' })) if (event.type === 'start') break;
  expect([shown(await all()), requests[1].messages.length]).toEqual([['ok'], 3]);
  await kernel.close();
  expect(await all()).toMatchObject([{ type: 'end', status: 'rejected', error: { code: 'CLOSED' } }]);
});

test('a closed kernel ends the events too', async () => {
  const app = await boot();
  await app.kernel.close();
  expect(await follow(app)).toMatchObject([{ type: 'end', status: 'rejected' }]);
});
