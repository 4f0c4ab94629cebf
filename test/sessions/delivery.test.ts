import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { boot, plugin } from '../support/kernel.js';

const stranger = { from: { channel: 'discord', senderId: '5' } };

/** Everything that a stream puts before the user, drafts included. */
async function stream(app, chunks, message) {
  app.next = { chunks };
  app.deliveries.length = 0;
  const { replies } = await app.say('go', message);
  return { replies, shown: app.deliveries.map(({ text }) => text) };
}

async function streaming() {
  const app = await boot({ script: () => app.next });
  return app;
}

const SILENT = [
  'NO_REPLY',
  ' \nno_reply ',
  'NO_REPLY and then some notes',
  '**NO_REPLY**',
  '_NO_REPLY_',
  '`NO_REPLY`',
  '```text\nNO_REPLY\n```',
  'NO_REPLY.',
  '{"action":"NO_REPLY"}',
  '{ "action": "NO_REPLY" }',
  'NO_REPLY NO_REPLY',
  'NO_REPLYNO_REPLY',
  '<think>hm</think>NO_REPLY',
  '<think>a\nb</think>\n\nNo_Reply',
];
const SPOKEN = [
  'NO',
  'No, thanks.',
  'NOTE: rain',
  'NO_REPLYING is a word',
  'no_reply@example.com wrote to you',
  'no_reply+billing@example.com',
  'no_reply.example.com is down',
  'Answer NO_REPLY to stay quiet.',
  'The token is NO_REPLY',
  'First line.\nNo',
  '{"action":"send"}',
  '**',
  '<think>hm</think>Yes',
];

describe('silent replies', () => {
  test('drafts wait while the stream could become the token', async () => {
    const app = await streaming();
    expect(await stream(app, ['N', 'O', '_', 'REPLY'])).toEqual({ replies: [], shown: [] });
    expect(await stream(app, ['NO', 'TE: rain'])).toEqual({
      replies: ['NOTE: rain'],
      shown: ['NOTE: rain', 'NOTE: rain'],
    });
    expect(await stream(app, ['NO'])).toEqual({ replies: ['NO'], shown: ['NO'] });
  });

  test('however it is chunked, silence shows nothing and all other text arrives whole', async () => {
    const app = await streaming();
    for (const text of [...SILENT, ...SPOKEN]) {
      const cuts = fc.sample(fc.uniqueArray(fc.integer({ min: 1, max: text.length })), { seed: 2, numRuns: 4 });
      for (const points of [...cuts, Array.from(text, (_, index) => index + 1)]) {
        const ends = [0, ...points.sort((a, b) => a - b), text.length];
        const { replies, shown } = await stream(
          app,
          ends.slice(1).map((end, index) => text.slice(ends[index], end)),
        );
        if (SILENT.includes(text)) expect(shown, text).toEqual([]);
        else expect(replies).toEqual([text]);
      }
    }
  });

  test('a closing token is dropped from a direct answer, and silences a background one', async () => {
    const app = await streaming();
    const chunks = Array.from('Invoice sent.\nNO_REPLY');
    const direct = await stream(app, chunks);
    expect(direct.replies).toEqual(['Invoice sent.']);
    expect(direct.shown.filter((text) => !'Invoice sent.'.startsWith(text.trim()))).toEqual([]);
    expect((await stream(app, chunks, { system: 'cron' })).shown).toEqual([]);
    expect((await stream(app, ['Report ready.'], { system: 'cron' })).shown).toEqual(['Report ready.']);
  });

  test('text before a tool call is delivered once, though the turn ends silently', async () => {
    const { say } = await boot({ script: [{ text: 'Total: 42', toolCalls: [{ name: 'list' }] }, 'NO_REPLY'] });
    expect((await say('sum')).replies).toEqual(['Total: 42']);
  });

  test('a silent turn delivers nothing, even without the delivery plugin', async () => {
    const { say, deliveries, context } = await boot({ without: ['delivery'] });
    await say('tidy up', { silent: true });
    expect(deliveries).toEqual([]);
    expect(await context()).toHaveLength(2);
  });

  test.each([
    ['throws', () => Promise.reject(new Error('boom'))],
    ['returns false', () => false],
    ['withholds', () => ({ withheld: 'no' })],
  ])('when a filter %s, no later filter brings the message back', async (_, filter) => {
    const filters = plugin('filters', (api) => {
      api.on('filterDelivery', filter);
      api.on('filterDelivery', () => ({ kind: 'reply', text: 'revived' }));
    });
    const { say, deliveries } = await boot({ extra: [filters] });
    expect((await say('hi')).replies).toEqual([]);
    expect(deliveries).toEqual([]);
  });

  test('the caller learns what a channel failed to send, and the user that an answer was cut off', async () => {
    const { send } = await boot({ script: ['Hello', { text: 'Half a sen', stopReason: 'length' }] });
    const failed = await send('hi', {}, { deliver: () => Promise.reject(new Error('down')) });
    expect(failed).toMatchObject({ replies: [], undelivered: [{ kind: 'reply', text: 'Hello' }] });
    expect((await send('hi')).replies).toEqual(['Half a sen', expect.stringContaining('cut off')]);
  });

  test('only the owner reads why a turn failed', async () => {
    const { say, deliveries } = await boot({ script: () => Promise.reject(new Error('10.0.0.7 refused')) });
    await say('hi');
    await say('hi', stranger);
    expect(deliveries.map(({ kind, text }) => [kind, text.includes('10.0.0.7')])).toEqual([
      ['error', true],
      ['error', false],
    ]);
  });
});

describe('the send policy', () => {
  const deny = (match) => ({ action: 'deny', match });
  test.each([
    [{ rules: [deny({ channel: 'Discord', chatType: 'dm' })] }, false],
    [{ rules: [deny({ channel: 'discord', chatType: 'group' })] }, true],
    [{ rules: [deny({ keyPrefix: 'discord:' })] }, false],
    [{ rules: [deny({ rawKeyPrefix: 'discord:' })] }, true],
    [{ rules: [{ action: 'allow' }, deny({ rawKeyPrefix: 'agent:main:discord' })] }, false],
    [{ default: 'deny', rules: [{ action: 'allow', match: { channel: 'discord' } }] }, true],
    [{ default: 'deny' }, false],
  ])('%j sends: %s', async (sendPolicy, sends) => {
    const { say, deliveries } = await boot({ config: { session: { sendPolicy } } });
    await say('hi', stranger);
    expect(deliveries.length > 0).toBe(sends);
  });

  test('the row overrides the rules, and only the owner changes it', async () => {
    const { say } = await boot({ config: { session: { sendPolicy: { default: 'deny' } } } });
    const replies = async (...args) => (await say(...args)).replies;
    expect(await replies('hi')).toEqual([]);
    expect(await replies('/send on')).toEqual(['Send policy set to on.']);
    expect(await replies('hi')).toEqual(['ok']);
    await replies('/send inherit');
    expect(await replies('hi')).toEqual([]);
    await replies('/send on', stranger);
    expect(await replies('hi', stranger)).toEqual([]);
  });
});
