import { readdirSync, readFileSync } from 'node:fs';
import { withThreadkeep } from '@threadkeep/library/ai-sdk';
import * as published from '@threadkeep/library/transcript';
import { summaryBody } from '@threadkeep/summarize';
import { textOf } from '@threadkeep/transcript';
import { generateText, jsonSchema, stepCountIs, tool } from 'ai';
import { describe, expect, test } from 'vitest';
import { open, provider } from '../../agent/own-loop/support.js';
import { boot, compactionConfig, isSummaryRequest, LONG, MAIN, promptText, words } from '../../support/kernel.js';
import { bootWire, fetchTool, wireText } from '../../support/wire.js';

const total = (requests, of) => requests.reduce((sum, request) => sum + of(request), 0);
const fetching =
  (thinking) =>
  ({ messages }) =>
    messages.at(-1).text.startsWith('fetch')
      ? { thinking, toolCalls: [{ name: 'fetch', arguments: { text: words(150) } }] }
      : 'ok';

test.each([
  ['working-set', /./],
  ['compaction-providers', /observations/],
])('%s uses the public contract alone', (plugin, files) => {
  const folder = new URL(`../../../plugins/context/${plugin}/src/`, import.meta.url);
  const names = readdirSync(folder).filter((name) => files.test(name));
  const source = names.map((name) => readFileSync(new URL(name, folder), 'utf8')).join('');
  const imported = [...source.matchAll(/import (?:type )?\{([^}]*)\} from '@threadkeep\/(?!sdk')/g)].flatMap(
    ([, names]) => names.match(/\w+/g),
  );
  expect(imported.filter((each) => !(each in published))).toEqual(['BUNDLED']);
});

