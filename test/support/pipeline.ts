import { textOf } from '@threadkeep/transcript';
import { expect } from 'vitest';
import { boot, plugin, until } from './kernel.js';

export const ADA = 'agent:main:sms:direct:ada';
export const echo = ({ messages }) => `re ${textOf(messages.at(-1)).split('\n').at(-1)}`;
export const never = () => new Promise(() => {});

/** A platform, and what its people have received. `before` may delay a send or fail it. */
export function phone(channel = {}) {
  const line = { received: [], before() {} };
  line.texts = (senderId = 'ada') => line.received.filter(({ to }) => to.senderId === senderId).map(({ text }) => text);
  line.hears = (texts, senderId) => until(() => expect(line.texts(senderId)).toEqual(texts));
  line.plugin = plugin('sms', (api) =>
    api.registerChannel({
      id: 'sms',
      async deliver(delivery) {
        if (delivery.kind === 'draft') return;
        await line.before(delivery);
        line.received.push(delivery);
      },
      ...channel,
    }),
  );
  return line;
}

/** The default plugins with that channel, serving. */
export async function servePipeline({ line = phone(), extra = [], inbox, config, ...options } = {}) {
  const entries = { ...config?.plugins?.entries, inbox: { config: inbox } };
  const app = await boot({
    script: echo,
    without: ['memory-flush', 'recall', 'gateway'],
    extra: [...(line ? [line.plugin] : []), ...extra],
    config: { ...config, plugins: { entries } },
    ...options,
  });
  await app.kernel.serve();
  /** With `from: undefined`, the message has no sender. */
  function accept(text, { id = text, senderId = 'ada', ...rest } = {}, acceptOptions) {
    const { from, ...message } = { id, text, from: { channel: 'sms', senderId }, ...rest };
    return app.kernel.use('inbox').accept({ ...message, ...(from && { from }) }, acceptOptions);
  }
  const drained = () =>
    until(async () => expect(await app.call('inbox.list')).toMatchObject({ waiting: 0, undelivered: 0 }));
  return { ...app, line, accept, drained };
}
