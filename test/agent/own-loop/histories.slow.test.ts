import { withThreadkeep } from '@threadkeep/library/ai-sdk';
import { memoryStorage } from '@threadkeep/testkit';
import { textOf } from '@threadkeep/transcript';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { words } from '../../support/kernel.js';
import { structured } from '../../support/summaries.js';
import { open } from './support.js';

const WINDOW = 4000;
const SESSIONS = ['a', 'A'];
const marksIn = (value) => JSON.stringify(value).match(/mk\d+x/g) ?? [];
const say = (role, text) => ({ role, content: [{ type: 'text', text }] });

const tab = fc.nat(3);
const step = fc.oneof(
  { weight: 8, arbitrary: fc.record({ kind: fc.constant('say'), tab, size: fc.nat(500), tools: fc.nat(2) }) },
  { weight: 2, arbitrary: fc.record({ kind: fc.constant('repeat'), tab }) },
  { weight: 2, arbitrary: fc.record({ kind: fc.constantFrom('edit', 'regenerate'), tab, back: fc.nat(6) }) },
  { weight: 1, arbitrary: fc.record({ kind: fc.constant('abort'), tab, keepsPart: fc.boolean() }) },
  { weight: 1, arbitrary: fc.record({ kind: fc.constant('copy'), tab, from: tab }) },
  { weight: 1, arbitrary: fc.record({ kind: fc.constantFrom('restart', 'pause'), tab }) },
);
/** The steps of one round run at once. Tabs 0 to 2 share a session. */
const rounds = fc.array(fc.uniqueArray(step, { minLength: 1, maxLength: 3, selector: (each) => each.tab }), {
  minLength: 20,
  maxLength: 40,
});

/** A model that streams `parts`. Its summaries repeat every mark that it reads, so that a leak shows. */
function modelOf(parts, prompts) {
  return {
    specificationVersion: 'v3',
    provider: 'test',
    modelId: 'model',
    doGenerate: () => Promise.reject(new Error('It only streams.')),
    async doStream({ prompt }) {
      const isSummary = JSON.stringify([prompt[0], prompt.at(-1)]).includes('You write the summary');
      if (!isSummary) prompts.push(prompt);
      const content = isSummary ? [{ type: 'text', text: structured([...new Set(marksIn(prompt))].join(' ')) }] : parts;
      const chunks = content.flatMap((part) =>
        part.type === 'text'
          ? [part.text.slice(0, 3), part.text.slice(3)].map((delta) => ({ type: 'text-delta', id: '0', delta }))
          : [{ ...part, input: '{}' }],
      );
      await new Promise(setImmediate);
      return { stream: ReadableStream.from([...chunks, { type: 'finish', finishReason: { unified: 'stop' } }]) };
    },
  };
}

async function play(script, tally) {
  const plugins = [memoryStorage()];
  let app = await open({ plugins });
  let serial = 0;
  const mark = () => `mk${++serial}x`;
  const tabs = [[], [], [], []];
  const sessionOf = (index) => SESSIONS[index === 3 ? 1 : 0];
  /** Every prefix of every history that a session has been given or has answered. */
  const prefixes = Object.fromEntries(SESSIONS.map((name) => [name, new Set()]));
  const remember = (index, history) =>
    history.forEach((_, end) => prefixes[sessionOf(index)].add(JSON.stringify(history.slice(0, end + 1))));

  async function call(index, parts, { abortAfter = Infinity } = {}) {
    const prompt = [{ role: 'system', content: 'Be brief.' }, ...structuredClone(tabs[index])];
    const prompts = [];
    const model = withThreadkeep(modelOf(parts, prompts), app.keep.session(sessionOf(index)), {
      contextWindow: WINDOW,
    });
    const reader = (await model.doStream({ prompt })).stream.getReader();
    remember(index, tabs[index]);
    const [sent] = prompts;
    expect(marksIn(sent).filter((each) => !marksIn(prompt).includes(each))).toEqual([]);
    const isCompacted = JSON.stringify(sent[1]).includes('Notes that stand in');
    tally[isCompacted ? 'compacted' : 'whole']++;
    if (isCompacted) {
      const tail = sent.slice(JSON.stringify(sent[2]).includes('Understood.') ? 3 : 2);
      expect([sent[0], ...tail]).toEqual([prompt[0], ...prompt.slice(-tail.length)]);
      expect(tail.length).toBeGreaterThan(0);
    } else expect(sent).toEqual(prompt);

    for (let read = 0; read < abortAfter; read++)
      if ((await reader.read()).done)
        return remember(index, (tabs[index] = [...tabs[index], { role: 'assistant', content: parts }]));
    return reader.cancel();
  }

  async function take({ kind, tab: index, size = 20, tools = 0, back, keepsPart, from }) {
    const add = (message) => (tabs[index] = [...tabs[index], message]);
    if (kind === 'restart' || kind === 'pause') return;
    if (kind === 'copy')
      return void (
        sessionOf(from) === sessionOf(index) &&
        (tabs[index] = tabs[from].slice(0, tabs[from].findLastIndex(({ content }) => content[0].type === 'text') + 1))
      );
    if (kind === 'edit' || kind === 'regenerate') {
      const requests = tabs[index].flatMap(({ role }, at) => (role === 'user' ? [at] : []));
      if (requests.length === 0) return;
      tabs[index] = tabs[index].slice(0, (requests.at(-1 - back) ?? 0) + (kind === 'edit' ? 0 : 1));
    }
    if (kind !== 'regenerate') add(say('user', kind === 'repeat' ? 'ok' : words(size, mark())));
    for (let round = 0; round < tools; round++) {
      const ids = { toolCallId: mark(), toolName: 'fetch' };
      await call(index, [{ type: 'tool-call', ...ids, input: {} }]);
      add({
        role: 'tool',
        content: [{ type: 'tool-result', ...ids, output: { type: 'text', value: words(size / 2, mark()) } }],
      });
    }
    const text = kind === 'repeat' ? 'okay then' : `Re: ${mark()}`;
    await call(index, [{ type: 'text', text }], { abortAfter: kind === 'abort' ? 1 : Infinity });
    if (kind === 'abort' && keepsPart) add(say('assistant', text.slice(0, 3)));
  }

  for (const round of script) {
    await Promise.all(round.map(take));
    if (round.some(({ kind }) => kind === 'pause')) await app.keep.kernel.idle();
    if (round.some(({ kind }) => kind === 'restart')) app = await app.keep.close().then(() => open({ plugins }));
  }
  await app.keep.kernel.idle();
  for (const name of SESSIONS) {
    const stored = prefixes[name].size > 0 ? await app.stored(name) : [];
    expect(stored).toHaveLength(prefixes[name].size);
    const marked = stored.flatMap((message) => marksIn(textOf(message)));
    expect(new Set(marked).size).toBe(marked.length);
  }
  await app.keep.close();
}

test('through edits, regenerates, aborts, repeats and concurrent calls, each message is stored once and each prompt is its own branch’s', {
  timeout: 0,
}, async () => {
  const tally = { whole: 0, compacted: 0 };
  const numRuns = Number(process.env.HISTORY_RUNS ?? 12);
  await fc.assert(
    fc.asyncProperty(rounds, (script) => play(script, tally)),
    { seed: 14, numRuns, endOnFailure: true },
  );
  expect(Math.min(tally.whole, tally.compacted)).toBeGreaterThan(50);
});
