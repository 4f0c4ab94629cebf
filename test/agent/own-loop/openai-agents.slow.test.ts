import { spawnSync } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { handoff, MemorySession, Runner, RunState } from '@openai/agents';
import { AgentsSession, recallTools, withThreadkeep } from '@threadkeep/library/openai-agents';
import { textOf } from '@threadkeep/transcript';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { words } from '../../support/kernel.js';
import { wireText } from '../../support/wire.js';
import {
  agentsProvider,
  agentWith,
  appOn,
  calling,
  fetching,
  fetchOnce,
  kinds,
  NO_ARGUMENTS,
  removeAllTools,
  said,
  start,
  user,
} from './agents-support.js';
import { open } from './support.js';
import { app as typedApp } from './types/openai-agents.js';

const TOOL_TURN = ['user', 'function_call', 'function_call_result', 'assistant'];

describe.each([
  ['openai-responses', false],
  ['openai-responses', true],
  ['openai-completions', false],
  ['openai-completions', true],
])('on %s, streamed: %s', (api, stream) => {
  test('an app runs for five windows with tools and a restart, from the cache', async () => {
    const served = await agentsProvider({ api, contextWindow: 12_000, answer: fetchOnce });
    const agent = agentWith({ tools: [fetching(() => words(1500))] });
    let app = await open();
    let session;
    for (let turn = 0; turn < 20; turn++) {
      if (turn === 10) app = await app.keep.close().then(() => open({ stateDir: app.stateDir }));
      // One object for many runs before the restart, and one for each run after it.
      if (turn === 0 || turn >= 10) session = new AgentsSession(app.keep.session('s'));
      await appOn(served, session, { stream, contextWindow: 12_000 })(agent, words(1500, `turn-${turn}-`));
      await app.keep.kernel.idle();
    }
    expect([served.server.rejections, (await app.stored('s')).length]).toEqual([[], 80]);
    const read = served.summaries().flatMap((request) => wireText(request).match(/turn-\d+-/g));
    expect(new Set(read).size).toBeGreaterThan(15);
    const itemsOf = ({ input, messages }) => input ?? messages;
    const sent = served.turns().map(({ body }) => [body.tools, body.instructions, itemsOf(body)]);
    for (const { body } of served.summaries())
      expect(sent).toContainEqual([body.tools, body.instructions, itemsOf(body).slice(0, -2)]);
  });

  test('while nothing is compacted, requests, events and items are those without Threadkeep', async () => {
    const picture = { type: 'input_image', image: 'data:image/png;base64,iVBORw0KGgo=', detail: 'low' };
    const file = { type: 'input_file', file: 'data:application/pdf;base64,JVBERg==', filename: 'a.pdf' };
    const inputs = ['hi', 'hi', [{ role: 'system', content: 'It is Monday.' }, user([picture, file])], 'hi'];
    async function play(session) {
      const served = await agentsProvider({ api, answer: fetchOnce });
      const ask = appOn(served, session, { stream });
      const events = [];
      for (const input of inputs) events.push((await ask(agentWith({ tools: [fetching(() => 'x')] }), input)).events);
      return { bodies: served.turns().map(({ body }) => body), events, items: await session.getItems() };
    }
    const { keep, stored } = await open();
    expect(await play(new AgentsSession(keep.session('s')))).toEqual(await play(new MemorySession()));
    expect(await stored('s')).toHaveLength(17);
  });

  test('an overflow is cured unseen', async () => {
    const { ask, session, server } = await start({ api, contextWindow: 12_000 }, { stream, contextWindow: 128_000 });
    await session.addItems(Array.from({ length: 7 }, () => [user(words(2000)), said('ok')]).flat());
    const { finalOutput, events } = await ask(agentWith(), 'hi');
    expect([finalOutput, server.rejections.length > 0]).toEqual(['ok', true]);
    expect(events.filter((event) => event?.type === 'response_started')).toHaveLength(stream ? 1 : 0);
  });

  test('a run that fails after a tool ran gives the provider’s error, and loses nothing', async () => {
    const replies = [calling('fetch'), { status: 429, body: { error: { message: 'Slow down' } } }, 'ok'];
    const { ask, session, stored } = await start({ api, answer: () => replies.shift() }, { stream });
    const agent = agentWith({ tools: [fetching(() => 'paid')] });
    await expect(ask(agent, 'pay')).rejects.toMatchObject({ status: 429, error: { message: 'Slow down' } });
    await ask(agent, 'pay');
    expect((await stored('s')).map(textOf)).toEqual(['pay', '', 'paid', 'pay', 'ok']);
    expect(await session.getItems()).toHaveLength(5);
  });
});

