import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { assistantMessage } from '@threadkeep/transcript';
import { expect, test } from 'vitest';
import { tempDir } from '../support/files.js';
import { boot } from '../support/kernel.js';
import { ADA, servePipeline } from '../support/pipeline.js';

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
