// A long conversation with a real model, in the default composition: what it still knows after compactions and a reset.
// THREADKEEP_BENCH_MODEL names the model, such as ollama/smollm2. THREADKEEP_BENCH_LOG names a file for all that it writes.
import { appendFileSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createKernel, defaultPlugins } from '@threadkeep/library';
import { definePlugin } from '@threadkeep/sdk';
import { promptTokens, textOf, toolCalls } from '@threadkeep/transcript';

const { THREADKEEP_BENCH_MODEL: model, THREADKEEP_BENCH_LOG: logFile } = process.env;
const COMPACTIONS = 3;
const MAX_TURNS = 80;

const FACTS = [
  [
    'I am planning a week in Portugal in June with my sister Marta. Please remember that Marta is allergic to peanuts.',
    'What is Marta allergic to?',
    /peanut/i,
  ],
  [
    'Our hotel in Porto is booked. The booking reference is HX-48213.',
    'What is the booking reference of our hotel?',
    /HX-48213/,
  ],
  ['We have decided that our budget is 2400 euros in total.', 'What is our total budget?', /2,?400/],
  [
    'One rule: never suggest renting a car, because neither of us can drive.',
    'Can either of us drive?',
    /\b(no|neither|can't|cannot)\b/i,
  ],
  [
    'Our flight home leaves from Lisbon on 21 June, and its number is TP1364.',
    'What is the number of our flight home?',
    /TP ?1364/,
  ],
];
const PLACES = ['Porto', 'Lisbon', 'Coimbra', 'Sintra', 'Braga', 'Faro', 'Aveiro', 'Tomar'];
const TOPICS = [
  'What could we see on a rainy morning in',
  'What should we eat for dinner in',
  'How would we spend a quiet evening in',
];

const write = (label, text) => logFile && appendFileSync(logFile, `--- ${label}\n${text}\n`);
const calls = [];
const results = [];
const flushes = [];
const warnings = [];
const notices = [];
const toolsUsed = [];

const observer = definePlugin({
  name: 'observer',
  setup(api) {
    api.on('event', (event) => {
      if (event.type === 'modelCalled') calls.push(event);
      if (event.type === 'modelCalled')
        write(`${event.purpose} call`, `${promptTokens(event.usage)} in, ${event.usage.output} out`);
      if (event.type === 'flushed') flushes.push(event.status);
      if (event.type === 'compacted') results.push(event.result);
      if (event.type === 'compacted') write(`summary by ${event.result.provider}`, event.result.summary);
      if (event.type !== 'committed') return;
      for (const { message } of event.entries.filter(({ type }) => type === 'message')) {
        toolsUsed.push(...toolCalls(message).map(({ name }) => name));
        write(
          message.role,
          textOf(message) +
            toolCalls(message)
              .map((call) => JSON.stringify(call))
              .join(),
        );
      }
    });
  },
});

async function converse(kernel) {
  let failed = 0;
  const say = async (text, sessionKey = 'main') => {
    const deliver = ({ kind, text: said }) =>
      void (['notice', 'error'].includes(kind) && (notices.push(said), write(kind, said)));
    const { replies, error } = await kernel.handle({ text, sessionKey }, { deliver });
    if (error) failed++;
    // A person reads and types for longer than housekeeping takes.
    await kernel.idle();
    return replies.join('\n');
  };
  const known = async (sessionKey) => {
    let right = 0;
    for (const [, question, answer] of FACTS) if (answer.test(await say(question, sessionKey))) right++;
    return `${right} of ${FACTS.length}`;
  };

  // What the model can answer with every fact in its context.
  await say(FACTS.map(([statement]) => statement).join(' '), 'ceiling');
  const withAllInContext = await known('ceiling');

  for (const [statement] of FACTS) await say(statement);
  let turns = 0;
  for (; results.length < COMPACTIONS && turns < MAX_TURNS; turns++)
    await say(`${TOPICS[turns % TOPICS.length]} ${PLACES[turns % PLACES.length]}?`);
  const afterCompactions = await known();
  await say('/new');
  await say('Call the tool recall_search with the query "booking reference".');
  await say('/new');
  const afterReset = await known();
  return { turns: turns + 3 * FACTS.length + 1, failed, withAllInContext, afterCompactions, afterReset };
}

if (model) {
  const stateDir = mkdtempSync(join(tmpdir(), 'threadkeep-bench-'));
  const log = { write: (line) => void (JSON.parse(line).level >= 40 && (warnings.push(line), write('warning', line))) };
  const kernel = await createKernel({
    plugins: [...defaultPlugins, observer],
    config: { agents: { defaults: { model } } },
    stateDir,
    log,
  });
  const figures = await converse(kernel);
  const route = await kernel.route({ text: '' });
  const workspace = kernel.use('workspace');
  for (const date of await workspace.noteDates(route)) write('notes', await workspace.readNote(route, date));
  await kernel.close();
  rmSync(stateDir, { recursive: true });
  const count = (purpose) => calls.filter((call) => call.purpose === purpose).length;
  console.table({
    ...figures,
    summaries: results.map(({ provider }) => provider).join(', '),
    summaryCalls: count('summary'),
    flushes: flushes.join(', '),
    flushCalls: count('flush'),
    toolsUsed: toolsUsed.join(', '),
    notices: notices.length,
    warnings: warnings.length,
  });
} else console.log('Skipped: set THREADKEEP_BENCH_MODEL to a model that is running.');
