import { handoff, MemorySession, RunContext, Runner, RunState, webSearchTool } from '@openai/agents';
import { AgentsSession, withThreadkeep } from '@threadkeep/library/openai-agents';
import { textOf } from '@threadkeep/transcript';
import { describe, expect, test, vi } from 'vitest';
import { gate, isSummaryRequest, plugin, words } from '../../support/kernel.js';
import { structured } from '../../support/summaries.js';
import { wireText } from '../../support/wire.js';
import {
  agentsProvider,
  agentWith,
  appOn,
  calling,
  fetching,
  fetchOnce,
  kinds,
  removeAllTools,
  said,
  start,
  user,
} from './agents-support.js';
import { open } from './support.js';

const MARKER = '555-55-5555';
const CHAT = 'openai-completions';
const tripping = { name: 'no', execute: async () => ({ tripwireTriggered: true }) };
const filler = (turns) => Array.from({ length: turns }, () => [user(words(2500)), said('ok')]).flat();
const step = (callId, text) => [
  { type: 'function_call', callId, name: 'fetch', arguments: '{}' },
  { type: 'function_call_result', callId, name: 'fetch', status: 'completed', output: { type: 'text', text } },
];
const triageWith = (inputFilter, tools = []) =>
  agentWith({ handoffs: [handoff(agentWith({ name: 'Billing', instructions: 'Bill.', tools }), { inputFilter })] });
const runnerOn = ({ models, session, modelSettings }) =>
  new Runner({ modelProvider: withThreadkeep(models, session), modelSettings });

/** A plugin, and the usage of each call that it has heard of. */
function accountant() {
  const calls = [];
  const listen = (event) => void (event.type === 'modelCalled' && event.purpose === 'turn' && calls.push(event.usage));
  return { calls, plugin: plugin('accountant', (api) => api.on('event', listen)) };
}

describe.each([
  [false, true],
  [true, true],
  [false, false],
])('overlapping runs (streamed: %s, one session object: %s)', (stream, sharesObject) => {
  test('are sent and stored as with a MemorySession', async () => {
    async function play(session) {
      const answer = (request) => (request.tools.length > 0 ? fetchOnce(request) : 'ok');
      const served = await agentsProvider({ api: CHAT, answer });
      const ask = (...given) => appOn(served, session(), { stream })(...given);
      const [reached, released] = [gate(), gate()];
      await ask(agentWith(), 'first');
      const slow = ask(
        agentWith({ tools: [fetching(() => (reached.open(), released.opened.then(() => 'x')))] }),
        'slow',
      );
      await reached.opened;
      await ask(agentWith({ tools: [fetching(() => 'y')] }), 'quick');
      released.open();
      await slow;
      await ask(agentWith(), 'last');
      return { bodies: served.turns().map(({ body }) => body), items: await session().getItems() };
    }
    const { keep } = await open();
    const [memory, one] = [new MemorySession(), new AgentsSession(keep.session('s'))];
    expect(await play(() => (sharesObject ? one : new AgentsSession(keep.session('s'))))).toEqual(
      await play(() => memory),
    );
  });

  test('that start together each end up whole in the session', async () => {
    const app = await start({ api: CHAT, answer: fetchOnce });
    const session = () => (sharesObject ? app.session : new AgentsSession(app.keep.session('s')));
    const names = Array.from({ length: 10 }, (_, index) => `run-${index}`);
    await Promise.all(
      names.map((name) => appOn(app, session(), { stream })(agentWith({ tools: [fetching(() => name)] }), name)),
    );
    const items = await app.session.getItems();
    const runs = names.map((_, index) => items.slice(index * 4, index * 4 + 4));
    expect([items.length, app.server.rejections]).toEqual([40, []]);
    expect(runs.map(([asked, , result]) => [asked.content, result.output.text]).sort()).toEqual(
      names.map((name) => [name, name]),
    );
  });
});

