import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { storagePostgres } from '@threadkeep/library';
import { ThreadkeepError } from '@threadkeep/sdk';
import { textOf } from '@threadkeep/transcript';
import pg from 'pg';
import { expect, onTestFinished, test } from 'vitest';
import { configFor, json, modelServer, start, stateWith } from '../support/cli.js';
import { contentsOf } from '../support/files.js';
import { listening, openSocket, TOKEN } from '../support/gateway.js';
import { boot, isSummaryRequest, plugin, until } from '../support/kernel.js';
import { echo, never } from '../support/pipeline.js';
import { postgresBin, startPostgres } from '../support/postgres.js';
import { isFlushRequest, structured } from '../support/summaries.js';
import { botApi, telegramConfig } from '../support/telegram.js';
import { wireText } from '../support/wire.js';

/** A folder with a built checkout of each release, named by its commit. */
const released = process.env.THREADKEEP_RELEASED;

async function database() {
  const server = await startPostgres();
  onTestFinished(() => server.stop());
  return server.config({ leaseSeconds: 1 });
}

/** Starts a release's gateway. */
function startRelease(commit, dir) {
  const command = join(released, commit, 'packages/cli/dist/bin/threadkeep.js');
  const old = spawn(process.execPath, [command, 'gateway', '--state-dir', dir], { env: {} });
  onTestFinished(() => void old.kill('SIGKILL'));
  return old;
}

/** All that is stored, to tell whether a command wrote. */
async function storedIn(dir, config) {
  if (!config) return contentsOf(dir);
  const { url, schema } = config.plugins.entries['storage-postgres'].config;
  const client = new pg.Client(url);
  await client.connect();
  const { rows } = await client
    .query(`SELECT schema_to_xml($1, true, false, '') AS xml`, [schema])
    .finally(() => client.end());
  return rows[0].xml;
}

const STORAGES = ['files', ...(postgresBin ? ['PostgreSQL'] : [])];
const CASES = ['71fc0e5', '097f22c'].flatMap((commit) =>
  STORAGES.flatMap((storage) => [
    [commit, storage, 'kill -9'],
    [commit, storage, 'a cancelled shutdown'],
  ]),
);

test.skipIf(!released).each(CASES)(
  'what release %s left on %s after %s opens whole, and its waiting messages are answered',
  async (commit, storage, ending) => {
    let isStuck = false;
    const model = await modelServer({
      respond(request) {
        if (isSummaryRequest(request)) return structured('Locker 4471.');
        if (isFlushRequest(request)) return 'NO_REPLY';
        return isStuck ? never() : `re ${request.messages.at(-1).text.split('\n').at(-1)}`;
      },
    });
    const bot = await botApi({ rateLimits: false });
    const config = {
      ...telegramConfig(bot),
      gateway: { port: 0, auth: { token: TOKEN } },
      session: { reset: { mode: 'none' } },
    };
    const dir = stateWith(configFor(model, { ...config, ...(storage === 'PostgreSQL' && (await database())) }));
    const old = startRelease(commit, dir);
    const url = await listening(old);
    const before = await openSocket(url);

    for (const text of ['first conversation', '/new', 'My locker is 4471.', '/compact', 'done before'])
      await before.chat('main', text, text);
    await before.call('cron.add', {
      name: 'nightly',
      schedule: { kind: 'cron', expr: '0 3 1 6 *' },
      payload: { kind: 'agentTurn', message: 'Report.' },
    });
    isStuck = true;
    for (const text of ['one', 'two', 'three']) bot.receive({ from: 111, text });
    await until(() => expect(bot.unconfirmed()).toBe(0));
    await before.begin('web', 'waiting run', 'waiting run').accepted;
    await fetch(`${url.replace('ws', 'http')}/hooks/wake`, {
      method: 'POST',
      headers: { authorization: `Bearer ${TOKEN}`, 'content-type': 'application/json' },
      body: JSON.stringify({ text: 'The oven is on.', mode: 'next-heartbeat' }),
    });
    await until(async () => expect((await before.call('health')).inboxDepth).toBe(4));
    const read = async ({ call }) => [
      (await call('sessions.entries', { key: 'main' })).branch,
      await call('sessions.history', { key: 'main' }),
      await call('sessions.compaction.list', { key: 'main' }),
      await call('cron.list'),
    ];
    await sleep(1000);
    const stored = await read(before);
    // This change is only in the journal when the process dies.
    await before.call('sessions.patch', { key: 'main', label: 'Last change' });
    const exited = once(old, 'exit');
    old.kill(ending === 'kill -9' ? 'SIGKILL' : 'SIGTERM');
    if (ending !== 'kill -9') await until(() => expect(old.log).toContain('Finishing')).then(() => old.kill('SIGINT'));
    await exited;
    if (storage === 'files' && ending === 'kill -9')
      expect(existsSync(join(dir, 'agents/main/sessions/.threadkeep/sessions.json.journal'))).toBe(true);
    expect(await json(dir, ['inbox'])).toMatchObject({ waiting: 4, dead: 0 });

    isStuck = false;
    const after = await openSocket(await listening(start(dir, ['gateway'])));
    bot.receive({ from: 111, text: 'four' });
    await until(() => expect(bot.sent.map(({ text }) => text)).toEqual(['re one', 're two', 're three', 're four']));
    await until(() =>
      expect(after.frames.map(({ payload }) => payload)).toContainEqual(
        expect.objectContaining({ runId: 'waiting run', state: 'final' }),
      ),
    );
    expect(await read(after)).toEqual(stored);
    expect((await after.call('sessions.search', { query: 'conversation' })).hits).not.toEqual([]);
    expect((await after.call('sessions.describe', { key: 'main' })).session.label).toBe('Last change');
    const { messages } = await after.call('chat.history', { sessionKey: 'telegram:direct:111' });
    expect(messages.filter(({ role }) => role === 'user').map(textOf)).toEqual(['one', 'two', 'three', 'four']);

    expect((await after.begin('main', 'done before', 'done before').accepted).status).toBe('ok');
    expect((await after.chat('other', 'same key', 'done before')).state).toBe('final');
    await after.chat('main', 'Anything new?');
    expect(wireText(model.requests.at(-1))).toMatch(/4471[^]*The oven is on/);
    expect(model.rejections).toEqual([]);
  },
);

