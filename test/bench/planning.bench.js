// What the working set adds to a step and to a turn. Needs THREADKEEP_CORPUS.
import { createKernel, defaultPlugins, models, workingSet } from '@threadkeep/library';
import { scriptedModel } from '@threadkeep/testkit';
import { largeTranscript } from './large-transcript.js';
import { caller, chatter, median, percentile, round, scratch, verdict } from './support.js';

const QUESTIONS = [
  'Which theme colours did we change?',
  'Where is the session manager?',
  'Thanks, go on.',
  'Why did the build fail?',
];

/** A kernel whose working set notes how long each of its plans takes. */
async function start(stateDir, script, config) {
  const times = [];
  const timing = (tap) => async (view, exchange) => {
    const began = performance.now();
    const plan = await tap(view, exchange);
    times.push({ ms: performance.now() - began, entries: view.entries.length, changes: plan?.changes?.length ?? 0 });
    return plan;
  };
  const timed = {
    ...workingSet,
    setup: (api) => {
      const on = (hook, tap, options) => api.on(hook, hook === 'planView' ? timing(tap) : tap, options);
      return workingSet.setup(new Proxy(api, { get: (target, name) => (name === 'on' ? on : target[name]) }));
    },
  };
  let calls = 0;
  const tool = {
    name: 'look',
    description: 'Looks.',
    parameters: { type: 'object' },
    run: () => chatter(calls++, 150),
  };
  const standIns = new Map([
    [models, scriptedModel(script, { contextWindow: 1_000_000 })],
    [workingSet, timed],
  ]);
  const plugins = [
    ...defaultPlugins.map((each) => standIns.get(each) ?? each),
    { name: 'look', setup: (api) => api.registerTool(tool) },
  ];
  return { kernel: await createKernel({ plugins, stateDir, config, log: { level: 'error' } }), times };
}

async function steps() {
  let step = 0;
  const script = () =>
    ++step % 10 ? { toolCalls: [{ name: 'look', arguments: { path: `src/f${step}.ts` } }] } : 'Done.';
  // With the usual budget a summary would come long before 1,000 messages.
  const config = { plugins: { entries: { 'working-set': { config: { budgetTokens: 70_000 } } } } };
  const { kernel, times } = await start(scratch(), script, config);
  while (step < 560) await kernel.handle({ text: `Go on with part ${step}.` });
  await kernel.close();
  return times.filter(({ entries }) => entries >= 1000).map(({ ms }) => ms);
}

async function turns() {
  const { kernel, times } = await start((await largeTranscript(100)).stateDir, () => 'Done.', {
    session: { reset: { mode: 'idle' } },
  });
  // The first turn starts the index. A search waits for it.
  await kernel.handle({ text: QUESTIONS[0] });
  await caller(kernel)('sessions.search', { key: 'main', query: 'theme' });
  for (let turn = 0; turn < 40; turn++) {
    await kernel.handle({ text: QUESTIONS[turn % QUESTIONS.length] });
    await kernel.idle();
  }
  const { row } = await kernel.read('agent:main:main');
  await kernel.close();
  return { first: times[0].ms, later: times.slice(1).map(({ ms }) => ms), restored: row.workingSet?.restored ?? 0 };
}

const describe = (times) => `${round(median(times))} ms (p90 ${round(percentile(times, 0.9))}, ${times.length} times)`;
const long = await steps();
verdict(`a step with 1,000 messages is planned in ${describe(long)}, target 5`, median(long) < 5);
const { first, later, restored } = await turns();
verdict(
  `a turn with 100 MB of history is planned in ${describe(later)}, and ${restored} passages are restored; target 50`,
  percentile(later, 0.9) < 50 && restored > 0,
);
console.log(`The first turn after a start, which sees the whole context for the first time, takes ${round(first)} ms.`);
