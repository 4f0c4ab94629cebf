// What `withThreadkeep` adds to a call, on files with every write synced. The model answers at once.
import { openThreadkeep } from '@threadkeep/library';
import { withThreadkeep } from '@threadkeep/library/ai-sdk';
import { median, percentile, round, scratch, timed, verdict } from './support.js';

const WARM_UP = 150;
const CALLS = 100;
const WINDOW = 128_000;

const say = (role, index) => ({
  role,
  content: [
    { type: 'text', text: `Message ${index}. ${'The parcel left the depot and reached the gate by noon. '.repeat(4)}` },
  ],
});

async function measure(length) {
  const compaction = { provider: 'extractive' };
  const keep = await openThreadkeep({ stateDir: scratch(), config: { agents: { defaults: { compaction } } } });
  const history = Array.from({ length: length - 2 * WARM_UP }, (_, index) =>
    say(index % 2 ? 'assistant' : 'user', index),
  );
  const doGenerate = async () => ({
    content: say('assistant', history.length).content,
    finishReason: { unified: 'stop' },
  });
  const given = { specificationVersion: 'v3', provider: 'bench', modelId: 'instant', doGenerate };
  const times = [];
  for (let call = 0; call < WARM_UP + CALLS; call++) {
    history.push(say('user', history.length));
    // As in a server, each call has new objects and a new wrapper.
    const prompt = JSON.parse(JSON.stringify(history));
    times.push(
      await timed(() => withThreadkeep(given, keep.session('bench'), { contextWindow: WINDOW }).doGenerate({ prompt })),
    );
    history.push(say('assistant', history.length));
    await keep.kernel.idle();
  }
  await keep.close();
  const warm = times.slice(WARM_UP);
  return { median: median(warm), p90: percentile(warm, 0.9), first: times[0] };
}

const [short, long] = [await measure(1000), await measure(10_000)];
const rounded = (figures) =>
  Object.fromEntries(Object.entries(figures).map(([name, ms]) => [`${name}, ms`, round(ms)]));
console.table({ '1,000 messages': rounded(short), '10,000 messages': rounded(long) });
verdict(`a call adds ${round(short.median)} ms at 1,000 messages, target 3`, short.median < 3);
verdict(
  `ten times the history takes ${round(long.median / short.median)} times as long, target 10`,
  long.median < 10 * short.median,
);