test.each(['openai-responses', 'openai-completions'])(
  'an overflow inside a stream of %s is cured unseen',
  async (api) => {
    const replies = [{ streamError: 'This model’s maximum context length is exceeded' }, 'ok'];
    const { ask, session } = await start({ api, answer: () => replies.shift() }, { stream: true });
    await session.addItems([user(words(3000)), said('ok')]);
    const { finalOutput, events } = await ask(agentWith(), 'hi');
    expect([finalOutput, events.filter((event) => event?.type === 'response_started').length]).toEqual(['ok', 1]);
  },
);

test('compacts between the steps of one run, on a wrapped model object', async () => {
  let calls = 0;
  const served = await start({ contextWindow: 16_000, answer: () => (calls < 20 ? calling('fetch') : 'done') });
  const { session, models, modelSettings } = served;
  const model = withThreadkeep(await models.getModel('test'), session, { contextWindow: 16_000 });
  const agent = agentWith({ model, modelSettings, tools: [fetching(() => words(2000, `${calls++}-`))] });
  const { finalOutput } = await new Runner({ modelProvider: models }).run(agent, 'go', { session, maxTurns: 30 });
  expect([finalOutput, served.server.rejections, (await served.stored('s')).length]).toEqual(['done', [], 42]);
});

test('hosted items and provider data reach the model as given, also in a kept tail', async () => {
  const { session, models, modelSettings } = await start({ contextWindow: 16_000 });
  const hosted = { type: 'hosted_tool_call', name: 'web_search_call', providerData: { action: { query: 'x' } } };
  const shell = { type: 'shell_call', callId: 'c', action: { commands: ['ls'] } };
  const output = {
    type: 'shell_call_output',
    callId: 'c',
    output: [{ stdout: 'a', stderr: '', outcome: { type: 'timeout' } }],
  };
  const tail = [user('look'), hosted, shell, output, said('Seen.'), hosted];
  await session.addItems([...Array.from({ length: 8 }, () => [user(words(2500)), said('ok')]).flat(), ...tail]);
  const real = await models.getModel('test');
  let seen;
  const spy = {
    getResponse(request) {
      if (request.input.at(-1).content !== 'hi') return real.getResponse(request);
      seen = request.input;
      return real.getResponse({ ...request, input: 'hi' });
    },
  };
  const model = withThreadkeep(spy, session, { contextWindow: 16_000 });
  await new Runner({ modelProvider: models, modelSettings }).run(agentWith({ model }), 'hi', { session });
  expect([seen[0].content, seen.slice(-7, -1)]).toEqual([expect.stringContaining('## Decisions'), tail]);
});

test('getItems, popItem and clearSession work item by item, and the next run follows them', async () => {
  const { ask, session, turns } = await start({ answer: fetchOnce });
  const agent = agentWith({ tools: [fetching(() => session.getItems().then(() => 'x'))] });
  await ask(agent, 'one');
  await ask(agent, 'two');
  const items = await session.getItems();
  expect([items.length, await session.getItems(2), await session.getItems(0)]).toEqual([10, items.slice(-2), []]);
  for (const item of items.slice(5).reverse()) expect(await session.popItem()).toEqual(item);
  await ask(agent, 'three');
  expect(wireText(turns().at(-1)).match(/one|two|three/g)).toEqual(['one', 'three']);
  await session.clearSession();
  expect([await session.getItems(), await session.popItem(), await session.getSessionId()]).toEqual([
    [],
    undefined,
    's',
  ]);
  await ask(agent, 'four');
  expect(turns().at(-2).messages).toHaveLength(1);
});

test('an agent used as a tool leaves the session alone, even when it is given the same words', async () => {
  const answer = ({ system, messages }) =>
    system === 'Help.' ? 'helped' : messages.at(-1).role === 'user' ? calling('helper', { input: 'go' }) : 'ok';
  const { ask, entries, modelSettings } = await start({ answer });
  const helper = agentWith({ instructions: 'Help.', modelSettings }).asTool({
    toolName: 'helper',
    toolDescription: 'Helps',
  });
  for (let turn = 0; turn < 2; turn++) await ask(agentWith({ tools: [helper] }), 'go');
  const once = ['go', '', 'helped', 'ok'];
  expect((await entries('s')).map(({ message }) => message && textOf(message))).toEqual([...once, ...once]);
});

