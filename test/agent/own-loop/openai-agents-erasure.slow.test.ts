import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { handoff, RunState } from '@openai/agents';
import { AgentsSession } from '@threadkeep/library/openai-agents';
import { textOf } from '@threadkeep/transcript';
import { describe, expect, test } from 'vitest';
import { seeded } from '../../context/simulation/random.js';
import { isExhaustive } from '../../support/sweeps.js';
import { wireText } from '../../support/wire.js';
import { agentsProvider, agentWith, appOn, calling, fetching, removeAllTools } from './agents-support.js';
import { open } from './support.js';

const ERASED = /zq(?:earlier|running)/;
const MOMENTS = ['input guardrail', 'first call', 'tool', 'last call', 'output guardrail'];
const FILTERS = {
  'no handoff': undefined,
  'a plain handoff': (given) => given,
  'a handoff without tool items': removeAllTools,
  'a handoff without the first message': (given) => ({
    ...given,
    inputHistory: given.inputHistory.length > 1 ? given.inputHistory.slice(1) : given.inputHistory,
  }),
};

function filesWith(pattern, stateDir) {
  const files = readdirSync(stateDir, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
  return files.filter(({ parentPath, name }) => pattern.test(readFileSync(join(parentPath, name), 'latin1')));
}

/** The agent named "Erased" calls `reach` at each moment of its run. Any other answers "ok". */
async function startApp({ stream, sharesObject, fails, filter, usesTool = true }) {
  const app = { reach: async () => {}, ...(await open()) };
  async function answer({ system, messages }) {
    if (system === 'Triage.') return calling('transfer_to_Erased');
    if (system !== 'Erased.') return 'ok';
    const isLast = !usesTool || messages.at(-1).text === 'zqrunning result';
    await app.reach(isLast ? 'last call' : 'first call');
    if (!isLast) return calling('fetch');
    return fails ? { status: 500 } : 'zqrunning is done';
  }
  const served = await agentsProvider({ api: 'openai-completions', answer });
  const shared = new AgentsSession(app.keep.session('s'));
  const session = () => (sharesObject ? shared : new AgentsSession(app.keep.session('s')));
  const guardrail = (name) => ({
    name,
    runInParallel: false,
    execute: () => app.reach(name).then(() => ({ tripwireTriggered: false })),
  });
  const inputGuardrails = [guardrail('input guardrail')];
  const erased = agentWith({
    name: 'Erased',
    instructions: 'Erased.',
    tools: [fetching(() => app.reach('tool').then(() => 'zqrunning result'))],
    inputGuardrails,
    outputGuardrails: [guardrail('output guardrail')],
  });
  const handoffs = [handoff(erased, { inputFilter: filter })];
  return Object.assign(app, served, {
    session,
    agent: filter ? agentWith({ instructions: 'Triage.', inputGuardrails, handoffs }) : erased,
    ask: (agent, input) => appOn(served, session(), { stream })(agent, input),
  });
}

async function expectOnly(app, texts, words = 'A new start') {
  await app.keep.kernel.idle();
  expect(filesWith(ERASED, app.stateDir)).toEqual([]);
  await app.ask(agentWith(), words);
  expect(
    app
      .turns()
      .at(-1)
      .messages.map(({ text }) => text),
  ).toEqual([...texts, words]);
  expect((await app.stored('s')).map(textOf)).toEqual([...texts, words, 'ok']);
  expect(await app.session().getItems()).toHaveLength(texts.length + 2);
}

test.each(Array.from({ length: isExhaustive ? 300 : 40 }, (_, seed) => seed + 1))(
  'an erasure at any moment of a run holds, whatever the app does next (seed %i)',
  async (seed) => {
    const random = seeded(seed);
    const flip = () => random.between(0, 1) === 1;
    const moment = MOMENTS[seed % MOMENTS.length];
    const [hasHistory, readsAtOnce, runsMeanwhile, repeatsWords] = [flip(), flip(), flip(), flip()];
    const options = {
      stream: flip(),
      sharesObject: flip(),
      fails: moment !== 'output guardrail' && flip(),
      usesTool: moment === 'first call' || moment === 'tool' || flip(),
      filter: Object.values(FILTERS)[random.between(0, 3)],
    };
    const app = await startApp(options);
    if (hasHistory) await app.ask(agentWith(), 'zqearlier');
    let sent;
    let meanwhile;
    app.reach = async (reached) => {
      if (reached !== moment || sent !== undefined) return;
      await app.keep.session('s').erase();
      sent = app.server.requests.length;
      if (readsAtOnce) meanwhile = await app.session().getItems();
      if (runsMeanwhile) await app.ask(agentWith(), 'Meanwhile');
    };
    const outcome = await app.ask(app.agent, 'zqrunning').catch((error) => error);

    expect(outcome.finalOutput ?? outcome.status).toBe(options.fails ? 500 : 'zqrunning is done');
    expect([sent >= 0, meanwhile ?? []]).toEqual([true, []]);
    expect(app.server.requests.slice(sent).map(wireText).join()).not.toContain('zqearlier');
    await expectOnly(app, runsMeanwhile ? ['Meanwhile', 'ok'] : [], repeatsWords ? 'zqrunning' : undefined);
  },
);

test.each(MOMENTS)('an erasure that this instance is not told of holds at the %s of a first run', async (moment) => {
  const app = await startApp({ sharesObject: true });
  const { key } = app.keep.session('s');
  // As under another process, no plugin here hears of it.
  app.reach = async (reached) => {
    if (reached === moment) await app.keep.kernel.hold(key, (session) => session.remove({ erase: true }));
  };
  expect((await app.ask(app.agent, 'zqrunning')).finalOutput).toBe('zqrunning is done');
  await expectOnly(app, []);
});

describe.each([false, true])('a run that waited for approval over an erasure (streamed: %s)', (stream) => {
  test.each([
    ['its own state', {}],
    ['a saved state', { isSaved: true }],
    ['a saved state, with an output guardrail', { isSaved: true, isGuarded: true }],
    ['a saved state, after other runs', { isSaved: true, runsBetween: true }],
    ['a saved state that is rejected', { isSaved: true, isRejected: true }],
  ])('stores nothing when resumed from %s', async (_, { isSaved, isGuarded, runsBetween, isRejected }) => {
    const answer = ({ system, messages }) =>
      system !== 'Erased.' ? 'ok' : messages.at(-1).role === 'user' ? calling('fetch') : 'zqrunning is done';
    const served = await agentsProvider({ api: 'openai-completions', answer });
    const app = { ...served, ...(await open()) };
    const first = new AgentsSession(app.keep.session('s'));
    app.session = () => (isSaved ? new AgentsSession(app.keep.session('s')) : first);
    app.ask = (agent, input) => appOn(served, app.session(), { stream })(agent, input);
    const agent = agentWith({
      instructions: 'Erased.',
      tools: [fetching(() => 'zqrunning result', { needsApproval: true })],
      outputGuardrails: isGuarded ? [{ name: 'pass', execute: async () => ({ tripwireTriggered: false }) }] : [],
    });
    await app.ask(agentWith(), 'zqearlier');
    const { state: live } = await app.ask(agent, 'zqrunning');
    const state = isSaved ? await RunState.fromString(agent, live.toString()) : live;
    if (runsBetween) await app.ask(agentWith(), 'zqearlier too');
    await app.keep.session('s').erase();
    const sent = app.server.requests.length;
    state[isRejected ? 'reject' : 'approve'](state.getInterruptions()[0]);

    expect((await app.ask(agent, state)).finalOutput).toBe('zqrunning is done');
    expect(app.server.requests.slice(sent).map(wireText).join()).not.toContain('zqearlier');
    expect((await app.keep.kernel.read(app.keep.session('s').key)).row).toBeUndefined();
    await expectOnly(app, []);
  });
});
