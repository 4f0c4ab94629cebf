import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { json, run, stateWith } from '../support/cli.js';
import { FILES } from './agent-files.js';

const EVAL = ['eval', '--score-only', '--provider', 'extractive', '--context-window', '2000'];
const COMMANDS = [EVAL, ['replay', '--no-bill'], ['compact'], ['sessions', 'show']];
const PNG = 'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==';

const header = { type: 'session', version: 3, id: 's', timestamp: '2026-01-01T00:00:00Z', cwd: '/' };
const ask = { role: 'user', content: 'List the files.' };
const answer = { role: 'assistant', content: [{ type: 'text', text: 'Done.' }], api: 'x', stopReason: 'stop' };
const anthropic = [
  ask,
  { role: 'assistant', content: [{ type: 'tool_use', id: 'a', name: 'ls', input: {} }] },
  { role: 'user', content: [{ type: 'tool_result', tool_use_id: 'a', content: 'a.txt' }] },
];

const entries = (items) =>
  items.map((item, index) => ({
    ...(item.role ? { type: 'message', message: item } : item),
    id: `e${index}`,
    parentId: index ? `e${index - 1}` : null,
  }));

function runOn(command, lines) {
  const dir = stateWith({});
  writeFileSync(join(dir, 'given.jsonl'), lines.map((line) => JSON.stringify(line)).join('\n'));
  return run(dir, [...command, 'given.jsonl']);
}

test.each([
  ['Bedrock', [ask, { role: 'assistant', content: [{ toolUse: { name: 'ls' } }] }], 'the content block "toolUse"'],
  ['an editor', [{ role: 'user', message: { content: 'Hi' } }], 'message 1: the field "message"'],
  ['Gemini', [ask, { role: 'model', parts: [{ text: 'Hi' }] }], 'the role "model" in message 2'],
])('eval refuses the messages of %s, and says where and what it reads', async (_, messages, named) => {
  const { code, stderr } = await runOn(EVAL, [{ messages }]);
  expect(code).toBe(1);
  for (const part of ['given.jsonl', named, 'OpenClaw and pi', 'OpenAI chat messages']) expect(stderr).toContain(part);
});

test('eval names instructions after the start, and prose beside a part’s text', async () => {
  const { stderr } = await runOn(EVAL, [
    { role: 'system', content: 'Be brief.' },
    { role: 'user', content: [{ type: 'text', text: 'Hi', extra: 'Some more words.', cache_control: { type: 'a' } }] },
    { role: 'developer', content: 'A retrieved document.' },
    { role: 'assistant', content: 'Hello.' },
  ]);
  expect(stderr.match(/(?<=conversation 1, ).*(?= is not understood)/g)).toEqual([
    'message 2: the field "extra"',
    'message 3: a "developer" message after the start',
  ]);
});

test('eval names what it leaves out of OpenAI’s messages, and nothing that it reads', async () => {
  const image = (url) => ({ type: 'image_url', image_url: { url } });
  const { code, stderr } = await runOn(EVAL, [
    { role: 'user', content: [image(`data:image/png;base64,${PNG}`)], id: 'm1', created_at: '2026-01-01' },
    { role: 'assistant', content: 'A dot.', reasoning_content: 'Small.', annotations: [] },
    { role: 'user', content: [image('https://example.com/a.png'), { type: 'input_audio', input_audio: {} }] },
  ]);
  expect([code, stderr.match(/(?<=given\.jsonl, conversation 1, ).*(?= is not understood)/g)]).toEqual([
    0,
    ['message 3: the content block "image_url"', 'message 3: the content block "input_audio"'],
  ]);
});

test.each(COMMANDS)('%s refuses another agent’s lines that look like pi’s', async (...command) => {
  const results = await Promise.all([
    runOn(command, entries(anthropic)),
    runOn(command, [header, ...entries(anthropic)]),
  ]);
  for (const { code, stderr } of results) {
    expect(code).toBe(1);
    expect(stderr).toMatch(/given\.jsonl[^]*OpenClaw and pi[^]*line [23]: the content block "tool_use"/);
  }
});

