import { linkSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { crc32 } from 'node:zlib';
import { expect, test } from 'vitest';
import { tempDir } from '../support/files.js';
import { placesOf } from '../support/traces.js';
import { chain, open, readJson, start } from './support.js';

const keyOf = (name) => `agent:main:${name}`;
const NAMES = ['zqada', 'zqbob', 'zqcyd', 'zqdan'];
const SLOW_TO_SAVE = { plugins: { entries: { 'storage-jsonl': { config: { saveDelayMs: 30_000 } } } } };

/** A saved store with a session for each name. */
async function savedStore() {
  const stateDir = tempDir();
  const { commit, close } = await open({ stateDir });
  for (const name of NAMES)
    await commit({ rotate: start(`id-${name}`), append: chain(name), patch: { label: `é ${name}` } }, keyOf(name));
  await close();
  return { stateDir, path: join(stateDir, 'agents/main/sessions/sessions.json') };
}

async function erase({ storage }, name) {
  const lease = await storage.acquire(keyOf(name));
  await storage.erase(lease).finally(() => lease.release());
}

test.each([[NAMES], [NAMES.toReversed()], [['zqbob', 'zqcyd', 'zqada', 'zqdan']]])(
  'rows are erased in place in the order %j, and another process sees each go',
  async (order) => {
    const { stateDir, path } = await savedStore();
    const [app, reader] = [await open({ stateDir, config: SLOW_TO_SAVE }), await open({ stateDir })];
    const { ino, size } = statSync(path);
    const left = readJson(path);
    for (const name of order) {
      expect(await reader.storage.get(keyOf(name))).toBeDefined();
      await app.commit({ patch: { subject: `unsaved ${name}` } }, keyOf(name));
      await erase(app, name);
      delete left[keyOf(name)];
      expect([readJson(path), placesOf(name, [stateDir])]).toEqual([left, []]);
      expect(await reader.storage.get(keyOf(name))).toBeUndefined();
    }
    expect(statSync(path)).toMatchObject({ ino, size });
    expect([...app.warnings, ...reader.warnings]).toEqual([]);
  },
);

test('an erasure keeps the unsaved changes of other rows, and the next save drops its spaces', async () => {
  const { stateDir, path } = await savedStore();
  const app = await open({ stateDir });
  await app.commit({ patch: { label: 'changed' } }, keyOf('zqada'));
  await app.commit({ rotate: start('id-zqnew') }, keyOf('zqnew'));
  for (const name of ['zqcyd', 'zqnew']) await erase(app, name);
  const other = await open({ stateDir });
  expect((await other.storage.get(keyOf('zqada'))).label).toBe('changed');
  expect(placesOf('zqnew', [stateDir])).toEqual([]);
  await app.close();
  await other.commit({ patch: { label: 'again' } }, keyOf('zqada'));
  await other.close();
  expect(readFileSync(path, 'utf8')).toBe(`${JSON.stringify(readJson(path), null, 2)}\n`);
});

test.each([
  ['on one line', (text) => JSON.stringify(JSON.parse(text))],
  ['with CRLF and a byte-order mark', (text) => `\uFEFF${text.replaceAll('\n', '\r\n')}`],
  ['with a comment', (text) => `${text}// zqbob asked to leave\n`],
  ['with an escape in the key', (text) => text.replace('main:zqbob', 'main:\\u007aqbob')],
  ['with the row twice', (text) => text.replace('{', '{\n  "agent:main:zqbob": {\n    "label": "zqbob"\n  },')],
])('a store that was saved %s loses the row too', async (_, edit) => {
  const { stateDir, path } = await savedStore();
  writeFileSync(path, edit(readFileSync(path, 'utf8')));
  const app = await open({ stateDir });
  await erase(app, 'zqbob');
  expect([placesOf('qbob', [stateDir]), (await app.storage.list('main')).total]).toEqual([[], 3]);
});

test('a backup that is a hard link to the store is not written to', async () => {
  const { stateDir, path } = await savedStore();
  const backup = join(tempDir(), 'backup.json');
  linkSync(path, backup);
  await erase(await open({ stateDir }), 'zqbob');
  expect([placesOf('zqbob', [stateDir]), Object.keys(readJson(backup))]).toEqual([[], NAMES.map(keyOf)]);
});

test('a row that a power cut left half overwritten does no damage, and erasing again leaves none of it', async () => {
  const { stateDir, path } = await savedStore();
  const file = readFileSync(path);
  const [from, end] = ['zqbob', 'zqcyd'].map((name) => file.indexOf(`,\n  "${keyOf(name)}"`));
  const checksum = crc32(Buffer.from(file).fill(' ', from, end));
  writeFileSync(join(path, '../.threadkeep/sessions.json.blanking'), JSON.stringify({ start: from, end, checksum }));
  writeFileSync(path, file.fill(' ', from, from + 12));

  const app = await open({ stateDir });
  expect([(await app.storage.list('main')).total, app.warnings]).toEqual([3, []]);
  await erase(app, 'zqbob');
  expect([placesOf('zqbob', [stateDir]), Object.keys(readJson(path)).length]).toEqual([[], 3]);
});

test('files that appear or change after one erasure are found by the next', async () => {
  const { stateDir, path } = await savedStore();
  const [early, late] = ['early', 'late'].map((name) => join(path, `../${name}.jsonl`));
  writeFileSync(early, '');
  const app = await open({ stateDir });
  await erase(app, 'zqada');
  for (const file of [early, late]) writeFileSync(file, JSON.stringify({ sessionKey: keyOf('zqbob') }));
  await erase(app, 'zqbob');
  expect(placesOf('zqbob', [stateDir])).toEqual([]);
});

test('a list by prefix follows hundreds of new rows', async () => {
  const { storage, commit } = await open({ stateDir: tempDir() });
  const total = async () => (await storage.list('main', { keyPrefix: keyOf('1:') })).total;
  for (let round = 0; round < 3; round++) {
    expect(await total()).toBe(50 * round);
    const keys = Array.from({ length: 150 }, (_, index) => keyOf(`${index % 3}:${round}-${index}`));
    await Promise.all(keys.map((key, index) => commit({ rotate: start(`${round}-${index}`) }, key)));
  }
  expect(await total()).toBe(150);
}, 60_000);
