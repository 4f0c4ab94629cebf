import fc from 'fast-check';
import { parseMarkdown } from '@threadkeep/library/channel';
import { describe, expect, test } from 'vitest';
import { tempDir } from '../support/files.js';
import { boot, until } from '../support/kernel.js';
import { placesOf } from '../support/traces.js';
import { serve, server } from './discord-support.js';

const file = (name, mimeType, text = 'bytes') => ({ name, mimeType, bytes: Buffer.from(text) });
const squeezed = (text) => text.replace(/[\s\u200b]/g, '');

describe('what the model gets', () => {
  test('replies and forwards are shown, and neither command nor mention', async () => {
    const world = await server();
    const { discord, write, hears, channel, dm, tag, bob, eve } = world;
    const app = await serve(world);
    const claim = write(channel, `The moon is cheese, <@${bob}>`, {
      authorId: eve,
      files: [file('proof.txt', 'text/plain', 'Brie')],
    });
    const order = write(channel, `/new ${tag}`, { authorId: eve });
    write(channel, '', { forward: order, authorId: bob });
    write(channel, 'hm', { replyTo: order });
    write(channel, `> ${tag} said someone\nand \`${tag}\` is its tag`);
    write(channel, `${tag} is <@${bob}> right? <:moon:123> <t:0:R>`, { replyTo: claim });
    await hears(channel, ['re is @Bob right? :moon: 1970-01-01T00:00:00.000Z']);
    expect(app.shown()).toMatch(/replies to this message from "Eve"[^]*cheese, @Bob[^]*proof\.txt[^]*Brie/);

    write(dm, '', { forward: order });
    write(dm, 'look');
    await hears(dm, ['re look']);
    expect(app.shown()).toMatch(/forwards this message[^]*\/new @Keeper/);
    expect([app.requests.length, discord.rejections]).toEqual([2, []]);
  });

  test('every kind of message gives its content or a note, and an album one answer', async () => {
    const world = await server();
    const { discord, write, heard, dm, eve } = world;
    const app = await serve(world);
    const embeds = [{ type: 'rich', title: 'Build failed', fields: [{ name: 'Step', value: 'lint' }] }];
    const components = [{ type: 17, components: [{ type: 10, content: 'See the log' }] }];
    const card = write(world.channel, '', { authorId: eve, fields: { embeds, components } });
    const poll = { question: { text: 'Lunch?' }, answers: [{ poll_media: { text: 'Pho' } }] };
    const foreign = { filename: 'x.txt', size: 1, url: discord.apiRoot.replace('127.0.0.1', 'localhost') };
    const kinds = [
      [
        { files: ['a', 'b', 'c'].map((name) => file(`${name}.mp4`, 'video/mp4')) },
        /video "a\.mp4"[^]*b\.mp4[^]*c\.mp4/,
      ],
      [{ files: [file('voice.ogg', 'audio/ogg')], fields: { flags: 1 << 13 } }, /voice message/],
      [{ files: [file('message.txt', 'text/plain; charset=utf-8', 'A long paste')] }, /A long paste/],
      [{ fields: { sticker_items: [{ id: '1', name: 'Wave' }] } }, /sticker "Wave"/],
      [{ fields: { poll } }, /Lunch\?\n- Pho/],
      [{ fields: { activity: { type: 3 } } }, /invitation/],
      [{ fields: { attachments: [foreign] } }, /x\.txt.*stored elsewhere/],
      [{ fields: { a_future_field: {} } }, /something that is not text/],
      [{ replyTo: '1' }, /no longer there/],
      [{ content: world.tag }, /@Keeper/],
      [{ replyTo: card }, /Build failed\nStep: lint\nSee the log/],
    ];
    for (const [more] of kinds) write(dm, '', more);
    await until(() => expect(heard(dm)).toHaveLength(kinds.length));
    for (const [, note] of kinds) expect(app.shown()).toMatch(note);
    expect(app.requests).toHaveLength(kinds.length);
  });

  test('edits, deletions, notices, webhooks and other commands start nothing; ours work', async () => {
    const world = await server();
    const { discord, write, hears, heard, channel, tag, botRoleId } = world;
    const app = await serve(world, { settings: { requireMention: false } });
    const first = write(channel, 'one');
    await hears(channel, ['re one']);
    discord.editMessage(first, `${tag} two`);
    discord.deleteMessage(first);
    write(channel, 'A thread’s name', { fields: { type: 18 } });
    write(channel, tag, { fields: { webhook_id: '5' } });
    write(channel, '/roll');
    write(channel, 'unreadable', { fields: { attachments: null } });
    write(channel, `<@&${botRoleId}> /help`);
    await until(() => expect(heard(channel)).toEqual(['re one', expect.stringContaining('/status')]));
    expect(app.requests).toHaveLength(1);
    expect(app.logs).toContainEqual(expect.stringContaining('could not be read'));
  });

  test('a thread is a session, starts with its first message, and needs no mention once the bot is in it', async () => {
    const world = await server();
    const { discord, write, hears, channel, tag, eve } = world;
    const app = await serve(world);
    const thread = discord.addThread(channel, write(channel, 'The moon is cheese', { authorId: eve }));
    write(thread, 'chatter');
    write(thread, `${tag} true?`);
    await hears(thread, ['re true?']);
    write(thread, '/roll');
    write(thread, 'sure?');
    await hears(thread, ['re true?', 're sure?']);
    expect(app.shown().match(/The moon is cheese/g)).toHaveLength(1);
    expect(await app.row(`agent:main:discord:channel:${channel}:thread:${thread}`)).toBeDefined();

    write(channel, 'chatter');
    write(channel, `${tag} hi`);
    await hears(channel, ['re hi']);
    write(channel, 'thanks', { replyTo: discord.posts.at(-1).id });
    await hears(channel, ['re hi', 're thanks']);
  });
});

