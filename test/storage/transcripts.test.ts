import { appendFileSync, readdirSync, readFileSync, rmSync, truncateSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { readTranscriptFile } from '@threadkeep/storage-jsonl';
import { manualClock } from '@threadkeep/testkit';
import { buildContext, entryMessage, keptBranch, textOf } from '@threadkeep/transcript';
import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import {
  chain,
  collect,
  compaction,
  emptyState,
  HEADER,
  ids,
  jsonl,
  KEY,
  message,
  open,
  start,
  stateWith,
  texts,
  TIME,
} from './support.js';

const [H, A, B, C] = [HEADER, ...chain('a', 'b', 'c')].map((record) => JSON.stringify(record));
const lines = (...rows: unknown[]) =>
  rows.map((row) => `${typeof row === 'string' ? row : JSON.stringify(row)}\n`).join('');
const holding = (content: unknown) => ({ ...message('b', 'a'), message: { role: 'assistant', content } });
const deep = `{"type":"custom","id":"b","parentId":"a","data":${'['.repeat(20_000)}${']'.repeat(20_000)}}`;

describe('a damaged transcript', () => {
  it.each([
    // fault, file, messages left, whether it is reported, whether writing moves to a successor
    ['torn last line', lines(H, A, B) + C.slice(0, 70), 'a b', true, false],
    ['no final newline', lines(H, A, B) + C, 'a b c', false, false],
    ['byte-order mark', `\uFEFF${lines(H, A, B)}`, 'a b', false, false],
    ['CRLF and blank lines', lines(H, '', A, ' ', B).replaceAll('\n', '\r\n'), 'a b', false, false],
    ['corrupt middle line', lines(H, A, '\0\0 junk', C), 'a c', true, true],
    ['missing header', lines(A, B), 'a b', true, true],
    ['corrupt header', lines(H.slice(0, 30), A, B), 'a b', true, true],
    ['first lines cut off', lines(B, C), 'b c', true, true],
    ['null line', lines(H, A, 'null', B), 'a b', true, true],
    ['last line without an id', lines(H, A, { ...message('b', 'a'), id: undefined }), 'a b', true, true],
    ['parentId cycle', lines(H, message('a', 'c'), B, C), 'a b c', true, true],
    ['entry that is its own parent', lines(H, A, message('b', 'b')), 'a b', true, true],
    ['two entries on a line', lines(H, A + B, C), 'a b c', true, true],
    ['entry glued to a torn one', lines(H, A, `{"type":"message","id":${B}`, C), 'a b c', true, true],
    ['message without content', lines(H, A, holding(undefined), C), 'a  c', true, true],
    [
      'malformed blocks',
      lines(H, A, holding([null, { type: 'text' }, { type: 'text', text: 'b' }])),
      'a b',
      true,
      true,
    ],
    ['entry without its message', lines(H, A, { ...message('b', 'a'), message: null }, C), 'a c', true, true],
    ['compaction without a summary', lines(H, A, { ...compaction('k', 'a', 'k'), summary: 1 }), 'a', true, true],
    ['lost first kept entry', lines(H, A, '#', C, compaction('k', 'c', 'b')), 'c k', true, true],
    ['broken line on a new branch', lines(H, A, message('x', 'a'), B.slice(0, -9), C), 'a c', true, true],
    ['nesting beyond the limit', lines(H, A, deep, C), 'a c', true, true],
  ])('%s: keeps what is readable and goes on', async (_fault, text, left, isReported, moves) => {
    const { stateDir, transcript } = stateWith(text);
    const first = await open({ stateDir });
    expect(await first.context()).toEqual(left.split(' '));
    await first.say('x', 'y');
    await first.say('z');
    await collect(first.storage.scan({ key: KEY }));
    await first.close();
    expect(first.warnings.length > 0).toBe(isReported);
    expect(first.warnings).toEqual([...new Set(first.warnings)]);
    for (const warning of first.warnings) expect(warning).toMatch(/s1\.jsonl, .*byte \d+/);

    const { storage, context } = await open({ stateDir });
    expect(await context()).toEqual([...left.split(' '), 'x', 'y', 'z']);
    expect(readFileSync(transcript, 'utf8').slice(0, moves ? undefined : text.length)).toBe(text);
    const file = await readTranscriptFile((await storage.get(KEY))!.sessionFile!);
    expect(file.header).toMatchObject({ version: 3, id: 's1' });
    expect(file.header?.parentSession).toBe(moves ? transcript : undefined);
    if (moves) expect(file.damage).toEqual([]);
  });

  it('is refused, and left alone, if it was saved as UTF-16', async () => {
    const { stateDir } = stateWith(Buffer.from(`\uFEFF${lines(H, A)}`, 'utf16le'));
    await expect((await open({ stateDir })).say('x')).rejects.toThrow('saved as UTF-16');
  });

  it('starts again with a header when the file is gone', async () => {
    const { stateDir, transcript } = stateWith();
    const { context, say } = await open({ stateDir });
    expect(await context()).toEqual(['a', 'b']);
    rmSync(transcript);
    expect(await context()).toEqual([]);
    await say('x');
    expect(await readTranscriptFile(transcript)).toMatchObject({ header: { id: 's1' }, branch: [{ parentId: null }] });
  });

  it('skips a line beyond the size limit', async () => {
    const { transcript } = stateWith(lines(H, A));
    truncateSync(transcript, 65 * 2 ** 20);
    appendFileSync(transcript, lines('', C));
    const { branch, damage } = await readTranscriptFile(transcript);
    expect(texts(branch)).toEqual(['a', 'c']);
    expect(damage[0]).toMatch(/line 3.*64 MiB/);
  });

  it('refuses to write what it would not read back', async () => {
    const { commit, context } = await open(stateWith());
    const append = [message('c', 'b'), { ...JSON.parse(deep), id: 'd', parentId: 'c' }];
    await expect(commit({ append })).rejects.toMatchObject({ code: 'ENTRY_TOO_LARGE' });
    expect(await context()).toEqual(['a', 'b']);
  });
});

describe('older versions', () => {
  const v1 = (content: string) => ({ ...message('', null, content), id: undefined, parentId: undefined });
  const summary = { type: 'compaction', timestamp: TIME, summary: 'k', firstKeptEntryIndex: 2, tokensBefore: 1 };

  it('gives version 1 the same ids on every read, and keeps them in the successor', async () => {
    const text = lines({ ...HEADER, version: undefined }, v1('a'), v1('b'), summary, v1('c'));
    const { stateDir, transcript } = stateWith(text);
    const { storage, say, commit, warnings } = await open({ stateDir });
    const { branch, transcriptId } = await storage.readContext({ key: KEY });
    expect(buildContext(branch).map(textOf)).toEqual(['k', 'b', 'c']);
    const { entries } = await readTranscriptFile(transcript);
    const added = await say('d');
    await commit({ rotate: start('s2') });
    expect(await collect(storage.scan({ key: KEY, transcriptId }))).toEqual([...entries, ...added]);
    expect(readFileSync(transcript, 'utf8')).toBe(text);
    expect(warnings).toEqual([]);
  });

  it("reads version 2's hook messages as custom ones", async () => {
    const hook = { ...message('a', null), message: { role: 'hookMessage', customType: 't', content: 'a' } };
    const { branch } = await readTranscriptFile(stateWith(lines({ ...HEADER, version: 2 }, hook)).transcript);
    expect(buildContext(branch)).toMatchObject([{ role: 'custom', content: 'a' }]);
  });
});

describe('reading', () => {
  it('reads only the end of a 400 MB transcript', async () => {
    const { stateDir, transcript } = stateWith(lines(H, A));
    // Any read that entered this hole would report it.
    truncateSync(transcript, 400 * 2 ** 20);
    appendFileSync(transcript, lines('', B, C, compaction('k', 'c', 'b')));
    const { storage, context, say, warnings } = await open({ stateDir });
    await say('d');
    expect(await context()).toEqual(['b', 'c', 'k', 'd']);
    expect(texts(await storage.readTail({ key: KEY }, 3))).toEqual(['c', 'k', 'd']);
    expect(warnings).toEqual([]);
  });

  it("shares one full read between scans, and sees another program's append", async () => {
    const { stateDir, transcript } = stateWith();
    const { storage, context } = await open({ stateDir });
    const scan = () => collect(storage.scan({ key: KEY }));
    const [one, other] = await Promise.all([scan(), scan(), context()]);
    expect(one[0]).toBe(other[0]);
    appendFileSync(transcript, lines(C));
    expect([ids(await scan()), await context()]).toEqual([
      ['a', 'b', 'c'],
      ['a', 'b', 'c'],
    ]);
  });

  it('reads from the end what a full read gives, on random trees', async () => {
    const step = fc.record({
      back: fc.oneof({ weight: 4, arbitrary: fc.constant(0) }, { weight: 1, arbitrary: fc.nat(6) }),
      keeps: fc.option(fc.nat(8), { freq: 2 }),
      length: fc.constantFrom(1, 1, 1, 1, 50, 70_000),
      broken: fc.nat(24).map((n) => n === 12),
    });
    const property = fc.asyncProperty(fc.array(step, { maxLength: 30 }), fc.nat(12), async (steps, limit) => {
      const tree = steps.map(({ back, keeps, length, broken }, index) => {
        const parentId = index > back ? `e${index - 1 - back}` : null;
        const entry =
          keeps === null || keeps > 3
            ? message(`e${index}`, parentId, '한'.repeat(length))
            : compaction(`e${index}`, parentId, `e${index - keeps}`);
        return JSON.stringify(entry).slice(0, broken ? -3 : undefined);
      });
      const { stateDir, transcript } = stateWith(lines(H, ...tree));
      const { branch } = await readTranscriptFile(transcript);
      const { storage } = await open({ stateDir });
      const messages = branch.filter(entryMessage);
      const from = messages.length < limit ? 0 : limit ? branch.indexOf(messages.at(-limit)!) : branch.length;
      expect(await storage.readTail({ key: KEY }, limit)).toEqual(branch.slice(from));
      expect((await storage.readContext({ key: KEY })).branch).toEqual(keptBranch(branch));
    });
    await fc.assert(property, { seed: 20_260_301, numRuns: 100 });
  });

  it('gives what a full read gives after each of its own appends, wherever they branch off', async () => {
    const step = fc.record({ back: fc.nat(4), keeps: fc.option(fc.nat(3), { freq: 2 }) });
    const property = fc.asyncProperty(fc.array(step, { maxLength: 12 }), async (steps) => {
      const { stateDir, transcript } = stateWith(lines(H));
      const { storage, commit } = await open({ stateDir });
      for (const [index, { back, keeps }] of steps.entries()) {
        const [id, parentId] = [`e${index}`, index > back ? `e${index - 1 - back}` : null];
        await commit({ append: [keeps ? compaction(id, parentId, `e${index - keeps}`) : message(id, parentId)] });
        const { branch } = await readTranscriptFile(transcript);
        expect((await storage.readContext({ key: KEY })).branch).toEqual(keptBranch(branch));
      }
    });
    await fc.assert(property, { seed: 20_270_104, numRuns: 25 });
  });

  it('hands out the same entries after a rewind, so that nothing is counted again', async () => {
    const { storage, commit } = await open({ stateDir: stateWith(lines(H, A, B, C)).stateDir });
    const before = await storage.readContext({ key: KEY });
    await commit({ append: [message('d', 'b')] });
    const { branch } = await storage.readContext({ key: KEY });
    expect(ids(branch)).toEqual(['a', 'b', 'd']);
    expect(branch[1]).toBe(before.branch[1]);
  });
});

it('names files as OpenClaw does', async () => {
  const { stateDir, folder } = emptyState();
  const { commit, close } = await open({ stateDir, clock: manualClock(TIME) });
  await commit({ rotate: start('s1') });
  await commit({ rotate: start('s2') });
  const { sessionFile } = await commit({ rotate: { sessionId: 's3', previous: 'parent' } });
  await commit({ rotate: { ...start('s4'), topicId: '../4 2' } }, 'agent:main:topic');
  await close();
  expect(readdirSync(folder).sort()).toEqual([
    '.threadkeep',
    '2026-03-01T10-00-00-000Z_s3.jsonl',
    's1.jsonl.reset.2026-03-01T10-00-00.000Z',
    's2.jsonl',
    's4-topic-..%2F4%202.jsonl',
    'sessions.json',
  ]);
  expect(readFileSync(join(folder, basename(sessionFile!)), 'utf8')).toBe(
    jsonl([
      {
        ...HEADER,
        id: 's3',
        cwd: join(stateDir, 'workspace'),
        parentSession: join(folder, 's2.jsonl'),
        sessionKey: KEY,
      },
    ]),
  );
});

it('says why a path gives no transcript', async () => {
  const { folder, store } = stateWith();
  writeFileSync(join(folder, 'empty'), '');
  const failure = (path: string) => readTranscriptFile(path).catch((error) => `${error.name}: ${error.message}`);
  expect(await failure(join(folder, 'absent'))).toMatch(/^ThreadkeepError.*absent.*no such file/);
  expect(await failure(folder)).toMatch(/^ThreadkeepError.*is a directory/);
  expect(await failure(store)).toMatch(/^ThreadkeepError.*not a transcript/);
  expect(await failure(join(folder, 'empty'))).toMatch(/^ThreadkeepError.*not a transcript/);
});
