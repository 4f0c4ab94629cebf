import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { configFor, json, modelServer, run, stateWith } from '../support/cli.js';
import { byId, SAID, SET, verdicts } from './support.js';

function workshop(providers, config = {}, set = JSON.stringify(SET)) {
  const dir = stateWith({ ...config, plugins: { load: { paths: ['./p.ts'] } } });
  const source = `const providers: Record<string, Function> = { ${providers} };
export default { name: 'test', setup(api) {
  for (const [id, summarize] of Object.entries(providers)) api.registerCompactionProvider({ id, label: id, summarize });
} };`;
  writeFileSync(join(dir, 'p.ts'), source);
  writeFileSync(join(dir, 'set.json'), set);
  return dir;
}
const SMALL = ['eval', 'set.json', '--context-window', '2000'];

test('pins and state are a provider’s own work, and the appendix and a fallback are not', async () => {
  const dir = workshop(`
    banana: () => 'banana',
    pinning: ({ messages }) => ({ summary: 'Earlier.', pin: messages.filter(({ content }) => JSON.stringify(content).includes('Marta')) }),
    stateful: ({ messages, state = messages[2].content[0].text }) => ({ summary: state, state }),
    failing: () => { throw new Error('boom'); },
    '<i>flaky': ({ previousSummary }) => previousSummary ?? '',
  `);
  const [first, second] = await Promise.all([json(dir, SMALL), run(dir, [...SMALL, '--json', '--min-score', '20'])]);
  const scores = byId(first);
  expect(['banana', 'pinning', 'stateful', 'failing', '<i>flaky'].map((id) => verdicts(scores[id]))).toEqual([
    'lllll',
    'kllll',
    'lklll',
    'lllll',
    'lllll',
  ]);
  expect(scores.stateful.compactions).toBeGreaterThan(2);
  expect(scores.failing).toMatchObject({
    fallbacks: scores.failing.compactions,
    firstError: expect.stringContaining('boom'),
  });
  expect(scores.extractive.score).toBeGreaterThanOrEqual(20);
  expect(scores.extractive.bill.billedInput).toBeGreaterThan(scores.banana.bill.billedInput);
  expect(JSON.parse(second.stdout)).toEqual(first);
  expect(second).toMatchObject({ code: 1, stderr: expect.stringMatching(/error: "banana" scores 0, "failing"/i) });
});

test('a judge reads each context and the conversation, and a provider’s own calls are on its bill', async () => {
  /** Reads two answers off the record, and takes one note. */
  function respond({ body }) {
    const [record, question] = [body.messages[0], body.messages.at(-1)].map(({ content }) => JSON.stringify(content));
    if (question.includes('Take notes.')) return SAID[0];
    return (question.includes('?') && record.match(/peanuts|2,400/g)?.join(' and ')) || 'unknown';
  }
  const server = await modelServer({ respond });
  const dir = workshop(`asking: ({ ask }) => ask('Take notes.')`, configFor(server));
  const { judge, providers } = await json(dir, [...SMALL, '--provider', 'asking', '--judge', 'double/test']);
  expect(judge).toMatchObject({ model: 'double/test', ceiling: { score: 40 } });
  expect(byId({ providers })).toMatchObject({
    'tail only': { judged: { score: 0 }, bill: { summaryCalls: 0 } },
    asking: {
      score: 20,
      judged: { score: 20, agreement: 100 },
      bill: { summaryCalls: server.requests.filter(({ body }) => JSON.stringify(body).includes('Take notes.')).length },
    },
  });
});

test('LoCoMo’s files are question sets, and a faulty set is refused with its cause', async () => {
  const locomo = {
    speaker_a: 'Ines',
    speaker_b: 'Olaf',
    session_1_date_time: '1:56 pm on 8 May, 2023',
    session_1: [
      { speaker: 'Ines', dia_id: 'D1:1', text: 'I have started to learn the oboe.' },
      { speaker: 'Olaf', dia_id: 'D1:2', text: 'Good for you!' },
    ],
    qa: [
      { question: 'What is Ines learning?', answer: 'The oboe', evidence: ['D1:1'], category: 1 },
      { question: 'What is Olaf learning?', adversarial_answer: 'The oboe', evidence: ['D1:1'], category: 5 },
    ],
  };
  const attempt = (set) => run(workshop('', {}, JSON.stringify(set)), [...SMALL, '--provider', 'extractive']);
  expect(await Promise.all([attempt(locomo), attempt({ ...SET, questions: [{ question: 'Who?' }] })])).toMatchObject([
    { code: 0, stdout: expect.stringMatching(/Questions: 1\.[^]*extractive +100/) },
    { code: 1, stderr: expect.stringContaining('has a wrong questions #1 answer') },
  ]);
});

test('a provider is credited with what its pointers bring back', async () => {
  const dir = workshop(`
    pointing: ({ messages, idOf, previousSummary }) => previousSummary?.split('<appendix>')[0] ?? \`Marta: \${idOf(messages[0])}\`,
  `);
  const { pointing } = byId(await json(dir, [...SMALL, '--provider', 'pointing']));
  expect([verdicts(pointing), pointing.fetched]).toEqual(['kllll', 1]);
});

test('replay and eval lead with the bill, and charge a step that uses what was hidden', async () => {
  const step = (id, args, result) => [
    {
      role: 'assistant',
      tool_calls: [{ id, type: 'function', function: { name: 'run', arguments: JSON.stringify(args) } }],
    },
    { role: 'tool', tool_call_id: id, content: result },
  ];
  const line = 'the quick grey heron stood very still beside a cold northern lake all morning';
  const messages = [
    { role: 'user', content: 'Work.' },
    ...Array.from({ length: 40 }, (_, at) => step(`c${at}`, { at }, `${at ? '' : line}${' word'.repeat(3000)}`)).flat(),
    ...step('last', { quote: line }, 'ok'),
    { role: 'assistant', content: 'Done.' },
  ];
  const dir = workshop('', {}, JSON.stringify(messages));
  const [replayed, evaluated] = await Promise.all([
    json(dir, ['replay', 'set.json', '--context-window', '200000']),
    run(dir, ['eval', 'set.json', '--provider', 'extractive', '--rounds', '1']),
  ]);
  expect([replayed.baselineBill.misses, replayed.bill.misses, replayed.bill.steps]).toEqual([0, 1, 42]);
  expect(replayed.bill.cost).toBeLessThan(replayed.baselineBill.cost);
  expect(evaluated.stdout).toMatch(/^Policy +Bill.*\nthreshold only .* 0\.0%\nworking set .* 2\.4%/);
});
