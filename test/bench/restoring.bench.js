// What is quoted unasked in LoCoMo's conversations at a 12,000-token window. Needs THREADKEEP_CORPUS.
// THREADKEEP_LOCOMO=26,30,41 keeps to the conversations on which thresholds may be chosen.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { openThreadkeep } from '@threadkeep/library';
import { withThreadkeep } from '@threadkeep/library/ai-sdk';
import { corpus, mean, round, scratch, verdict } from './support.js';

const CONVERSATIONS = (process.env.THREADKEEP_LOCOMO ?? '26,30,41,42,43').split(',');
const WINDOW = 12_000;
const ALLOWANCE = 1000;

const said = (role, text) => ({ role, content: [{ type: 'text', text }] });

/** The first speaker is the user, and the other is the model. Lines in a row by one speaker make one message. */
function load(name, hasNames) {
  const data = JSON.parse(readFileSync(join(corpus(), 'locomo', `${name}.json`), 'utf8'));
  const [messages, lines] = [[], new Map()];
  for (const session of Object.keys(data).filter((field) => /^session_\d+$/.test(field))) {
    const at = Date.parse(data[`${session}_date_time`].split(' on ')[1].replace(',', ''));
    for (const { speaker, dia_id: id, text } of data[session]) {
      const role = speaker === data.session_1[0].speaker ? 'user' : 'assistant';
      const line = hasNames ? `${speaker}: ${text}` : text;
      lines.set(id, text.trim());
      if (messages.at(-1)?.role === role) messages.at(-1).text += `\n${line}`;
      else messages.push({ role, text: line, at });
    }
  }
  const questions = data.qa
    .filter(({ category }) => category <= 4)
    .map(({ question, evidence }) => ({ question, evidence: evidence.flatMap((id) => lines.get(id) ?? []) }));
  return { messages, questions };
}

async function play(name, hasNames) {
  const { messages, questions } = load(name, hasNames);
  let [now, answer, prompt] = [messages[0].at];
  const config = { agents: { defaults: { compaction: { provider: 'extractive' } } } };
  const keep = await openThreadkeep({ stateDir: scratch(), config, clock: { now: () => now++ } });
  const double = {
    specificationVersion: 'v3',
    provider: 'double',
    modelId: 'chat',
    async doGenerate(options) {
      prompt = options.prompt.map(({ content }) => content.map(({ text }) => text));
      return { content: [{ type: 'text', text: answer }], finishReason: { unified: 'stop' }, usage: {} };
    },
  };
  const model = withThreadkeep(double, keep.session(name), { contextWindow: WINDOW, isAside: false });
  const { countText } = keep.kernel.use('tokenizer');
  const history = [];
  async function ask(text, reply) {
    answer = reply;
    await model.doGenerate({ prompt: [...history, said('user', text)] });
    await keep.kernel.idle();
    const quotes = prompt.at(-1).length > 1 ? prompt.at(-1)[0] : '';
    return {
      quoted: countText(quotes),
      isCompacted: prompt[0][0] !== history[0]?.content[0].text && history.length > 0,
    };
  }

  const ordinary = [];
  for (let turn = 0; turn + 1 < messages.length; turn += 2) {
    const [{ text, at }, reply] = [messages[turn], messages[turn + 1].text];
    now = Math.max(now, at);
    const { quoted, isCompacted } = await ask(text, reply);
    if (isCompacted) ordinary.push(quoted);
    history.push(said('user', text), said('assistant', reply));
  }

  // Each question takes the place of the one before. It counts if all its evidence is in talk that was compacted.
  const found = [];
  for (const { question, evidence } of questions) {
    await ask(question, 'Noted.');
    const kept = prompt
      .slice(1)
      .map((parts) => parts.at(-1))
      .join('\n');
    if (evidence.length === 0 || evidence.some((line) => kept.includes(line))) continue;
    const shown = prompt.flat().join('\n');
    found.push(mean(evidence.map((line) => Number(shown.includes(line)))));
  }
  await keep.close();
  return { ordinary, found };
}

for (const hasNames of [true, false]) {
  const runs = [];
  for (const name of CONVERSATIONS) runs.push(await play(name, hasNames));
  const [found, ordinary] = ['found', 'ordinary'].map((field) => runs.flatMap((run) => run[field]));
  const title = hasNames ? 'with speakers’ names' : 'without names';
  const each = runs.map((run) => round(100 * mean(run.found))).join(', ');
  verdict(
    `${title}: the prompt has ${round(100 * mean(found))}% of the evidence for ${found.length} questions (${each}), target 70`,
    mean(found) >= 0.7,
  );
  verdict(
    `${title}: ${ordinary.length} ordinary turns use ${round(mean(ordinary))} of ${ALLOWANCE} tokens, and ${round(100 * mean(ordinary.map((tokens) => Number(tokens === 0))))}% use none; target a third`,
    mean(ordinary) < ALLOWANCE / 3,
  );
}
