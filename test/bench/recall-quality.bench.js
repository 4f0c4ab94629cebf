// The share of LoCoMo's evidence that search puts in its top ten. Needs THREADKEEP_CORPUS.
// With THREADKEEP_EMBEDDING_MODEL, such as ollama/all-minilm, it measures search by meaning too.
// THREADKEEP_LOCOMO=26,30,41 keeps to the conversations on which weights may be chosen.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { createKernel, models, recall, routing, storageJsonl } from '@threadkeep/library';
import { stemmer } from 'stemmer';
import { caller, corpus, mean, round, scratch, verdict } from './support.js';

const TUNING = ['26', '30', '41'];
const HELD_OUT = ['42', '43'];
const TOP = 10;
const model = process.env.THREADKEEP_EMBEDDING_MODEL;

function load(name) {
  const data = JSON.parse(readFileSync(join(corpus(), 'locomo', `${name}.json`), 'utf8'));
  const turns = Object.keys(data)
    .filter((field) => /^session_\d+$/.test(field))
    .flatMap((session) => {
      const timestamp = Date.parse(data[`${session}_date_time`].split(' on ')[1].replace(',', ''));
      return data[session].map(({ speaker, dia_id: id, text }) => ({ id, speaker, text, timestamp }));
    });
  return { name, turns, questions: data.qa.filter((each) => each.category <= 4 && each.evidence.length > 0) };
}

const lineOf = ({ speaker, text }) => `${speaker}: ${text}`;
const best = (turns, scores) =>
  [...scores.keys()]
    .sort((a, b) => scores[b] - scores[a])
    .slice(0, TOP)
    .map((place) => turns[place].id);

/** Porter stems, k1 = 1.2 and b = 0.75. */
function plainBm25({ turns }) {
  const stems = (text) => (text.toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? []).map((word) => stemmer(word));
  const documents = turns.map((turn) => stems(lineOf(turn)));
  const meanLength = mean(documents.map(({ length }) => length));
  return (question) => {
    const scores = documents.map(() => 0);
    for (const term of new Set(stems(question))) {
      const counts = documents.map((words) => words.filter((word) => word === term).length);
      const frequency = counts.filter(Boolean).length;
      const idf = Math.log(1 + (documents.length - frequency + 0.5) / (frequency + 0.5));
      for (const [place, count] of counts.entries())
        scores[place] += (idf * count) / (count + 1.2 * (0.25 + (0.75 * documents[place].length) / meanLength));
    }
    return best(turns, scores);
  };
}

const open = (embedding) =>
  createKernel({
    plugins: [storageJsonl, routing, models, recall],
    stateDir: scratch(),
    env: process.env,
    config: { plugins: { entries: { recall: { config: { embedding } } } } },
  });
const byWords = await open();
const hybrid = model && (await open({ model, timeoutMs: 60_000 }));

async function embeddingsAlone({ turns }) {
  const embed = (texts, purpose) => hybrid.use('models').embed({ model, texts, purpose });
  const vectors = [];
  for (let first = 0; first < turns.length; first += 32)
    vectors.push(...(await embed(turns.slice(first, first + 32).map(lineOf), 'document')));
  const dot = (a, b) => a.reduce((sum, value, place) => sum + value * b[place], 0);
  return async (question) => {
    const [query] = await embed([question], 'query');
    return best(
      turns,
      vectors.map((vector) => dot(vector, query) / Math.sqrt(dot(vector, vector))),
    );
  };
}

async function product(kernel, { name, turns }) {
  const key = `agent:main:${name}`;
  const append = turns.map(({ id, speaker, text, timestamp }) => ({
    type: 'message',
    id,
    message: { role: 'user', content: text, sender: { id: speaker }, timestamp },
  }));
  await kernel.hold(key, (session) => session.commit({ rotate: { previous: 'archive' }, append }));
  await caller(kernel)('sessions.index', { key });
  return async (query) => {
    const { hits, shortfall } = await caller(kernel)('sessions.search', { query, key, limit: TOP });
    if (shortfall) throw new Error(shortfall);
    return hits.map(({ entryId }) => entryId);
  };
}

const METHODS = {
  'plain BM25': plainBm25,
  'recall by words': (conversation) => product(byWords, conversation),
  ...(model && { 'embeddings alone': embeddingsAlone, 'recall, hybrid': (each) => product(hybrid, each) }),
};
const conversations = (process.env.THREADKEEP_LOCOMO?.split(',') ?? [...TUNING, ...HELD_OUT]).map(load);

/** The mean, and half the width of its 95% interval over questions. */
function summary(values) {
  const average = mean(values);
  const variance = mean(values.map((value) => (value - average) ** 2));
  return `${round(average)} ± ${(1.96 * Math.sqrt(variance / values.length)).toFixed(1)} (${values.length})`;
}

const overall = {};
for (const [method, prepare] of Object.entries(METHODS)) {
  const shares = {};
  for (const conversation of conversations) {
    const search = await prepare(conversation);
    for (const { question, evidence, category } of conversation.questions) {
      const found = await search(question);
      const wanted = evidence.flatMap((ids) => ids.split(/[;\s]+/));
      const share = wanted.filter((id) => found.includes(id)).length / wanted.length;
      for (const group of ['all', TUNING.includes(conversation.name) ? 'tuning' : 'held out', `category ${category}`])
        (shares[group] ??= []).push(100 * share);
    }
  }
  overall[method] = mean(shares.all);
  const groups = Object.keys(shares).sort();
  console.log(`${method}: ${groups.map((group) => `${group} ${summary(shares[group])}`).join(', ')}`);
}
verdict(
  `by words, ${round(overall['recall by words'])}% of the evidence, target 78.4%`,
  overall['recall by words'] >= 78.4,
);
if (model) verdict(`with ${model}, ${round(overall['recall, hybrid'])}%, target 85%`, overall['recall, hybrid'] >= 85);
await Promise.all([byWords.close(), hybrid?.close()]);
