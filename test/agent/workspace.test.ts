import { existsSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { textOf } from '@threadkeep/transcript';
import { describe, expect, test } from 'vitest';
import { tempDir } from '../support/files.js';
import { boot } from '../support/kernel.js';

const sender = (senderId) => ({ from: { channel: 'sms', senderId } });

/** Has the model make one tool call, and returns the result. */
async function agent(options) {
  let call;
  const app = await boot({
    script: ({ messages }) => (messages.at(-1).role === 'user' ? { toolCalls: [call] } : 'done'),
    ...options,
  });
  const folder = join(app.stateDir, 'workspace');
  mkdirSync(folder);
  const use = async (name, args, message) => {
    call = { name, arguments: args };
    await app.say('go', message);
    const result = app.requests.at(-1).messages.at(-1);
    return { failed: result.isError, text: textOf(result) };
  };
  return { ...app, folder, use };
}

describe('the workspace', () => {
  test('tools write, append, list and read', async () => {
    const { use, folder } = await agent();
    await use('write', { path: 'plans/trip.md', content: 'one\ntwo\n' });
    await use('write', { path: 'plans/trip.md', content: 'three', append: true });
    expect(readFileSync(join(folder, 'plans/trip.md'), 'utf8')).toBe('one\ntwo\nthree');
    expect((await use('list', {})).text).toBe('plans/');
    expect((await use('read', { path: 'plans/trip.md', offset: 2, limit: 1 })).text).toMatch(/^two\n\[1 more lines/);
    expect(await use('read', { path: 'absent' })).toEqual({ failed: true, text: '"absent" does not exist.' });
  });

  test('a name that only starts with two dots is inside', async () => {
    const { use, folder } = await agent();
    await use('write', { path: '..notes/a.md', content: 'kept' });
    expect(readFileSync(join(folder, '..notes/a.md'), 'utf8')).toBe('kept');
  });

  test('no path or link leads outside', async () => {
    const { use, folder } = await agent();
    const outside = tempDir();
    writeFileSync(join(outside, 'secret'), 'hidden');
    symlinkSync(outside, join(folder, 'link'));
    symlinkSync(join(outside, 'new'), join(folder, 'dangling'));
    for (const path of [
      '../threadkeep.json',
      join(outside, 'secret'),
      'link/secret',
      'link/new',
      'dangling',
      '../workspace-work/x',
    ]) {
      expect((await use('read', { path })).failed).toBe(true);
      expect((await use('write', { path, content: 'x' })).failed).toBe(true);
    }
    expect(readFileSync(join(outside, 'secret'), 'utf8')).toBe('hidden');
    expect(existsSync(join(outside, 'new'))).toBe(false);
  });

  test('a workspace that contains the state directory does not expose it', async () => {
    const stateDir = join(tempDir(), 'state');
    mkdirSync(stateDir);
    const { use } = await agent({ stateDir, storage: null, config: { agents: { defaults: { workspace: '..' } } } });
    expect((await use('list', { path: 'state/agents/main/sessions' })).failed).toBe(true);
  });

  test('what one key writes, no other key reads or lists', async () => {
    const { use } = await agent();
    await use('write', { path: 'MEMORY.md', content: 'owner' });
    await use('write', { path: 'diary.md', content: 'owner' });
    await use('write', { path: 'code.txt', content: '4471' }, sender('111'));
    expect((await use('read', { path: 'code.txt' }, sender('111'))).text).toBe('4471');
    for (const path of ['code.txt', 'diary.md', '../../diary.md', '../../MEMORY.md']) {
      expect((await use('read', { path }, sender('222'))).failed).toBe(true);
    }
    expect((await use('list', { path: '..' }, sender('222'))).failed).toBe(true);
    expect((await use('list', { path: 'memory' })).text).toBe('[empty]');
    expect((await use('read', { path: 'MEMORY.md' }, { sessionKey: 'side', owner: true })).failed).toBe(true);
    expect((await use('read', { path: 'diary.md' }, { sessionKey: 'side', owner: true })).text).toBe('owner');
  });

  test('a turn that the owner starts in another’s session has only that session’s reach', async () => {
    const { use, folder } = await agent();
    writeFileSync(join(folder, 'pin.txt'), '4242');
    await use('list', {}, { ...sender('1'), sessionKey: 'ticket-1' });
    for (const message of [
      { sessionKey: 'sms:direct:2' },
      { sessionKey: 'ticket-1', system: 'heartbeat' },
      { system: 'hook' },
    ]) {
      expect((await use('read', { path: 'pin.txt' }, message)).failed).toBe(true);
    }
  });

  test('AGENTS.md is in the system prompt, however it was saved', async () => {
    const { use, folder, requests } = await agent();
    writeFileSync(join(folder, 'AGENTS.md'), '\ufeffBe brief.\r\nNever send mail.\r\n');
    await use('list', {});
    expect(requests[0].system).toMatch(/\n\nBe brief\.\nNever send mail\.$/);
  });

  test('a file that is not UTF-8 is refused, so that the agent cannot write it back garbled', async () => {
    const { use, folder, kernel } = await agent();
    writeFileSync(join(folder, 'menu.txt'), 'Café.', 'latin1');
    expect(await use('read', { path: 'menu.txt' })).toEqual({ failed: true, text: expect.stringContaining('utf-8') });
    writeFileSync(join(folder, 'AGENTS.md'), '\ufeffNever send mail.', 'utf16le');
    expect((await kernel.handle({ text: 'Hello' })).error?.message).toMatch(/AGENTS\.md.*utf-8/);
  });

  test.each([
    ['ro', ['read', 'list']],
    ['none', []],
  ])('workspaceAccess %s offers %j', async (workspaceAccess, tools) => {
    const { use, requests } = await agent({ config: { agents: { defaults: { sandbox: { workspaceAccess } } } } });
    expect((await use('write', { path: 'x', content: 'x' })).failed).toBe(true);
    expect(requests[0].tools.map(({ name }) => name).filter((name) => !/^(recall|reminder)/.test(name))).toEqual(tools);
  });
});
