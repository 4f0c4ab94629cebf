import { setTimeout as sleep } from 'node:timers/promises';
import { parseMarkdown } from '@threadkeep/library/channel';
import { createEmulator } from 'emulate';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { configFor, modelServer, start, stateWith } from '../support/cli.js';
import { until } from '../support/kernel.js';
import { credentials, gatewayFor, served, workspace } from '../support/slack.js';

const PINGS = ['<!channel>', '<!here|x>', '<@U1001>', '<!subteam^S1>', '@everyone', '&lt;!here&gt;'];
const MARKUP = [
  '*',
  '**',
  '_',
  '~~',
  '`',
  '```',
  '\n```js\n',
  '\n```\n',
  '\n> ',
  '\n# ',
  '\n',
  '\r\n',
  '|a|\n|-|\n',
  '[',
  ')',
];
const OTHERS = [
  '](https://a.test/?b&c)',
  'https://a.test/x',
  'http://[',
  '<',
  '>',
  '&',
  '\\',
  ' ',
  'word',
  'chữ 😀',
  '<&> '.repeat(200),
];
const brokenMarkdown = fc
  .array(fc.constantFrom(...PINGS, ...MARKUP, ...OTHERS), { maxLength: 40, size: 'max' })
  .map((parts) => `A${parts.join('')}`);

/** The kit shows no draft in an answer's first second. */
const FIRST_DRAFT_MS = 1050;
const squeezed = (text) => text.replace(/\s/g, '');
/** Matches a text that has, in order, those characters of this one that no Markdown can account for. */
const nonMarkupOf = (text) =>
  new RegExp(
    `^${text
      .match(/A|ữ|😀|[<@!;]/gu)
      .map((sign) => `[^${sign}]*${sign}`)
      .join('')}`,
    'u',
  );
const channelOf = (kernel) => kernel.registered('channels').get('slack');

describe.concurrent('what is sent to Slack', () => {
  test('any text arrives whole, notifies nobody and has no preview: as an answer, a notice, a draft or an edit', async (context) => {
    const { slack, kernel } = await served(context, { double: { rateLimits: false } });
    const channel = channelOf(kernel);
    const cases = fc.sample(fc.tuple(brokenMarkdown, fc.constantFrom('reply', 'notice', 'edit')), {
      seed: 16,
      numRuns: 90,
    });
    async function check([text, how]) {
      const id = slack.addChannel('any');
      const address = { sessionKey: id, to: { channel: 'slack', senderId: id } };
      const posts = () => slack.posts.filter((post) => post.channel === id);
      if (how === 'edit') {
        await channel.deliver({ ...address, kind: 'draft', text: 'A' });
        await sleep(FIRST_DRAFT_MS);
        await channel.deliver({ ...address, kind: 'draft', text: `Draft ${text}` });
        expect(posts()).toHaveLength(1);
      }
      const pieces = channel.split(text);
      for (const [piece, part] of pieces.entries())
        await channel.deliver({ ...address, kind: how === 'notice' ? how : 'reply', text: part, piece });
      expect(posts()).toHaveLength(pieces.length);
      expect(
        posts()
          .map((post) => post.text)
          .join(''),
        text,
      ).toMatch(nonMarkupOf(text));
      for (const [index, { text: shown, notified, previews }] of posts().entries()) {
        const piece = pieces[index];
        // Markup stays where it is not formatting, and everywhere in a plain message.
        const allowed = how === 'notice' ? [piece] : [parseMarkdown(piece).text, piece];
        expect(allowed.map(squeezed), text).toContain(squeezed(shown));
        expect([...notified, ...previews], text).toEqual([]);
      }
    }
    await Promise.all(cases.map(check));
    // A link to no valid address is refused, and its message then goes as plain text.
    expect(slack.rejections.filter((rejection) => !rejection.endsWith('invalid_blocks'))).toEqual([]);
    expect(slack.rejections.length).toBeLessThan(cases.length / 2);
  });

  test('the double does notice a mention and a preview', async (context) => {
    const { slack, general } = await workspace(context);
    await fetch(`${slack.apiRoot}/api/chat.postMessage`, {
      method: 'POST',
      headers: { authorization: `Bearer ${slack.botToken}` },
      body: new URLSearchParams({
        channel: general,
        text: '<!here> https://a.test',
        blocks: JSON.stringify([{ type: 'markdown', text: '<@U1>' }]),
      }),
    });
    expect(slack.posts).toMatchObject([{ notified: ['U1', 'here'], previews: ['https://a.test'] }]);
  });

  test('the independent emulator takes a post, a reply in a thread, an edit and a deletion', async (context) => {
    const emulator = await createEmulator({ service: 'slack', port: 0, seed: { slack: { users: [{ name: 'ada' }] } } });
    context.onTestFinished(() => emulator.close());
    const apiRoot = `http://127.0.0.1:${new URL(emulator.url).port}`;
    const botToken = 'test_token_admin';
    const ask = async (method, params) => {
      const init = {
        method: 'POST',
        headers: { authorization: `Bearer ${botToken}` },
        body: new URLSearchParams(params),
      };
      return (await fetch(`${apiRoot}/api/${method}`, init)).json();
    };
    const [general, random] = (await ask('conversations.list')).channels.map(({ id }) => id);
    const history = async (id) => (await ask('conversations.history', { channel: id })).messages;
    const channel = channelOf((await gatewayFor(context, { apiRoot, botToken, appToken: 'xapp-none' })).kernel);
    const address = (senderId, threadId) => ({ sessionKey: senderId, to: { channel: 'slack', senderId, threadId } });
    const draft = (text) =>
      Promise.all([general, random].map((id) => channel.deliver({ ...address(id), kind: 'draft', text })));

    await draft('So');
    await sleep(FIRST_DRAFT_MS);
    await draft('So far');
    const [[{ ts }], withdrawn] = [await history(general), await history(random)];
    await channel.withdrawDraft(address(random));
    expect([withdrawn.length, await history(random)]).toEqual([1, []]);
    await channel.deliver({ ...address(general), kind: 'reply', text: '**Done** <!here>' });
    await channel.deliver({ ...address(general, ts), kind: 'notice', text: 'A *notice*' });
    const bold = { type: 'text', text: 'Done', style: { bold: true } };
    expect((await ask('conversations.replies', { channel: general, ts })).messages).toMatchObject([
      { ts, text: 'Done &lt;!here&gt;', blocks: [{ elements: [{ elements: [bold, { text: ' <!here>' }] }] }] },
      { thread_ts: ts, text: 'A *notice*' },
    ]);
    const ada = (await ask('users.list')).members.find(({ name }) => name === 'ada').id;
    await channel.deliver({ ...address(ada), kind: 'reply', text: 'In private' });
    const { channel: direct } = await ask('conversations.open', { users: ada });
    expect(await history(direct.id)).toMatchObject([{ text: 'In private' }]);
  });
});

test('the bundled command answers on Slack', async (context) => {
  const { slack, ada } = await workspace(context);
  const channels = { slack: { ...credentials(slack), allowFrom: [ada.id] } };
  start(stateWith(configFor(await modelServer({ respond: () => 'Hello' }), { channels, gateway: { port: 0 } })), [
    'gateway',
  ]);
  slack.receive({ user: ada.id, text: 'Hi' });
  await until(() => expect(slack.posts).toMatchObject([{ channel: ada.direct, text: 'Hello' }]));
});
