import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { json, run, stateWith } from '../support/cli.js';
import { corpus } from '../support/files.js';
import { words } from '../support/kernel.js';

const CHAT = [
  { role: 'system', content: 'Be brief.' },
  { role: 'user', content: 'Never email <script>alert(1)</script> anyone about ticket OPS-58213 please.' },
  {
    role: 'assistant',
    content: null,
    tool_calls: [{ id: 'c', function: { name: 'read', arguments: '{"path":"src/pay.ts"}' } }],
  },
  { role: 'tool', tool_call_id: 'c', content: words(300) },
  ...Array.from({ length: 8 }, () => [
    { role: 'user', content: [{ type: 'text', text: words(100) }] },
    { role: 'assistant', content: 'ok' },
  ]).flat(),
  { role: 'assistant', content: 'OPS-58213 is fixed in src/pay.ts.' },
];
const PLUGIN = `export default { id: 'test', register(api) {
  api.registerCompactionProvider({ id: 'half', label: '', summarize: () => 'OPS-58213 and src/pay.tsx' });
  api.registerCompactionProvider({ id: 'broken', label: '', summarize: () => { throw new Error('boom'); } });
} }`;

function workshop(text = JSON.stringify(CHAT)) {
  const dir = stateWith({ plugins: { load: { paths: ['./p.mjs'] } } });
  writeFileSync(join(dir, 'p.mjs'), PLUGIN);
  writeFileSync(join(dir, 'chat.json'), text);
  return dir;
}
const byId = ({ providers }) => Object.fromEntries(providers.map((score) => [score.id, score]));

test('it scores providers beside the baselines, and lists what each dropped', async () => {
  const dir = workshop();
  const scores = byId(await json(dir, ['eval', 'chat.json', '--context-window', '2000', '--html', 'report.html']));
  expect(scores).toMatchObject({
    'tail only': { recall: 0, constraints: 0 },
    'bare ledger': { recall: 100, requests: 0 },
    extractive: { recall: 100, constraints: 100, latestRequest: 100, decay: { 1: 100, 3: 100, 5: 100 } },
    half: { recall: 100, ownRecall: 50 },
    broken: { recall: 0, failures: 21 },
  });
  expect(scores['tail only'].dropped[0].identifiers).toEqual(['OPS-58213', 'src/pay.ts']);
  const html = readFileSync(join(dir, 'report.html'), 'utf8');
  expect([html.includes('<svg'), html.includes('&lt;script&gt;'), html.includes('<script')]).toEqual([
    true,
    true,
    false,
  ]);
});

test('--min gates, and files are read as people save them', async () => {
  const dir = workshop(`\uFEFF${JSON.stringify({ messages: CHAT })}\r\n\r\n${JSON.stringify({ messages: CHAT })}`);
  const gate = (provider) =>
    run(dir, ['eval', 'chat.json', '--context-window', '2000', '--rounds', '1', '--min', '90', '--provider', provider]);
  expect(
    await Promise.all([gate('extractive'), gate('half'), gate('broken'), run(dir, ['eval', 'p.mjs'])]),
  ).toMatchObject([
    { code: 0, stdout: expect.stringContaining('Conversations: 2') },
    { code: 1, stderr: expect.stringContaining('"half" keeps 50.0%') },
    { code: 1, stderr: expect.stringContaining('boom') },
    { code: 1, stderr: expect.stringContaining('in no format that is read') },
  ]);
});

test.skipIf(!corpus)('it scores a transcript’s own summaries', async () => {
  const { recorded } = await json(stateWith({}), [
    'eval',
    join(corpus, 'transcripts/gjc-archive/03-raddit-dashboard-pr.jsonl'),
    '--rounds',
    '1',
    '--provider',
    'extractive',
  ]);
  expect(byId(recorded).recorded.meanTokens).toBeGreaterThan(100);
});
