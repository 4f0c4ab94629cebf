import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { ChannelBench, eventually, hears, squeezed } from './channel-bench.js';
import type { ChannelRig, Person } from './channel-rig.js';
import { addCheck, type Test } from './harness.js';

const LONG_ANSWER = `<b>*_[ ${'chữ 😀 '.repeat(1500)}end.`;
const CODE = Array.from({ length: 300 }, (_, line) => `if (a < b && c_${line} > *d) run("__init__", ${line});`);
const PIXEL = 'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNkYPhfDwAChwGA60e6kgAAAABJRU5ErkJggg==';

/** One promise of the contract. A string says why it was skipped. */
type ChannelCheck = (bench: ChannelBench, rig: Required<ChannelRig>, ada: Person) => Promise<unknown>;

/** A check that cannot do without a part of the rig, or an extra of `say`. */
function needing(part: keyof ChannelRig | NonNullable<ChannelRig['takes']>[number], check: ChannelCheck): ChannelCheck {
  return async (bench, rig, ada) =>
    rig[part as keyof ChannelRig] || rig.takes?.some((extra) => extra === part)
      ? check(bench, rig, ada)
      : `The rig has no ${part}.`;
}

/** A place keeps its order, so once the answer to a last message is there, nothing more is to come. */
async function heardInAll(person: Person, mention = false): Promise<string> {
  await person.say('last', { mention });
  await hears(person, 're last.');
  return squeezed(person.heard());
}

const failedSend = (how: 'outage' | 'rateLimit'): ChannelCheck =>
  needing('refuseSend', async (_, rig, ada) => {
    await rig.refuseSend(how);
    await ada.say('one');
    assert.equal(await heardInAll(ada), 'reone.relast.');
  });

