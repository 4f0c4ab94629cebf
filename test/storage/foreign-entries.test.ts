import { join } from 'node:path';
import { readTranscriptFile } from '@threadkeep/storage-jsonl';
import { IdPlaces } from '@threadkeep/storage-kit';
import { buildContext, textOf } from '@threadkeep/transcript';
import { expect, test } from 'vitest';
import { tempDir } from '../support/files.js';
import { boot } from '../support/kernel.js';
import { linesOf, put, said } from '../support/openclaw.js';

const reset = (firstKeptEntryId?: string) => ({ type: 'reset', id: 'reset', firstKeptEntryId });
const leaf = (targetId: string | null, fields = {}) => ({ type: 'leaf', id: 'leaf', targetId, ...fields });
const edit = (targetId: string, replacement: unknown) => ({
  type: 'context_edit',
  id: `edit-${targetId}`,
  targetId,
  replacement,
});
const summary = (firstKeptEntryId: string) => ({
  type: 'compaction',
  id: 'S',
  summary: 'S',
  firstKeptEntryId,
  tokensBefore: 1,
});
const note = { type: 'custom_message', id: 'note', customType: 'note', content: 'note', display: true };

const CASES: [string, number, unknown[], string][] = [
  ['a reset drops the summary too', 3, ['a', summary('a'), 'b', reset(), 'c', 'c-R'], 'c,c-R'],
  ['a reset keeps only the dialogue of its tail', 3, ['a', 'b', note, summary('a'), 'b-R', reset('b')], 'b,b-R'],
  ['a summary after a reset', 3, ['a', reset(), 'b', 'c', 'c-R', summary('c')], 'S,c,c-R'],
  ['a leaf entry at the end', 3, ['a', 'a-R', 'b', leaf('a-R')], 'a,a-R'],
  ['a leaf entry back to the start', 3, ['a', leaf(null)], ''],
  ['an entry that goes to the side', 3, ['a', 'a-R', said('x', { appendMode: 'side' })], 'a,a-R'],
  ['entries after one to the side', 3, ['a', said('x', { appendMode: 'side' }), 'a-R'], 'a,a-R'],
  [
    'a cursor apart from the leaf',
    3,
    ['a', 'x', leaf('a', { appendParentId: 'x' }), said('a-R', { parentId: 'x' })],
    'a,a-R',
  ],
  ['edits', 3, ['a', 'x', 'a-R', edit('x', null), edit('a-R', { content: 'new' })], 'a,new'],
  ['a mirror', 3, ['a', 'a-R', said('x-R', {}, { provider: 'openclaw', model: 'delivery-mirror' })], 'a,a-R'],
  ['an injected note', 4, ['a', 'a-R', said('x-R', {}, { provider: 'openclaw', model: 'gateway-injected' })], 'a,a-R'],
  ['no way back behind a reset', 4, ['x', reset(), 'a', leaf('x'), said('a-R', { parentId: 'x' })], 'a,a-R'],
];

test('resets, moves of the leaf, edits and mirrors are obeyed in a file, from its tail and after a turn', async () => {
  const stateDir = tempDir();
  const rows = CASES.map((_, index) => [`agent:main:s${index}`, { sessionId: `s${index}`, updatedAt: 1 }]);
  put(stateDir, 'agents/main/sessions/sessions.json', JSON.stringify(Object.fromEntries(rows)));
  const { kernel } = await boot({ storage: null, stateDir, config: { session: { reset: { mode: 'none' } } } });
  for (const [index, [name, version, entries, expected]] of CASES.entries()) {
    const [key, file] = [`agent:main:s${index}`, `agents/main/sessions/s${index}.jsonl`];
    put(stateDir, file, [...linesOf(`s${index}`, entries, version)].join('\n'));
    const contextOf = ({ branch }) => buildContext(branch).map(textOf).join();
    expect(contextOf(await readTranscriptFile(join(stateDir, file))), name).toBe(expected);
    expect(contextOf(await kernel.read(key)), name).toBe(expected);
    await kernel.handle({ text: 'next', sessionKey: key });
    const { sessionFile } = await kernel.use('storage').get(key);
    for (const after of [await kernel.read(key), await readTranscriptFile(sessionFile)])
      expect(contextOf(after), name).toBe([expected, 'next,ok'].filter(Boolean).join());
  }
});

test('the places of ids are those that a Map would give', () => {
  const places = new IdPlaces();
  const ids = Array.from({ length: 20_000 }, (_, index) => index.toString(16).padStart(8, '0'));
  for (const [place, id] of ids.entries()) places.set(id, place);
  expect(ids.filter((id, place) => places.get(id) !== place || places.get(`${id}x`) !== undefined)).toEqual([]);
});
