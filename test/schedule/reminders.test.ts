import { manualClock } from '@threadkeep/testkit';
import { describe, expect, test } from 'vitest';
import { serve } from '../channels/telegram-support.js';
import { tempDir } from '../support/files.js';
import { gate, promptText, until } from '../support/kernel.js';
import { assistant, caller, MINUTE } from './support.js';

const direct = (text) => ({ from: 111, text });
const tool = (args) => `call reminder ${JSON.stringify(args)}`;
const set = (when, text = 'Tea') => tool({ action: 'set', when, text });
const idIn = (answer) => /id (\w+)/.exec(answer)[1];
const inGroup = (senderId) => ({ from: { channel: 'sms', senderId, group: { id: 'g' }, threadId: '4' } });

describe('reminders', () => {
  test('one that is set over Telegram arrives once, across restarts, and the answer to it is understood', async () => {
    const common = { script: caller, storage: null, stateDir: tempDir(), clock: manualClock('2027-01-05T12:00:00Z') };
    const first = await serve(common);
    const { bot, clock } = first;
    await first.tell(direct(set('1m', 'Take the *tea* out. /new')));
    await first.kernel.close();
    clock.advance(MINUTE);
    const second = await serve({ ...common, bot });
    await until(() => expect(bot.sent).toHaveLength(2));
    await second.kernel.close();
    const third = await serve({ ...common, bot });
    await third.tell(direct('Done, thanks'));
    expect(bot.sent.slice(1).map(({ text }) => text)).toEqual([
      expect.stringMatching(/^Reminder: Take the .*\/new$/),
      'ok',
    ]);
    expect(second.requests).toEqual([]);
    expect(promptText(third.requests[0])).toMatch(/Reminder, sent[^\n]*tea[^\n]*\nDone, thanks$/);
    expect((await third.call('cron.list')).jobs).toEqual([]);
  });

  test('one passes a turn that hangs, and the model is shown it afterwards', async () => {
    const held = gate();
    const script = (request) => (promptText(request).endsWith('slow') ? held.opened : caller(request));
    const { ask, accept, clock, line, requests } = await assistant({ script });
    await ask(set('1m'));
    await accept('slow');
    clock.advance(MINUTE);
    await until(() => expect(line.texts().at(-1)).toBe('Reminder: Tea'));
    held.open('At last.');
    await ask('Thanks');
    expect(promptText(requests.at(-1)).match(/At last|Reminder[^\n]*Tea|sent this/g)).toEqual([
      'At last',
      expect.stringContaining('Tea'),
    ]);
  });

  test('times are read in the user’s zone, and a wrong one is explained', async () => {
    const { ask } = await assistant({ config: { agents: { defaults: { userTimezone: 'Europe/Paris' } } } });
    for (const [when, expected] of [
      ['in 10 minutes', 'Tue 2027-01-05 13:10 UTC+01:00'],
      ['1 hour 30 min', 'Tue 2027-01-05 14:30'],
      ['2027-07-01 09:00', 'Thu 2027-07-01 09:00 UTC+02:00'],
      ['2027-07-02T09:00:00Z', 'Fri 2027-07-02 11:00'],
      ['8:15', 'Wed 2027-01-06 08:15'],
      ['0 9 * * 1', 'Mon 2027-01-11 09:00 UTC+01:00, repeating'],
      ['0 9 * * 1,5', 'Set:'],
      ['0 9 * * 5', 'Set:'],
      ['10m', 'Already set'],
      ['1M', 'Give "when"'],
      ['2027-02-30T10:00:00Z', 'Give "when"'],
      ['25:00', 'Give "when"'],
      ['2027-01-05 12:59', 'in the past'],
      ['2027-02-30 09:00', 'Give "when"'],
      ['* * * * *', 'at most every 15 minutes'],
      ['2 months', 'Give "when"'],
      ['10', 'Give "when"'],
      ['9999d', 'ten years'],
    ])
      expect([when, await ask(set(when))]).toEqual([when, expect.stringContaining(expected)]);
  });

  test('they reach only the conversation that set them, which has a limit', async () => {
    const { ask, line, clock, kernel } = await assistant();
    const [adas, bobs] = [idIn(await ask(set('1h', 'Secret'))), idIn(await ask(set('1m', 'Meet'), inGroup('bob')))];
    const eve = { senderId: 'eve' };
    expect(await ask(tool({ action: 'list' }), eve)).toBe('There are none.');
    expect(await ask(tool({ action: 'cancel', id: adas }), eve)).toContain('no such reminder');
    expect(await ask(tool({ action: 'cancel', id: bobs }), inGroup('eve'))).toContain('Someone else');
    const hook = await kernel.handle({ text: tool({ action: 'list' }), sessionKey: 'main', system: 'hook' });
    expect(hook.replies).toEqual([expect.stringContaining('from outside')]);
    for (let count = 1; count <= 25; count++) await ask(set(`${count}d`), eve);
    expect(await ask(set('26d'), eve)).toContain('the limit');
    expect(await ask(tool({ action: 'cancel', id: adas }))).toContain('Cancelled');

    line.received.length = 0;
    clock.advance(61 * MINUTE);
    await until(() =>
      expect(line.received).toMatchObject([{ text: 'Reminder: Meet', to: { group: { id: 'g' }, threadId: '4' } }]),
    );
  });
});
