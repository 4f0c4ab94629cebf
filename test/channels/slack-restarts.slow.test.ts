import { describe, expect, test } from 'vitest';
import { boot, gate, until } from '../support/kernel.js';
import { gatewayFor, served } from '../support/slack.js';

/** Stops a gateway, lets `meanwhile` write, has Slack give up its events, and starts another. */
async function afterOutage(context, { kernel, slack, section, storage }, meanwhile, options = {}) {
  await kernel.idle();
  await kernel.close();
  meanwhile();
  slack.giveUp();
  return gatewayFor(context, section, { storage, ...options });
}

describe.concurrent('Slack, after the gateway was down', () => {
  test('answers what it missed once and in order, in direct chats, channels and threads', async (context) => {
    const app = await served(context);
    const { slack, bob, general: channel, bot, say, hears, texts } = app;
    const [joined, other] = ['One', 'Two'].map((text) => say(text, { channel }));
    say(`${bot} join`, { channel, thread: joined });
    await hears('re join');
    const second = await afterOutage(context, app, () => {
      say('first');
      say('edited', { fields: { edited: { ts: '1.0' } } });
      slack.receive({ user: bob.id, text: 'stranger' });
      say(`${bot} unlisted`, { channel: slack.addChannel('random') });
      say('chatter', { channel });
      say(`${bot} top`, { channel });
      say('follow-up', { channel, thread: joined, fields: { subtype: 'thread_broadcast' } });
      say('aside', { channel, thread: other });
      say(`${bot} new`, { channel, thread: other });
      say('next', { channel, thread: other });
    });
    say('live');
    await Promise.all(['live', 'top', 'follow-up', 'next'].map((text) => hears(`re ${text}`)));
    await afterOutage(context, { ...app, ...second }, () => say('last'));
    await hears('re last');
    const inPlace = (place) =>
      slack.posts.flatMap((post) => ((post.thread ?? post.channel) === place ? post.text : []));
    expect([app.ada.direct, channel, joined, other].map(inPlace)).toEqual([
      ['re first', 're edited', 're live', 're last'],
      ['re top'],
      ['re join', 're follow-up'],
      ['re new', 're next'],
    ]);
    expect([texts().length, slack.rejections]).toEqual([9, []]);
  });

  test('reads past a page, and a thread of its own that began before that', async (context) => {
    const app = await served(context, { double: { rateLimits: false } });
    const { slack, bob, general: channel, bot, say, hears } = app;
    const thread = say('Topic', { channel });
    const chatter = () =>
      Array.from({ length: 250 }, () => slack.receive({ user: bob.id, channel, text: 'x', isBot: true }));
    say(`${bot} join`, { channel, thread });
    chatter();
    say(`${bot} seen`, { channel });
    await Promise.all([hears('re join'), hears('re seen')]);
    await afterOutage(context, app, () => {
      chatter();
      say(`${bot} deep`, { channel });
      chatter();
      say('old', { channel, thread });
    });
    await Promise.all([hears('re deep'), hears('re old')]);
  });

  test('does not pass a missed message while the history cannot be read', async (context) => {
    const app = await served(context);
    const { slack, say, hears, texts } = app;
    say('zero');
    await hears('re zero');
    const second = await afterOutage(context, app, () => {
      say('missed');
      for (let count = 0; count < 2; count++)
        slack.failNext('conversations.history', { error: 'ratelimited', status: 429, retryAfter: 600 });
    });
    await until(() => expect(second.logs.join()).toContain('catching up is delayed'));
    say('live');
    await hears('re live');
    await afterOutage(context, { ...app, ...second }, () => {});
    await hears('re missed');
    say('end');
    await hears('re end');
    expect(texts()).toEqual(['re zero', 're live', 're missed', 're end']);
  });

  test('catches up after a lost connection, and in a known chat without the scopes to list it', async (context) => {
    const { slack, say, hears, kernel } = await served(context, { double: { scopes: ['chat:write', 'im:history'] } });
    say('one');
    await hears('re one');
    await kernel.idle();
    slack.disconnect();
    say('two');
    slack.giveUp();
    await hears('re two');
  });

  test('is not kept from a direct chat’s history by an event of its own', async (context) => {
    const app = await served(context);
    const { slack, ada, say, hears } = app;
    say('one');
    await hears('re one');
    await app.kernel.idle();
    await app.kernel.close();
    say('missed');
    slack.giveUp();
    slack.emit({
      type: 'message',
      channel: ada.direct,
      channel_type: 'im',
      user: slack.botId,
      text: 'x',
      ts: '1.000000',
    });
    await gatewayFor(context, app.section, { storage: app.storage });
    await hears('re missed');
  });

  test('reads nothing from before its first start, or from an erased conversation', async (context) => {
    const app = await served(context, { settings: ({ slack, ada }) => void writeEarlier(slack, ada) });
    const { ada, say, hears, texts, call, kernel } = app;
    const key = `agent:main:slack:direct:${ada.id}`;
    say('secret');
    await hears('re secret');
    expect((await call('sessions.export', { key })).sessions[0].data.slack).toMatchObject([{ userId: ada.id }]);
    await call('sessions.erase', { key });
    expect(JSON.stringify(await kernel.use('records').readDocument('slack/positions'))).not.toContain(
      ada.id.slice(1) + '"',
    );
    const second = await afterOutage(context, app, () => say('after'));
    await hears('re after');
    expect([texts(), second.shown().includes('secret')]).toEqual([['re secret', 're after'], false]);
  });

  test('does not run what it refused once the sender or the channel is allowed', async (context) => {
    const app = await served(context);
    const { slack, ada, bob, bot, say, hears, texts, section } = app;
    const channel = slack.addChannel('ops');
    await until(() => expect(slack.connections()).toBe(1));
    say('refused', { user: bob.id });
    say(`${bot} refused`, { channel });
    say('one');
    await hears('re one');
    await app.acknowledged();
    const wider = { ...section, allowFrom: [ada.id, bob.id], channels: { '*': {} } };
    await afterOutage(context, { ...app, section: wider }, () => {
      say('direct', { user: bob.id });
      say(`${bot} listed`, { channel });
    });
    await Promise.all([hears('re direct'), hears('re listed')]);
    expect(texts()).not.toContain('re refused');
  });

  test('does not run what it passed over while catching up, once the sender is allowed', async (context) => {
    const app = await served(context);
    const { slack, ada, bob, say, hears, texts, section } = app;
    const minutesAgo = (minutes) => Date.now() / 1000 - minutes * 60;
    const floorIn = async ({ kernel }) =>
      (await kernel.use('records').readDocument('slack/positions'))[slack.botId].floor;
    await until(() => expect(slack.connections()).toBe(1));
    await app.kernel.close();
    // The gateway has been down for an hour.
    const offline = await gatewayFor(context, section, { storage: app.storage, serves: false });
    const floor = minutesAgo(60).toFixed(6).replace('.', '');
    await offline.kernel
      .use('records')
      .updateDocument('slack/positions', () => ({ [slack.botId]: { floor, positions: {} } }));
    const second = await afterOutage(context, { ...app, ...offline }, () =>
      say('refused', { user: bob.id, fields: { ts: minutesAgo(30).toFixed(6) } }),
    );
    await until(async () => expect(await floorIn(second)).not.toBe(floor));
    const wider = { ...section, allowFrom: [ada.id, bob.id] };
    await afterOutage(context, { ...app, ...second, section: wider }, () => say('new', { user: bob.id }));
    await hears('re new');
    expect(texts()).toEqual(['re new']);
  });

  test('answers nothing from before it was invited', async (context) => {
    const app = await served(context, { settings: () => ({ channels: { '*': { requireMention: false } } }) });
    const { slack, bob, bot, say, hears, texts } = app;
    say('one');
    await hears('re one');
    await afterOutage(context, app, () => {
      const channel = slack.addChannel('ops');
      const join = (user) => say(`${bot} has joined`, { user, channel, fields: { subtype: 'channel_join' } });
      say('reply', { channel, thread: say('before', { channel }) });
      join(slack.botId);
      say('after', { channel });
      join(bob.id);
    });
    await hears('re after');
    expect(texts()).toEqual(['re one', 're after']);
  });

  test('waits for room in a full session, and meanwhile catches up elsewhere', async (context) => {
    const app = await served(context, { double: { rateLimits: false }, settings: () => ({ typingReaction: '' }) });
    const { general: channel, bot, say, hears, texts } = app;
    const slow = gate();
    say('one');
    await hears('re one');
    const script = ({ messages }) => (JSON.stringify(messages).includes('elsewhere') ? 'Here' : slow.opened);
    const missed = () => {
      for (let count = 0; count < 205; count++) say(`missed ${count}`);
      say(`${bot} elsewhere`, { channel });
    };
    const { kernel, shown } = await afterOutage(context, app, missed, { script });
    await hears('Here');
    const key = `agent:main:slack:direct:${app.ada.id}`;
    await until(async () => expect((await kernel.use('inbox').waiting(key)).length).toBeGreaterThanOrEqual(199));
    say('live');
    slow.open('Done');
    await expect.poll(() => texts().length, { timeout: 60_000 }).toBe(208);
    expect(new Set(texts())).toEqual(new Set(['re one', 'Here', 'Done']));
    expect(shown()).toMatch(/missed 204[^]*live/);
  }, 90_000);

  test.for([true, false])(
    'stores nothing that was written before an erasure (Slack has given up: %s)',
    async (givesUp, context) => {
      const app = await served(context, { settings: () => ({ dmPolicy: 'open' }) });
      const { slack, ada, bob, general: channel, bot, say, hears, texts, storage } = app;
      say('one');
      await hears('re one');
      await app.kernel.idle();
      await app.kernel.close();
      say('secret');
      say('secret', { user: bob.id });
      say(`${bot} secret`, { channel, thread: say('Topic', { channel }) });
      if (givesUp) slack.giveUp();
      const offline = await gatewayFor(context, app.section, { storage, serves: false });
      for (const chat of [`direct:${ada.id}`, `direct:${bob.id}`, `channel:${channel}`])
        await offline.call('sessions.erase', { key: `agent:main:slack:${chat}` });
      await offline.kernel.close();
      const { kernel, requests } = await gatewayFor(context, app.section, { storage });
      say('ada');
      say('bob', { user: bob.id });
      say(`${bot} all`, { channel });
      await Promise.all(['ada', 'bob', 'all'].map((text) => hears(`re ${text}`)));
      await kernel.idle();
      expect(JSON.stringify([texts(), requests.map(({ messages }) => messages)])).not.toContain('secret');
    },
  );

  test('warns once that catching up is delayed', async (context) => {
    const app = await served(context, { settings: () => ({ channels: { '*': {} } }) });
    const { slack, general: channel, bot, say, hears } = app;
    say('one');
    await hears('re one');
    const { logs } = await afterOutage(context, app, () => {
      say(`${bot} missed`, { channel });
      for (const method of ['users.conversations', 'conversations.history'])
        slack.failNext(method, { error: 'ratelimited', status: 429, retryAfter: 1 });
    });
    await hears('re missed');
    expect(logs.filter((line) => line.includes('catching up is delayed'))).toHaveLength(1);
  });

  test('takes off an erased session’s reaction that the last gateway could not', async (context) => {
    const answer = gate();
    const { slack, ada, say, hears, kernel, storage, section } = await served(context, { script: () => answer.opened });
    say('think');
    await until(() => expect(slack.reactions).toHaveLength(1));
    slack.failNext('reactions.remove', { error: 'ratelimited', status: 429, retryAfter: 600 });
    answer.open('Done');
    await hears('Done');
    await kernel.close();
    const offline = await gatewayFor(context, section, { storage, serves: false });
    const { kept } = await offline.call('sessions.erase', { key: `agent:main:slack:direct:${ada.id}` });
    expect([kept, slack.reactions]).toMatchObject([[], [{ isRemoved: true }]]);
  });

  test('keeps an overheard message overheard when Slack sends it again', async (context) => {
    const app = await served(context);
    const { slack, ada, general: channel, bot, say, hears, texts } = app;
    const thread = say('Topic', { channel });
    const ts = say('early', { channel, thread });
    say(`${bot} join`, { channel, thread });
    await hears('re join');
    await afterOutage(context, app, () => {});
    slack.emit({
      type: 'message',
      channel,
      channel_type: 'channel',
      user: ada.id,
      text: 'early',
      ts,
      thread_ts: thread,
    });
    say('more', { channel, thread });
    await hears('re more');
    expect(texts()).toEqual(['re join', 're more']);
  });

  test.for([false, true])(
    'gives the model a thread whose first reply was to a command (restart: %s)',
    async (restarts, context) => {
      const app = await served(context);
      const { slack, bob, general: channel, bot, say, hears } = app;
      const thread = slack.receive({ user: bob.id, channel, text: 'The moon is cheese' });
      say(`${bot} /status`, { channel, thread });
      await until(() => expect(slack.posts).toHaveLength(1));
      const { shown } = restarts ? await afterOutage(context, app, () => {}) : app;
      for (const text of ['true?', 'sure?']) {
        say(text, { channel, thread });
        await hears(`re ${text}`);
      }
      expect(shown().match(/cheese/g)).toEqual(['cheese']);
    },
  );

  test('takes off a reaction that the last gateway could not', async (context) => {
    const answer = gate();
    const app = await served(context, { script: () => answer.opened });
    const { slack, say, hears } = app;
    say('think');
    await until(() => expect(slack.reactions).toHaveLength(1));
    slack.failNext('reactions.remove', { error: 'ratelimited', status: 429, retryAfter: 600 });
    answer.open('Done');
    await hears('Done');
    await afterOutage(context, app, () => expect(slack.reactions[0].isRemoved).toBe(false));
    await until(() => expect(slack.reactions).toMatchObject([{ isRemoved: true }]));
  });
});

test('a position is erased with its session when the Slack plugin is left out', async (context) => {
  const { ada, say, hears, kernel, storage } = await served(context);
  say('one');
  await hears('re one');
  await kernel.close();
  const without = await boot({ storage, without: ['slack', 'gateway'] });
  const stored = async () => JSON.stringify(await without.kernel.use('records').readDocument('slack/positions'));
  expect(await stored()).toContain(ada.id);
  await without.call('sessions.erase', { key: `agent:main:slack:direct:${ada.id}` });
  expect(await stored()).not.toContain(ada.id);
});

function writeEarlier(slack, { id: user }) {
  slack.receive({ user, text: 'ancient', fields: { ts: (Date.now() / 1000 - 5).toFixed(6) } });
  slack.giveUp();
}
