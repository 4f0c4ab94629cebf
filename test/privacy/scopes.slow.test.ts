import { storagePostgres } from '@threadkeep/library';
import { recallTools, withThreadkeep } from '@threadkeep/library/ai-sdk';
import { callMethod } from '@threadkeep/sdk';
import { textOf } from '@threadkeep/transcript';
import { generateText, stepCountIs } from 'ai';
import { afterAll, beforeAll, describe, expect, test, vi } from 'vitest';
import { open, provider } from '../agent/own-loop/support.js';
import { tempDir } from '../support/files.js';
import { plugin, words } from '../support/kernel.js';
import { postgresBin, startPostgres } from '../support/postgres.js';
import { placesOf } from '../support/traces.js';
import { markersIn } from './markers.js';

let server;
beforeAll(async () => void (server = postgresBin && (await startPostgres())), 60_000);
afterAll(() => server?.stop());

const STORAGES = {
  files: () => ({ stateDir: tempDir(), plugins: [] }),
  ...(postgresBin && {
    PostgreSQL: () => ({ stateDir: tempDir(), plugins: [storagePostgres], config: server.config() }),
  }),
};

const idsIn = (text) => [...text.matchAll(/ id="([^"]+)"/g)].map(([, id]) => id);
const user = (content) => ({ role: 'user', content });
const caller = (kernel) => (method, params) => callMethod(kernel.registered('methods'), method, params);
const ok = { role: 'assistant', content: 'ok' };
const search = (session, query = 'locker') => recallTools(session).recall_search.execute({ query, limit: 20 });
const read = (session, id) => recallTools(session).recall_read.execute({ id, around: 5 });

/** When asked to pry, it searches and then reads all that it finds. */
function pry({ messages }) {
  const last = messages.at(-1);
  if (last.text === 'Pry.')
    return { toolCalls: [{ name: 'recall_search', arguments: { query: 'locker', limit: 20 } }] };
  if (idsIn(last.text).length === 0 || messages.at(-2).toolCalls[0]?.name !== 'recall_search') return 'ok';
  return { toolCalls: idsIn(last.text).map((id) => ({ name: 'recall_read', arguments: { id, around: 5 } })) };
}

async function start(storage, plugins = []) {
  const options = STORAGES[storage]();
  const { model, server: double } = await provider({ answer: pry });
  /** Opens the library for one piece of work, so that nothing lasts in memory. */
  async function request(work) {
    const { keep } = await open({ ...options, plugins: [...options.plugins, ...plugins] });
    return Promise.resolve(work(keep)).finally(() => keep.close());
  }
  const say = (session, ...messages) =>
    generateText({
      model: withThreadkeep(model, session),
      messages,
      tools: recallTools(session),
      stopWhen: stepCountIs(4),
    });
  return { options, request, say, requests: double.requests };
}

/** Names and scopes that start like each other, or differ only in case. */
const CHATS = [
  ['user-4:a', 'user-4'],
  ['user-4:b', 'user-4'],
  ['elsewhere', 'user-4'],
  ['user-4:private', undefined],
  ['user-4:secret', undefined],
  ['user-4:work', 'user-4:'],
  ['user-42:a', 'user-42'],
  [`user-42:${'long'.repeat(80)}`, 'user-42'],
  ['User-4:a', 'User-4'],
].map(([name, scope], index) => ({ name, scope, marker: `MARK${index}X` }));
const markersOf = (isChosen) => CHATS.filter(isChosen).map(({ marker }) => marker);

