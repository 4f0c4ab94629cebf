import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { manualClock } from '@threadkeep/testkit';
import { describe, expect, test } from 'vitest';
import { caller, MINUTE, OWNER } from '../schedule/support.js';
import { configFor, modelServer } from '../support/cli.js';
import { boot, promptText } from '../support/kernel.js';

const NAMES = ['AGENTS', 'SOUL', 'IDENTITY', 'USER', 'TOOLS', 'MEMORY'];
const PUBLIC = NAMES.slice(0, 3);
const sms = (senderId, group) => ({ from: { channel: 'sms', senderId, group } });

async function withFiles(files, options) {
  const app = await boot({ without: ['recall'], ...options });
  const save = (name, content) => {
    mkdirSync(dirname(join(app.stateDir, name)), { recursive: true });
    writeFileSync(join(app.stateDir, name), content);
  };
  for (const [name, content] of Object.entries(files)) save(name.includes('/') ? name : `workspace/${name}`, content);
  return { ...app, save };
}
const marked = Object.fromEntries(NAMES.map((name) => [`${name}.md`, `\ufeff<<${name}>>\r\n`]));
const marksIn = (request) => [...promptText(request).matchAll(/<<([\w-]+)>>/g)].map((match) => match[1]);

test('the model is told the user’s date and time, and earlier requests stay as they were', async () => {
  const server = await modelServer();
  const defaults = { model: 'double/test', userTimezone: 'America/St_Johns' };
  const config = configFor(server, { agents: { defaults }, session: { reset: { mode: 'none' } } });
  const { say, clock } = await boot({ script: null, config, clock: manualClock('2027-03-14T03:00:00Z') });
  await say('What day is it?');
  clock.advance(12 * 60 * MINUTE);
  await say('And now?', { quoted: 'A quote.' });
  const [first, second] = server.requests.map(({ body }) => body.messages);
  expect(JSON.stringify(first.at(-1))).toContain('[Sat 2027-03-13 23:30 UTC-03:30]\\nWhat day is it?');
  expect(JSON.stringify(second.at(-1))).toContain('[Sun 2027-03-14 12:30 UTC-02:30]\\nA quote.');
  expect(second.slice(0, first.length)).toEqual(first);
});

describe('the workspace’s files', () => {
  const perPeer = { session: { dmScope: 'per-channel-peer' } };
  test.each([
    ['the owner', {}, {}, NAMES],
    ['the owner’s own chat', sms('ada'), perPeer, NAMES],
    ['a session of the owner’s', { sessionKey: 'side', owner: true }, {}, NAMES.slice(0, 5)],
    ['a topic of that chat', { from: { ...sms('ada').from, threadId: '4' } }, {}, NAMES],
    ['a thread of a group', { from: { ...sms('ada', { id: 'g' }).from, threadId: '4' } }, {}, PUBLIC],
    ['a stranger', sms('bob'), perPeer, PUBLIC],
    ['the owner in a group', sms('ada', { id: 'g' }), {}, PUBLIC],
    ['a webhook in the main session', { sessionKey: 'main', system: 'hook' }, {}, PUBLIC],
    ['a session that a caller names', { sessionKey: 'sms:direct:ada' }, {}, PUBLIC],
    ['a sub-agent', { sessionKey: 'subagent:1', owner: true }, {}, ['AGENTS']],
    ['no access', {}, { agents: { defaults: { sandbox: { workspaceAccess: 'none' } } } }, PUBLIC],
    ['a light turn', { lightContext: true }, {}, []],
    ['contextInjection', {}, { agents: { entries: { main: { contextInjection: 'never' } } } }, []],
  ])('%s', async (_who, message, config, expected) => {
    const { say, requests } = await withFiles(marked, { config: { ...OWNER, ...config } });
    await say('hi', message);
    expect(marksIn(requests[0])).toEqual(expected);
  });

  test.each([
    [200_000, 'word ', 42_000],
    [8000, 'word ', 6000],
    [8000, '漢字です。', 2800],
  ])('huge ones share a budget in a window of %i, and keep both ends', async (window, word, chars) => {
    const huge = (name) => `<<${name}-start>>${word.repeat(50_000)}<<${name}-end>>`;
    const files = { 'SOUL.md': huge('soul'), 'USER.md': '<<user>>', 'MEMORY.md': huge('memory') };
    const { say, requests } = await withFiles(files, { window });
    expect((await say('hi')).replies).toEqual(['ok']);
    expect(marksIn(requests[0])).toEqual(['soul-start', 'soul-end', 'user', 'memory-start', 'memory-end']);
    expect(requests[0].system.length).toBeLessThan(chars);
  });

  test('one that cannot be read is named, and stops nothing', async () => {
    const { say, logs } = await withFiles({ 'MEMORY.md': Buffer.from('\ufeffhello', 'utf16le') });
    expect([(await say('hi')).replies, logs]).toEqual([['ok'], [expect.stringContaining('MEMORY.md')]]);
  });

  test('the agent’s own edit leaves the cached prompt alone until a reset, and anyone else’s shows at once', async () => {
    const { say, requests, save } = await withFiles(
      { 'MEMORY.md': '<<old>>' },
      { script: caller, without: ['memory-flush'] },
    );
    const system = async () => (await say('hi'), requests.at(-1).system);
    for (const content of ['<<first>>', '<<second>>'])
      await say(`call write ${JSON.stringify({ path: 'MEMORY.md', content })}`);
    expect(await system()).toBe(requests[0].system);
    await say('/new');
    expect(await system()).toContain('<<second>>');
    await say('call write {"path":"MEMORY.md","content":"<<third>>"}');
    save('workspace/MEMORY.md', '<<by-hand>>');
    expect(await system()).toContain('<<by-hand>>');
  });

  test('after /new, the notes come under OpenClaw’s names too, also without the flush, and for their own key alone', async () => {
    const notes = ['2027-01-01', '2027-01-04-trip', '2027-01-05', '2027-01-05-0930'];
    const files = Object.fromEntries(notes.map((name) => [`workspace/memory/${name}.md`, `<<${name}>>`]));
    const config = { agents: { defaults: { compaction: { memoryFlush: { enabled: false } } } } };
    const { say, requests } = await withFiles(files, { config });
    await say('/new');
    await say('The door is open.', { system: 'notice' });
    await say('hi');
    await say('hi', sms('bob'));
    expect(requests.map(marksIn)).toEqual([notes.slice(1), []]);
  });

  test.each([
    [{}, { main: 'workspace', work: 'workspace-work' }],
    [{ defaults: { workspace: 'all' } }, { main: 'all', work: 'all/work' }],
    [{ ownership: 'explicit' }, { main: 'workspace-main', work: 'workspace-work' }],
  ])('agents.entries with %j have OpenClaw’s folders', async (agents, folders) => {
    const files = Object.fromEntries(Object.entries(folders).map(([id, folder]) => [`${folder}/SOUL.md`, `<<${id}>>`]));
    const { say, requests } = await withFiles(files, {
      config: { agents: { ...agents, entries: { main: {}, work: {} } } },
    });
    await say('hi');
    await say('hi', { agentId: 'work' });
    expect(requests.map(marksIn)).toEqual([['main'], ['work']]);
  });
});
