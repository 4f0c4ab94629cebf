import { describe, expect, test } from 'vitest';
import { boot } from '../support/kernel.js';

const stranger = { from: { channel: 'irc', senderId: 'eve' } };

describe('V chat commands', () => {
  test('/help lists them all, and none calls the model or enters the context', async () => {
    const { say, requests, context } = await boot();
    const [help] = (await say('/help')).replies;
    for (const name of 'status new reset compact stop model think verbose reasoning elevated send help'.split(' ')) {
      expect(help).toMatch(new RegExp(`^/${name}\\b`, 'm'));
      expect(await say(`/${name.toUpperCase()}`)).toMatchObject({ status: 'handled', replies: [expect.any(String)] });
    }
    expect([requests, await context()]).toEqual([[], []]);
  });

  test('/status gives the key, id, model, context, compactions and flush', async () => {
    const { say } = await boot({ script: [{ text: 'ok', usage: { input: 1000, cacheRead: 200, output: 34 } }] });
    const { sessionId } = await say('hi');
    const [status] = (await say('/status')).replies;
    for (const part of [
      'agent:main:main',
      sessionId,
      'scripted/model',
      '1,234 of 200,000 tokens (1%)',
      'Compactions: 0',
      'flush: not yet',
    ])
      expect(status).toContain(part);
  });

  test('a path or an unknown command goes to the model', async () => {
    const { say } = await boot();
    for (const text of ['/status/page is down', '/shrug', 'try /new'])
      expect((await say(text)).replies).toEqual(['ok']);
  });

  test('a wrong level changes nothing and lists the choices', async () => {
    const { say, row } = await boot();
    expect((await say('/think harder')).replies[0]).toContain('minimal, low');
    expect(await row()).not.toHaveProperty('thinkingLevel');
  });

  test('a stranger changes neither elevation nor to a model that is not configured', async () => {
    const { say, row } = await boot();
    await say('/elevated full', stranger);
    const { sessionKey } = await say('/model costly/giant', stranger);
    expect(Object.keys(await row(sessionKey)).filter((field) => /elevated|Override/.test(field))).toEqual([]);
    await say('/elevated full');
    await say('/model costly/giant');
    expect(await row()).toMatchObject({ elevatedLevel: 'full', modelOverride: 'giant' });
    await say('/model default');
    expect(await row()).not.toHaveProperty('modelOverride');
  });
});
