// The share of LoCoMo's evidence that search puts in its top ten. Needs THREADKEEP_CORPUS.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { createKernel, recall, routing } from '@threadkeep/cli';
import { memoryStorage } from '@threadkeep/testkit';
import { caller, corpus, mean, round, verdict } from './support.js';

const kernel = await createKernel({ plugins: [memoryStorage(), routing, recall] });
const shares = {};
for (const name of readdirSync(join(corpus(), 'locomo'))) {
  const data = JSON.parse(readFileSync(join(corpus(), 'locomo', name), 'utf8'));
  const key = `agent:main:${name}`;
  const append = Object.keys(data)
    .filter((field) => /^session_\d+$/.test(field))
    .flatMap((session) => {
      const timestamp = Date.parse(data[`${session}_date_time`].split(' on ')[1].replace(',', ''));
      return data[session].map(({ speaker, dia_id: id, text }) => ({
        type: 'message',
        id,
        message: { role: 'user', content: text, sender: { id: speaker }, timestamp },
      }));
    });
  await kernel.hold(key, (session) => session.commit({ rotate: { previous: 'archive' }, append }));
  for (const { question, evidence, category } of data.qa.filter(
    (each) => each.category <= 4 && each.evidence.length > 0,
  )) {
    const { hits } = await caller(kernel)('sessions.search', { query: question, key });
    const wanted = evidence.flatMap((ids) => ids.split(/[;\s]+/));
    const share = wanted.filter((id) => hits.some(({ entryId }) => entryId === id)).length / wanted.length;
    for (const group of ['all', name, `category ${category}`]) (shares[group] ??= []).push(100 * share);
  }
}
const { all, ...groups } = shares;
console.log(
  Object.entries(groups)
    .sort()
    .map(([group, values]) => `${group}: ${round(mean(values))}`)
    .join(', '),
);
verdict(`${round(mean(all))}% of the evidence for ${all.length} questions, target 75%`, mean(all) >= 75);