test.skipIf(!released).each(STORAGES)(
  'on %s, reading release 71fc0e5’s state writes nothing, and its upgrade survives a failure after every write',
  async (storage) => {
    const model = await modelServer({
      respond({ messages }) {
        const { role, text } = messages.at(-1);
        if (role !== 'user') return never();
        if (!text.endsWith('save')) return 'Noted.';
        return { text: 'Saving.', toolCalls: [{ name: 'write', arguments: { path: 'a.md', content: 'x' } }] };
      },
    });
    const bot = await botApi({ rateLimits: false });
    const onDatabase = storage === 'PostgreSQL' ? await database() : undefined;
    const shared = { session: { reset: { mode: 'none' } }, ...onDatabase };
    const gateway = { port: 0, auth: { token: TOKEN } };
    const dir = stateWith(configFor(model, { ...telegramConfig(bot), gateway, ...shared }));
    const old = startRelease('71fc0e5', dir);
    const client = await openSocket(await listening(old));
    await client.chat('main', 'done before', 'done');
    for (const text of ['save', 'next']) bot.receive({ from: 111, text });
    await until(() => expect([model.requests.length, bot.sent.length, bot.unconfirmed()]).toEqual([3, 1, 0]));
    old.kill('SIGKILL');
    await once(old, 'exit');

    const untouched = await storedIn(dir, onDatabase);
    expect((await json(dir, ['inbox'])).items).toMatchObject([{ text: 'save' }, { text: 'next' }]);
    expect((await json(dir, ['sessions'])).sessions).toHaveLength(2);
    expect(await storedIn(dir, onDatabase)).toEqual(untouched);

    const sent = [];
    const deliver = ({ kind, text }) => void (kind === 'draft' || sent.push(text));
    const extra = [plugin('chat', (api) => api.registerChannel({ id: 'telegram', deliver }))];
    const script = (request) => (request.messages.at(-1).role === 'toolResult' ? 'Saved.' : echo(request));
    const without = ['memory-flush', 'recall', 'gateway', 'endpoint', 'telegram', 'telegram-topics'];
    const open = () =>
      boot({ script, extra, without, stateDir: dir, config: shared, storage: onDatabase ? storagePostgres : null });

    /** Fails after the first write that no earlier start has made, or else serves. */
    const written = new Set();
    async function serveUntilNewWrite({ kernel }) {
      const queue = kernel.use('queue');
      for (const [owner, method] of [
        [queue, 'load'],
        [queue, 'drop'],
        [kernel.use('storage'), 'commit'],
      ]) {
        const write = owner[method].bind(owner);
        owner[method] = async (...args) => {
          const result = await write(...args);
          const name = method === 'commit' ? method : JSON.stringify(args);
          if (written.has(name)) return result;
          written.add(name);
          throw new ThreadkeepError('STORAGE_FAILED', 'The power went.');
        };
      }
      return kernel.serve().then(
        () => true,
        (error) => {
          expect(error.message).toContain('The power went.');
          return kernel.close({ cancel: true }).then(() => false);
        },
      );
    }
    let app = await open();
    while (!(await serveUntilNewWrite(app))) app = await open();

    expect(written.size).toBe(6);
    await until(() => expect(sent).toEqual(['Saved.', 're next']));
    const roles = (await app.context('agent:main:telegram:direct:111')).map(({ role }) => role);
    expect(roles).toEqual(['user', 'assistant', 'toolResult', 'assistant', 'user', 'assistant']);
    const repeat = { id: 'run:done', text: 'done before', sessionKey: 'main' };
    expect((await app.kernel.use('inbox').accept(repeat)).status).toBe('done');
    await until(async () => expect(await app.call('inbox.list')).toMatchObject({ waiting: 0, dead: 0 }));
  },
);
