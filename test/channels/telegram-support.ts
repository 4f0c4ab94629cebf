import { textOf } from '@threadkeep/transcript';
import { expect } from 'vitest';
import { boot, until } from '../support/kernel.js';
import { botApi, telegramConfig } from '../support/telegram.js';

const echo = ({ messages }) => `re ${textOf(messages.at(-1)).split('\n').at(-1).replace(/^.*: /, '')}`;

/** The default plugins, serving a bot. */
export async function serve({ settings, config, rateLimits = false, bot, ...options } = {}) {
  bot ??= await botApi({ rateLimits });
  const app = await boot({
    script: echo,
    config: { ...telegramConfig(bot, settings), ...config },
    without: ['memory-flush', 'gateway'],
    ...options,
  });
  await app.kernel.serve();
  /** Resolves with what the bot sent because of these updates. */
  async function tell(...updates) {
    const before = bot.sent.length;
    for (const update of updates) bot.receive(update);
    await until(() => expect(bot.unconfirmed()).toBe(0));
    await app.kernel.idle();
    return bot.sent.slice(before).map(({ chat, topic, text }) => [chat, topic, text]);
  }
  const keys = async () =>
    (await app.kernel.use('storage').list('main')).rows
      .map(({ key }) => key.replace('agent:main:telegram:', ''))
      .sort();
  return { ...app, bot, tell, keys };
}