const CHANNEL_CHECKS: Record<string, ChannelCheck> = {
  'gives each sender a session and answers of their own, and makes neither the owner': async ({ routes }, rig, ada) => {
    const bob = await rig.person();
    await Promise.all([ada.say('apple'), bob.say('birch')]);
    await Promise.all([hears(ada, 're apple.'), hears(bob, 're birch.')]);
    assert.ok(!ada.heard().includes('birch') && !bob.heard().includes('apple'), 'An answer reached the wrong sender.');
    assert.equal(new Set(routes.map(({ key }) => key)).size, 2, 'Two senders share a session.');
    assert.ok(
      routes.every(({ owner, main }) => !owner && !main),
      'A sender was taken for the owner. Set `from` on every message.',
    );
  },
  'answers once and in order, and shows nothing of a silent turn': async ({ answers }, _, ada) => {
    answers.set('hush', () => ({ chunks: ['N', 'O_', 'REPLY'] }));
    for (const text of ['one', 'hush', 'two']) await ada.say(text);
    assert.equal(await heardInAll(ada), 'reone.retwo.relast.');
  },
  'carries any script, markup and long answers as they are': async ({ answers }, _, ada) => {
    answers.set('long', () => LONG_ANSWER);
    await ada.say('Xin chào 你好 😀 <&>');
    await ada.say('long');
    await hears(ada, `re Xin chào 你好 😀 <&>.${LONG_ANSWER}`);
  },
  'keeps every line of formatted text and long code, and shows no control tag': async ({ answers }, _, ada) => {
    answers.set('code', () => `[[reply_to_current]] **Here** it is:\n\`\`\`c\n${CODE.join('\n')}\n\`\`\`\nDone.`);
    await ada.say('code');
    await hears(ada, 'Done.');
    const heard = squeezed(ada.heard());
    const lost = CODE.filter((line) => !heard.includes(squeezed(line)));
    assert.deepEqual(lost, [], 'Lines of code were lost.');
    assert.match(heard, /^\**Here/);
  },
  'leaves one message, and no draft, when a slow answer ends': async ({ answers }, rig, ada) => {
    const member = (await rig.group?.()) ?? ada;
    answers.set('slow', () => ({ chunks: ['One, ', 'two, ', 'three.'], chunkMs: 600 }));
    await member.say('slow', { mention: member !== ada });
    assert.equal(await heardInAll(member, member !== ada), 'One,two,three.relast.');
  },
  'shows typing before the model has said anything': async ({ answers }, _, ada) => {
    if (!ada.sawTyping) return 'The rig’s people have no sawTyping.';
    answers.set('think', () => new Promise(() => {}));
    await ada.say('think');
    return eventually(() => ada.sawTyping?.(), 'No typing was shown.');
  },
  'does not hear a stranger': needing('stranger', async ({ routes }, rig, ada) => {
    const eve = await rig.stranger();
    await eve.say('psst');
    await heardInAll(ada);
    assert.deepEqual([routes.length, eve.heard()], [1, '']);
  }),
  'answers in a group only when it is named, and ignores another bot’s command': needing(
    'group',
    async ({ requests, routes }, rig) => {
      const member = await rig.group();
      for (const text of ['chatter', '/roll']) await member.say(text);
      assert.equal(await heardInAll(member, true), 'relast.');
      assert.deepEqual([requests.length, routes.at(-1)?.chatType === 'direct'], [1, false]);
    },
  ),
  'gives a thread a session of its own, and answers in it': needing('thread', async ({ routes }, rig) => {
    const { inside, outside } = await rig.thread();
    await inside.say('inner', { mention: true });
    await hears(inside, 're inner.');
    assert.equal(await heardInAll(outside, true), 'relast.');
    assert.deepEqual([squeezed(inside.heard()), new Set(routes.map(({ key }) => key)).size], ['reinner.', 2]);
  }),
  'does not answer a bot': needing('bot', async (_, rig) => {
    const member = await rig.group();
    await member.say('beep', { mention: true, bot: true });
    assert.equal(await heardInAll(member, true), 'relast.');
  }),
  'shows the model what a message replies to': needing('quote', async (bench, rig, ada) => {
    const member = (await rig.group?.()) ?? ada;
    await member.say('true?', { mention: member !== ada, quote: 'The moon is cheese' });
    await hears(member, 'true?.');
    assert.match(bench.shown(), /The moon is cheese/);
  }),
  'shows the model a forward, and never obeys it': needing('forward', async (bench, _, ada) => {
    await ada.say('', { forward: '/help' });
    await eventually(ada.heard.bind(ada), 'The forward got no answer.');
    assert.match(bench.shown(), /forward[^]*\/help/i);
  }),
  'gives the model an image, a document’s text, and a note of any other file': needing(
    'file',
    async (bench, _, ada) => {
      await ada.say('a', { file: { name: 'dot.png', mimeType: 'image/png', bytes: Buffer.from(PIXEL, 'base64') } });
      await ada.say('b', {
        file: { name: 'list.txt', mimeType: 'text/plain', bytes: Buffer.from('\ufeffEggs\r\nMilk') },
      });
      await ada.say('c', { file: { name: 'all.zip', mimeType: 'application/zip', bytes: Buffer.from('PK') } });
      await heardInAll(ada);
      assert.ok(JSON.stringify(bench.requests.at(-1)).includes(PIXEL), 'The model was not given the image.');
      assert.match(bench.shown(), /\nEggs\r\nMilk[^]*all\.zip/);
    },
  ),
  'answers once to a paste that the client split': needing('pasteLength', async (bench, rig) => {
    const member = (await rig.group?.()) ?? (await rig.person());
    await member.say('alpha '.repeat(rig.pasteLength / 6 - 10).trim(), { mention: Boolean(rig.group) });
    await member.say('beta '.repeat(rig.pasteLength / 5 - 1).trim());
    await member.say('gamma');
    await hears(member, 're gamma.');
    assert.equal(bench.requests.length, 1, 'The parts were answered one by one.');
    assert.match(bench.shown(), /alpha[^]*beta[^]*gamma/);
  }),
  'lets a model notify nobody': needing('pings', async ({ answers }, { pings, group }, ada) => {
    const member = (await group?.()) ?? ada;
    const forms = pings.texts.flatMap((text) => [text, `**${text}**`, `\`${text}`, `[${text}](https://example.com)`]);
    answers.set('ping', () => `${forms.join('\n')}\nDone.`);
    await member.say('ping', { mention: member !== ada });
    await hears(member, 'Done.');
    assert.deepEqual(pings.notified(), []);
  }),
  'answers once to a message that is delivered twice': needing('redeliver', async (_, rig, ada) => {
    await ada.say('one');
    await hears(ada, 're one.');
    await rig.redeliver();
    assert.equal(await heardInAll(ada), 'reone.relast.');
  }),
  'acknowledges nothing that it could not store, and answers it later': needing(
    'redeliver',
    async (bench, rig, ada) => {
      bench.isStorageDown = true;
      await ada.say('one');
      await eventually(() => bench.refusedAccepts > 0, 'The message was not offered to the inbox.');
      await sleep(100);
      assert.notEqual(rig.unacknowledged?.(), 0, 'A message was acknowledged before it was stored.');
      bench.isStorageDown = false;
      assert.equal(await heardInAll(ada), 'reone.relast.');
      await eventually(() => !rig.unacknowledged?.(), 'A stored message was not acknowledged.');
    },
  ),
  'connects again, and misses nothing': needing('disconnect', async (_, rig, ada) => {
    await ada.say('one');
    await hears(ada, 're one.');
    await rig.disconnect();
    await ada.say('two');
    assert.equal(await heardInAll(ada), 'reone.retwo.relast.');
  }),
  'sends a reply once, after an outage': failedSend('outage'),
  'sends a reply once, after a rate limit': failedSend('rateLimit'),
  'answers after a restart what it was answering, and what came meanwhile': needing(
    'survivesRestart',
    async (bench, _, ada) => {
      bench.answers.set('one', () => new Promise(() => {}));
      await ada.say('one');
      await eventually(() => bench.requests.length > 0, 'The model was not asked.');
      await bench.stop();
      bench.answers.clear();
      await Promise.all([ada.say('two'), bench.serve()]);
      assert.equal(await heardInAll(ada), 'reone.retwo.relast.');
    },
  ),
};

/**
 * Checks a channel in a real kernel. `makeRig` is called for each check, with an empty state directory.
 * @example
 * import { test } from 'node:test';
 * channelSuite(test, () => ({ plugin, person: () => ({ say: (text) => door.ring(text), heard: () => door.spoken }) }));
 */
export function channelSuite(test: Test, makeRig: (stateDir: string) => ChannelRig | Promise<ChannelRig>): void {
  for (const [name, check] of Object.entries(CHANNEL_CHECKS)) {
    addCheck(test, `the channel ${name}`, async ({ stateDir, start, onEnd }) => {
      const rig = await makeRig(stateDir);
      onEnd(() => rig.close?.());
      const bench = new ChannelBench(rig, start);
      await bench.serve();
      const ada = await rig.person();
      const skipped = await check(bench, rig as Required<ChannelRig>, ada);
      const seen = JSON.stringify([bench.logs, bench.requests, ada.heard()]);
      assert.ok(
        !rig.secrets?.some((secret) => seen.includes(secret)),
        'A token reached the log, the model or a person.',
      );
      return skipped;
    });
  }
}
