// Plays one workload through one library, and sends the parent what the double was asked.
import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { startDouble } from '../bill/double.js';
import { LIBRARIES } from '../bill/libraries.js';
import { Script } from '../bill/script.js';
import { toolsOf, WORKLOADS } from '../bill/workloads.js';

const BETWEEN_TURNS_MS = 500;
const BREAK_MS = 10 * 60_000;

const options = JSON.parse(process.argv[2]);
const workload = WORKLOADS[options.workload];
const turns = workload.turns(options.corpus);

// From noon, so that no daily reset falls in the conversation.
const noon = new Date().setHours(12, 0, 0, 0);
let skippedMs = 0;
const clock = { now: () => Math.round(noon + performance.now() * workload.speed + skippedMs) };

const script = new Script(turns);
const double = await startDouble(script, workload, clock);
const send = await LIBRARIES[options.library].start({
  baseUrl: double.baseUrl,
  dir: process.env.HOME,
  tools: toolsOf(turns).map((tool) => ({ ...tool, run: () => script.runTool(tool.name) })),
  load: options.peer && (await import(options.peer)).default,
  command: options.command,
  sizes: workload.sizes,
  clock,
});

// Nobody starts until all have loaded their code, which would slow the others' turns.
process.send('ready');
await once(process, 'message');

const played = [];
for (const [index, turn] of turns.entries()) {
  const start = performance.now();
  script.beginTurn();
  await send(turn.text).catch((error) => console.error(`${options.library}, turn ${index}: ${error.message}`));
  played.push({ isComplete: script.endTurn(), ms: performance.now() - start });
  await sleep(BETWEEN_TURNS_MS);
  if (turn.breakAfter) {
    // Background work has time to end in a break. The rest of the break is skipped.
    await double.quiet();
    skippedMs += BREAK_MS;
  }
}
await double.quiet();
const { longestStepMs, stepsAsked, misses } = script;
process.send({ played, longestStepMs, stepsAsked, misses, requests: double.requests }, () => process.exit());
