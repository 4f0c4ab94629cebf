import { startDiscord } from '@threadkeep/testkit';
import { textOf } from '@threadkeep/transcript';
import { expect, onTestFinished } from 'vitest';
import { boot, until } from '../support/kernel.js';

export const HOUR = 3_600_000;

/** A double with a server, a channel, and three people. It is closed when the test ends. */
export async function server(options) {
  const discord = await startDiscord({ rateWindowMs: 20, ...options });
  onTestFinished(() => discord.close());
  const [ada, bob, eve] = ['Ada', 'Bob', 'Eve'].map((name) => discord.addUser(name));
  const { id: guild, botRoleId } = discord.addGuild();
  const channel = discord.addChannel(guild);
  const heard = (channelId) => discord.posts.filter((post) => post.channelId === channelId).map(({ shown }) => shown);
  return {
    discord,
    ada,
    bob,
    eve,
    guild,
    botRoleId,
    channel,
    dm: discord.directChat(ada),
    tag: `<@${discord.botId}>`,
    settings: { token: discord.token, apiRoot: discord.apiRoot, allowFrom: [ada, bob], guilds: { [guild]: {} } },
    write: (channelId, content, more) => discord.write({ channelId, authorId: ada, content, ...more }),
    heard,
    hears: (channelId, texts) => until(() => expect(heard(channelId)).toEqual(texts)),
  };
}

/** Answers with the last line that it was sent. */
const echo = ({ messages }) =>
  `re ${textOf(messages.at(-1))
    .split('\n')
    .at(-1)
    .replace(/^\[?\w+\]?: /, '')}`;

/** The default composition, serving Discord. */
export async function serve(world, { settings, config, isConnected = true, ...options } = {}) {
  const app = await boot({
    script: echo,
    without: ['memory-flush', 'recall', 'gateway'],
    config: { channels: { discord: { ...world.settings, ...settings } }, ...config },
    ...options,
  });
  await app.kernel.serve();
  if (isConnected) await world.discord.connected();
  return { ...app, shown: () => app.requests.at(-1).messages.map(textOf).join('\n') };
}
