import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { evaluate, readConversations, toHtml } from '@threadkeep/eval';
import { loadSetup } from '@threadkeep/library/internal';
import { expect, test } from 'vitest';
import { stateWith } from '../support/cli.js';
import { plugin } from '../support/kernel.js';
import { byId, SAID, SET, verdicts } from './support.js';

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

test('a paraphrase counts as kept, and what is stale, invented or only a bag of words does not', async () => {
  const stateDir = stateWith({});
  const file = join(stateDir, 'set.json');
  writeFileSync(file, `\uFEFF${JSON.stringify(SET, null, 1).replaceAll('\n', '\r\n')}`);
  const setup = await loadSetup({ stateDir });
  const constant = plugin('constant', (api) => {
    for (const [id, [text]] of Object.entries(SUMMARIES))
      api.registerCompactionProvider({ id, label: id, summarize: () => text });
  });
  const choices = { provider: Object.keys(SUMMARIES), contextWindow: 2000, rounds: 1 };
  const plugins = [...setup.plugins, constant];
  const result = await evaluate({ ...setup, plugins }, await readConversations(setup, [file]), choices);
  expect(result).toMatchObject({ questions: 5, unasked: 1 });
  const scores = byId(result);
  for (const [id, [, expected, score]] of Object.entries(SUMMARIES))
    expect([id, verdicts(scores[id]), scores[id].score]).toEqual([id, expected, score]);
  expect(scores.outdated).toMatchObject({ kept: 4, stale: 1, invented: 0, interval: [0, 100] });
  expect(scores['inventions added'].invented).toBe(2);

  const html = toHtml(result);
  expect(['Score against bill', '&lt;b&gt;for renting', '<b>for renting'].map((text) => html.includes(text))).toEqual([
    true,
    true,
    false,
  ]);
});
