import { setTimeout as sleep } from 'node:timers/promises';
import { createKernel, storagePostgres } from '@threadkeep/library';
import { history, textOf } from '@threadkeep/transcript';
import { expect, onTestFinished, test } from 'vitest';
import { configFor, modelServer, start, stateWith } from '../../support/cli.js';
import { listening, openSocket, TOKEN } from '../../support/gateway.js';
import { until } from '../../support/kernel.js';
import { postgresBin, startPostgres } from '../../support/postgres.js';

const KEYS = ['a', 'b', 'c', 'd', 'e', 'f'].map((name) => `agent:main:${name}`);
const LEASE_SECONDS = 1.5;

test.skipIf(!postgresBin)(
  'three gateways lose, double and fork nothing when one is killed, one paused and the database crashes',
  { timeout: 120_000 },
  async () => {
    const database = await startPostgres();
    onTestFinished(() => database.stop());
    const model = await modelServer({ respond: ({ messages }) => sleep(60, `re ${messages.at(-1).text}`) });
    const config = configFor(model, {
      ...database.config({ leaseSeconds: LEASE_SECONDS }),
      gateway: { auth: { token: TOKEN } },
      session: { reset: { mode: 'none' } },
    });
    const gateways = await Promise.all(
      [0, 1, 2].map(async () => {
        const child = start(stateWith(config), ['gateway', '--port', '0']);
        return { child, client: await openSocket(await listening(child)) };
      }),
    );
    const [killed, paused, steady] = gateways;
    // A first turn loads libraries, which can outlast this short lease. Another gateway then answers, and sends the events.
    await Promise.all(gateways.map(({ client }, index) => client.begin(`warm-${index}`, 'hi').accepted));
    await until(async () => expect((await steady.client.call('health')).inboxDepth).toBe(0));
    const job = await steady.client.call('cron.add', {
      schedule: { kind: 'every', everyMs: 1000 },
      sessionTarget: 'session:ticks',
      payload: { kind: 'agentTurn', message: 'tick' },
    });

    // Each message goes to two gateways, as from a client that retries.
    const acknowledged = new Map();
    let count = 0;
    async function load(ms) {
      for (const end = Date.now() + ms; Date.now() < end; await sleep(50)) {
        const [text, key] = [`m${++count}`, KEYS[Math.floor(count / 3) % KEYS.length]];
        for (const { client } of count % 4 ? [gateways[count % 3]] : gateways.slice(1))
          client.begin(key, text, text).accepted.then(
            () => acknowledged.set(text, key),
            () => {},
          );
      }
    }
    const whileBusy = async ({ client }, key, text) => {
      await client.begin(key, text, text).accepted.then(() => acknowledged.set(text, key));
      await client
        .begin(key, `${text}-next`, `${text}-next`)
        .accepted.then(() => acknowledged.set(`${text}-next`, key));
    };

    await load(1000);
    await whileBusy(killed, KEYS[0], 'last-words');
    killed.child.kill('SIGKILL');
    await load(500);
    await whileBusy(paused, KEYS[1], 'dozing');
    paused.child.kill('SIGSTOP');
    await load(3000 * LEASE_SECONDS);
    paused.child.kill('SIGCONT');
    await Promise.all([load(2500), sleep(500).then(database.crash)]);
    await steady.client.call('cron.remove', { id: job.id });

    const kernel = await createKernel({ plugins: [storagePostgres], config });
    onTestFinished(() => kernel.close());
    const entriesOf = async (key) => {
      const entries = [];
      for await (const entry of kernel.use('storage').scan({ key })) entries.push(entry);
      return entries;
    };
    await until(async () => {
      for (const { client } of [paused, steady]) expect((await client.call('health')).inboxDepth).toBe(0);
      const stored = (await Promise.all(KEYS.map(entriesOf))).flatMap(history).map(textOf);
      expect([...acknowledged.keys()].filter((text) => !stored.includes(text))).toEqual([]);
    });

    expect(acknowledged.size).toBeGreaterThan(50);
    for (const key of [...KEYS, 'agent:main:ticks']) {
      const entries = await entriesOf(key);
      expect(entries.map(({ parentId }) => parentId)).toEqual([null, ...entries.slice(0, -1).map(({ id }) => id)]);
      const messages = history(entries);
      const ids = messages.flatMap(({ idempotencyKey }) => idempotencyKey ?? []);
      expect([ids.length > 3, new Set(ids).size]).toEqual([true, ids.length]);
      expect(messages.filter(({ role }, index) => role === 'assistant' && messages[index - 1].role !== 'user')).toEqual(
        [],
      );
      expect(messages.at(-1).role).toBe('assistant');
    }
    expect(model.rejections).toEqual([]);
  },
);