describe('handoffs', () => {
  const FILTERS = {
    nothing: undefined,
    'every tool item': removeAllTools,
    'earlier tool items': (given) => ({ ...given, inputHistory: removeAllTools(given).inputHistory }),
  };
  const triageWith = (inputFilter, tools = []) =>
    agentWith({ handoffs: [handoff(agentWith({ name: 'Billing', instructions: 'Bill.', tools }), { inputFilter })] });

  test.each(Object.keys(FILTERS))('that filter %s keep the history whole and inside the window', async (filtered) => {
    const answer = ({ system }) => (system === 'Bill.' ? 'billed' : calling('transfer_to_Billing'));
    const { ask, session, keep, server, summaries, turns, stored } = await start({ answer, contextWindow: 16_000 });
    for (let turn = 0; turn < 16; turn++) {
      await ask(triageWith(FILTERS[filtered]), words(2000, `turn-${turn}-`));
      await keep.kernel.idle();
    }
    // The SDK stores no handoff that its filter dropped.
    const items = Array(16)
      .fill(filtered === 'every tool item' ? ['user', 'assistant'] : TOOL_TURN)
      .flat();
    expect([await kinds(session), server.rejections]).toEqual([items, []]);
    const results = turns()
      .at(-1)
      .messages.filter(({ role }) => role === 'tool');
    if (filtered === 'earlier tool items') expect(results).toHaveLength(1);
    expect(await stored('s')).toHaveLength(items.length);
    // The session's summary is not for an agent from which stored items are hidden.
    const last = wireText(turns().at(-1));
    if (filtered === 'earlier tool items') expect(last.match(/## Decisions|turn-0- word/g)).toEqual(['turn-0- word']);
    else expect(last).toContain('## Decisions');
    expect(summaries().length).toBeLessThan(8);
  });

  test('that filter a message are not shown its summary, and their tool loop stays inside the window', async () => {
    let calls = 0;
    const billing = () => (calls < 12 ? calling('fetch') : 'billed');
    const answer = ({ system }) => (system === 'Bill.' ? billing() : calling('transfer_to_Billing'));
    const { ask, session, server, turns, stored } = await start({ answer, contextWindow: 16_000 });
    await session.addItems([user('secret'), said('ok')]);
    const filter = (given) => ({ ...given, inputHistory: given.inputHistory.slice(1) });
    await ask(triageWith(filter, [fetching(() => words(2000, `${calls++}-`))]), 'go', { maxTurns: 20 });
    expect([server.rejections, (await stored('s')).length]).toEqual([[], 30]);
    expect(turns().slice(1).map(wireText).join()).not.toMatch(/secret|## Decisions/);
  });

  test('that filter lose no tool result when the run fails', async () => {
    const step = [calling('transfer_to_Billing'), { text: 'Paying.', ...calling('fetch') }];
    const replies = [...step, 'ok', ...step, { status: 500 }];
    const { ask, session, stored } = await start({ answer: () => replies.shift() });
    const triage = triageWith(removeAllTools, [fetching(() => 'paid')]);
    await ask(triage, 'one');
    await expect(ask(triage, 'two')).rejects.toMatchObject({ status: 500 });
    expect((await stored('s')).map(textOf)).toEqual(['one', 'Paying.', 'paid', 'ok', 'two', 'Paying.', 'paid']);
    expect((await kinds(session)).at(-1)).toBe('function_call_result');
  });
});

test.each([false, true])(
  'a run that waits for approval is resumed by another object (streamed: %s)',
  async (stream) => {
    const app = await start({ answer: fetchOnce, api: 'openai-completions' }, { stream });
    const agent = agentWith({ tools: [fetching(() => 'x', { needsApproval: true })] });
    const state = await RunState.fromString(agent, (await app.ask(agent, 'go')).state.toString());
    state.approve(state.getInterruptions()[0]);
    await appOn(app, new AgentsSession(app.keep.session('s')), { stream })(agent, state);
    expect((await app.stored('s')).map(textOf)).toEqual(['go', '', 'x', 'ok']);
  },
);

test('an answer that a guardrail rejects is not stored, nor is the guardrail’s own run', async () => {
  const app = await start({ answer: ({ system }) => (system === 'Judge.' ? 'bad' : 'secret') });
  const judge = new Runner({
    modelProvider: withThreadkeep(app.models, app.session),
    modelSettings: app.modelSettings,
  });
  await app.session.addItems([user('hi'), said('ok')]);
  async function execute({ agentOutput }) {
    const { finalOutput } = await judge.run(agentWith({ instructions: 'Judge.' }), agentOutput);
    return { tripwireTriggered: finalOutput === 'bad' };
  }
  await expect(app.ask(agentWith({ outputGuardrails: [{ name: 'judge', execute }] }), 'tell')).rejects.toThrow(
    'guardrail',
  );
  expect((await app.stored('s')).map(textOf)).toEqual(['hi', 'ok', 'tell']);
});

test('a run that is out of turns leaves a session that goes on, and stores nothing twice after it', async () => {
  const { ask, session, stored, server } = await start({ answer: fetchOnce });
  const agent = agentWith({ tools: [fetching(() => 'x')] });
  await expect(ask(agent, 'one', { maxTurns: 1 })).rejects.toThrow('Max turns');
  await ask(agent, 'two');
  await ask(agent, 'three');
  const texts = (await stored('s')).map(textOf).filter(Boolean);
  expect([texts, server.rejections]).toEqual([['one', 'two', 'x', 'ok', 'three', 'x', 'ok'], []]);
  expect(await session.getItems()).toHaveLength(10);
});

describe.each([
  [false, 'one session object'],
  [false, 'an object for each run'],
  [true, 'one session object'],
  [true, 'an object for each run'],
])('requests and items are those of a MemorySession (streamed: %s, %s)', (stream, objects) => {
  const fails = (run) => expect(run).rejects.toThrow();
  const plain = agentWith({ tools: [fetching(() => 'x')] });
  const trimming = { sessionInputCallback: (history, added) => [...history.slice(-2), ...added] };
  const noting = (session) =>
    fetching(() => Promise.all(['N1', 'N2'].map((note) => session().addItems([user(note)]))).then(() => 'x'));
  const CASES = {
    async 'a run with a tool on a trimmed history'(ask) {
      for (let turn = 0; turn < 2; turn++) {
        await ask(plain, 'b');
        await ask(plain, 'tool', trimming);
      }
    },
    'a tool adds items': (ask, session) => ask(agentWith({ tools: [noting(session)] }), 'tool'),
    async 'a tool adds items in the first run'(ask, session) {
      await session().clearSession();
      await ask(agentWith({ tools: [noting(session)] }), 'tool');
    },
    'the provider rejects an input': (ask) => fails(ask(plain, 'BAD')),
    'a run is out of turns': (ask) => fails(ask(plain, 'tool', { maxTurns: 1 })),
    'an answer is not the JSON that was asked for': (ask) =>
      fails(
        ask(agentWith({ outputType: { type: 'json_schema', name: 'o', strict: true, schema: NO_ARGUMENTS } }), 'z'),
      ),
  };
  function answer({ messages }) {
    const { text } = messages.at(-1);
    if (text === 'BAD') return { status: 400, body: { error: { message: 'Invalid image' } } };
    return text === 'tool' ? calling('fetch') : 'ok';
  }

  test.each(Object.keys(CASES))('after %s', async (name) => {
    async function play(session) {
      const served = await agentsProvider({ api: 'openai-completions', answer });
      const ask = (...given) => appOn(served, session(), { stream })(...given);
      await ask(plain, 'a');
      await CASES[name](ask, session);
      await ask(plain, 'z');
      return { bodies: served.turns().map(({ body }) => body), items: await session().getItems() };
    }
    const { keep } = await open();
    const [memory, one] = [new MemorySession(), new AgentsSession(keep.session('s'))];
    const session = () => (objects === 'one session object' ? one : new AgentsSession(keep.session('s')));
    expect(await play(session)).toEqual(await play(() => memory));
  });
});

test('closing does not wait out its limit for an answer that the SDK dropped', async () => {
  const { ask, keep } = await start();
  const outputGuardrails = [{ name: 'no', execute: async () => ({ tripwireTriggered: true }) }];
  await expect(ask(agentWith({ outputGuardrails }), 'tell')).rejects.toThrow('guardrail');
  await expect(keep.close()).resolves.toBeUndefined();
});

test('a failed run that is tried again stores its message once', async () => {
  const replies = [{ status: 500 }, 'ok'];
  const { ask, stored, session } = await start({ answer: () => replies.shift() });
  await expect(ask(agentWith(), 'b')).rejects.toMatchObject({ status: 500 });
  expect(await session.getItems()).toEqual([]);
  await ask(agentWith(), 'b');
  expect((await stored('s')).map(textOf)).toEqual(['b', 'ok']);
});

test('a tool result whose image is rejected keeps its text, and fails no run', async () => {
  const replies = [calling('fetch'), { status: 400, body: { error: { message: 'Invalid image' } } }, 'done', 'ok'];
  const { ask, turns } = await start({ answer: () => replies.shift() });
  const output = [
    { type: 'text', text: 'paid' },
    { type: 'image', image: 'data:image/png;base64,iVBORw0KGgo=' },
  ];
  await ask(agentWith({ tools: [fetching(() => output)] }), 'pay');
  await ask(agentWith(), 'next');
  const sent = turns().map(({ body }) => JSON.stringify(body).match(/paid|iVBOR/g));
  expect(sent).toEqual([null, ['paid', 'iVBOR'], ['paid'], ['paid']]);
});

test.each([
  ['stop', false, undefined],
  ['stop', true, undefined],
  ['length', false, 'length'],
  ['content_filter', false, 'length'],
  ['content_filter', true, 'length'],
  ['', true, 'length'],
])('a summary that ends with "%s" (streamed: %s) has the stop reason %s', async (stopReason, stream, expected) => {
  const served = await agentsProvider({ api: 'openai-completions', answer: () => ({ text: 'Half', stopReason }) });
  const real = (await open()).keep.session('s');
  const begin = vi.fn(real.begin);
  await appOn(served, new AgentsSession({ ...real, pin: () => ({ ...real.pin(), begin }) }), { stream })(
    agentWith(),
    'hi',
  );
  const summary = await begin.mock.calls[0][0].complete({
    messages: [user('Go on.')],
    extendsLast: false,
    addedTools: [],
  });
  expect(summary.stopReason).toBe(expected);
});

test('the recall tools find what was compacted', async () => {
  const answer = ({ messages }) =>
    messages.at(-1).role === 'tool' ? messages.at(-1).text : calling('recall_search', { query: 'locker' });
  const { ask, session } = await start({ answer, contextWindow: 16_000 });
  const filler = Array.from({ length: 8 }, () => [user(words(2500)), said('ok')]).flat();
  await session.addItems([user('The locker is 4471.'), said('ok'), ...filler]);
  expect((await ask(agentWith({ tools: recallTools(session) }), 'code?')).finalOutput).toContain('The locker is 4471.');
});

test('without the wrapper the session stores, and says what is missing', async () => {
  const warn = vi.spyOn(process, 'emitWarning').mockImplementation(() => {});
  onTestFinished(() => warn.mockRestore());
  const { models, modelSettings } = await agentsProvider();
  const session = new AgentsSession((await open()).keep.session('s'));
  const runner = new Runner({ modelProvider: models, modelSettings });
  for (let turn = 0; turn < 2; turn++) await runner.run(agentWith(), 'hi', { session });
  expect(await kinds(session)).toEqual(['user', 'assistant', 'user', 'assistant']);
  expect(warn.mock.calls).toEqual([[expect.stringContaining('withThreadkeep'), expect.anything()]]);
});

test('a wrong call says what to pass, and history on the server is refused', async () => {
  const { ask, session, models, keep, server } = await start();
  expect(() => withThreadkeep('gpt-5', session)).toThrow('needs a Model');
  expect(() => withThreadkeep(models, keep.session('s'))).toThrow('new AgentsSession');
  expect(() => new AgentsSession('s')).toThrow('keep.session');
  for (const options of [{ previousResponseId: 'resp_1' }, { conversationId: 'conv_1' }])
    await expect(ask(agentWith(), 'hi', options)).rejects.toThrow('cannot compact');
  expect(server.requests).toEqual([]);
});

test('the types fit the SDK’s without a cast', async () => {
  const path = (relative) => fileURLToPath(new URL(relative, import.meta.url));
  const flags = '--ignoreConfig --noEmit --strict --skipLibCheck --module nodenext --types node'.split(' ');
  const { stdout, status } = spawnSync(path('../../../node_modules/.bin/tsc'), [
    ...flags,
    path('types/openai-agents.ts'),
  ]);
  expect([String(stdout), status]).toEqual(['', 0]);
  const { keep, models } = await start({ api: 'openai-completions' });
  expect(await typedApp(keep, models)).toHaveLength(6);
});
