import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { createKernel, storageJsonl, storagePostgres } from '@threadkeep/library';
import { readTranscriptFile } from '@threadkeep/storage-jsonl';
import { storageSuite } from '@threadkeep/testkit';
import { textOf } from '@threadkeep/transcript';
import pg from 'pg';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { configFor, json, modelServer, run, stateWith } from '../../support/cli.js';
import { copyOpenClawState, corpus } from '../../support/files.js';
import { openSocket, TOKEN } from '../../support/gateway.js';
import { boot, compactionConfig, MAIN, promptText, until } from '../../support/kernel.js';
import { postgresBin, startPostgres } from '../../support/postgres.js';
import { isFlushRequest } from '../../support/summaries.js';

describe.skipIf(!postgresBin)('PostgreSQL', () => {
  let server;
  beforeAll(async () => void (server = await startPostgres()), 60_000);
  afterAll(() => server.stop());

  storageSuite(test, () => ({ plugin: storagePostgres, config: server.config() }));

  test('gateways that start at once migrate once, and a newer schema or a wrong address is refused', async () => {
    const config = server.config({ schema: 'versions' });
    const kernels = await Promise.all([1, 2, 3].map(() => createKernel({ plugins: [storagePostgres], config })));
    await Promise.all(kernels.map((kernel) => kernel.close()));
    const client = new pg.Client(server.url);
    await client.connect();
    await client.query('INSERT INTO versions.migrations VALUES (99)').finally(() => client.end());
    await expect(createKernel({ plugins: [storagePostgres], config })).rejects.toThrow(/version 99.*Upgrade/);
    const { code, stderr } = await run(stateWith(server.config({ url: `${server.url}_none` })), ['sessions']);
    expect([code, stderr]).toEqual([1, expect.stringMatching(/^error: .*"postgres_none" does not exist.*\n$/)]);
    expect(stderr).not.toContain('not-to-be-shown');
  });

  test('two gateways take turns in one session, and see each other’s events and notes', async () => {
    const config = {
      ...server.config(),
      ...compactionConfig({ provider: 'extractive' }),
      gateway: { port: 0, auth: { token: TOKEN } },
    };
    const script = (request) => {
      if (!isFlushRequest(request)) return 'ok';
      return request.messages.at(-1).role === 'toolResult'
        ? 'NO_REPLY'
        : { toolCalls: [{ name: 'write', arguments: { path: 'memory/2027-01-05.md', content: '- Locker 4471' } }] };
    };
    const [one, two] = [
      await boot({ storage: storagePostgres, config, script, without: [] }),
      await boot({ storage: storagePostgres, config, script, without: [] }),
    ];
    await two.kernel.serve();
    const client = await openSocket(JSON.parse(readFileSync(join(two.stateDir, '.threadkeep/gateway.json'))).url);
    await client.call('sessions.subscribe');
    await Promise.all([1, 2, 3, 4, 5, 6].map((number) => (number % 2 ? one : two).send(`m${number}`)));
    expect((await one.context()).map(({ role }) => role)).toEqual(
      Array.from({ length: 6 }, () => ['user', 'assistant']).flat(),
    );
    await until(() => expect(client.frames.filter(({ event }) => event === 'session.message')).toHaveLength(12));

    await one.say('/new');
    await two.say('Which locker?');
    expect(promptText(two.requests.at(-1))).toContain('Locker 4471');
    expect(two.requests.filter(isFlushRequest)).toEqual([]);
    expect((await two.call('sessions.search', { query: 'm3' })).hits).toMatchObject([{ sessionKey: MAIN, text: 'm3' }]);
  });

  test('two gateways keep each other’s counts, through merges of the log', async () => {
    const options = { storage: storagePostgres, config: server.config() };
    const gateways = [await boot(options), await boot(options)];
    await gateways[0].say('hi');
    const call = { type: 'modelCalled', sessionKey: MAIN, purpose: 'flush', model: 'a/b', usage: { input: 1 } };
    const count = async (gateway) => {
      for (let calls = 0; calls < 60; calls++) {
        gateway.kernel.emit(call);
        await gateway.kernel.idle();
        await gateway.call('sessions.costs', { key: MAIN });
      }
      await gateway.kernel.close();
    };
    await Promise.all(gateways.map(count));
    const reader = await boot(options);
    expect((await reader.call('sessions.costs', { key: MAIN })).total).toMatchObject({ calls: 121, input: 120 });
    await reader.call('sessions.erase', { key: MAIN });
    expect((await reader.kernel.use('records').names()).logs.filter((name) => name.startsWith('usage/'))).toEqual([]);
  });

  test.skipIf(!corpus)(
    'OpenClaw’s state goes from files to PostgreSQL to files with the same rows and entries',
    async () => {
      const [original, config] = [copyOpenClawState(), server.config()];
      writeFileSync(join(original, 'threadkeep.json'), JSON.stringify(config));
      const there = await json(original, ['storage', 'migrate', '--to', 'postgres']);
      const copy = stateWith(config);
      expect(await json(copy, ['storage', 'migrate', '--to', 'files'])).toEqual({ ...there, unowned: 0 });

      async function contentOf(stateDir) {
        const content = { jobs: JSON.parse(readFileSync(join(stateDir, 'cron/jobs.json'))) };
        for (const agent of ['main', 'work']) {
          const folder = join(stateDir, 'agents', agent, 'sessions');
          for (const [key, { sessionFile, ...row }] of Object.entries(
            JSON.parse(readFileSync(join(folder, 'sessions.json'))),
          )) {
            const file = basename(sessionFile ?? `${row.sessionId}.jsonl`);
            const { header, entries } = await readTranscriptFile(join(folder, file)).catch(() => ({ entries: [] }));
            content[key] = { row, file, entries, header: entries.length > 0 && header };
          }
        }
        return content;
      }
      expect(await contentOf(copy)).toEqual(await contentOf(original));
      expect(there.sessions).toBe(21);
    },
  );

  test('waiting messages survive a move there and back, and a second run rolls no document back', async () => {
    const config = server.config({ url: `${server.url}?options=-c%20statement_timeout%3D60000` });
    const stateDir = stateWith(config);
    const using = async (plugin, work) => {
      const kernel = await createKernel({ plugins: [plugin], config, stateDir });
      return work(kernel).finally(() => kernel.close());
    };
    const item = (id) => ({ id, token: id, kind: 'message', lane: id, sessionKey: MAIN, body: { text: id } });
    await using(storageJsonl, async ({ use }) => {
      for (const id of ['waiting', 'dead', 'done']) await use('queue').add(item(id));
      await use('queue').claim({ channels: [], adopt: true });
      await use('queue').update('dead', { end: 'dead' });
      await use('queue').update('done', { end: 'answered' });
      await use('records').updateDocument('cron/jobs', () => 'old');
    });
    await json(stateDir, ['storage', 'migrate', '--to', 'postgres']);
    await using(storagePostgres, async ({ use }) => {
      expect(await use('queue').find('done')).toMatchObject({ outcome: 'answered' });
      await use('records').updateDocument('cron/jobs', () => 'new');
    });
    for (const to of ['postgres', 'files']) await json(stateDir, ['storage', 'migrate', '--to', to]);
    expect(
      await using(storageJsonl, ({ use }) =>
        Promise.all([use('queue').list(), use('records').readDocument('cron/jobs')]),
      ),
    ).toMatchObject([
      [
        { ...item('waiting'), state: 'waiting' },
        { ...item('dead'), state: 'dead' },
      ],
      'new',
    ]);
  });

  test('a move back into the old directory brings it up to date, and overwrites no conversation that went on there', async () => {
    const [onFiles, database] = [configFor(await modelServer()), server.config()];
    const dir = stateWith(onFiles);
    const use = (config) => writeFileSync(join(dir, 'threadkeep.json'), JSON.stringify(config));
    for (const key of ['main', 'other']) await json(dir, ['send', 'one', '--session', key]);
    use({ ...onFiles, ...database });
    await json(dir, ['storage', 'migrate', '--to', 'postgres']);
    for (const text of ['two', '/new three']) await json(dir, ['send', text]);
    const kernel = await createKernel({ plugins: [storageJsonl], stateDir: dir });
    await kernel
      .hold('agent:main:other', (session) => session.commit({ append: [{ type: 'custom', customType: 'later' }] }))
      .finally(() => kernel.close());
    expect(await run(dir, ['storage', 'migrate', '--to', 'files'])).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('agent:main:other was not moved'),
    });

    rmSync(join(dir, 'threadkeep.json'));
    expect((await json(dir, ['sessions', 'show', 'main'])).messages.map(textOf)).toEqual(['three', 'ok']);
    expect((await json(dir, ['sessions', 'history'])).conversations.map(({ preview }) => preview)).toEqual([
      'three',
      'two',
    ]);
  });
});
