import fs, { cpSync, existsSync, mkdirSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { syncBuiltinESMExports } from 'node:module';
import { join } from 'node:path';
import { readStoreFile } from '@threadkeep/storage-jsonl';
import { manualClock } from '@threadkeep/testkit';
import fc from 'fast-check';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { tempDir } from '../support/files.js';
import { chain, emptyState, KEY, open, readJson, start, stateWith } from './support.js';

const OTHER = 'agent:main:other';
const eventually = (check: () => unknown) => vi.waitFor(check, { timeout: 20_000 });
const allFiles = (dir: string) => readdirSync(dir, { recursive: true }).map((name) => join(dir, String(name)));

function edit(store: string, change: (rows: Record<string, Record<string, unknown>>) => unknown) {
  const rows = readJson(store);
  change(rows);
  writeFileSync(store, JSON.stringify(rows, null, 2));
}

/** Runs `before` ahead of each rename, until the test ends. */
function interceptRenames(before: (to: string) => void) {
  const rename = fs.renameSync;
  fs.renameSync = (from, to) => {
    before(String(to));
    rename(from, to);
  };
  syncBuiltinESMExports();
  onTestFinished(() => {
    fs.renameSync = rename;
    syncBuiltinESMExports();
  });
}

/** The state that a crash would leave now. */
function crashCopy(stateDir: string) {
  const copy = emptyState();
  cpSync(stateDir, copy.stateDir, { recursive: true, filter: (path) => !path.endsWith('.lock') });
  return copy;
}

describe('the store file', () => {
  it('is not rewritten for an update, and catches up by itself', async () => {
    const { stateDir, store, journal } = stateWith(undefined, { theirs: null });
    const { commit } = await open({ stateDir });
    await commit({ patch: { label: 'x' } });
    expect(readJson(store)[KEY].label).toBeUndefined();
    expect(await readStoreFile(store)).toMatchObject([{ key: KEY, row: { label: 'x' } }]);
    await eventually(() => expect(existsSync(journal)).toBe(false));
    expect(readJson(store)[KEY]).toMatchObject({ label: 'x', theirs: null });
  });

  it('keeps every other row, whatever the layout of the file that it read', async () => {
    const rows = fc.dictionary(fc.string({ unit: 'grapheme' }), fc.jsonValue(), { maxKeys: 6 });
    const layouts = [0, 1, 2, 2, 2, 4, '\t'].map((indent) => (value) => JSON.stringify(value, null, indent));
    const flattened = (value) => JSON.stringify(value, null, 2).replace(/\n +/g, '\n  ');
    await fc.assert(
      fc.asyncProperty(rows, rows, fc.constantFrom(...layouts, flattened), async (before, after, layout) => {
        const { stateDir, store } = stateWith();
        writeFileSync(store, layout({ ...before, [KEY]: { sessionId: 's1', updatedAt: 1 }, ...after }));
        const expected = readJson(store);
        const { commit, close } = await open({ stateDir });
        expected[KEY] = await commit({ patch: { label: 'x' } });
        await close();
        expect(readJson(store)).toEqual(expected);
      }),
      { seed: 3, numRuns: 60 },
    );
  });

  it('is only read by readers', async () => {
    for (const { stateDir } of [emptyState(), stateWith()]) {
      const before = allFiles(stateDir);
      const { storage, records, context, close } = await open({ stateDir });
      await Promise.all([storage.list('main'), storage.agents(), records.readLog('a/b'), context()]);
      await close();
      expect(allFiles(stateDir)).toEqual(before);
    }
  });

  it.each(['running', 'after a crash'])("merges a person's edit and deletion, %s", async (when) => {
    const state = stateWith();
    edit(state.store, (rows) => Object.assign(rows, { [OTHER]: { sessionId: 'o', updatedAt: 1 }, note: 'no row' }));
    const running = await open(state);
    await running.commit({ patch: { label: 'ours', model: 'ours' } });
    await running.commit({ patch: { label: 'ours' } }, OTHER);
    const { stateDir, store } = when === 'running' ? state : crashCopy(state.stateDir);
    edit(store, (rows) => {
      Object.assign(rows[KEY], { label: 'theirs', subject: 'theirs' });
      delete rows[OTHER];
    });
    const { commit, close } = when === 'running' ? running : await open({ stateDir });
    await commit({});
    await close();
    expect(readJson(store)).toEqual({
      [KEY]: expect.objectContaining({ label: 'theirs', subject: 'theirs', model: 'ours' }),
      note: 'no row',
    });
  });

  it('keeps an edit that lands while the snapshot is being renamed', async () => {
    const { stateDir, store } = stateWith();
    const { commit, close } = await open({ stateDir });
    await commit({ patch: { label: 'ours' } });
    interceptRenames((to) => {
      if (to !== store || readJson(store)[KEY].subject) return;
      edit(store, (rows) => (rows[KEY].subject = 'theirs'));
      throw Object.assign(new Error('in use'), { code: 'EBUSY' });
    });
    await close();
    expect(readJson(store)[KEY]).toMatchObject({ label: 'ours', subject: 'theirs' });
  });

  it('is not set back by an editor that saves an older copy', async () => {
    const { stateDir, store, journal } = stateWith();
    const { commit, close } = await open({ stateDir });
    const opened = readJson(store);
    await commit({ rotate: start('s2') });
    await commit({ rotate: start('o') }, OTHER);
    await eventually(() => expect(existsSync(journal)).toBe(false));
    writeFileSync(store, JSON.stringify({ [KEY]: { ...opened[KEY], label: 'theirs' } }));
    await commit({});
    await close();
    expect(readJson(store)).toMatchObject({ [KEY]: { sessionId: 's2', label: 'theirs' }, [OTHER]: { sessionId: 'o' } });
  });

  it.each([
    ['alone', []],
    ['before another row changed', [{ patch: { model: 'later' } }]],
  ])('keeps a row that an editor’s copy never had, made %s', async (_when, later) => {
    const { stateDir, store, journal } = stateWith();
    const { commit, close, storage, warnings } = await open({ stateDir });
    const opened = readJson(store);
    await commit({ rotate: start('o') }, OTHER);
    const row = await commit({ patch: { label: 'new' } }, OTHER);
    for (const change of later) await commit(change);
    for (const label of ['theirs', 'saved again']) {
      await eventually(() => expect(existsSync(journal)).toBe(false));
      writeFileSync(store, JSON.stringify({ [KEY]: { ...opened[KEY], label } }));
      expect(await storage.get(OTHER)).toEqual(row);
      await eventually(() => expect(readJson(store)).toMatchObject({ [KEY]: { label }, [OTHER]: row }));
    }
    await close();
    expect(warnings).toContainEqual(expect.stringMatching(/agent:main:other.*sessions erase/));
  });

  it('keeps such a row when no process ran as the editor saved, and not once it is removed', async () => {
    const { stateDir, store } = stateWith();
    const opened = readFileSync(store);
    const first = await open({ stateDir });
    const row = await first.commit({ rotate: start('o') }, OTHER);
    await first.close();
    writeFileSync(store, opened);
    const second = await open({ stateDir });
    expect(await second.storage.get(OTHER)).toEqual(row);
    await second.storage.remove(await second.storage.acquire(OTHER));
    await second.close();
    expect(await (await open({ stateDir })).storage.get(OTHER)).toBeUndefined();
  });

  it('still lets a person delete a new row from a copy that had it', async () => {
    const { stateDir, store, journal } = stateWith();
    const { commit, close, warnings } = await open({ stateDir });
    await commit({ rotate: start('o') }, OTHER);
    await commit({ patch: { label: 'later' } });
    await eventually(() => expect(existsSync(journal)).toBe(false));
    edit(store, (rows) => delete rows[OTHER]);
    await commit({});
    await close();
    expect([Object.keys(readJson(store)), warnings]).toEqual([[KEY], []]);
  });

  it('keeps a reset that races an update when renames fail at first', async () => {
    const { stateDir, store } = stateWith();
    const failed = new Set<string>();
    interceptRenames((to) => {
      if (failed.has(to)) return;
      failed.add(to);
      throw Object.assign(new Error('in use'), { code: 'EPERM' });
    });
    const { commit, close } = await open({ stateDir });
    await Promise.all([commit({ rotate: start('s2') }), commit({ patch: { totalTokens: 5 } })]);
    await close();
    expect(failed).toContain(store);
    expect(readJson(store)[KEY]).toMatchObject({ sessionId: 's2', totalTokens: 5 });
  });

  it('points at a whole transcript wherever a crash falls in a reset', async () => {
    const { stateDir } = stateWith();
    const { commit, close } = await open({ stateDir });
    const crashes: string[] = [];
    interceptRenames(() => crashes.push(crashCopy(stateDir).stateDir));
    await commit({ rotate: start('s2'), append: chain('new') });
    await close();
    const seen = new Set<string>();
    for (const dir of crashes) seen.add(String(await (await open({ stateDir: dir })).context()));
    expect([...seen]).toEqual(['a,b', 'new']);
  });
});

describe('damage', () => {
  it.each([
    ['a byte-order mark', (text: string) => `\uFEFF${text}`],
    ['CRLF', (text: string) => text.replaceAll('\n', '\r\n')],
    ['a trailing comma', (text: string) => text.replace(/\n}$/, ',\n}')],
  ])('%s is none', async (_name, save) => {
    const { stateDir, store } = stateWith();
    writeFileSync(store, save(readFileSync(store, 'utf8')));
    const { commit, close, warnings } = await open({ stateDir });
    await commit({ rotate: start('o') }, OTHER);
    await close();
    expect([Object.keys(readJson(store)), warnings]).toEqual([[KEY, OTHER], []]);
  });

  it('recovers the rows of a truncated store and keeps the original', async () => {
    const { stateDir, store, folder } = stateWith(undefined, { origin: { label: '}' } });
    edit(store, (rows) => (rows[OTHER] = { sessionId: 'o', updatedAt: 2, label: 'cut off here' }));
    const damaged = readFileSync(store, 'utf8').slice(0, -15);
    writeFileSync(store, damaged);
    const { say, close, warnings } = await open({ stateDir });
    await say('c');
    await close();
    expect(readJson(store)).toMatchObject({ [KEY]: { origin: { label: '}' } }, [OTHER]: { sessionId: 'o' } });
    const kept = allFiles(folder).find((path) => path.includes('.damaged-'))!;
    expect(readFileSync(kept, 'utf8')).toBe(damaged);
    expect(warnings).toEqual([expect.stringContaining(kept)]);
  });

  it('keeps the original of a store that was saved as ANSI', async () => {
    const { stateDir, store, folder } = stateWith(undefined, { label: 'Café' });
    const original = Buffer.from(readFileSync(store, 'utf8'), 'latin1');
    writeFileSync(store, original);
    const { say, close, warnings } = await open({ stateDir });
    await say('c');
    await close();
    expect(readFileSync(allFiles(folder).find((path) => path.includes('.damaged-'))!)).toEqual(original);
    expect(warnings).toEqual([expect.stringContaining('UTF-8')]);
  });

  it('leaves a document that was saved as ANSI as it is', async () => {
    const { stateDir } = emptyState();
    const { records } = await open({ stateDir });
    await records.updateDocument('cron/jobs', () => ({}));
    const file = join(stateDir, 'cron/jobs.json');
    writeFileSync(file, '{"name":"Café"}', 'latin1');
    await expect(records.updateDocument('cron/jobs', (jobs) => jobs)).rejects.toThrow(/jobs\.json.*utf-8/);
    expect(readFileSync(file, 'latin1')).toBe('{"name":"Café"}');
  });

  it('recovers an emptied store from the last one written', async () => {
    const { stateDir, store } = stateWith();
    const first = await open({ stateDir });
    const row = await first.commit({ patch: { label: 'x' } });
    await first.close();
    writeFileSync(store, '');
    const { storage, warnings } = await open({ stateDir });
    expect(await storage.get(KEY)).toEqual(row);
    expect(warnings).toEqual([expect.stringContaining('damaged')]);
  });

  it('refuses a store of which nothing can be recovered', async () => {
    const { stateDir, store, ownerLock } = stateWith();
    writeFileSync(store, '');
    const { storage, commit, close } = await open({ stateDir });
    await expect(storage.list('main')).rejects.toMatchObject({ code: 'STORE_DAMAGED' });
    await expect(commit({ rotate: start('s2') })).rejects.toMatchObject({ code: 'STORE_DAMAGED' });
    await close();
    expect([readFileSync(store, 'utf8'), existsSync(ownerLock)]).toEqual(['', false]);
  });

  it('replays a journal past a corrupt line and up to a torn one', async () => {
    const state = stateWith();
    const running = await open({ ...state, clock: manualClock(5) });
    for (const label of ['one', 'two', 'three']) await running.commit({ patch: { label } });
    const { stateDir, journal } = crashCopy(state.stateDir);
    writeFileSync(journal, readFileSync(journal, 'utf8').replace('one', 'eno').slice(0, -5));
    const { commit, warnings } = await open({ stateDir });
    expect(await commit({ patch: { model: 'm' } })).toMatchObject({ label: 'two' });
    expect(warnings).toEqual([expect.stringMatching(/journal.*line 1/)]);
    expect(await (await open(crashCopy(stateDir))).storage.get(KEY)).toMatchObject({ label: 'two', model: 'm' });
  });
});

