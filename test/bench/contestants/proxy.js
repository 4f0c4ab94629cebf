// Times the first byte of a growing conversation: straight from a server that answers at once, and through each proxy.
import { once } from 'node:events';
import { createServer, request } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import { cliffProxy, plainRelay, threadkeepProxy } from '../proxies.js';
import { chatter } from '../support.js';

const { cliff } = JSON.parse(process.argv[2]);
const STEPS = 60;
const chunk = (delta, reason = null) =>
  `data: ${JSON.stringify({ choices: [{ index: 0, delta, finish_reason: reason }] })}\n\n`;

/** What the server answers next. */
let answer;
const server = createServer(async (incoming, response) => {
  await once(incoming.resume(), 'end');
  response.writeHead(200, { 'content-type': 'text/event-stream' });
  const calls = answer.tool_calls?.map((call, index) => ({ index, ...call }));
  response.end(`${chunk({ ...answer, tool_calls: calls })}${chunk({}, calls ? 'tool_calls' : 'stop')}data: [DONE]\n\n`);
});
await once(server.listen(0, '127.0.0.1'), 'listening');
const direct = `http://127.0.0.1:${server.address().port}/v1`;
const ways = {
  direct,
  relay: await plainRelay(direct),
  threadkeep: await threadkeepProxy(direct, 200_000),
  cliff: await cliffProxy(cliff, direct),
};

async function firstByteMs(baseUrl, body) {
  const headers = { 'content-type': 'application/json', 'content-length': body.length };
  const start = performance.now();
  const [response] = await once(
    request(`${baseUrl}/chat/completions`, { method: 'POST', headers }).end(body),
    'response',
  );
  await once(response, 'data');
  const ms = performance.now() - start;
  if (!response.readableEnded) await once(response.resume(), 'end');
  return ms;
}

function toolStep(seed) {
  const call = { id: `c${seed}`, type: 'function', function: { name: 'read', arguments: `{"path":"src/${seed}.ts"}` } };
  return [
    { role: 'assistant', content: null, tool_calls: [call] },
    { role: 'tool', tool_call_id: call.id, content: chatter(seed, 1000) },
  ];
}

const talkStep = (seed) => [
  { role: 'assistant', content: chatter(seed, 500) },
  { role: 'user', content: chatter(seed + 1000, 500) },
];

const HISTORIES = {
  talk: { step: talkStep },
  tools: { step: toolStep },
  // The client sends back another answer than it got, so each step starts a branch.
  'tools, rewritten': { step: toolStep, fixedAnswer: { content: 'ok' } },
};

const results = {};
for (const [name, { step, fixedAnswer }] of Object.entries(HISTORIES)) {
  const tools = [{ type: 'function', function: { name: 'read', parameters: { type: 'object' } } }];
  const messages = [{ role: 'user', content: `Begin with ${name}.` }];
  const times = (results[name] = { direct: [], relay: [], threadkeep: [], cliff: [] });
  // Each step adds 1,000 tokens. The timed ones run from 70,000 to 130,000.
  for (let seed = 0; seed < 100 + STEPS / 2; seed++) {
    messages.push(...step(seed));
    answer = fixedAnswer ?? step(seed + 1)[0];
    const body = Buffer.from(JSON.stringify({ model: 'm', stream: true, tools, messages }));
    for (const [way, baseUrl] of Object.entries(ways)) {
      const ms = await firstByteMs(baseUrl, body);
      if (seed >= 100 - STEPS / 2) times[way].push(ms);
      await sleep(15);
    }
  }
}
process.send(results, () => process.exit());
