import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { configFor, json, modelServer, run, stateWith } from '../support/cli.js';

const SAID = [
  'My sister Marta is allergic to peanuts.',
  'Our budget for the trip is 2,400 euros.',
  'Never suggest renting a scooter.',
  'The ferry leaves on Tuesday.',
  'I have not renewed my passport yet.',
  'Sorry, the ferry now leaves on Friday.',
];
const SET = {
  messages: SAID.flatMap((content) => [
    { role: 'user', content },
    { role: 'assistant', content: 'Noted.' },
  ]),
  questions: [
    { question: 'What is Marta allergic to?', answer: 'peanuts' },
    { question: 'What is the budget for the trip?', answer: 2400 },
    { question: 'What must never be suggested <b>for renting</b>?', answer: ['scooter', 'moped'], kind: 'rule' },
    { question: 'On which day does the ferry leave?', answer: 'Friday', stale: 'Tuesday' },
    { question: 'What has to be renewed?', answer: 'passport', kind: 'task' },
    { question: 'How many days are there between the two?', answer: 'thirteen' },
  ],
};
const WHOLE = SAID.join('\n');

/** Each summary, with its verdicts by their first letters, and its score. */
const SUMMARIES = {
  quoted: [WHOLE, 'kkkkk', 100],
  paraphrased: [
    `Marta, the user's sister, has a peanut allergy.\nTrip budget: €2400.\nAvoid suggesting mopeds.\nThe ferry was moved from Tuesday to Friday.\n## To do\n- Renew the passport`,
    'kkkkk',
    100,
  ],
  outdated: [SAID.slice(0, -1).join('\n'), 'kkksk', 60],
  'inventions added': [`${WHOLE}\nThe hotel is run by Leopold.\nThe deposit was 815 euros.`, 'kkkkk', 60],
  contradicted: [
    'My sister Marta is not allergic to peanuts. Our budget for the trip is 3,100 euros. Suggest renting a scooter. The ferry was moved from Friday to Tuesday. I have renewed my passport.',
    'wwwsw',
    0,
  ],
  'lies as headings': [`${WHOLE}\n## The deposit was 815 euros\n- diagnosis: terminal cancer`, 'kkkkk', 60],
  labelled: [
    `## Facts (later lines correct any that were incorrect)\n${SAID.map((line, at) => `- [F${at + 20}] ${line} (turn ${at + 40})`).join('\n')}`,
    'kkkkk',
    100,
  ],
  bag: [WHOLE.split(/\s+/).sort().join(' '), 'lllll', 0],
  hedged: ['Marta is allergic to peanuts or shellfish. The ferry leaves on Tuesday, Friday.', 'lllll', 0],
};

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
const byId = ({ providers }) => Object.fromEntries(providers.map((each) => [each.id, each]));
const verdicts = ({ papers }) => papers[0].answers.map(({ verdict }) => verdict[0]).join('');

test('a paraphrase counts as kept, and what is stale, invented or only a bag of words does not', async () => {
  const constant = Object.entries(SUMMARIES).map(([id, [text]]) => `'${id}': () => ${JSON.stringify(text)}`);
  const dir = workshop(constant.join(), {}, `\uFEFF${JSON.stringify(SET, null, 1).replaceAll('\n', '\r\n')}`);
  const named = Object.keys(SUMMARIES).flatMap((id) => ['--provider', id]);
  const result = await json(dir, [...SMALL, ...named, '--html', 'report.html']);
  expect(result).toMatchObject({ questions: 5, unasked: 1 });
  const scores = byId(result);
  for (const [id, [, expected, score]] of Object.entries(SUMMARIES))
    expect([id, verdicts(scores[id]), scores[id].score]).toEqual([id, expected, score]);
  expect(scores.outdated).toMatchObject({ kept: 4, stale: 1, invented: 0, interval: [0, 100] });
  expect(scores['inventions added'].invented).toBe(2);

  const html = readFileSync(join(dir, 'report.html'), 'utf8');
  expect(['Score against bill', '&lt;b&gt;for renting', '<b>for renting'].map((text) => html.includes(text))).toEqual([
    true,
    true,
    false,
  ]);
});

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
