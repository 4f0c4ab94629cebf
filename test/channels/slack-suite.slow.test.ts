import { slack as plugin } from '@threadkeep/library';
import { channelSuite, startSlackApi } from '@threadkeep/testkit';
import { describe, test, vi } from 'vitest';

async function rig() {
  const slack = await startSlackApi();
  const { apiRoot, botToken, appToken } = slack;
  const [first, second, member] = ['Ada', 'Bob', 'Cy'].map((name) => slack.addUser(name));
  const unused = [first, second];

  function person(user, place = {}) {
    let { channel = user.direct, thread } = place;
    function say(text, { mention, quote, forward, file, bot } = {}) {
      // To reply to a message is to write in its thread.
      if (quote) thread = slack.receive({ user: second.id, channel, text: quote });
      slack.receive({
        user: user.id,
        channel,
        thread,
        // The space gets a slash past Slack's client.
        text: mention ? `<@${slack.botId}> ${text}` : ` ${text}`,
        forward: forward && { author: 'Eve', text: forward },
        files: file && [file],
        isBot: bot,
      });
    }
    const isHere = (post) => post.channel === channel && post.thread === thread;
    return {
      say,
      heard: () => slack.posts.flatMap((post) => (isHere(post) ? post.text : [])).join('\n'),
      sawTyping: () => slack.reactions.some((reaction) => reaction.channel === channel),
    };
  }

  const allowFrom = [first.id, second.id, member.id];
  return {
    plugin,
    config: { channels: { slack: { apiRoot, botToken, appToken, allowFrom, channels: { '*': {} } } } },
    person: () => person(unused.shift()),
    stranger: () => person(slack.addUser('Eve')),
    group: () => person(member, { channel: slack.addChannel('general') }),
    thread() {
      const channel = slack.addChannel('general');
      const thread = slack.receive({ user: second.id, channel, text: 'A topic' });
      return { inside: person(member, { channel, thread }), outside: person(member, { channel }) };
    },
    takes: ['quote', 'forward', 'file', 'bot'],
    pasteLength: 4000,
    survivesRestart: true,
    redeliver: slack.redeliver,
    disconnect: slack.disconnect,
    refuseSend: (how) =>
      slack.failNext(
        'chat.postMessage',
        how === 'outage'
          ? { error: 'service_unavailable', status: 503 }
          : { error: 'ratelimited', status: 429, retryAfter: 1 },
      ),
    unacknowledged: slack.unacknowledged,
    pings: {
      texts: ['<!channel>', '<!here|here>', '<!everyone>', `<@${first.id}>`, '<!subteam^S1>', '@channel', '@Ada'],
      notified: () => slack.posts.flatMap((post) => post.notified),
    },
    secrets: [botToken, appToken],
    close: slack.close,
  };
}

vi.setConfig({ maxConcurrency: 25 });
describe.concurrent('Slack', () => channelSuite(test, rig));
