import { createHash } from 'node:crypto';
import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { createKernel, storagePostgres } from '@threadkeep/library';
import { assistantMessage } from '@threadkeep/transcript';
import pg from 'pg';
import { expect, onTestFinished, test } from 'vitest';
import { tempDir } from '../support/files.js';
import { boot } from '../support/kernel.js';
import { ADA, servePipeline } from '../support/pipeline.js';
import { postgresBin, startPostgres } from '../support/postgres.js';

const from = { channel: 'sms', senderId: 'ada' };

function stateWith(file, lines) {
  const stateDir = tempDir();
  mkdirSync(join(stateDir, '.threadkeep'));
  writeFileSync(join(stateDir, '.threadkeep', file), `${JSON.stringify(lines)}\n`);
  return { stateDir, storage: null };
}

test('an answer that release 0.1 stored and did not send is sent, and the model is not asked again', async () => {
  const place = stateWith('inbox.jsonl', [{ put: { id: 'm1', text: 'Hi', from, unknownField: 1 } }]);
  const before = await boot(place);
  const answer = { content: [{ type: 'text', text: 'Hello.' }], stopReason: 'stop', timestamp: 2 };
  await before.kernel
    .engine(ADA)
    .append([
      { role: 'user', content: 'Hi', timestamp: 1, idempotencyKey: 'm1' },
      assistantMessage({ provider: 'p', id: 'm', api: 'a' }, answer),
    ]);
  await before.kernel.close();

  const { line, requests, context, drained } = await servePipeline(place);
  await line.hears(['Hello.']);
  await drained();
  expect([requests.length, (await context(ADA)).length]).toEqual([0, 2]);
  expect(existsSync(join(place.stateDir, '.threadkeep/inbox.jsonl'))).toBe(false);
});

test('a message that the next release took over and never routed is answered', async () => {
  const message = { id: 'm1', text: 'Hi', from };
  const item = { id: 'm1', token: 'm1', kind: 'unrouted', lane: 'm1', sessionKey: '', state: 'waiting' };
  const { line } = await servePipeline(stateWith('queue.jsonl', [{ add: { ...item, body: { message } } }]));
  await line.hears(['re Hi']);
});

test('an old message that cannot be routed becomes a dead letter, and holds up no other', async () => {
  const lines = [{ put: { id: 'm1', text: 'Lost', from, agentId: 'gone' } }, { put: { id: 'm2', text: 'Hi', from } }];
  const config = { agents: { list: [{ id: 'main' }] } };
  const { line, call, drained } = await servePipeline({ ...stateWith('inbox.jsonl', lines), config });
  await drained();
  expect(line.texts()).toContain('re Hi');
  expect((await call('inbox.list')).items).toMatchObject([
    { state: 'dead', text: 'Lost', error: expect.stringContaining('no agent "gone"') },
  ]);
});

test.each([undefined, 'hook:made-up'])(
  'a waiting webhook runs once if it is retried with the key %s',
  async (named) => {
    const hook = { id: 'hook:k', text: 'Hi', system: 'hook' };
    const sessionKey = 'agent:main:hook:made-up';
    const { kernel, requests, drained } = await servePipeline(
      stateWith('inbox.jsonl', [{ put: { ...hook, sessionKey } }]),
    );
    const receipt = await kernel.use('inbox').accept({ ...hook, sessionKey: named });
    await drained();
    expect([receipt.sessionKey, requests.length]).toEqual([sessionKey, 1]);
  },
);

test('an old message is listed under its session before it is converted', async () => {
  const { kernel } = await boot(stateWith('inbox.jsonl', [{ put: { id: 'm1', text: 'Hi', from } }]));
  const listed = async (key) => (await kernel.registered('methods').get('inbox.list').run({ key, limit: 9 })).items;
  expect([await listed(ADA), await listed('other')]).toMatchObject([[{ text: 'Hi' }], []]);
});

test.skipIf(!postgresBin)('on PostgreSQL, such a message is listed without a write, and then answered', async () => {
  const server = await startPostgres();
  onTestFinished(() => server.stop());
  const config = server.config({ schema: 'old' });
  const open = (readOnly) => createKernel({ plugins: [storagePostgres], config, readOnly });
  await (await open(false)).close();
  async function query(...args) {
    const client = new pg.Client(server.url);
    await client.connect();
    return (await client.query(...args).finally(() => client.end())).rows;
  }
  // PostgreSQL's own JSON functions refuse the zero, and its `format` gives the percent sign a meaning.
  const message = { id: 'm1', text: '100%s \u0000 "sure"', from };
  await query(
    `INSERT INTO old.queue (id, kind, lane, session, record, item) VALUES ($1, 'unrouted', $1, '', '{}', $2)`,
    [createHash('sha256').update('"m1"').digest('hex').slice(0, 32), JSON.stringify(message)],
  );

  const reader = await open(true);
  expect(await reader.use('queue').list()).toMatchObject([{ kind: 'message', body: { message } }]);
  await reader.close();
  expect(await query('SELECT kind FROM old.queue')).toEqual([{ kind: 'unrouted' }]);

  const { line, drained, kernel } = await servePipeline({ storage: storagePostgres, config });
  await line.hears([`re ${message.text}`]);
  await drained();
  await kernel.close();
});
