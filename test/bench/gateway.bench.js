// The real gateway process: its start, a warm turn, and a thousand sessions at once.
import { spawn } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { createOpenAICompatible } from '@ai-sdk/openai-compatible';
import { textOf } from '@threadkeep/transcript';
import { streamText } from 'ai';
import { openSocket, TOKEN } from '../support/gateway.js';
import { manyRows, median, percentile, remoteModel, round, scratch, startGateway, timed, verdict } from './support.js';

const model = await remoteModel({ contextWindow: 200_000 });

function stateWith(rows) {
  const dir = scratch();
  mkdirSync(join(dir, 'agents/main/sessions'), { recursive: true });
  writeFileSync(join(dir, 'agents/main/sessions/sessions.json'), JSON.stringify(manyRows(rows), null, 2));
  writeFileSync(join(dir, 'threadkeep.json'), JSON.stringify({ ...model.config, gateway: { auth: { token: TOKEN } } }));
  return dir;
}

async function readiness() {
  const dir = stateWith(20);
  const [bare, ready, memory] = [[], [], []];
  for (let run = 0; run < 15; run++) {
    bare.push(await timed(() => once(spawn(process.execPath, ['-e', ''], { env: {} }), 'exit')));
    let gateway;
    ready.push(await timed(async () => (gateway = await startGateway(dir))));
    memory.push(Number(/VmRSS:\s*(\d+)/.exec(readFileSync(`/proc/${gateway.child.pid}/status`, 'utf8'))[1]) / 1024);
    await gateway.stop();
  }
  const ratio = median(ready) / median(bare);
  verdict(
    `ready in ${round(median(ready))} ms, bare Node ${round(median(bare))} ms; ${round(ratio)}×, target 16×`,
    ratio <= 16,
  );
  verdict(`resident when ready: ${round(median(memory))} MiB, target 150`, median(memory) < 150);
}

async function warmTurn() {
  const gateway = await startGateway(stateWith(20));
  const client = await openSocket(gateway.url);
  const bareModel = createOpenAICompatible({
    name: 'double',
    baseURL: model.providerConfig.baseUrl,
    includeUsage: true,
  })('test');
  const [bare, ours] = [[], []];
  for (let turn = 0; turn < 600; turn++) {
    bare.push(await timed(() => streamText({ model: bareModel, prompt: 'Hello.' }).text));
    ours.push(await timed(() => client.chat(`chat-${turn % 60}`, 'Hello.')));
  }
  const [call, turn] = [median(bare.slice(300)), median(ours.slice(300))];
  verdict(
    `a warm turn takes ${round(turn)} ms, a bare AI SDK call ${round(call)} ms; ${round(turn / call)}×, target 2.5×`,
    turn <= 2.5 * call,
  );
  await gateway.stop();
}

async function crowd(sessions, messages) {
  const gateway = await startGateway(stateWith(50_000));
  const client = await openSocket(gateway.url);
  const metrics = () =>
    fetch(`${gateway.url.replace('ws', 'http')}/metrics`, { headers: { authorization: `Bearer ${TOKEN}` } }).then(
      (response) => response.text(),
    );
  await client.chat('main', 'Load the libraries.');
  await metrics();
  const keys = Array.from({ length: sessions }, (_, index) => `crowd-${index}`);
  const texts = (key) => Array.from({ length: messages }, (_, index) => `${key} says ${index}`);
  let latencies;
  const total = await timed(async () => {
    latencies = await Promise.all(
      keys.flatMap((key) => texts(key).map((text) => timed(() => client.chat(key, text, randomUUID())))),
    );
  });
  const stall = 1000 * Number(/^nodejs_eventloop_lag_max_seconds (\S+)/m.exec(await metrics())[1]);
  let wrong = 0;
  for (const key of keys) {
    const stored = (await client.call('chat.history', { sessionKey: key })).messages.map(textOf);
    if (
      stored.join() !==
      texts(key)
        .flatMap((text) => [text, 'Noted.'])
        .join()
    )
      wrong++;
  }
  verdict(
    `${sessions} sessions send ${messages} messages each at once, over 50,000 rows: ${wrong} lost or out of order; ${round((1000 * latencies.length) / total)} turns a second, p99 ${round(percentile(latencies, 0.99))} ms, longest stall ${round(stall)} ms, target 100`,
    wrong === 0 && stall < 100,
  );
  await gateway.stop();
}

await readiness();
await warmTurn();
await crowd(1000, 3);
model.close();