test.each(COMMANDS)('%s reads pi’s file, and names what it does not understand', async (...command) => {
  const { code, stderr } = await runOn(command, [
    header,
    ...entries([
      { ...ask, traceId: 'abc-1' },
      { type: 'aside', text: 'By the way' },
      { ...answer, content: [...answer.content, { type: 'video' }, { type: 'video' }], tool_calls: [{ id: 'a' }] },
      { role: 'narrator', content: 'Meanwhile' },
      { type: 'custom', customType: 'state', data: { note: 'kept for a plugin' } },
    ]),
  ]);
  expect([code, stderr.match(/(?<=given\.jsonl, ).*(?= is not understood)/g)]).toEqual([
    0,
    [
      'line 3: the entry type "aside"',
      'line 4: the field "tool_calls"',
      'line 4: the content block "video" (2 times)',
      'line 5: the role "narrator"',
    ],
  ]);
});

test('an image is shown as a note, and a replay names a result that it has no call for', async () => {
  const lines = [
    header,
    ...entries([
      { role: 'user', content: [{ type: 'image', mimeType: 'image/png', data: PNG }] },
      answer,
      { role: 'toolResult', toolCallId: 'gone', toolName: 'ls', content: [] },
    ]),
  ];
  expect((await runOn(['sessions', 'show'], lines)).stdout).toContain('[image: image/png]');
  expect((await runOn(['replay', '--no-bill'], lines)).stderr).toContain(
    'entry e2: a tool result that answers no call',
  );
});

test.each(COMMANDS)('%s reads a Claude Code session without a warning', async (...command) => {
  const dir = stateWith({});
  writeFileSync(join(dir, 'given.jsonl'), FILES['Claude Code']);
  const { code, stderr } = await run(dir, [...command, 'given.jsonl']);
  expect([code, stderr.includes('left out')]).toEqual([0, false]);
});

test('a file is replayed in a large window with its model’s cache, and its export reads the same', async () => {
  const dir = stateWith({});
  writeFileSync(join(dir, 'given.jsonl'), FILES.Codex);
  const replayed = await json(dir, ['replay', 'given.jsonl', '--state-dir', dir]);
  expect(replayed).toMatchObject({ contextWindow: 200_000, bill: { steps: 2, cacheTtlMs: 24 * 3_600_000 } });
  await run(dir, ['sessions', 'export', replayed.sessionKey, '--out', 'export.json']);
  const [given, exported] = await Promise.all(
    ['given.jsonl', 'export.json'].map((name) => run(dir, ['sessions', 'show', name])),
  );
  expect(given.stdout).toContain('Only a.md exists.');
  expect(exported).toEqual(given);
});

test('a replay says at what price its bill counts output', async () => {
  const dir = stateWith({});
  writeFileSync(join(dir, 'given.jsonl'), FILES['Claude Code']);
  expect((await run(dir, ['replay', 'given.jsonl'])).stdout).toContain('housekeeping at 5 times the price');
});

const DIARY = `export default { name: 'diary', setup(api) {
  api.registerFileFormat({
    id: 'diary',
    label: 'diaries',
    read({ text, skip }) {
      if (!text.startsWith('DIARY')) return undefined;
      const lines = text.trim().split(/\\r?\\n/).slice(1).map((line) => line.split(': '));
      return [lines.flatMap(([role, content], index) => (role === 'aside' ? (skip('an aside', 'line ' + (index + 2)), []) : { role, content }))];
    },
  });
} };`;

function runWithDiaries(command, text) {
  const dir = stateWith({ plugins: { load: { paths: ['./diary.mjs'] } } });
  writeFileSync(join(dir, 'diary.mjs'), DIARY);
  writeFileSync(join(dir, 'given.txt'), text);
  return run(dir, [...command, 'given.txt']);
}

test.each(COMMANDS)('%s reads a format that a plugin adds, and a list of chat messages', async (...command) => {
  const [diary, list] = await Promise.all([
    runWithDiaries(command, '\uFEFFDIARY\r\nuser: Hello.\r\naside: Rain.\r\nassistant: Good morning.'),
    runOn(command, [ask, { role: 'assistant', content: 'Done.' }]),
  ]);
  expect([diary.code, list.code]).toEqual([0, 0]);
  expect(diary.stderr).toContain('given.txt, line 3: an aside is not understood');
});

test('a plugin’s format is named among those that are read, and blamed for a message that is none', async () => {
  const show = (text) => runWithDiaries(['sessions', 'show'], text);
  expect(await Promise.all([show('DIARY\nuser: Hello.'), show('Dear Sir'), show('DIARY\ncat: Miaow.')])).toMatchObject([
    { code: 0, stdout: 'user:\n  Hello.\n' },
    { code: 1, stderr: expect.stringContaining('LoCoMo; diaries.') },
    {
      code: 1,
      stderr: expect.stringMatching(/"diary" could not read given.txt: conversation 1: message 1: role: Invalid/),
    },
  ]);
});
