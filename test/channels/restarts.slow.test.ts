import { once } from 'node:events';
import { createServer } from 'node:http';
import { defineChannel, sendError } from '@threadkeep/library/channel';
import { memoryStorage } from '@threadkeep/testkit';
import { describe, expect, onTestFinished, test } from 'vitest';
import { tempDir } from '../support/files.js';
import { boot, promptText, until } from '../support/kernel.js';
import { placesOf } from '../support/traces.js';

const GROUP = { senderId: 'ada', group: { id: 'hall' } };
const endless = () => ({ chunks: Array.from({ length: 2000 }, () => 'more '), chunkMs: 50 });

/** A platform that outlasts its gateways. `messages` are the bot's, as they now read. */
function platformWith(more = {}) {
  const messages = new Map();
  const line = { messages, ids: 0, texts: () => [...messages.values()] };
  line.start = async (options) => {
    line.receive = undefined;
    const channel = defineChannel({
      id: 'door',
      limits: { textLength: 20_000 },
      connect: () => ({
        listen: ({ receive }) => void (line.receive = receive),
        send: (_, { text }) => (messages.set(String(++line.ids), text), String(line.ids)),
        edit(_, id, { text }) {
          if (!messages.has(id)) throw new Error('No such message.');
          messages.set(id, text);
        },
        delete: (_, id) => messages.delete(id),
        ...more,
      }),
    });
    const config = { channels: { door: { groupPolicy: 'open' } } };
    const app = await boot({ config, extra: [channel], without: ['memory-flush', 'gateway', 'recall'], ...options });
    await app.kernel.serve();
    await until(() => expect(line.receive).toBeDefined());
    return app;
  };
  return line;
}

describe('a draft', () => {
  async function drafting(options) {
    const line = platformWith();
    const app = await line.start({ script: endless, ...options });
    await line.receive({ id: '1', text: 'Tell me', isMention: true, ...GROUP });
    await until(() => expect(line.texts()).toHaveLength(1));
    return { line, app };
  }

  test('is deleted when the gateway stops', async () => {
    const { line, app } = await drafting();
    await app.kernel.close({ cancel: true });
    expect(line.texts()).toEqual([]);
  });

  test('is deleted when the gateway stops before its answer could replace it', async () => {
    const edited = [];
    const line = platformWith({
      edit(_to, _id, { text }) {
        edited.push(text);
        throw sendError('Down', 503, 600);
      },
    });
    const { kernel } = await line.start({
      script: () => ({ chunks: ['One, ', 'two, ', 'three, ', 'four.'], chunkMs: 700 }),
    });
    await line.receive({ id: '1', text: 'Count', isMention: true, ...GROUP });
    await until(() => expect(edited).toContain('One, two, three, four.'));
    await kernel.close();
    expect(line.texts()).toEqual([]);
  });

  /** Its platform fails the first `failures` deletions. */
  async function hardToDelete(failures, retryAfter) {
    const line = platformWith({
      delete(_, id) {
        if (failures-- > 0) throw sendError('Down', 503, retryAfter);
        line.messages.delete(id);
      },
    });
    const app = await line.start({ script: endless });
    await line.receive({ id: '1', text: 'Tell me', isMention: true, ...GROUP });
    await until(async () => expect(await app.kernel.use('records').readDocument('door/pending')).toHaveLength(1));
    return { line, app };
  }

  test('is deleted though the first tries fail', async () => {
    const { line, app } = await hardToDelete(2);
    await line.receive({ id: '2', text: '/stop', ...GROUP });
    await until(() => expect(line.texts()).toEqual(['Stopped.']));
    await until(async () => expect(await app.kernel.use('records').readDocument('door/pending')).toEqual([]));
  });

  test.for([
    [1, 0],
    [Infinity, 1],
  ])('is deleted with its session, or named as kept (failures: %d)', async ([failures, left]) => {
    const { line, app } = await hardToDelete(failures, 600);
    await line.receive({ id: '2', text: '/stop', ...GROUP });
    await until(() => expect(line.texts()).toContain('Stopped.'));
    await app.kernel.idle();
    const { kept } = await app.call('sessions.erase', { key: 'agent:main:door:group:hall' });
    expect(line.texts().filter((text) => text.includes('more'))).toHaveLength(left);
    expect(kept.filter(({ what }) => what.includes('draft'))).toHaveLength(left);
  });

  test('that a crash left is deleted by the next gateway, and an answer is not', async () => {
    const { line, app } = await drafting();
    const records = app.kernel.use('records');
    await until(async () => expect(await records.readDocument('door/pending')).toHaveLength(1));
    // What a crash would leave: the draft, and the storage as it is now.
    const [shown, stored, queue] = [
      [...line.messages],
      await records.readDocument('door/pending'),
      await app.kernel.use('queue').dump(),
    ];
    await app.kernel.close({ cancel: true });
    for (const [id, text] of shown) line.messages.set(id, text);
    const storage = memoryStorage();
    const { kernel } = await boot({ storage });
    await kernel.use('records').updateDocument('door/pending', () => stored);
    await kernel.use('queue').load(queue);
    await kernel.close();

    const second = await line.start({
      storage,
      script: () => ({ chunks: ['One, ', 'two, ', 'three.'], chunkMs: 700 }),
    });
    await until(() => expect(line.texts()).toEqual(['One, two, three.']));
    await second.kernel.idle();
    await second.kernel.close();
    await (await line.start({ storage })).kernel.idle();
    expect(line.texts()).toEqual(['One, two, three.']);
  });
});

describe('a part that waits for its mention', () => {
  const forward = { id: '1', text: '', quotes: [{ kind: 'forward', text: 'The moon is cheese' }], ...GROUP };

  test('outlasts a restart with its file, and is then no longer kept apart', async () => {
    const files = createServer((request, response) => response.end(`Eggs in ${request.url}`)).listen(0, '127.0.0.1');
    onTestFinished(() => void files.close().closeAllConnections());
    await once(files, 'listening');
    const origin = `http://127.0.0.1:${files.address().port}`;
    const line = platformWith({ fileOrigins: [origin], locate: (ref) => ({ url: `${origin}/${ref}` }) });
    const storage = memoryStorage();
    const first = await line.start({ storage });
    await line.receive({ ...forward, attachments: [{ kind: 'file', name: 'list.txt', ref: 'f1' }] });
    await first.kernel.close();

    const { kernel, requests } = await line.start({ storage });
    await line.receive({ id: '2', text: 'True?', isMention: true, ...GROUP });
    await until(() => expect(line.texts()).toEqual(['ok']));
    await kernel.idle();
    expect(promptText(requests.at(-1))).toMatch(/cheese[^]*Eggs in \/f1[^]*True\?/);
    expect(await kernel.use('records').readDocument('door/pending')).toEqual([]);
  });

  test('is exported and erased with its session, and does not come back with a later mention', async () => {
    const line = platformWith();
    const stateDir = tempDir();
    const { call, requests } = await line.start({ storage: null, stateDir });
    const key = 'agent:main:door:group:hall';
    await line.receive({ id: '0', text: 'Hi', isMention: true, ...GROUP });
    await until(() => expect(line.texts()).toEqual(['ok']));
    await line.receive(forward);
    expect(JSON.stringify(await call('sessions.export', { key }))).toContain('cheese');
    await call('sessions.erase', { key });
    expect(placesOf('cheese', [stateDir])).toEqual([]);
    await line.receive({ id: '2', text: 'True?', isMention: true, ...GROUP });
    await until(() => expect(line.texts()).toEqual(['ok', 'ok']));
    expect(promptText(requests.at(-1))).not.toContain('cheese');
  });
});
