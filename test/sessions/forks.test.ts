import { manualClock } from '@threadkeep/testkit';
import { textOf } from '@threadkeep/transcript';
import { describe, expect, test } from 'vitest';
import { configFor, json, modelServer, run, stateWith } from '../support/cli.js';
import { boot, promptText, words } from '../support/kernel.js';
import { longTest } from '../support/sweeps.js';

const inGroup = (threadId) => ({ from: { channel: 'slack', senderId: 'u', group: { id: 'C1' }, threadId } });

describe('forks', () => {
  test('a thread starts from its parent’s branch, and then goes its own way', async () => {
    const { say, requests, kernel, row } = await boot({ storage: null });
    const parent = await say('the parent’s topic', inGroup());
    const { sessionKey } = await say('in the thread', inGroup('171.5'));
    await say('back outside', inGroup());
    expect(
      requests.map((request) => ['parent’s topic', 'in the thread'].map((text) => promptText(request).includes(text))),
    ).toEqual([
      [true, false],
      [true, true],
      [true, false],
    ]);
    expect((await kernel.read(sessionKey)).header.parentSession).toBe((await row(parent.sessionKey)).sessionFile);
  });

  test.each([
    [100, true],
    [20_000, false],
  ])('a sub-agent on a small model forks a parent of %i tokens: %s', async (size, forks) => {
    const [large, small] = await Promise.all([modelServer(), modelServer({ contextWindow: 16_000 })]);
    const agents = { defaults: { model: 'large/test' }, list: [{ id: 'main' }, { id: 'helper', model: 'small/test' }] };
    const { say } = await boot({
      script: null,
      config: { models: { providers: { large: large.providerConfig, small: small.providerConfig } }, agents },
    });
    await say(words(size, 'background'));
    await say('sum it up', { sessionKey: 'agent:helper:subagent:1', parentSessionKey: 'agent:main:main', owner: true });
    expect(small.requests.map(({ messages }) => messages[0].text.startsWith('background'))).toEqual([forks]);
  });

  test('a stranger cannot name a parent', async () => {
    const { say, requests } = await boot();
    await say('door code 4471');
    await say('hi', { from: { channel: 'sms', senderId: '9' }, sessionKey: 'x', parentSessionKey: 'main' });
    expect(promptText(requests[1])).not.toContain('4471');
  });
});

describe('earlier conversations', () => {
  test('after the daily reset the user is told, and can list and resume what came before', async () => {
    const clock = manualClock('2027-01-05T03:30');
    const { say, context } = await boot({ clock, storage: null });
    const { sessionId } = await say('late-night idea');
    clock.set('2027-01-05T04:01');
    expect((await say('go on')).replies[0]).toMatch(/^New session started .*\/resume/);
    expect((await say('/history')).replies[0].split('\n')).toEqual([
      expect.stringContaining('(current) go on'),
      expect.stringMatching(`^${sessionId.slice(0, 8)} .*late-night idea`),
    ]);
    await say('/resume');
    expect((await say('and then?')).replies).toEqual(['ok']);
    expect((await context()).map(textOf)).toEqual(['late-night idea', 'ok', 'and then?', 'ok']);
    expect((await say(`/resume ${sessionId}`, { from: { channel: 'sms', senderId: '9' } })).replies[0]).toMatch(
      /no earlier conversation/,
    );
  });

  longTest('the CLI lists, reads and resumes them', async () => {
    const dir = stateWith(configFor(await modelServer()));
    await run(dir, ['chat'], { input: 'first\n/new\nsecond\n/new\nthird\n' });
    const { conversations } = await json(dir, ['sessions', 'history', 'main']);
    expect(conversations.map(({ preview }) => preview)).toEqual(['third', 'second', 'first']);
    const read = async (...flags) => (await json(dir, ['sessions', 'show', 'main', ...flags])).messages.map(textOf);
    expect(await read('--id', conversations[1].sessionId)).toEqual(['second', 'ok']);
    await json(dir, ['sessions', 'resume', 'main', conversations[2].sessionId]);
    expect(await read()).toEqual(['first', 'ok']);
  });
});