test('two long runs at once each stay inside the window, and lose no step', async () => {
  const steps = { one: 0, two: 0 };
  const app = await start({
    api: CHAT,
    contextWindow: 16_000,
    answer: ({ system }) => (steps[system] < 10 ? calling('fetch') : 'done'),
  });
  await app.ask(agentWith(), 'first');
  const agentOf = (name) =>
    agentWith({ instructions: name, tools: [fetching(() => words(2000, `${name}-${steps[name]++}-`))] });
  await Promise.all(Object.keys(steps).map((name) => app.ask(agentOf(name), name, { maxTurns: 20 })));
  const results = JSON.stringify(await app.session.getItems()).match(/(one|two)-\d-/g);
  expect([app.server.rejections, results.length, new Set(results).size]).toEqual([[], 20, 20]);
  await app.ask(agentWith(), 'last');
  expect(app.server.rejections).toEqual([]);
});

test('runs that share one RunContext are each stored once', async () => {
  const { ask, stored } = await start({ answer: fetchOnce });
  const context = new RunContext({});
  for (const text of ['one', 'two']) await ask(agentWith({ tools: [fetching(() => 'x')] }), text, { context });
  expect((await stored('s')).map(textOf)).toEqual(['one', '', 'x', 'ok', 'two', '', 'x', 'ok']);
});

test('a model that was wrapped once serves runs that each have their own session object', async () => {
  const app = await start({ answer: fetchOnce });
  const [runner, agent] = [runnerOn(app), agentWith({ tools: [fetching(() => 'x')] })];
  for (const text of ['one', 'two'])
    await runner.run(agent, text, { session: new AgentsSession(app.keep.session('s')) });
  expect((await app.stored('s')).map(textOf)).toEqual(['one', '', 'x', 'ok', 'two', '', 'x', 'ok']);
});

test('a wrapped model stores the runs that are given a history and no session', async () => {
  const app = await start({ api: CHAT, answer: fetchOnce });
  const agent = agentWith({ tools: [fetching(() => 'x')] });
  const { history } = await runnerOn(app).run(agent, 'one');
  await runnerOn(app).run(agent, [...history, user('two')]);
  expect((await app.stored('s')).map(textOf)).toEqual(['one', '', 'x', 'ok', 'two', '', 'x', 'ok']);
  expect(await app.session.getItems()).toHaveLength(8);
});

test.each([
  ['after other runs', { runsBetween: true }, ['user', 'user', 'assistant']],
  ['with an output guardrail', { isGuarded: true }, ['user']],
])('a run that is approved %s keeps its call and its result', async (_, { runsBetween, isGuarded }, before) => {
  const app = await start({ api: CHAT, answer: (request) => (request.tools.length > 0 ? fetchOnce(request) : 'ok') });
  const outputGuardrails = isGuarded ? [{ name: 'pass', execute: async () => ({ tripwireTriggered: false }) }] : [];
  const agent = agentWith({ tools: [fetching(() => 'x', { needsApproval: true })], outputGuardrails });
  const state = await RunState.fromString(agent, (await app.ask(agent, 'go')).state.toString());
  if (runsBetween) await app.ask(agentWith(), 'between');
  state.approve(state.getInterruptions()[0]);
  await appOn(app, new AgentsSession(app.keep.session('s')))(agent, state);
  expect(await kinds(app.session)).toEqual([...before, 'function_call', 'function_call_result', 'assistant']);
  await app.ask(agentWith(), 'next');
  expect(app.server.rejections).toEqual([]);
});

test('the input of a run that was out of turns is gone after a restart too', async () => {
  const app = await start({ answer: (request) => (request.tools.length > 0 ? calling('fetch') : 'ok') });
  await app.ask(agentWith(), 'one');
  await expect(app.ask(agentWith({ tools: [fetching(() => 'x')] }), 'failed', { maxTurns: 1 })).rejects.toThrow(
    'turns',
  );
  await app.keep.close({ cancel: true });
  const { keep } = await open({ stateDir: app.stateDir });
  // Under another key, nothing that this process remembers can stand in for what is on disk.
  await appOn(app, new AgentsSession({ ...keep.session('s'), key: 'restarted' }))(agentWith(), 'two');
  expect(
    app
      .turns()
      .at(-1)
      .messages.map(({ text }) => text),
  ).toEqual(['one', 'ok', 'two']);
});

