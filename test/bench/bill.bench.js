// What one long conversation costs in input tokens, and how long its slowest turn takes, beside three other libraries and a proxy.
//   npm run bench -- bill [--workload chat|tools|tools-2|tools-3|tools-4|expiring]... [--contestant NAME]... [--requests]
import { parseArgs } from 'node:util';
import { LIBRARIES } from './bill/libraries.js';
import { tokensOf, WORKLOADS } from './bill/workloads.js';
import { install, installCommand, launch } from './peers.js';
import { mean, verdict } from './support.js';

const { values: flags } = parseArgs({
  options: {
    workload: { type: 'string', multiple: true, default: Object.keys(WORKLOADS) },
    contestant: { type: 'string', multiple: true, default: Object.keys(LIBRARIES) },
    requests: { type: 'boolean' },
  },
});
for (const [chosen, all] of [
  [flags.workload, WORKLOADS],
  [flags.contestant, LIBRARIES],
]) {
  if (chosen.every((name) => Object.hasOwn(all, name))) continue;
  console.error(`Choose from: ${Object.keys(all).join(', ')}`);
  process.exit(2);
}

const corpus = process.env.THREADKEEP_CORPUS;
const sum = (values) => values.reduce((total, value) => total + value, 0);

/** The contestants mostly sleep, so they run side by side, each in its own process. */
async function playAll(workload) {
  const peers = flags.contestant.map((name) => LIBRARIES[name].packages && install(...LIBRARIES[name].packages));
  const commands = flags.contestant.map(
    (name) => LIBRARIES[name].command && installCommand(...LIBRARIES[name].command),
  );
  const children = flags.contestant.map((library, at) =>
    launch('bill', { workload, library, corpus, peer: peers[at], command: commands[at] }),
  );
  await Promise.all(children.map((child) => child.next()));
  return Promise.all(children.map((child) => child.next('start')));
}

function newTokensOf(turns) {
  const ofCall = ({ args, result }) => tokensOf(JSON.stringify(args) + result);
  const ofStep = ({ text, calls }) => tokensOf(text) + sum(calls.map(ofCall));
  return sum(turns.map(({ text, steps }) => tokensOf(text) + sum(steps.map(ofStep))));
}

function score(
  { played, longestStepMs, stepsAsked, misses, requests },
  { writePrice, readPrice, outputPrice },
  newTokens,
) {
  const ofKind = (...kinds) => requests.filter(({ kind }) => kinds.includes(kind));
  const billOf = (list) => sum(list.map(({ input, cached }) => (input - cached) * writePrice + cached * readPrice));
  const [chat, housekeeping] = [ofKind('chat'), ofKind('summary', 'flush')];
  const written = sum(housekeeping.map(({ output }) => output));
  const bill = billOf(chat) + billOf(housekeeping) + written * outputPrice;
  const cachedShare = sum(housekeeping.map(({ cached }) => cached)) / sum(housekeeping.map(({ input }) => input));
  const summarised = new Set(ofKind('summary').flatMap(({ turns }) => turns));
  const dropped = [...played.keys()].filter((turn) => !chat.at(-1)?.turns.includes(turn));
  return {
    bill: Math.round(bill),
    steps: stepsAsked,
    'steps that miss': misses,
    '× new content': Number((bill / newTokens).toFixed(2)),
    'of it, housekeeping': Math.round(billOf(housekeeping)),
    'summary calls': ofKind('summary').length,
    'flush calls': ofKind('flush').length,
    'housekeeping cached, %': Math.round(100 * (cachedShare || 0)),
    'housekeeping output': written,
    'mean prompt': Math.round(mean(chat.map(({ input }) => input))),
    'slowest turn, ms': Math.round(Math.max(...played.slice(1).map(({ ms }) => ms))),
    'slowest step, ms': Math.round(longestStepMs),
    overflows: ofKind('overflow').length,
    'dropped turns': dropped.length,
    'dropped unread': dropped.filter((turn) => !summarised.has(turn)).length,
    'unfinished turns': played.filter(({ isComplete }) => !isComplete).length,
  };
}

function printScores(scores) {
  const columns = Object.entries(scores);
  const row = (figure) => Object.fromEntries(columns.map(([name, own]) => [name, own[figure]]));
  console.table(Object.fromEntries(Object.keys(columns[0][1]).map((figure) => [figure, row(figure)])));
}

function judge(workload, scores, name) {
  const ours = scores[name];
  if (!ours) return;
  const faults = ours['dropped unread'] + ours['unfinished turns'];
  verdict(
    `${workload}, ${name}: every turn was finished, and every dropped one was read by a summariser`,
    faults === 0,
  );
  const peers = flags.contestant.filter((other) => LIBRARIES[other].packages && !LIBRARIES[other].dropsUnread);
  if (peers.length === 0) return;
  const lowest = Math.min(...peers.map((peer) => scores[peer].bill));
  verdict(`${workload}, ${name}: a bill of ${ours.bill}, against ${lowest} for the cheapest peer`, ours.bill <= lowest);
}

for (const name of flags.workload) {
  const { title, needsCorpus, turns, cache } = WORKLOADS[name];
  console.log(`\n${name}: ${title}`);
  if (needsCorpus && !corpus) {
    console.log('skipped: set THREADKEEP_CORPUS');
    continue;
  }
  const newTokens = newTokensOf(turns(corpus));
  console.log(
    `New content: ${newTokens} tokens. Bill = ${cache.writePrice} × uncached + ${cache.readPrice} × cached input + ${cache.outputPrice} × housekeeping’s output.`,
  );
  const results = await playAll(name);
  if (flags.requests) for (const { requests } of results) console.table(requests, ['turn', 'kind', 'input', 'cached']);
  const scores = Object.fromEntries(
    results.map((result, at) => [flags.contestant[at], score(result, cache, newTokens)]),
  );
  printScores(scores);
  for (const ours of ['threadkeep', 'threadkeep-ai-sdk']) judge(name, scores, ours);
}
