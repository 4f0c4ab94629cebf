import { appendFileSync, existsSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { readStoreFile } from '@threadkeep/storage-jsonl';
import { describe, expect, it, vi } from 'vitest';
import { impatient, KEY, open, readJson, start, stateWith } from './support.js';

const keyOf = (index: number) => `agent:main:row:${index}`;
const rowOf = (index: number) => ({
  sessionId: `id${index}`,
  updatedAt: (index * 7919) % 1000,
  subject: 'x'.repeat(600),
});
const stamp = (path: string) => [statSync(path).ino, statSync(path).mtimeMs];

function largeState(count = 5000) {
  const state = stateWith();
  const rows = readJson(state.store);
  for (let index = 0; index < count; index++) rows[keyOf(index)] = rowOf(index);
  writeFileSync(state.store, JSON.stringify(rows, null, 2));
  const idle = () => vi.waitFor(() => expect(existsSync(state.ownerLock)).toBe(false), { timeout: 20_000 });
  return { ...state, rows, idle, good: join(state.folder, '.threadkeep/sessions.json.good') };
}

describe('a large store', { timeout: 60_000 }, () => {
  it('only appends to the journal for a change now and then, and is current at exit', async () => {
    const { stateDir, store, journal, good, idle } = largeState();
    const before = stamp(store);
    const { commit, close } = await open({ stateDir });
    const journals = new Set();
    for (const label of ['one', 'two', 'three']) {
      await commit({ patch: { label } });
      await idle();
      journals.add(statSync(journal).ino);
      expect((await readStoreFile(store))[0]).toMatchObject({ key: KEY, row: { label } });
    }
    expect([stamp(store), journals.size, existsSync(good)]).toEqual([before, 1, false]);
    await close();
    expect([readJson(store)[KEY].label, readJson(good)[KEY].label, existsSync(journal)]).toEqual([
      'three',
      'three',
      false,
    ]);
  });

  it.each([5000, 20_000])(
    'with %d rows is saved, and its journal emptied, after an edit for each 128 KiB',
    async (count) => {
      const { stateDir, store, journal, good, idle } = largeState(count);
      const before = stamp(store);
      const { commit } = await open({ stateDir });
      const edits = Math.ceil(statSync(store).size / 2 ** 17);
      for (let edit = 1; edit < edits; edit++) await commit({ patch: { edit } });
      await idle();
      expect(stamp(store)).toEqual(before);
      await commit({ patch: { label: 'last' } });
      await idle();
      expect([readJson(store)[KEY].label, readJson(good)[KEY].label, existsSync(journal)]).toEqual([
        'last',
        'last',
        false,
      ]);
    },
  );

  it('passes between writers through the journal, past a torn line', async () => {
    const { stateDir, store, journal, idle } = largeState();
    const [one, two] = [await open({ stateDir, config: impatient }), await open({ stateDir, config: impatient })];
    await one.commit({ patch: { first: 1 } });
    await idle();
    expect(await two.commit({ patch: { second: 2 } })).toMatchObject({ first: 1 });
    await idle();
    appendFileSync(journal, '00000000 {"key":');
    await one.commit({ patch: { third: 3 } });
    await idle();
    const all = { first: 1, second: 2, third: 3 };
    expect(await two.storage.get(KEY)).toMatchObject(all);
    await two.close();
    expect(readJson(store)[KEY]).toMatchObject(all);
    expect([one.warnings, two.warnings]).toEqual([[], []]);
  });

  it("merges a person's edit with changes that only the journal has", async () => {
    const { stateDir, store, rows, idle } = largeState();
    const { commit, close } = await open({ stateDir });
    await commit({ rotate: start('n') }, 'agent:main:new');
    await commit({ patch: { label: 'ours' } }, keyOf(1));
    await idle();
    delete rows[keyOf(1)];
    rows[KEY].label = 'theirs';
    writeFileSync(store, JSON.stringify(rows));
    await close();
    expect(readJson(store)).toEqual({ ...rows, 'agent:main:new': expect.objectContaining({ sessionId: 'n' }) });
  });

  it('lists its rows by recency as they change, and those of one time in the order of the file', async () => {
    const { stateDir, rows } = largeState();
    const { storage, commit } = await open({ stateDir });
    const listed = async () => (await storage.list('main')).rows.map(({ key }) => key);
    const expected = () => Object.keys(rows).sort((a, b) => rows[b].updatedAt - rows[a].updatedAt);
    expect(await listed()).toEqual(expected());
    rows[keyOf(7)] = await commit({ at: 500 }, keyOf(7));
    rows['agent:main:new'] = await commit({ rotate: start('n') }, 'agent:main:new');
    await storage.remove(await storage.acquire(keyOf(9)));
    delete rows[keyOf(9)];
    expect(await listed()).toEqual(expected());
    expect(await storage.list('main', { limit: 1 })).toMatchObject({ rows: [{ key: 'agent:main:new' }], total: 5001 });
  });

  it.each([
    ['comments that hold rows', (text: string) => text.replaceAll('"subject"', '/* },"agent:no": { */ "subject"')],
    ['rows inside rows', (text: string) => text.replaceAll('"subject"', '"in": {"a": {}, "agent:no": {}}, "subject"')],
    [
      'a byte-order mark, CRLF and a trailing comma',
      (text: string) => `\uFEFF${text.replace(/\n}$/, ',\n}').replaceAll('\n', '\r\n')}`,
    ],
  ])('is read whole with %s', async (_name, change) => {
    const { stateDir, store, rows } = largeState(300);
    writeFileSync(store, change(readFileSync(store, 'utf8')));
    const { commit, close, warnings } = await open({ stateDir });
    await commit({});
    await close();
    expect([Object.keys(readJson(store)), warnings]).toEqual([Object.keys(rows), []]);
  });
});