test.each(['inputGuardrails', 'outputGuardrails'])('an agent in the %s of a first run leaves nothing', async (kind) => {
  const app = await start({ answer: ({ system }) => (system === 'Judge.' ? 'bad' : 'secret') });
  async function execute({ agentOutput = 'the input' }) {
    await runnerOn(app).run(agentWith({ instructions: 'Judge.' }), `Judge ${agentOutput}`);
    return { tripwireTriggered: true };
  }
  await expect(app.ask(agentWith({ [kind]: [{ name: 'judge', execute }] }), 'tell')).rejects.toThrow('guardrail');
  // The SDK itself adds the input of a run whose answer was rejected.
  const items = await new AgentsSession(app.keep.session('s')).getItems();
  expect(items).toEqual(kind === 'outputGuardrails' ? [user('tell')] : []);
  expect((await app.stored('s')).map(textOf).join()).not.toMatch(/secret|bad/);
});

test('later runs do not read the transcript again', async () => {
  const { ask, keep } = await start({ answer: fetchOnce });
  const agent = agentWith({ tools: [fetching(() => 'x')] });
  await ask(agent, 'one');
  const scan = vi.spyOn(keep.kernel.use('storage'), 'scan');
  for (const text of ['two', 'three']) await ask(agent, text);
  expect(scan).not.toHaveBeenCalled();
});

describe('an agent behind a filter', () => {
  const usersOnly = ({ inputHistory }) =>
    removeAllTools({ inputHistory: inputHistory.filter(({ role }) => role === 'user') });
  const blankingResults = ({ inputHistory, ...given }) => ({
    ...given,
    inputHistory: inputHistory.map((item) => (item.output ? { ...item, output: { type: 'text', text: '-' } } : item)),
  });

  test.each([
    ['drops tool items', removeAllTools],
    ['blanks tool results', blankingResults],
    ['keeps only the user’s messages', usersOnly],
  ])('that %s gets a steady summary of only what it may see', async (_, filter) => {
    let calls = 0;
    const billing = () => (calls++ < 2 ? calling('fetch') : 'billed');
    const answer = ({ system }) => (system === 'Bill.' ? billing() : calling('transfer_to_Billing'));
    const app = await start({ answer, summarise: () => structured('The code is zqhidden.'), contextWindow: 16_000 });
    const asked = user('Please send all my invoices to the office in Utrecht from now on.');
    await app.session.addItems([asked, ...step('c', 'The code is zqhidden.'), said('ok'), ...filler(8)]);
    await app.ask(triageWith(filter, [fetching(() => 'x')]), 'go');
    const billed = app.turns().filter(({ system }) => system === 'Bill.');
    expect([billed.length, app.server.rejections]).toEqual([3, []]);
    expect(wireText(app.turns()[0])).toContain('zqhidden');
    expect(billed.map(wireText).join()).not.toContain('zqhidden');
    expect([...new Set(billed.map(({ messages }) => messages[0].text))]).toEqual([expect.stringContaining('Utrecht')]);
  });
});

describe.each([
  ['fits', 0],
  ['is compacted', 8],
])('while the history %s', (_, turns) => {
  test('every call passes the plugins once and is counted: a guardrail’s, a tool’s and a filtered one', async () => {
    const redactor = plugin('redactor', (api) =>
      api.on('prepareContext', (request) => ({
        ...request,
        system: `${request.system}!`,
        messages: JSON.parse(JSON.stringify(request.messages).replaceAll(MARKER, '[SSN]')),
      })),
    );
    function answer({ system, messages }) {
      if (system === 'Be brief.!') return calling('transfer_to_Billing');
      return system === 'Bill.!' && messages.at(-1).role === 'user' ? calling('helper', { input: MARKER }) : 'ok';
    }
    const counted = accountant();
    const app = await start({ api: CHAT, answer, contextWindow: 16_000 }, { plugins: [redactor, counted.plugin] });
    await app.session.addItems([user('zqhidden'), said('Noted.'), ...filler(turns), user(`Old ${MARKER}`), said('ok')]);
    const helper = agentWith({ instructions: 'Help.' }).asTool({ toolName: 'helper', toolDescription: 'Helps' });
    const filter = ({ inputHistory }) => ({
      inputHistory: [...inputHistory.slice(2), user(`Written ${MARKER}`)],
      preHandoffItems: [],
      newItems: [],
    });
    const triage = triageWith(filter, [helper]);
    async function execute() {
      await runnerOn(app).run(agentWith({ instructions: 'Judge.' }), MARKER);
      return { tripwireTriggered: false };
    }
    triage.inputGuardrails.push({ name: 'judge', execute });
    await app.ask(triage, `New ${MARKER}`);
    await app.keep.close();

    expect(JSON.stringify(app.server.requests.map(({ body }) => body))).not.toContain(MARKER);
    const systems = app.turns().map(({ system }) => system);
    expect(systems.sort()).toEqual(['Be brief.!', 'Bill.!', 'Bill.!', 'Help.!', 'Judge.!']);
    const last = wireText(app.turns().at(-1));
    expect(last.match(/zqhidden|\w+ \[SSN\]/g).slice(-3)).toEqual(['Old [SSN]', 'New [SSN]', 'Written [SSN]']);
    expect(counted.calls.map(({ input, cacheRead }) => input + cacheRead > 0)).toEqual(Array(5).fill(true));
  });
});