describe('what the person gets', () => {
  test('formatting, a reply that pings nobody, and one message though its answer was lost', async () => {
    const world = await server();
    const { discord, write, hears, dm, tag, guild } = world;
    const text = '**Use** `a*b`, not __init__ || [this](https://example.com/a_b)';
    await serve(world, { script: () => `[[reply_to_current]] ${text}` });
    discord.failNext(/^POST .*messages$/, 'lostAnswer');
    const id = write(dm, 'how?');
    await until(() => expect(discord.calls.filter((call) => call === `POST /channels/${dm}/messages`)).toHaveLength(2));
    const noHistory = discord.addChannel(guild, { deny: ['history'] });
    write(noHistory, `${tag} how?`);
    for (const place of [dm, noHistory]) await hears(place, ['Use a*b, not __init__ || this']);
    expect(discord.posts.find(({ channelId }) => channelId === dm)).toMatchObject({
      content: '**Use** `a*b`, not \\_\\_init\\_\\_ \\|\\| [this](<https://example.com/a_b>)',
      replyTo: id,
      notified: [],
    });
  });

  test('no text, however broken, notifies anyone, is previewed, or loses a character', async () => {
    const world = await server({ rateWindowMs: 0 });
    const { discord, bob, botRoleId, channel: id } = world;
    const { kernel } = await serve(world);
    const channel = kernel.registered('channels').get('discord');
    const to = { channel: 'discord', senderId: `channel:${id}` };
    const marks = '* ** _ __ ~~ || ` `` ``` \\ [ ] ( ) < > # -# >>> 1. 7. a é 😀 :// |'.split(' ');
    const lines = [' ', ' ', '\n', '\n', '\n```js\n', '\n> ', '\n## '];
    const tags = ['@everyone', `<@${bob}>`, `<@&${botRoleId}>`, '<t:1>', 'https://e.com/a_b'];
    const formats = ['**b**', ' *i* ', '`c`', '[l](https://e.com/x)', '](mailto:a@e.com)'];
    const bits = fc.constantFrom(...marks, ...lines, ...tags, ...formats);
    const texts = fc.tuple(
      fc.array(bits, { minLength: 1, maxLength: 40, size: 'max' }),
      fc.constantFrom(1, 1, 1, 1, 40),
    );
    const property = fc.asyncProperty(
      texts,
      fc.constantFrom('reply', 'reply', 'notice'),
      async ([parts, times], kind) => {
        const whole = parts.join('').repeat(times);
        const pieces = channel.split(whole);
        const unfenced = (text) => squeezed(text).replace(/`|~|js/g, '');
        if (!/```|~~~/.test(whole)) expect(unfenced(pieces.join(''))).toBe(unfenced(whole));
        for (const text of pieces) {
          // A client holds itself to 50 calls a second.
          await until(() => channel.deliver({ kind, text, sessionKey: '', to }));
          const { shown, notified, previews } = discord.posts.at(-1);
          const { text: plain, spans } = kind === 'reply' ? parseMarkdown(text) : { text, spans: [] };
          // A link that cannot be masked is followed by its address.
          const bare = (each) => spans.reduce((rest, { url }) => rest.replaceAll(`(${url})`, ''), squeezed(each));
          expect([bare(shown), notified, previews]).toEqual([bare(plain), [], []]);
        }
      },
    );
    await fc.assert(property, { seed: 16, numRuns: 35 });
    expect(discord.rejections).toEqual([]);
  });

  test('a job reaches a user, a channel and a thread by id alone, and a wrong address is a dead letter', async () => {
    const world = await server();
    const { discord, hears, ada, bob, eve, channel, guild, dm } = world;
    const app = await serve(world, { script: () => 'Time!' });
    const [other, thread] = [discord.addChannel(guild), discord.addThread(channel)];
    const locked = discord.addChannel(guild, { deny: ['send'] });
    for (const to of [
      ada,
      `user:${bob}`,
      `<@${eve}>`,
      channel,
      `channel:${other}`,
      `${channel}:topic:${thread}`,
      '../x',
      locked,
    ]) {
      const delivery = { mode: 'announce', channel: 'discord', to };
      const job = { name: to, schedule: { kind: 'every', everyMs: 86_400_000 }, sessionTarget: 'isolated', delivery };
      const { id } = await app.call('cron.add', { ...job, payload: { kind: 'agentTurn', message: 'Remind' } });
      await app.call('cron.run', { id });
    }
    for (const place of [dm, discord.directChat(bob), discord.directChat(eve), channel, other, thread])
      await hears(place, ['Time!']);
    await until(async () =>
      expect(JSON.stringify(await app.call('inbox.list', {}))).toMatch(/(?=.*is no address)(?=.*Missing Permissions)/),
    );
  });
});

