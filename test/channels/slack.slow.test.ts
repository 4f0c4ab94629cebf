import { describe, expect, test, vi } from 'vitest';
import { gate, until } from '../support/kernel.js';
import { credentials, gatewayFor, served, workspace } from '../support/slack.js';

vi.setConfig({ maxConcurrency: 50 });

const file = (name, mimeType, content) => ({ name, mimeType, bytes: Buffer.from(content) });
const PIXEL = 'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNkYPhfDwAChwGA60e6kgAAAABJRU5ErkJggg==';
const cell = (text) => ({ type: 'raw_text', text });

const WHO_IS_HEARD = [
  ['by default', () => ({ allowFrom: undefined, channels: undefined }), []],
  ['a listed sender and channel', () => ({}), ['ada-dm', 'ada-general', 'ada-thread']],
  [
    'users',
    ({ general, bob }) => ({ channels: { [general]: { users: [`user:${bob.id}`] } } }),
    ['ada-dm', 'bob-general'],
  ],
  ['allow: false', ({ general }) => ({ groupPolicy: 'open', channels: { [general]: { allow: false } } }), ['ada-dm']],
  ['dm.enabled', () => ({ channels: {}, dm: { enabled: false, groupEnabled: true } }), []],
  ['dm.policy', () => ({ channels: {}, dmPolicy: 'open', dm: { policy: 'allowlist' } }), ['ada-dm']],
  ['dm.allowFrom', ({ bob }) => ({ channels: {}, allowFrom: ['*'], dm: { allowFrom: [bob.id] } }), ['bob-dm']],
  ['dm.groupEnabled', () => ({ channels: {}, dm: { groupEnabled: true } }), ['ada-dm', 'ada-mpim']],
  ['dm.groupChannels', () => ({ channels: {}, dm: { groupEnabled: true, groupChannels: ['C1'] } }), ['ada-dm']],
  ['thread.requireExplicitMention', () => ({ thread: { requireExplicitMention: true } }), ['ada-dm', 'ada-general']],
];

const UNENFORCED = [
  [{ channels: { '#secret': { enabled: false } } }, 'Use its id'],
  [{ channels: { C1: { ignoreOtherMentions: true } } }, 'C1.ignoreOtherMentions is a restriction'],
  [{ channels: { C1: { tools: { deny: ['write'] } } } }, 'C1.tools is a restriction'],
  [{ requireMentionInBotThreads: true }, 'requireMentionInBotThreads is a restriction'],
  [{ implicitMentions: { threadParticipation: false } }, 'threadParticipation is a restriction'],
  [{ accounts: { work: { contextVisibility: 'allowlist' } } }, 'contextVisibility is a restriction'],
];