describe('masking', () => {
  test.each([
    ['anthropic-messages', 'claude-sonnet-4-5'],
    ['openai-responses', 'gpt-5.2'],
    ['google-generative-ai', 'gemini-3-pro'],
  ])(
    'on %s it needs no summary for three windows of tool output, and a strict server takes every request',
    async (api, id) => {
      const app = await bootWire({
        server: { api, contextWindow: 24_000, promptCache: {} },
        model: { id },
        compaction: { provider: 'masking' },
        extra: [fetchTool(3000)],
        answer: fetching('hm'),
      });
      await app.say('/think low');
      for (let turn = 0; turn < 24; turn++) await app.say(`fetch number ${turn}`);
      expect([app.server.rejections, app.summaries(), app.logs]).toEqual([[], [], []]);
      expect(wireText(app.turns().at(-1))).toContain('fetch number 0');
    },
  );

  test('bills less than summaries do', async () => {
    const bills = [];
    for (const chosen of ['masking', undefined]) {
      const server = { contextWindow: 64_000, promptCache: {} };
      const compaction = { provider: chosen, qualityGuard: { enabled: false } };
      const without = chosen ? undefined : ['memory-flush', 'recall', 'working-set'];
      const app = await bootWire({ server, compaction, without, extra: [fetchTool(1200)], answer: fetching() });
      for (let turn = 0; turn < 50; turn++) await app.say('fetch');
      bills.push(total(app.server.requests, ({ promptTokens, cache }) => promptTokens - cache.read * 0.9));
    }
    expect(bills[0]).toBeLessThan(bills[1] * 0.8);
  });

  test('a stub opens through recall', async () => {
    const script = (request) => {
      const text = textOf(request.messages.at(-1));
      const id = /recall_read id "(\w+)"/.exec(promptText(request))?.[1];
      if (text === 'open') return { toolCalls: [{ name: 'recall_read', arguments: { id } }] };
      return text === 'fetch' ? { toolCalls: [{ name: 'fetch' }] } : 'ok';
    };
    const calls = [];
    const config = compactionConfig({ provider: 'masking' });
    const app = await boot({
      script,
      window: 16_000,
      config,
      extra: [fetchTool(1000, calls)],
      without: ['memory-flush'],
    });
    for (let turn = 0; turn < 12; turn++) await app.say('fetch');
    await app.say('open');
    expect(textOf(app.requests.at(-1).messages.at(-1))).toContain(words(1000, calls[0]));
  });

  test('when masks are not enough the built-in provider summarises, from the cache and without the masked output', async () => {
    const compaction = { provider: 'masking', qualityGuard: { enabled: false } };
    const app = await bootWire({
      server: { contextWindow: 24_000 },
      compaction,
      extra: [fetchTool(1500)],
      answer: fetching(),
    });
    for (let turn = 0; turn < 30; turn++) await app.say(words(400, 'fetch'));
    const checkpoints = await app.kernel.use('compactor').checkpoints(MAIN);
    expect(checkpoints).toContainEqual(expect.objectContaining({ provider: 'masking', summarizedBy: 'safeguard' }));
    expect(app.summaries().map(({ messages }) => messages.at(-1).text.includes('<history>'))).not.toContain(true);
    expect([app.server.rejections, app.logs]).toEqual([[], []]);
  });

  test('works under a caller’s own loop, which keeps its whole history', async () => {
    const { server, model, turns } = await provider({ contextWindow: 16_000, answer: fetching('hm') });
    const { keep } = await open({ config: compactionConfig({ provider: 'masking' }) });
    const fetch = tool({
      description: 'Fetches',
      inputSchema: jsonSchema({ type: 'object' }),
      execute: () => words(1500),
    });
    const messages = [];
    for (let turn = 0; turn < 16; turn++) {
      messages.push({ role: 'user', content: `fetch number ${turn}` });
      const wrapped = withThreadkeep(model, keep.session('acme'), { contextWindow: 16_000 });
      const result = await generateText({ model: wrapped, tools: { fetch }, messages, stopWhen: stepCountIs(3) });
      messages.push(...((await result.responseMessages) ?? result.response.messages));
      await keep.kernel.idle();
    }
    expect([server.rejections, server.requests.filter(isSummaryRequest)]).toEqual([[], []]);
    expect(wireText(turns().at(-1))).toMatch(/fetch number 0[^]*\[This fetch result is hidden\./);
  });
});

describe('observations', () => {
  const isNoteTaking = (request) => textOf(request.messages.at(-1)).includes('Take notes');
  async function bootObserving(notes, defaults) {
    const script = (request) => {
      if (isSummaryRequest(request)) return '## 2027-01-05\n- All of that, in short.';
      return isNoteTaking(request) ? notes(request) : 'ok';
    };
    const app = await boot({ script, config: compactionConfig({ provider: 'observations' }, defaults) });
    return { ...app, notes: async () => summaryBody((await app.context())[0].summary) };
  }

  test('adds to its notes word for word, and condenses them only when they are full', async () => {
    let round = 0;
    const app = await bootObserving(() => `* ${words(400, `Note ${++round}`)}`);
    const bodies = [];
    for (let turn = 0; turn < 7; turn++) {
      for (const text of [LONG, '/compact']) await app.say(text);
      bodies.push(await app.notes());
    }
    const wasExtended = bodies.slice(1).map((body, index) => body.startsWith(bodies[index]));
    expect([wasExtended.filter((is) => !is).length, app.requests.filter(isSummaryRequest).length]).toEqual([1, 1]);
    expect(bodies.at(-1)).toMatch(/^## 2027-01-05\n- All of that, in short\.[^]*- Note 7/);
  });

  test('takes no refusal for notes, keeps its notes when nothing is new, and keeps a change back', async () => {
    const answers = [
      '- On Monday.\n- On Tuesday.\n- On Monday.',
      '- On Tuesday.\n- On Monday.',
      '- On Tuesday.',
      'I’m sorry, I can’t help.',
    ];
    const app = await bootObserving(() => answers.shift());
    const notes = [];
    for (let round = 0; round < 4; round++) {
      for (const text of [LONG, '/compact']) await app.say(text);
      notes.push((await app.notes()).match(/\w+day|sorry/g)?.join());
    }
    expect(notes.slice(0, 3)).toEqual(['Tuesday,Monday', 'Tuesday,Monday', 'Tuesday,Monday,Tuesday']);
    expect([notes[3] ?? '', app.logs[0]]).toEqual([
      expect.not.stringContaining('sorry'),
      expect.stringContaining('instead of taking notes'),
    ]);
  });

  test('dates notes by the messages, in the user’s time zone, and takes no date that the model invents', async () => {
    const app = await bootObserving(() => '## 2027-01-06\n- Moved house.\n## 1999-01-01\nHas a cat.', {
      userTimezone: 'UTC',
    });
    app.clock.advance(Date.parse('2027-01-05T23:50:00Z') - app.clock.now());
    await app.say(LONG);
    app.clock.advance(20 * 60_000);
    for (const text of ['We moved.', '/compact the pets']) await app.say(text);
    expect(promptText(app.requests.at(-1))).toMatch(
      /## 2027-01-06 is from the message that starts "We moved\."\n\nthe pets/,
    );
    expect(await app.notes()).toBe('## 2027-01-06\n- Moved house.\n\n## 2027-01-05 to 2027-01-06\n- Has a cat.');
  });
});