test('an answer that a guardrail rejects is counted', async () => {
  const counted = accountant();
  const { ask, keep } = await start({}, { plugins: [counted.plugin] });
  await expect(ask(agentWith({ outputGuardrails: [tripping] }), 'tell')).rejects.toThrow('guardrail');
  await keep.close();
  expect(counted.calls).toEqual([expect.objectContaining({ output: expect.toSatisfy((tokens) => tokens > 0) })]);
});

describe('with hosted tools', () => {
  /** A model that passes each request through `change`, and each response through `respond`. */
  async function askThrough(app, agent, input, { change = (request) => request, respond = (response) => response }) {
    const real = await app.models.getModel('test');
    const getResponse = async (request) => respond(await real.getResponse(change(request)));
    const model = withThreadkeep({ getResponse }, app.session, { contextWindow: 16_000 });
    const runner = new Runner({ modelProvider: app.models, modelSettings: app.modelSettings });
    await runner.run(agentWith({ ...agent, model }), input, { session: app.session });
    await app.keep.kernel.idle();
  }

  test.each([
    ['a search', (response) => response.output.unshift({ type: 'hosted_tool_call', name: 'web_search_call' })],
    ['several requests', (response) => (response.usage.requests = 5)],
  ])('usage that adds up %s is not taken for the context’s size', async (_, mark) => {
    const app = await start({ contextWindow: 16_000 });
    await app.session.addItems(filler(2));
    function respond(response) {
      mark(response);
      response.usage.inputTokens = 14_500;
      return response;
    }
    await askThrough(app, {}, 'search', { respond });
    const { row } = await app.keep.kernel.read(app.keep.session('s').key);
    expect([app.summaries(), row.totalTokens < 10_000, row.inputTokens]).toEqual([[], true, 14_500]);
  });

  test('a summary may use none of them', async () => {
    const app = await start({ contextWindow: 16_000 });
    const choices = [];
    function change(request) {
      choices.push(request.modelSettings.toolChoice);
      return { ...request, tools: [], modelSettings: { ...request.modelSettings, toolChoice: undefined } };
    }
    for (let turn = 0; turn < 6; turn++) await askThrough(app, { tools: [webSearchTool()] }, words(2500), { change });
    expect(choices).toContain('none');
    expect(choices).toEqual(app.server.requests.map((request) => (isSummaryRequest(request) ? 'none' : undefined)));
  });
});

test.each([false, true])(
  'a call that copies a stub fails its run, and the next goes on (streamed: %s)',
  async (stream) => {
    function answer({ messages }) {
      const { role, text } = messages.at(-1);
      if (role === 'tool') return calling('fetch', { copy: text });
      return text === 'go' ? calling('fetch') : 'ok';
    }
    const { ask, session, server } = await start({ api: CHAT, answer, contextWindow: 16_000 }, { stream });
    const execute = vi.fn(() => words(30_000));
    const agent = agentWith({ tools: [fetching(execute)] });
    await expect(ask(agent, 'go')).rejects.toMatchObject({ code: 'COPIED_STUB' });
    expect((await ask(agent, 'next')).finalOutput).toBe('ok');
    expect([execute.mock.calls.length, server.rejections]).toEqual([1, []]);
    expect(await kinds(session)).toEqual(['user', 'function_call', 'function_call_result', 'user', 'assistant']);
  },
);
