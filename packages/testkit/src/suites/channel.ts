import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { delivery } from '@threadkeep/delivery';
import { inbox } from '@threadkeep/inbox';
import type { Config } from '@threadkeep/kernel';
import { routing } from '@threadkeep/routing';
import { runner } from '@threadkeep/runner';
import { definePlugin, type Plugin, type Route } from '@threadkeep/sdk';
import { textOf } from '@threadkeep/transcript';
import { memoryStorage } from '../memory-storage.js';
import { scriptedModel } from '../scripted-model.js';
import { type Test, withHarness } from './harness.js';

const TIMEOUT_MS = 20_000;
const LONG_ANSWER = `<b>*_[ ${'chữ 😀 '.repeat(1500)}end.`;

/** Someone who writes to the agent in private, on the channel's platform or a double of it. */
export interface Person {
  say(text: string): void | Promise<void>;
  /** All the text that has reached them, in order. */
  heard(): string;
}

/** A channel, and the other end of it. */
export interface ChannelRig {
  plugin: Plugin;
  config?: Config;
  /** A new sender each time, whom the channel admits. It is called once the channel is serving. */
  person(): Person | Promise<Person>;
  close?(): unknown;
}

async function hears(person: Person, text: string): Promise<void> {
  const squeezed = (spaced: string): string => spaced.replace(/\s/g, '');
  for (const end = Date.now() + TIMEOUT_MS; Date.now() < end; await sleep(10))
    if (squeezed(person.heard()).includes(squeezed(text))) return;
  assert.fail(`Expected "${text.slice(0, 80)}", but heard "${person.heard().slice(0, 200)}".`);
}

function answer(said: string): string | { chunks: string[] } {
  if (said === 'hush') return { chunks: ['N', 'O_', 'REPLY'] };
  return said === 'long' ? LONG_ANSWER : { chunks: ['re ', `${said}.`] };
}

/** Checks a channel in a real kernel. `rig` is called for each check, with an empty state directory. */
export function channelSuite(test: Test, rig: (stateDir: string) => ChannelRig | Promise<ChannelRig>): void {
  const check = (name: string, run: (ada: Person, bob: Person, routes: Route[]) => Promise<void>): unknown =>
    test(`the channel ${name}`, () =>
      withHarness(async ({ stateDir, start, onEnd }) => {
        const channel = await rig(stateDir);
        onEnd(() => channel.close?.());
        const routes: Route[] = [];
        const witness = definePlugin({
          name: 'witness',
          setup: (api) => api.on('beforeTurn', ({ route }) => void routes.push(route)),
        });
        const model = scriptedModel(({ messages }) => answer(messages.map(textOf).at(-1) ?? ''));
        await (
          await start({
            plugins: [memoryStorage(), routing, delivery, model, runner, inbox, witness, channel.plugin],
            config: channel.config,
          })
        ).serve();
        await run(await channel.person(), await channel.person(), routes);
      }));

  check(
    'gives each sender a session and answers of their own, and makes neither the owner',
    async (ada, bob, routes) => {
      await Promise.all([ada.say('apple'), bob.say('birch')]);
      await Promise.all([hears(ada, 're apple.'), hears(bob, 're birch.')]);
      assert.ok(
        !ada.heard().includes('birch') && !bob.heard().includes('apple'),
        'An answer reached the wrong sender.',
      );
      assert.equal(new Set(routes.map(({ key }) => key)).size, 2, 'Two senders share a session.');
      assert.ok(
        routes.every(({ owner, main }) => !owner && !main),
        'A sender was taken for the owner. Set `from` on every message.',
      );
    },
  );
  check('answers once and in order, and shows nothing of a silent turn', async (ada) => {
    for (const text of ['one', 'hush', 'two', 'three']) await ada.say(text);
    await hears(ada, 're three.');
    assert.equal(ada.heard().replace(/\s/g, ''), 'reone.retwo.rethree.');
  });
  check('carries any script, markup and long answers as they are', async (ada) => {
    await ada.say('Xin chào 你好 😀');
    await ada.say('long');
    await hears(ada, `re Xin chào 你好 😀.${LONG_ANSWER}`);
  });
}
