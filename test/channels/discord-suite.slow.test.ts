import { discord as plugin } from '@threadkeep/library';
import { channelSuite, startDiscord } from '@threadkeep/testkit';
import { describe, test } from 'vitest';

async function rig() {
  const discord = await startDiscord({ rateWindowMs: 100 });
  const admitted = Array.from({ length: 4 }, () => discord.addUser());
  const unused = [...admitted];
  const [other, robot] = [discord.addUser('Other'), discord.addUser('Robot', { isBot: true })];
  const { id: guild } = discord.addGuild();
  const role = discord.addRole(guild, 'Staff');
  const elsewhere = discord.addChannel(guild, { deny: ['view'] });
  let last;

  async function personIn(channelId, userId) {
    await discord.connected();
    const byOther = (place, content) => content && discord.write({ channelId: place, authorId: other, content });
    return {
      say(text, { mention, quote, forward, file, bot } = {}) {
        last = discord.write({
          channelId,
          authorId: bot ? robot : userId,
          content: mention ? `<@${discord.botId}> ${text}` : text,
          replyTo: byOther(channelId, quote),
          forward: byOther(elsewhere, forward),
          files: file && [file],
        });
      },
      heard: () => discord.posts.flatMap((post) => (post.channelId === channelId ? post.shown : [])).join('\n'),
      sawTyping: () => discord.calls.includes(`POST /channels/${channelId}/typing`),
    };
  }
  const inPrivate = (userId) => personIn(discord.directChat(userId), userId);
  const { token, apiRoot } = discord;
  return {
    plugin,
    config: { channels: { discord: { token, apiRoot, allowFrom: admitted, guilds: { [guild]: {} } } } },
    person: () => inPrivate(unused.pop()),
    stranger: () => inPrivate(other),
    group: () => personIn(discord.addChannel(guild), unused.pop()),
    async thread() {
      const [channel, userId] = [discord.addChannel(guild), unused.pop()];
      return { inside: await personIn(discord.addThread(channel), userId), outside: await personIn(channel, userId) };
    },
    takes: ['quote', 'forward', 'file', 'bot'],
    survivesRestart: true,
    redeliver: () => discord.redeliver(last),
    disconnect: () => discord.disconnect(),
    refuseSend: (how) => discord.failNext(/^POST .*messages$/, how),
    pings: {
      texts: ['@everyone', '@here', `<@${other}>`, `<@!${other}>`, `<@&${role}>`],
      notified: () => discord.posts.flatMap(({ notified, previews }) => [...notified, ...previews]),
    },
    secrets: [token],
    close: () => discord.close(),
  };
}

describe.concurrent('Discord', () => channelSuite((name, run) => test(name, ({ skip }) => run({ skip })), rig));
