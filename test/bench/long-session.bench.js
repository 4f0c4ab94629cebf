// Time and memory for each turn over one very long session, on files, with an instant model.
import { createKernel, defaultPlugins } from '@threadkeep/library';
import { definePlugin } from '@threadkeep/sdk';
import { chatter, mean, remoteModel, round, scratch, timed, verdict } from './support.js';

const TURNS = 10_000;

const model = await remoteModel({ contextWindow: 32_000 });
const summaries = [];
const watcher = definePlugin({
  name: 'watcher',
  setup: (api) =>
    api.on(
      'event',
      ({ type, result }) =>
        void (type === 'compacted' && summaries.push(api.use('tokenizer').countText(result.summary))),
    ),
});
const config = { ...model.config, session: { reset: { mode: 'none' } } };
const kernel = await createKernel({
  plugins: [...defaultPlugins, watcher],
  config,
  stateDir: scratch(),
  log: { level: 'error' },
});

const [times, heaps, residents] = [[], [], []];
for (let turn = 0; turn < TURNS; turn++) {
  const text = chatter(turn, 140);
  const withHousekeeping = async () => {
    const { error } = await kernel.handle({ text });
    if (error) throw error;
    await kernel.idle();
  };
  times.push(await timed(withHousekeeping));
  if (turn % 100 !== 99) continue;
  globalThis.gc();
  heaps.push(process.memoryUsage().heapUsed / 2 ** 20);
  residents.push(process.memoryUsage().rss / 2 ** 20);
}
const route = await kernel.route({ text: '' });
const { budget } = await kernel.use('compactor').inspect(await kernel.read(route.key), route);
await kernel.close();
model.close();

for (const [name, unit, samples] of [
  ['time for each turn', 'ms', times],
  ['heap', 'MiB', heaps],
  ['resident memory', 'MiB', residents],
]) {
  const tenth = samples.length / 10;
  const [second, last] = [mean(samples.slice(tenth, 2 * tenth)), mean(samples.slice(-tenth))];
  verdict(
    `${name}: ${round(second)} ${unit} in the second thousand, ${round(last)} in the last; ${round(last / second)}×, target 1.2×`,
    last <= 1.2 * second,
  );
}
const largest = Math.max(...summaries);
verdict(
  `${summaries.length} compactions; the largest summary has ${largest} of ${budget.summaryTokens} tokens`,
  summaries.length >= 100 && largest <= budget.summaryTokens,
);