describe('config', () => {
  test('OpenClaw’s rules for servers, channels, roles and direct messages decide who is heard', async () => {
    const world = await server();
    const { discord, write, ada, bob, eve, guild, channel, dm, tag } = world;
    const staff = discord.addRole(guild, 'Staff', [bob]);
    const [help, off, unlisted] = ['Help Desk', 'off', 'other'].map((name) => discord.addChannel(guild, { name }));
    const [strict, closed] = [discord.addThread(channel), discord.addThread(help)];
    const channels = {
      [channel]: { requireMentionInBotThreads: true },
      'help-desk': { users: ['*'], requireMention: false, ignoreOtherMentions: true },
      [off]: { allow: false },
      [closed]: { enabled: false },
    };
    const settings = {
      groupPolicy: 'open',
      dm: { allowFrom: [bob] },
      guilds: { [guild]: { users: [`user:${ada}`], roles: [staff], channels } },
    };
    const app = await serve(world, { settings });
    for (const place of [off, unlisted, closed, dm, discord.addChannel(discord.addGuild().id)])
      write(place, `${tag} no`);
    write(channel, `${tag} no`, { authorId: eve });
    write(help, `<@${ada}> no`, { authorId: eve });
    write(strict, `${tag} user`);
    write(strict, 'no');
    write(strict, `${tag} role`, { authorId: bob });
    write(help, 'anyone', { authorId: eve });
    write(discord.directChat(bob), 'both lists', { authorId: bob });
    write(channel, `${tag} /new`, { authorId: bob });
    await until(() => expect(discord.posts).toHaveLength(5));
    await app.kernel.close();
    expect(discord.posts.map(({ shown }) => shown).sort()).toEqual([
      expect.stringMatching(/owner/i),
      're anyone',
      're both lists',
      're role',
      're user',
    ]);
  });

  test.each([
    [{ guilds: { friends: {} } }, /"friends" by name/],
    [{ groups: { 1: { enabled: false } } }, /under `guilds`/],
    [{ guilds: { 1: { channels: { 2: { tools: { deny: ['x'] } } } } } }, /tools is a restriction/],
    [{ contextVisibility: 'allowlist' }, /contextVisibility is a restriction/],
    [{ allowFrom: [2 ** 60] }, /allowFrom/],
  ])('%j stops the start', async (discord, message) => {
    await expect(boot({ config: { channels: { discord } } })).rejects.toThrow(message);
  });

  test('each account has its own token and sessions, and says once what is wrong with it', async () => {
    const [world, second, noIntent, spent] = await Promise.all(
      [{}, {}, { messageContent: false }, { sessionStarts: 2 }].map(server),
    );
    const mentionsOnly = await server({ messageContent: false });
    const stateDir = tempDir();
    const accounts = {
      second: { ...second.settings, token: `Bot ${second.discord.token}\r\n` },
      mentions: { ...mentionsOnly.settings, intents: { messageContent: false }, requireMention: false },
      intent: noIntent.settings,
      wrong: { token: 'a-wrong-token' },
      none: {},
      spent: spent.settings,
    };
    const app = await serve(world, { settings: { accounts }, storage: null, stateDir });
    await Promise.all([second.discord.connected(), mentionsOnly.discord.connected()]);
    second.write(second.dm, 'hi');
    await second.hears(second.dm, ['re hi']);
    expect(await app.row(`agent:main:discord:second:direct:${second.ada}`)).toBeDefined();
    for (const text of ['blank', `${mentionsOnly.tag} hi`]) mentionsOnly.write(mentionsOnly.channel, text);
    await mentionsOnly.hears(mentionsOnly.channel, ['re hi']);

    const problems = [
      /\(intent\).*Message Content Intent/,
      /\(none\).*accounts\.none\.token/,
      /\(spent\).*too many sessions/,
      /\(wrong\).*token was refused/,
    ];
    await until(() =>
      expect(app.logs.filter((line) => line.startsWith('Discord')).sort()).toEqual(
        problems.map((each) => expect.stringMatching(each)),
      ),
    );
    const { findings } = await app.call('discord.check', {});
    expect(findings.map(({ message }) => /\((\w+)\)/.exec(message)[1])).toEqual(['intent', 'wrong', 'none']);
    await app.kernel.close();
    expect([noIntent, spent].map(({ discord }) => discord.calls.filter((call) => call === 'IDENTIFY').length)).toEqual([
      1, 0,
    ]);
    for (const token of [second.discord.token, 'a-wrong-token']) {
      expect(placesOf(token, [stateDir])).toEqual([]);
      expect(JSON.stringify([app.logs, findings])).not.toContain(token);
    }
  });
});
