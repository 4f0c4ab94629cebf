// SERVERLESS_REQUESTS=200 makes a long run.
import { fork } from 'node:child_process';
import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { openThreadkeep, storagePostgres } from '@threadkeep/library';
import { withThreadkeep } from '@threadkeep/library/ai-sdk';
import { generateText, jsonSchema, stepCountIs } from 'ai';
import pg from 'pg';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { provider } from '../../agent/own-loop/support.js';
import { calling } from '../../context/working-set/support.js';
import { compactionConfig, gate, words } from '../../support/kernel.js';
import { postgresBin, startPostgres } from '../../support/postgres.js';
import { structured } from '../../support/summaries.js';

const REQUESTS = Number(process.env.SERVERLESS_REQUESTS ?? 24);
const turnsOf = (count, tokens) => Array.from({ length: count }, (_, turn) => words(tokens, `turn-${turn}`));
const slowly = () => sleep(200).then(() => structured());

describe.skipIf(!postgresBin)('an app on PostgreSQL', () => {
  let server;
  beforeAll(async () => void (server = await startPostgres()), 60_000);
  afterAll(() => server.stop());
  const newConfig = () => ({ ...server.config(), ...compactionConfig({ qualityGuard: { enabled: false } }) });

  async function processOn(config, { model }, options) {
    const keep = await openThreadkeep({ plugins: [storagePostgres], config, log: { write() {} }, ...options });
    onTestFinished(() => keep.close({ cancel: true }));
    const session = keep.session('s');
    const wrap = (history) => withThreadkeep(model, session, { contextWindow: 16_000, history });
    function say(prompt, output) {
      const tools = output && { look: { inputSchema: jsonSchema({ type: 'object' }), execute: () => output } };
      return generateText({ model: wrap('new'), prompt, tools, stopWhen: stepCountIs(5) });
    }
    return { keep, session, say, send: (messages) => generateText({ model: wrap('full'), messages }) };
  }

  async function leasesIn({ plugins }) {
    const client = new pg.Client(server.url);
    await client.connect();
    const { schema } = plugins.entries['storage-postgres'].config;
    return (await client.query(`SELECT id FROM ${schema}.leases`).finally(() => client.end())).rows;
  }

  test.each([
    ['talk', { answer: () => 'ok' }, undefined],
    [
      'tool loops',
      { answer: ({ messages }) => (messages.at(-1).role === 'user' ? calling('look', {}) : 'ok') },
      words(900),
    ],
  ])(
    'whose processes are killed as their responses end holds no lease, loses no usage, and lands its summaries (%s)',
    { timeout: REQUESTS * 10_000 },
    async (_, script, output) => {
      const turns = turnsOf(REQUESTS, output ? 600 : 1500);
      const [steady, brief] = await Promise.all([1, 2].map(() => provider({ ...script, summarise: slowly })));
      const longLived = await processOn(newConfig(), steady);
      for (const prompt of turns) await longLived.say(prompt, output).then(() => longLived.keep.kernel.idle());

      const config = newConfig();
      for (const prompt of turns) {
        const child = fork(new URL('request.mjs', import.meta.url));
        onTestFinished(() => void child.kill('SIGKILL'));
        child.send({ config, baseURL: brief.server.providerConfig.baseUrl, prompt, output });
        const [text] = await once(child, 'message');
        child.kill('SIGKILL');
        await once(child, 'exit');
        expect([text, await leasesIn(config)]).toEqual(['ok', []]);
      }
      const { session } = await processOn(config, brief);
      const [asked, usual] = [brief.summaries().length, steady.summaries().length];
      console.log(`${REQUESTS} requests: ${asked} summaries, and ${usual} in one process`);
      expect([(await session.usage()).calls, brief.server.rejections]).toEqual([brief.server.requests.length, []]);
      expect(asked).toBeLessThanOrEqual(usual * 1.2);
      expect((await session.status()).compactions).toBeGreaterThanOrEqual(Math.max(2, asked - 1));
    },
  );

  test.each([
    ['that runs on', {}],
    ['with `waitUntil`', { waitUntil() {} }],
  ])('%s waits for no summary, not even in its first call', async (_, options) => {
    const written = gate();
    const double = await provider({ summarise: () => written.opened.then(() => structured()) });
    const { keep, session, send } = await processOn(newConfig(), double, options);
    const messages = turnsOf(7, 1700).map((content, at) => ({ role: at % 2 ? 'assistant' : 'user', content }));
    await send(messages);
    written.open();
    await keep.kernel.idle();
    expect([(await session.status()).compactions, double.summaries().length]).toEqual([1, 1]);
  });

  test('whose processes take turns writes each summary once', async () => {
    let written = gate();
    const double = await provider({ summarise: () => written.opened.then(() => structured()) });
    const config = newConfig();
    const options = { waitUntil() {} };
    const both = [await processOn(config, double, options), await processOn(config, double, options)];
    for (const [turn, prompt] of turnsOf(60, 400).entries()) {
      await both[turn % 2].say(prompt);
      // Each summary takes a few turns.
      if (turn % 4 < 3) continue;
      written.open();
      for (const { keep } of both) await keep.kernel.idle();
      written = gate();
    }
    const { compactions } = await both[0].session.status();
    expect(compactions).toBeGreaterThan(1);
    expect(double.summaries().length - compactions).toBeOneOf([0, 1]);
  });

  test('stores nothing twice when a process goes back to a branch that another one wrote', async () => {
    const [config, double] = [newConfig(), await provider()];
    const [one, other] = [await processOn(config, double), await processOn(config, double)];
    const chat = (...said) =>
      said
        .flatMap((content) => [
          { role: 'user', content },
          { role: 'assistant', content: 'ok' },
        ])
        .slice(0, -1);
    await one.send(chat('a', 'b'));
    await other.send(chat('a', 'edited'));
    await other.send(chat('a', 'b', 'c'));
    await one.send(chat('a', 'edited', 'd'));
    const { sessions } = await one.keep.export({ prefix: 's' });
    expect(JSON.stringify(sessions).match(/edited/g)).toHaveLength(1);
  });
});
