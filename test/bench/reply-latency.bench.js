// Reply latency while a summary is being written, against the latency between compactions.
import { setTimeout as sleep } from 'node:timers/promises';
import { createKernel, defaultPlugins } from '@threadkeep/library';
import { definePlugin } from '@threadkeep/sdk';
import { chatter, percentile, remoteModel, round, scratch, timed, verdict } from './support.js';

const USERS = 4;
const SECONDS = 100;

async function measure(contextWindow, tokensPerMessage, compaction) {
  const model = await remoteModel({ contextWindow, answerMs: 200, summaryMs: 5000 });
  const spans = new Map();
  const watcher = definePlugin({
    name: 'watcher',
    setup(api) {
      api.on(
        'beforeCompact',
        ({ session }) => void spans.get(session.key).push({ from: performance.now(), to: Infinity }),
      );
      api.on(
        'event',
        ({ type, sessionKey }) => void (type === 'compacted' && (spans.get(sessionKey).at(-1).to = performance.now())),
      );
    },
  });
  const config = { ...model.config, agents: { defaults: { model: 'double/test', compaction } } };
  const kernel = await createKernel({
    plugins: [...defaultPlugins, watcher],
    config,
    stateDir: scratch(),
    log: { level: 'error' },
  });
  await kernel.handle({ text: 'Load the libraries.' });

  const [during, between] = [[], []];
  async function user(index) {
    const sessionKey = `agent:main:user-${index}`;
    spans.set(sessionKey, []);
    await sleep((index * 1000) / USERS);
    const turns = [];
    // The user does not wait for answers, so a stall would show in every message behind it.
    for (let second = 0; second < SECONDS; second++, await sleep(1000)) {
      const text = chatter(index * 1000 + second, tokensPerMessage);
      const sent = performance.now();
      const send = async () => {
        const { error } = await kernel.handle({ text, sessionKey });
        if (error) throw error;
      };
      turns.push(timed(send).then((ms) => ({ sent, ms })));
    }
    for (const { sent, ms } of await Promise.all(turns)) {
      (spans.get(sessionKey).some(({ from, to }) => from < sent + ms - 5 && sent < to) ? during : between).push(ms);
    }
  }
  await Promise.all(Array.from({ length: USERS }, (_, index) => user(index)));
  await kernel.close();
  model.close();

  const [busy, calm] = [percentile(during, 0.99), percentile(between, 0.99)];
  const compactions = [...spans.values()].flat().length;
  verdict(
    `window ${contextWindow}, ${compactions} compactions: p99 ${round(busy)} ms during (${during.length} replies), ${round(calm)} ms between (${between.length}); ${round(busy / calm)}×, target 1.2×`,
    busy <= 1.2 * calm,
  );
}

await measure(32_000, 500);
await measure(200_000, 3000, { reserveTokens: 40_000 });