describe('the state directory', () => {
  it('can be copied: the original is neither read nor written', async () => {
    const original = emptyState();
    const first = await open(original);
    await first.commit({ rotate: start('s1'), append: chain('a') });
    const copy = crashCopy(original.stateDir);
    await first.say('only in the original');
    await first.close();
    const before = readFileSync(original.transcript, 'utf8');
    const { say, context, close } = await open(copy);
    await say('b');
    expect(await context()).toEqual(['a', 'b']);
    await close();
    expect(readFileSync(original.transcript, 'utf8')).toBe(before);
    expect(readJson(copy.store)[KEY].sessionFile).toBe(copy.transcript);
  });

  it.each(['s1.jsonl', '../../../../s1.jsonl', 'C:\\Users\\a\\sessions\\s1.jsonl', 'sessions.json', 7])(
    'finds the transcript inside it when sessionFile is %s',
    async (sessionFile) => {
      const { context } = await open(stateWith(undefined, { sessionFile }));
      expect(await context()).toEqual(['a', 'b']);
    },
  );

  it('holds everything that ids and log names lead to, readable only by its owner', async () => {
    const outer = tempDir();
    const { records, commit, close } = await open({ stateDir: join(outer, 'state') });
    await commit({ rotate: start('../../../../escape'), append: chain('a') });
    await records.appendLog('../escape', 1);
    const modes = () => new Set(allFiles(outer).map((path) => statSync(path).mode.toString(8)));
    expect(modes()).toEqual(new Set(['40700', '100600']));
    await close();
    expect(modes()).toEqual(new Set(['40700', '100600']));
    expect(readdirSync(outer)).toEqual(['state']);
  });

  it('is refused once OpenClaw has moved it to SQLite', async () => {
    const { stateDir } = stateWith();
    mkdirSync(join(stateDir, 'agents/main/agent'));
    writeFileSync(join(stateDir, 'agents/main/agent/openclaw-agent.sqlite'), '');
    await expect(open({ stateDir })).rejects.toThrow(/SQLite.*--state-dir/);
  });

  it.each([
    ['~/stores/of-{agentId}.json', 'stores/of-work.json'],
    ['~/all.json', 'all.json'],
  ])('gives way to session.store %s', async (store, file) => {
    const [stateDir, HOME] = [tempDir(), tempDir()];
    const { storage, commit, context, close } = await open({ stateDir, env: { HOME }, config: { session: { store } } });
    await commit({ rotate: start('s1') });
    await commit({ rotate: start('w'), append: chain('a') }, 'agent:work:main');
    await close();
    expect(storage.describe('work')).toBe(join(HOME, file));
    expect(readJson(join(HOME, file))).toHaveProperty(['agent:work:main']);
    expect(await storage.agents()).toEqual(['main', 'work']);
    expect((await storage.list('work')).total).toBe(1);
    expect(await context('agent:work:main')).toEqual(['a']);
    expect(readdirSync(stateDir)).toEqual([]);
  });
});