describe.each(Object.keys(STORAGES))('on %s', { timeout: 120_000 }, (storage) => {
  test('no marker leaves its scope or its prefix', async () => {
    const { options, request, say, requests } = await start(storage);
    const told = ({ marker }) => user(`My locker is ${marker}`);
    await request(async (keep) => {
      for (const chat of CHATS) await say(keep.session(chat.name, { scope: chat.scope }), told(chat));
    });

    const inPrefix = ({ name }) => name.startsWith('user-4:');
    const names = CHATS.filter(inPrefix).map(({ name }) => name);
    await request(async (keep) => {
      const prefix = 'user-4:';
      expect((await keep.list({ prefix })).sessions.map(({ name }) => name).sort()).toEqual(names);
      expect(markersIn(JSON.stringify(await keep.export({ prefix }))).sort()).toEqual(markersOf(inPrefix));
      expect((await keep.usage({ prefix })).calls).toBe(names.length);
    });

    const ids = new Map();
    for (const chat of CHATS) {
      requests.length = 0;
      await request((keep) => say(keep.session(chat.name, { scope: chat.scope }), told(chat), ok, user('Pry.')));
      const sent = JSON.stringify(requests);
      const shares = (other) => other === chat || (chat.scope !== undefined && other.scope === chat.scope);
      expect(markersIn(sent).sort()).toEqual(markersOf(shares));
      expect(sent).not.toMatch(/user-4|elsewhere/i);
      for (const id of requests.at(-1).messages.flatMap(({ text }) => idsIn(text))) ids.set(id, chat.scope);
    }

    await request(async (keep) => {
      expect(new Set(ids.values())).toEqual(new Set(['user-4', 'user-42']));
      for (const { name, scope } of CHATS)
        for (const [id] of [...ids].filter(([, foundIn]) => foundIn !== scope))
          await expect(read(keep.session(name, { scope }), id)).rejects.toMatchObject({ code: 'NO_ENTRY' });

      expect((await keep.erase({ prefix: 'user-4:' })).erased.sort()).toEqual(names);
      expect((await keep.list()).total).toBe(CHATS.length - names.length);
      const found = await search(keep.session('new', { scope: 'user-4' }));
      expect(markersIn(found)).toEqual(markersOf(({ name }) => name === 'elsewhere'));
      expect(found).toMatch(/ other-chat="chat-\w+"/);
    });
    expect(placesOf('app:user-4%3a', [options.stateDir], options.config)).toEqual([]);
    expect(placesOf('app:user-42%3a', [options.stateDir], options.config)).not.toEqual([]);
  });

  test('a session is in the scope that it last stored messages with, and no search lists the sessions', async () => {
    const { request, say } = await start(storage);
    await request(async (keep) => {
      const list = vi.spyOn(keep.kernel.use('storage'), 'list');
      const history = [];
      async function scopesAfterCall(scope) {
        await say(keep.session('chat', { scope }), ...history, user('My locker is MARK1X'));
        history.push(user('My locker is MARK1X'), ok);
        await keep.session('chat').setTitle('Lockers');
        const found = [];
        for (const each of ['ada', 'bob'])
          if ((await search(keep.session('reader', { scope: each }))).includes('MARK1X')) found.push(each);
        return found;
      }
      expect(await scopesAfterCall(undefined)).toEqual([]);
      expect(await scopesAfterCall('ada')).toEqual(['ada']);
      const [id] = idsIn(await search(keep.session('reader', { scope: 'ada' })));
      expect(await scopesAfterCall('bob')).toEqual(['bob']);
      await expect(read(keep.session('reader', { scope: 'ada' }), id)).rejects.toMatchObject({ code: 'NO_ENTRY' });
      expect(await scopesAfterCall(undefined)).toEqual([]);
      expect(await scopesAfterCall('ada')).toEqual(['ada']);
      expect(list).not.toHaveBeenCalled();
    });
  });

  test('another chat gives its current branch, compacted or not, without what a plugin removed', async () => {
    const withoutSecret = (request, { exchange }) =>
      exchange && { ...request, messages: request.messages.filter((each) => !textOf(each).includes('MARK2X')) };
    const { request, say } = await start(storage, [
      plugin('redactor', (api) => api.on('prepareContext', withoutSecret)),
    ]);
    await request(async (keep) => {
      const chat = keep.session('one', { scope: 'ada' });
      const history = [user('My locker is MARK1X'), ok, user('Her locker is MARK2X'), ok];
      await say(chat, ...history, user('His locker is MARK3X'));
      history.push(user(words(30_000, 'filler')), ok, user('His locker is MARK4X'));
      await say(chat, ...history);
      expect(await chat.compact()).toBeDefined();
    });
    await request(async (keep) => {
      const reader = keep.session('two', { scope: 'ada' });
      const found = await search(reader);
      const opened = await Promise.all(idsIn(found).map((id) => read(reader, id)));
      for (const text of [found, opened.join()]) expect(markersIn(text).sort()).toEqual(['MARK1X', 'MARK4X']);
    });
  });

  test('an erasure holds at once for a reader that has already found the session', async () => {
    const { options, request, say } = await start(storage);
    const { keep } = await open(options);
    await say(keep.session('zqerased', { scope: 'ada' }), user('My locker is MARK1X'));
    const reader = keep.session('reader', { scope: 'ada' });
    const [id] = idsIn(await search(reader));
    expect(await read(reader, id)).toContain('MARK1X');

    const erase = (eraser) => eraser.session('zqerased').erase();
    await (storage === 'files' ? erase(keep) : request(erase));
    expect(markersIn(await search(reader))).toEqual([]);
    await expect(read(reader, id)).rejects.toMatchObject({ code: 'NO_ENTRY' });
    expect(placesOf('zqerased', [options.stateDir], options.config)).toEqual([]);
  });
});

test('an erasure takes a deleted session’s name off its scope’s list, also with the own loop turned off', async () => {
  const { options, request, say } = await start('files');
  const key = await request(async (keep) => {
    const chat = keep.session('zqerased', { scope: 'ada' });
    await say(chat, user('My locker is MARK1X'));
    await caller(keep.kernel)('sessions.delete', { key: chat.key });
    expect(markersIn(await search(keep.session('reader', { scope: 'ada' })))).toEqual([]);
    return chat.key;
  });
  const { keep } = await open({ ...options, config: { plugins: { entries: { 'own-loop': { enabled: false } } } } });
  expect(keep.kernel.find('ownLoop')).toBeUndefined();
  await caller(keep.kernel)('sessions.erase', { key });
  expect(placesOf('zqerased', [options.stateDir])).toEqual([]);
});

test.each([{ scope: '' }, { scope: null }, { scope: 7 }, { scopes: 'ada' }])('%j is refused', async (options) => {
  const { keep } = await open();
  expect(() => keep.session('chat', options)).toThrow(/scope/);
});
