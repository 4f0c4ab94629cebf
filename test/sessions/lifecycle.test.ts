import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { manualClock } from '@threadkeep/testkit';
import { afterEach, describe, expect, test, vi } from 'vitest';
import { boot, MAIN, promptText } from '../support/kernel.js';

afterEach(() => vi.unstubAllEnvs());

/** For each time after the first, whether a message then started a new session. */
async function resets(session, times, message = {}) {
  const { say, clock } = await boot({ config: { session } });
  const ids = [];
  for (const time of times) {
    clock.set(time.includes('T') ? time : `2027-01-05T${time}`);
    ids.push((await say('hi', message)).sessionId);
  }
  return ids.slice(1).map((id, index) => id !== ids[index]);
}

describe('lifecycle', () => {
  test.each(['/new', '/reset'])('%s archives the transcript and keeps the toggles and the model', async (command) => {
    const { say, row, requests, stateDir } = await boot({ storage: null });
    const { sessionId } = await say('the old topic');
    for (const toggle of ['/think high', '/verbose on', '/model other/big']) await say(toggle);
    const reset = await say(command);
    expect(reset.replies).toEqual(['New session started.']);
    expect(reset.sessionId).not.toBe(sessionId);
    expect(await row()).toMatchObject({ thinkingLevel: 'high', verboseLevel: 'on', modelOverride: 'big' });
    expect(await row()).not.toHaveProperty('totalTokens');
    expect(readdirSync(join(stateDir, 'agents/main/sessions'))).toContainEqual(
      expect.stringMatching(`^${sessionId}\\.jsonl\\.reset\\.`),
    );
    await say('next');
    expect(requests[1]).toMatchObject({ model: { id: 'big' }, thinkingLevel: 'high' });
    expect(promptText(requests[1])).not.toContain('old topic');
  });

  test('text after /new is the first message of the new session', async () => {
    const { say, context } = await boot({ config: { session: { resetTriggers: ['Start over'] } } });
    await say('old');
    await say('/new plan a trip');
    expect((await context())[0].content[0].text).toBe('plan a trip');
    await say('start over');
    expect(await context()).toEqual([]);
  });

  const group = { from: { channel: 'Slack', senderId: 'u', group: { id: 'g' } } };
  test.each([
    ['daily at 04:00 by default', {}, ['02:50', '03:30', '04:01', '23:00'], [false, true, false]],
    [
      'idle, when it comes first',
      { reset: { idleMinutes: 30 } },
      ['10:00', '10:25', '10:50', '11:21'],
      [false, false, true],
    ],
    ['daily, when it comes first', { reset: { idleMinutes: 60 } }, ['03:30', '04:05'], [true]],
    ['the legacy idleMinutes alone', { idleMinutes: 30 }, ['03:50', '04:05', '05:00'], [false, true]],
    ['never', { reset: { mode: 'none', idleMinutes: 1 } }, ['03:00', '2028-01-01T12:00'], [false]],
    [
      'by type, field by field',
      { reset: { atHour: 6 }, resetByType: { group: { idleMinutes: 90 } } },
      ['03:50', '05:00', '06:10', '08:00'],
      [false, true, true],
      group,
    ],
    ['not by another type', { resetByType: { direct: { idleMinutes: 1 } } }, ['10:00', '11:00'], [false], group],
    [
      'by channel, replacing the rest',
      { reset: { idleMinutes: 1 }, resetByChannel: { slack: { atHour: 12 } } },
      ['10:00', '11:00', '12:00'],
      [false, true],
      group,
    ],
  ])('resets %s', async (_, session, times, expected, message) => {
    expect(await resets(session, times, message)).toEqual(expected);
  });

  test('a reset hour that the clocks skip, or repeat, comes once', async () => {
    vi.stubEnv('TZ', 'America/New_York');
    const spring = [
      '2027-03-13T02:30-05:00',
      '2027-03-14T01:00-05:00',
      '2027-03-14T03:05-04:00',
      '2027-03-15T01:59-04:00',
    ];
    expect(await resets({ reset: { atHour: 2 } }, spring)).toEqual([false, true, false]);
    const autumn = ['2027-11-06T12:00-04:00', '2027-11-07T01:10-04:00', '2027-11-07T01:10-05:00'];
    expect(await resets({ reset: { atHour: 1 } }, autumn)).toEqual([true, false]);
  });

  test('an old row is judged by its transcript header, never by updatedAt', async () => {
    const clock = manualClock('2027-01-04T22:00');
    const { say, kernel } = await boot({ clock });
    const { sessionId } = await say('hi');
    clock.set('2027-01-05T07:59');
    await kernel.hold(MAIN, (session) =>
      session.commit({ patch: { sessionStartedAt: null, lastInteractionAt: null } }),
    );
    expect((await say('hi')).sessionId).not.toBe(sessionId);
  });

  test('a heartbeat neither resets a session nor keeps it fresh', async () => {
    const clock = manualClock('2027-01-04T22:00');
    const { say, row } = await boot({ clock });
    const { sessionId } = await say('good night');
    const { lastInteractionAt } = await row();
    clock.set('2027-01-05T04:10');
    expect((await say('/new', { system: 'heartbeat' })).sessionId).toBe(sessionId);
    expect(await row()).toMatchObject({ lastInteractionAt, updatedAt: clock.now() });
    clock.set('2027-01-05T08:00');
    const morning = await say('good morning');
    expect(morning.sessionId).not.toBe(sessionId);
    expect(morning.replies).toEqual([expect.stringContaining('daily reset at 04:00'), 'ok']);
  });

  test('a notice reaches the next turn once, unless a reset comes first', async () => {
    const { say, requests } = await boot();
    await say('build 1 finished', { system: 'notice' });
    await say('/status');
    await say('hi');
    await say('build 2 finished', { system: 'notice' });
    await say('/new');
    await say('hi');
    expect(requests.map((request) => promptText(request).match(/build \d/g))).toEqual([['build 1'], null]);
  });
});