describe.concurrent('Slack', () => {
  test('a mention in a thread brings its first message and the latest replies, once', async (context) => {
    const {
      slack,
      bob,
      general: channel,
      bot,
      say,
      hears,
      shown,
    } = await served(context, {
      settings: () => ({ thread: { initialHistoryLimit: 2 } }),
    });
    const alert = [{ title: 'Disk', fields: [{ title: 'Free', value: '2%' }] }];
    const thread = slack.receive({ user: bob.id, channel, text: 'The moon is cheese', fields: { attachments: alert } });
    // More than a page of them.
    for (let count = 1; count <= 203; count++)
      slack.receive({ user: bob.id, channel, thread, text: `note ${count}.`, isBot: true });
    say(`${bot} is this true?`, { channel, thread });
    await hears('re true?');
    say('sure?', { channel, thread });
    await hears('re sure?');
    expect(shown()).toMatch(/from "Bob"[^]*The moon is cheese\nDisk\nFree: 2%/);
    expect(shown().match(/cheese|note \d+/g)).toEqual(['cheese', 'note 202', 'note 203']);
  });

  test('forwarded or quoted text is no command, and its mentions do not count', async (context) => {
    const { general: channel, bot, say, hears, shown, texts, requests } = await served(context);
    say('', { channel, forward: { author: 'Eve', text: `${bot} hello` } });
    for (const text of [`> ${bot} hello`, `\`${bot}\` hello`, '> /new']) say(text, { channel });
    say(`${bot} first`, { channel });
    await hears('re first');
    say(bot, { channel, forward: { author: 'Eve', text: '/new' } });
    say(`${bot} > /new please`, { channel });
    await hears('re please');
    expect(shown()).toMatch(/first[^]*forwards this message from "Eve"[^]*\/new/);
    // The forward started no turn. It is shown with the mention that followed it.
    expect([texts().length, requests.length, shown().match(/hello.*\n.*/g)]).toEqual([2, 2, ['hello\n</quote>']]);
  });

  test('every kind of message gives its content or a note', async (context) => {
    const { slack, bob, general, bot, say, hears, shown } = await served(context);
    say(
      `Ask <@${bob.id}> and ${bot} in <#${general}>, <!here> <!subteam^S1|@ops> <@U404>: a < b &lt; https://a.test/?b&c`,
    );
    say('', { fields: { text: '<https://a.test|the plan> <mailto:a@b.test|a@b.test> <!date^1^{date}|May 1>' } });
    say('shrugs', { fields: { subtype: 'me_message' } });
    say(bot);
    const files = [
      { name: 'clip.m4a', mimetype: 'audio/mp4', subtype: 'slack_audio' },
      { name: 'Budget', mimetype: 'text/plain', is_external: true, url_private: `${slack.apiRoot}/drive` },
      { id: 'F1', file_access: 'check_file_info' },
    ];
    say('', { fields: { subtype: 'file_share', files } });
    const rows = [['Item', 'Cost'].map(cell), ['Tea', '3'].map(cell)];
    say('', { fields: { attachments: [{ fallback: '[no preview available]', blocks: [{ type: 'table', rows }] }] } });
    say('', { fields: { attachments: [{ blocks: [{ type: 'image', alt_text: 'a dancing cat' }] }] } });
    const blocks = [{ type: 'section', text: { type: 'mrkdwn', text: 'Deploy failed' } }];
    const share = {
      is_share: true,
      author_name: 'CI',
      message_blocks: [{ message: { blocks } }],
      files: [{ name: 'run.bin' }],
    };
    say('', { fields: { attachments: [share] } });
    say('last');
    await hears('re last');
    for (const part of [
      'Ask @Bob and @threadkeep in #general, @here @ops @U404: a < b &lt; https://a.test/?b&c',
      '[the plan](https://a.test) a@b.test May 1',
      'shrugs',
      're @threadkeep',
      'voice message "clip.m4a", which you cannot open',
      'file "Budget", which you cannot open.',
      'Attached: file, which you cannot open',
      'Item | Cost\nTea | 3',
      'a dancing cat',
      'Deploy failed',
      'run.bin',
    ])
      expect(shown()).toContain(part);
  });

  test('several photos in a message get one answer, though the mention comes twice', async (context) => {
    const { general: channel, bot, say, hears, texts, requests } = await served(context);
    say(`${bot} these`, {
      channel,
      files: ['a', 'b', 'c'].map((name) => file(`${name}.png`, 'image/png', Buffer.from(PIXEL, 'base64'))),
    });
    say(`${bot} last`, { channel });
    await hears('re last');
    expect([texts().length, requests.length]).toEqual([2, 2]);
    expect(requests[0].messages.at(-1).content.filter(({ type }) => type === 'image')).toHaveLength(3);
  });

  test('a reaction shows that it is at work, and is taken off after a formatted answer', async (context) => {
    const answer = gate();
    const { slack, say, hears } = await served(context, { script: () => answer.opened });
    const ts = say('think');
    await until(() =>
      expect(slack.reactions).toMatchObject([{ ts, name: 'hourglass_flowing_sand', isRemoved: false }]),
    );
    answer.open(
      '[[reply_to_current]] **Yes**, see https://a.test/x_(y).\n```js\na < b\n```\n> Said\n[it](https://b.test)',
    );
    await hears('Yes');
    expect(slack.posts[0].blocks[0].elements).toEqual([
      {
        type: 'rich_text_section',
        elements: [
          { type: 'text', text: 'Yes', style: { bold: true } },
          { type: 'text', text: ', see ' },
          { type: 'link', url: 'https://a.test/x_(y)' },
          { type: 'text', text: '.\n' },
        ],
      },
      { type: 'rich_text_preformatted', language: 'js', elements: [{ type: 'text', text: 'a < b' }] },
      { type: 'rich_text_quote', elements: [{ type: 'text', text: 'Said' }] },
      { type: 'rich_text_section', elements: [{ type: 'link', url: 'https://b.test', text: 'it' }] },
    ]);
    await until(() => expect(slack.reactions).toMatchObject([{ isRemoved: true }]));
  });

  test('a stop takes the reaction off, and closes the socket', async (context) => {
    const { slack, say, kernel } = await served(context, { script: () => gate().opened });
    say('think');
    await until(() => expect(slack.reactions).toHaveLength(1));
    await kernel.close({ cancel: true });
    expect([slack.reactions[0].isRemoved, slack.connections()]).toEqual([true, 0]);
  });

  test('a follow-up in a thread of the bot’s needs no mention, even after a restart', async (context) => {
    const {
      slack,
      bob,
      general: channel,
      bot,
      say,
      hears,
      acknowledged,
      kernel,
      storage,
      section,
    } = await served(context);
    const [thread, other] = ['One', 'Two'].map((text) => slack.receive({ user: bob.id, channel, text }));
    say('early', { channel, thread });
    say(`${bot} join`, { channel, thread });
    say(`${bot} top`, { channel });
    await Promise.all([hears('re join'), hears('re top')]);
    await kernel.idle();
    await kernel.close();
    await gatewayFor(context, section, { storage });
    const { ts: own } = slack.posts.find(({ text }) => text === 're top');
    say('aside', { channel, thread: other });
    say('more', { channel, thread, fields: { subtype: 'thread_broadcast' } });
    say('why', { channel, thread: own });
    await Promise.all([hears('re more'), hears('re why'), acknowledged()]);
    const inThread = (ts) => slack.posts.flatMap((post) => (post.thread === ts ? post.text : []));
    expect([thread, own, other].map(inThread)).toEqual([['re join', 're more'], ['re why'], []]);
  });

  test('an overheard message that Slack sends again stays overheard', async (context) => {
    const { slack, ada, general: channel, bot, say, hears, texts } = await served(context);
    const thread = say('Topic', { channel });
    const ts = say('early', { channel, thread });
    say(`${bot} join`, { channel, thread });
    await hears('re join');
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

  test('a follow-up is not acknowledged while its thread cannot be read', async (context) => {
    const {
      slack,
      bob,
      general: channel,
      bot,
      say,
      hears,
      acknowledged,
      kernel,
      storage,
      section,
    } = await served(context);
    const thread = say('Topic', { channel });
    say(`${bot} join`, { channel, thread });
    await hears('re join');
    // With this read, catching up does not come upon the bot's reply, and so does not learn that it takes part.
    slack.receive({ user: bob.id, channel, thread, text: 'aside' });
    await acknowledged();
    await kernel.idle();
    await kernel.close();
    const { logs } = await gatewayFor(context, section, { storage });
    // Catching up is over once a later message in the channel is answered.
    say(`${bot} top`, { channel });
    await hears('re top');
    slack.failNext('conversations.replies', { error: 'internal_error' });
    say('more', { channel, thread });
    await until(() => expect(logs.join()).toContain('left for Slack to send again'));
    slack.disconnect('refresh');
    await hears('re more');
  });

  test('edits, deletions, bots and Slack’s own lines start nothing, and are acknowledged', async (context) => {
    const {
      slack,
      ada,
      general: channel,
      bot,
      say,
      hears,
      acknowledged,
      texts,
    } = await served(context, {
      settings: () => ({ requireMention: false, groupAllowFrom: ['*'] }),
    });
    const message = { type: 'message', channel, channel_type: 'channel', user: ada.id, text: `${bot} hello` };
    for (const [index, event] of [
      ...['message_changed', 'message_deleted', 'channel_join', 'channel_topic', 'huddle_thread'].map((subtype) => ({
        subtype,
      })),
      { type: 'app_mention', edited: { user: ada.id } },
      { type: 'reaction_added' },
      { user: 'USLACKBOT' },
      { bot_id: 'B2' },
    ].entries())
      slack.emit({ ...message, ts: `1.${index}`, ...event });
    say('last', { channel });
    await Promise.all([hears('re last'), acknowledged()]);
    expect(texts()).toEqual(['re last']);
  });

  test('a command is typed after a mention or a space, or with "!" for its slash', async (context) => {
    const { general: channel, bot, say, hears, texts } = await served(context);
    for (const text of ['!help', `${bot} /help`, `${bot} !help`, `${bot} done`]) say(text, { channel });
    for (const text of [' /help', '!help', '!important']) say(text);
    await Promise.all([hears('re done'), hears('re !important')]);
    await until(() => expect(texts().filter((text) => text.includes('/compact'))).toHaveLength(4));
    expect(texts()).toHaveLength(6);
  });

  test('a job reaches a user, a channel and a thread by their ids alone', async (context) => {
    const { slack, ada, bob, general, say, call } = await served(context, { script: () => 'Report' });
    const thread = say('Topic', { channel: general });
    for (const to of [ada.id, `user:${bob.id}`, `channel:${general}`, `${general}:topic:${thread}`]) {
      const { id } = await call('cron.add', {
        name: 'report',
        schedule: { kind: 'cron', expr: '0 3 1 6 *' },
        payload: { kind: 'agentTurn', message: 'Report.' },
        delivery: { mode: 'announce', channel: 'slack', to },
      });
      await call('cron.run', { id, wait: true });
    }
    await until(() => expect(slack.posts).toHaveLength(4));
    expect(slack.posts.map((post) => [post.channel, post.thread]).sort()).toEqual(
      [
        [ada.direct, undefined],
        [bob.direct, undefined],
        [general, undefined],
        [general, thread],
      ].sort(),
    );
  });

  test('an app that gets only app_mention is answered, but not in a group DM', async (context) => {
    const scopes = ['chat:write', 'channels:read', 'mpim:read'];
    const { slack, general, bot, say, hears, acknowledged, texts } = await served(context, {
      double: { scopes },
      settings: () => ({ groupPolicy: 'open' }),
    });
    say(`${bot} psst`, { channel: slack.addChannel('mpdm', { type: 'mpim' }) });
    await acknowledged();
    say(`${bot} hello`, { channel: general });
    await hears('re hello');
    expect(texts()).toEqual(['re hello']);
  });

  test('a file elsewhere is not fetched, and no token is logged or stored', async (context) => {
    const { slack, say, hears, shown, logs, kernel, ada } = await served(context);
    const elsewhere = await workspace(context);
    const url = `${elsewhere.slack.apiRoot}/api/auth.test`;
    say('', { fields: { files: [{ name: 'a.txt', mimetype: 'text/plain', url_private: url }] } });
    say('last', { files: [file('b.txt', 'text/plain', 'Eggs')] });
    await hears('re last');
    expect(shown()).toMatch(/stored elsewhere[^]*Eggs/);
    expect(elsewhere.slack.rejections).toEqual([]);
    const key = `agent:main:slack:direct:${ada.id}`;
    const storage = kernel.use('storage');
    const stored = [await storage.get(key)];
    for await (const entry of storage.scan({ key })) stored.push(entry);
    expect(JSON.stringify(stored)).toContain('Eggs');
    for (const token of [slack.botToken, slack.appToken]) expect(JSON.stringify([logs, stored])).not.toContain(token);
  });

  test('a failed reconnect is logged and tried again', async (context) => {
    const { slack, say, hears, logs } = await served(context);
    await until(() => expect(slack.connections()).toBe(1));
    slack.failNext('apps.connections.open', { error: 'invalid_auth' });
    slack.disconnect();
    say('again');
    await hears('re again');
    expect(logs).toContain('Slack: Socket Mode did not connect. The call was refused: invalid_auth.');
  });

  test('each send is one try, whose error says whether and when to make another', async (context) => {
    const { slack, general, kernel, texts } = await served(context);
    const to = { channel: 'slack', senderId: general };
    const send = (refusal) => {
      slack.failNext('chat.postMessage', refusal);
      return kernel.registered('channels').get('slack').deliver({ kind: 'reply', text: '**Hi**', sessionKey: 'k', to });
    };
    await expect(send({ error: 'ratelimited', status: 429, retryAfter: 7 })).rejects.toMatchObject({
      retryable: true,
      retryAfterMs: 7000,
    });
    for (const refusal of [{ error: 'x', status: 502 }, { error: 'internal_error' }, { error: 'token_revoked' }])
      await expect(send(refusal)).rejects.toMatchObject({ retryable: true });
    for (const error of ['not_in_channel', 'is_archived', 'channel_not_found'])
      await expect(send({ error })).rejects.toMatchObject({
        retryable: false,
        message: expect.stringContaining(error),
      });
    await send({ error: 'invalid_blocks' });
    expect(texts()).toEqual(['**Hi**']);
  });

  test('accounts stay apart, only the default one reads the environment, and doctor names what is wrong', async (context) => {
    const [home, work] = [await workspace(context), await workspace(context, { scopes: ['chat:write', 'im:history'] })];
    const { call, requests } = await gatewayFor(
      context,
      {
        apiRoot: home.slack.apiRoot,
        allowFrom: [home.ada.id],
        accounts: {
          default: {},
          work: credentials(work.slack),
          bare: {},
          hooked: { mode: 'http' },
          swapped: { botToken: home.slack.botToken, appToken: home.slack.botToken },
        },
      },
      { env: { SLACK_BOT_TOKEN: home.slack.botToken, SLACK_APP_TOKEN: `${home.slack.appToken}\n` } },
    );
    home.slack.receive({ user: home.ada.id, text: 'home' });
    work.slack.receive({ user: work.ada.id, text: 'work' });
    await until(() => expect([home, work].map(({ slack }) => slack.posts[0]?.text)).toEqual(['re home', 're work']));
    expect(requests.map(({ messages }) => messages.length)).toEqual([1, 1]);
    expect((await call('slack.check')).findings.map(({ message }) => message)).toEqual(
      [
        'lacks channels:history, files:read',
        'accounts.bare.botToken',
        'accounts.hooked.mode',
        'not_allowed_token_type',
      ].map((part) => expect.stringContaining(part)),
    );
  });

  test('each key that says who is heard is honoured', async (context) => {
    const accounts = {};
    const doubles = {};
    for (const [name, settingsFor] of WHO_IS_HEARD) {
      const place = await workspace(context);
      const { slack, ada, bob, general, bot } = place;
      const listed = { allowFrom: [ada.id], channels: { [general]: {} } };
      accounts[name.replace(/\W/g, '-')] = { ...credentials(slack), ...listed, ...settingsFor(place) };
      doubles[name] = slack;
      const mpim = slack.addChannel('mpdm', { type: 'mpim' });
      const thread = slack.receive({ user: slack.botId, channel: general, text: 'News', isBot: true });
      for (const [who, { id: user }] of Object.entries({ ada, bob })) {
        slack.receive({ user, text: `${who}-dm` });
        slack.receive({ user, channel: general, text: `${bot} ${who}-general` });
        slack.receive({ user, channel: mpim, text: `${bot} ${who}-mpim` });
      }
      slack.receive({ user: ada.id, channel: general, thread, text: 'ada-thread' });
    }
    const { kernel } = await gatewayFor(context, { accounts });
    await until(() => expect(Object.values(doubles).filter((slack) => slack.unacknowledged())).toEqual([]));
    await kernel.idle();
    const answered = (name) => doubles[name].posts.map(({ text }) => text.replace('re ', '')).sort();
    for (const [name, , heard] of WHO_IS_HEARD) await until(() => expect(answered(name), name).toEqual(heard));
  });

  test('a restriction that is not enforced stops the start, unless Slack is off', async (context) => {
    for (const [section, problem] of UNENFORCED) await expect(gatewayFor(context, section)).rejects.toThrow(problem);
    await gatewayFor(context, Object.assign({ enabled: false }, ...UNENFORCED.map(([section]) => section).reverse()));
  });
});
