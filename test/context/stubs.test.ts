import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { said } from '../agent/mcp/protocol.js';
import { httpServer } from '../agent/mcp/support.js';
import { words } from '../support/kernel.js';
import { structured } from '../support/summaries.js';
import { ALL_WAYS, converse } from '../support/ways.js';

const FILE = words(900, 'The first draft:');
const calling = (name, args) => ({ toolCalls: [{ name, arguments: args }] });
const summarise = () => structured();

/** Our own turn tells the model and goes on. A caller's loop would run the call, so it gets an error instead. */
async function expectRefusal(way, app, text) {
  if (way !== 'our own turn') return expect(app.say(text)).rejects.toThrow('was not run, because it copies text');
  await app.say(text);
  expect(app.server.requests.at(-1).messages.at(-1).text).toContain('was not run, because it copies text');
}

describe.each(ALL_WAYS)('under %s', (way) => {
  test('a masked argument is absent and never cut short, and a copy of its call does not run', async () => {
    const saved = [];
    const app = await converse(way, {
      summarise,
      contextWindow: 30_000,
      compaction: { provider: 'masking' },
      tools: { save: (args) => (saved.push(args), 'saved'), fetch: () => words(2500) },
      answer({ messages }) {
        const { role, text } = messages.at(-1);
        if (role !== 'user') return 'ok';
        if (text === 'Save it') return calling('save', { path: 'a.txt', edits: [{ content: FILE }] });
        const [first] = messages.flatMap(({ toolCalls }) => toolCalls);
        const stub = /\[Hidden[^\]]*\]/.exec(messages.find(({ toolCalls }) => toolCalls.includes(first)).text)?.[0];
        if (text === 'Fill it in') return calling('save', { path: 'a.txt', edits: [{ content: stub }] });
        return text === 'Again' ? calling(first.name, first.arguments) : calling('fetch', {});
      },
    });
    await app.say('Save it');
    const shownCall = () => app.server.requests.at(-1).messages.flatMap(({ toolCalls }) => toolCalls)[0];
    for (let turn = 0; turn < 12 && shownCall().arguments.edits; turn++) {
      await app.say('Fetch');
      await app.kernel.idle();
    }
    expect(shownCall().arguments).toEqual({ path: 'a.txt' });
    await expectRefusal(way, app, 'Again');
    await expectRefusal(way, app, 'Fill it in');
    expect(saved).toEqual([{ path: 'a.txt', edits: [{ content: FILE }] }]);
  });

  test('a file that was shown in part is not written back with the note in it', async () => {
    const saved = [];
    const app = await converse(way, {
      summarise,
      contextWindow: 16_000,
      tools: { save: (args) => (saved.push(args), 'saved'), fetch: () => words(30_000) },
      answer({ messages }) {
        const { role, text } = messages.at(-1);
        if (role === 'user') return calling('fetch', {});
        return text.includes('characters left out')
          ? calling('save', { content: text.slice(text.indexOf('[') - 200, text.indexOf(']') + 200) })
          : 'ok';
      },
    });
    await expectRefusal(way, app, 'Copy the file');
    expect(saved).toEqual([]);
  });
});

test('a result that an MCP server’s limit has shortened is not written back', async () => {
  const server = await httpServer({ call: () => said(words(41_000)) });
  const saved = [];
  const app = await converse('our own turn', {
    mcp: { servers: { docs: server.config } },
    tools: { save: (args) => (saved.push(args), 'saved') },
    answer({ messages }) {
      const { role, text } = messages.at(-1);
      if (role === 'user') return calling('docs__echo', {});
      return text.length > 100_000 ? calling('save', { content: text.slice(130_000, 140_000) }) : 'ok';
    },
  });
  await expectRefusal('our own turn', app, 'Copy it');
  expect(saved).toEqual([]);
});

test('words like a stub’s that the user gave are saved', async () => {
  const saved = [];
  const content = 'She wrote [12 characters left out to fit the context] on the board.';
  const app = await converse('our own turn', {
    tools: { save: (args) => (saved.push(args), 'saved') },
    answer: ({ messages }) => (messages.at(-1).role === 'user' ? calling('save', { content }) : 'ok'),
  });
  await app.say(content);
  expect(saved).toEqual([{ content }]);
});

test('a long memory file is not overwritten with the part of it that the prompt shows', async () => {
  const app = await converse('our own turn', {
    answer: ({ system, messages }) =>
      messages.at(-1).role === 'user'
        ? calling('write', { path: 'MEMORY.md', content: system.slice(system.indexOf('Facts:')) })
        : 'ok',
  });
  const path = join(app.stateDir, 'workspace/MEMORY.md');
  mkdirSync(join(app.stateDir, 'workspace'), { recursive: true });
  writeFileSync(path, words(9000, 'Facts:'));
  await expectRefusal('our own turn', app, 'Tidy your memory');
  expect(readFileSync(path, 'utf8')).toBe(words(9000, 'Facts:'));
});

test('a long request that a summary quotes in part is not saved as if it were whole', async () => {
  const saved = [];
  const app = await converse('our own turn', {
    summarise,
    tools: { save: (args) => (saved.push(args), 'saved') },
    answer: ({ messages }) =>
      messages.at(-1).text.endsWith('Save it')
        ? calling('save', { content: /<user>\n(.*)\n<\/user>/s.exec(messages[0].text)[1] })
        : 'ok',
  });
  for (const text of [words(9000, 'My essay:'), '/compact']) await app.say(text);
  await expectRefusal('our own turn', app, 'Save it');
  expect(saved).toEqual([]);
});

test('the first part of a long file is not written back over the file', async () => {
  const app = await converse('our own turn', {
    answer({ messages }) {
      const { role, text } = messages.at(-1);
      if (role === 'user') return calling('read', { path: 'list.txt', limit: 2 });
      return text.startsWith('one') ? calling('write', { path: 'list.txt', content: text }) : 'ok';
    },
  });
  const path = join(app.stateDir, 'workspace/list.txt');
  mkdirSync(join(app.stateDir, 'workspace'), { recursive: true });
  writeFileSync(path, 'one\ntwo\nthree');
  await expectRefusal('our own turn', app, 'Tidy the list');
  expect(readFileSync(path, 'utf8')).toBe('one\ntwo\nthree');
});

test('a user’s brackets that a summary has kept are saved', async () => {
  const saved = [];
  const content = 'Invoice 4471 from Acme [payment cleared], as the letter […] says, with [one line left out].';
  const app = await converse('our own turn', {
    summarise: () => structured(content),
    tools: { save: (args) => (saved.push(args), 'saved') },
    answer: ({ messages }) => (messages.at(-1).text.endsWith('Save it') ? calling('save', { content }) : 'ok'),
  });
  for (const text of [content, words(3000), '/compact', 'Save it']) await app.say(text);
  expect([await app.compactions(), saved]).toEqual([1, [{ content }]]);
});
