import {
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  rmSync,
  symlinkSync,
  utimesSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import { manualClock } from '@threadkeep/testkit';
import { textOf } from '@threadkeep/transcript';
import { describe, expect, test } from 'vitest';
import { configFor, json, modelServer, run, stateWith } from '../support/cli.js';
import { copyOpenClawState, corpus, tempDir } from '../support/files.js';
import { boot, compactionConfig, gate, LONG, MAIN, plugin, until, words } from '../support/kernel.js';

const DAY = 86_400_000;
const GROUP = { from: { channel: 'sms', senderId: 'a', group: { id: 'g' } } };

async function onFiles(maintenance, { stateDir = tempDir(), session, ...options } = {}) {
  const app = await boot({
    storage: null,
    stateDir,
    clock: manualClock(Date.now()),
    config: { session: { maintenance, reset: { mode: 'none' }, ...session } },
    ...options,
  });
  const folder = join(stateDir, 'agents/main/sessions');
  return {
    ...app,
    folder,
    files: () =>
      readdirSync(folder)
        .filter((name) => name.includes('.jsonl'))
        .sort(),
    keys: async () =>
      (await app.call('sessions.list')).sessions.map(({ key }) => key.replace('agent:main:', '')).sort(),
    leave(name, daysOld, bytes = 10) {
      writeFileSync(join(folder, name), 'x'.repeat(bytes));
      utimesSync(join(folder, name), new Date(Date.now() - daysOld * DAY), new Date(Date.now() - daysOld * DAY));
    },
  };
}

describe('cleanup', () => {
  test('a cap of 10 takes five finished jobs, and only when enforced', async () => {
    const [held, stateDir] = [gate(), tempDir()];
    const before = await onFiles({ maxEntries: 10 }, { stateDir });
    await before.say('hi');
    await before.say('hi', GROUP);
    for (let job = 10; job <= 22; job++)
      await before.say('hi', { sessionKey: `cron:${job}` }).then(() => before.clock.advance(1));
    await before.kernel.close();
    expect(before.logs.join()).toContain('past their limits');

    const { send, call, keys, requests } = await onFiles(
      { maxEntries: 10 },
      { stateDir, clock: manualClock(0), script: () => held.opened.then(() => 'ok') },
    );
    const running = send('go', { sessionKey: 'cron:10' });
    await until(() => expect(requests).toHaveLength(1));
    expect(await call('sessions.cleanup')).toMatchObject({ mode: 'warn', wouldMutate: true, applied: false });
    expect(await keys()).toHaveLength(15);
    expect(await call('sessions.cleanup', { enforce: true })).toMatchObject({
      beforeCount: 15,
      afterCount: 10,
      capped: 5,
    });
    expect(await keys()).toEqual([
      ...[10, 16, 17, 18, 19, 20, 21, 22].map((job) => `cron:${job}`),
      'main',
      'sms:group:g',
    ]);
    held.open();
    await running;
  });

  test.each([
    [undefined, 5],
    [false, 4],
  ])(
    'with resetArchiveRetention %s, a dry run lists the %i files that enforcing removes',
    async (resetArchiveRetention, count) => {
      const { say, call, leave, files } = await onFiles({ resetArchiveRetention });
      await say('hi');
      const stamp = (days) => new Date(Date.now() - days * DAY).toISOString().replaceAll(':', '-');
      for (const name of [
        `a.jsonl.reset.${stamp(40)}`,
        `b.jsonl.reset.${stamp(1)}`,
        'c.checkpoint.1234.jsonl',
        'd.jsonl',
        'd.trajectory.jsonl',
        'e.jsonl.tmp',
        'notes.jsonl.txt',
      ])
        leave(name, 40);
      leave('young.jsonl', 1);
      const before = files();
      const planned = (await call('sessions.cleanup', { enforce: true, dryRun: true })).files;
      await call('sessions.cleanup');
      expect([planned.length, files()]).toEqual([count, before]);
      expect((await call('sessions.cleanup', { enforce: true })).files).toEqual(planned);
      expect(files()).toEqual(before.filter((name) => !planned.some((file) => file.name === name)));
    },
  );

  test('age takes hooks and private chats, and spares groups, threads and what a living session rotated from', async () => {
    const { say, call, clock, keys, kernel, files } = await onFiles({});
    for (const message of [
      {},
      GROUP,
      { system: 'hook' },
      { from: { channel: 'sms', senderId: 'b' } },
      { from: { channel: 'sms', senderId: 'c', threadId: 't' } },
    ])
      await say('hi', message);
    await kernel.hold(MAIN, (session) => session.commit({ rotate: { previous: 'parent' } }));
    clock.advance(31 * DAY);
    await call('sessions.cleanup', { enforce: true });
    expect(await keys()).toEqual(['main', 'sms:direct:c:thread:t', 'sms:group:g']);
    expect(files()).toHaveLength(4);
  });

  test('the disk budget takes loose files first, then the oldest rows, down to the high-water mark', async () => {
    const { say, call, leave, clock } = await onFiles({ maxDiskBytes: 50_000, highWaterBytes: 30_000 });
    for (const id of [1, 2, 3, 4]) await say(words(2000), { sessionKey: `hook:${id}` }).then(() => clock.advance(1));
    leave('orphan.jsonl', 1, 20_000);
    const { rows, files, diskBudget } = await call('sessions.cleanup', { enforce: true });
    expect(rows.map(({ key }) => key).sort()).toEqual(['agent:main:hook:1', 'agent:main:hook:2']);
    expect(files.map(({ name }) => name)).toContain('orphan.jsonl');
    expect(diskBudget.totalBytesAfter).toBeLessThanOrEqual(30_000);
  });

  test('under enforce, writes cap the rows a batch at a time', async () => {
    const { say, call, clock } = await boot({
      config: { session: { maintenance: { mode: 'enforce', maxEntries: 50 } } },
    });
    const counts = [];
    for (let id = 0; id < 76; id++) {
      clock.advance(1);
      await say('hi', { sessionKey: `hook:${id}` });
      counts.push((await call('sessions.list')).totalCount);
    }
    expect(counts.slice(-3)).toEqual([74, 50, 51]);
  });

  test('nothing outside the state directory is removed', async () => {
    const outside = tempDir();
    const linked = await onFiles({ pruneAfter: '1ms' });
    await linked.say('hi');
    writeFileSync(join(outside, 'mine.jsonl'), 'x');
    symlinkSync(join(outside, 'mine.jsonl'), join(linked.folder, 'link.jsonl'));
    const moved = await onFiles({ pruneAfter: '1ms' }, { session: { store: join(outside, 'sessions.json') } });
    await moved.say('hi', { sessionKey: 'hook:1' });
    for (const { clock, call } of [linked, moved]) {
      clock.advance(DAY);
      expect((await call('sessions.cleanup', { enforce: true })).files).toEqual([]);
    }
    expect(readdirSync(outside).filter((name) => name.endsWith('.jsonl'))).toHaveLength(2);
  });

  test('a planMaintenance tap that fails stops all deletion', async () => {
    const broken = plugin('broken', (api) => api.on('planMaintenance', () => Promise.reject(new Error('no'))));
    const { say, call, clock, keys } = await onFiles({}, { extra: [broken] });
    await say('hi', { sessionKey: 'hook:1' });
    clock.advance(40 * DAY);
    await expect(call('sessions.cleanup', { enforce: true })).rejects.toThrow('"broken"');
    expect(await keys()).toEqual(['hook:1']);
  });

  test('rows hold no prompts or summaries', async () => {
    const stateDir = tempDir();
    mkdirSync(join(stateDir, 'workspace'));
    writeFileSync(join(stateDir, 'workspace/AGENTS.md'), words(8000));
    const { say, row } = await boot({ stateDir, storage: null, config: compactionConfig({ provider: 'extractive' }) });
    for (let cycle = 0; cycle < 10; cycle++) for (const text of [LONG, '/compact']) await say(text);
    expect((await row()).compactionCount).toBe(10);
    expect(500 * JSON.stringify({ [MAIN]: await row() }, null, 2).length).toBeLessThan(1_000_000);
  });

  test.skipIf(!corpus)(
    '--store works offline on OpenClaw’s files, in its shape, and keeps all that rows refer to',
    async () => {
      const store = join(copyOpenClawState(), 'agents/main/sessions/sessions.json');
      const dir = stateWith({ session: { maintenance: { pruneAfter: '3650d', maxEntries: 18 } } });
      const recorded = JSON.parse(
        readFileSync(join(corpus, 'openclaw-2026.5.7/cli/sessions-cleanup-dry-run.json'), 'utf8'),
      );
      const result = await json(dir, ['sessions', 'cleanup', '--store', store, '--enforce']);
      expect(Object.keys(result)).toEqual(expect.arrayContaining(Object.keys(recorded)));
      const rows = Object.values(JSON.parse(readFileSync(store, 'utf8')));
      expect([rows.length, result.afterCount, result.files.length > 0]).toEqual([18, 18, true]);
      expect(
        rows.filter(({ sessionFile }) => sessionFile && !existsSync(join(store, '..', sessionFile.split('/').at(-1)))),
      ).toEqual([]);
    },
  );
});

describe('doctor', () => {
  test.each([
    ['empty', (path) => writeFileSync(path, '')],
    ['truncated', (path) => writeFileSync(path, readFileSync(path).subarray(0, 3000))],
    ['deleted', (path) => rmSync(path)],
  ])('with a store that is %s, cleanup deletes nothing until --fix has rebuilt every row', async (_, damage) => {
    const first = await onFiles({});
    for (let id = 0; id < 30; id++) await first.say(`text ${id}`, { sessionKey: `hook:${id}` });
    await first.kernel.hold('agent:main:hook:7', (session) => session.commit({ rotate: { previous: 'parent' } }));
    await first.kernel.close();
    rmSync(join(first.folder, '.threadkeep'), { recursive: true });
    damage(join(first.folder, 'sessions.json'));

    const { call, keys, context, files, folder } = await onFiles({ pruneAfter: '1ms' }, { stateDir: first.stateDir });
    await expect(call('sessions.cleanup', { enforce: true })).rejects.toThrow('doctor --fix');
    expect((await call('doctor')).findings).toMatchObject([{ level: 'error' }]);
    expect((await call('doctor', { fix: true })).findings[0]).toMatchObject({ fixed: true });
    expect([(await keys()).length, files().length]).toEqual([30, 31]);
    expect((await context('agent:main:hook:29')).map(textOf)).toEqual(['text 29', 'ok']);
    expect((await call('sessions.history', { key: 'hook:7' })).conversations.map(({ preview }) => preview)).toEqual([
      '',
      'text 7',
    ]);
    expect(readdirSync(folder).some((name) => name.startsWith('sessions.json.recovered-'))).toBe(_ !== 'deleted');
    expect((await call('sessions.cleanup', { dryRun: true })).beforeCount).toBe(30);
  });

  test('a deleted store can be rebuilt also after the next write, without a session that was deleted before', async () => {
    const first = await onFiles({});
    for (const sessionKey of ['kept', 'deleted']) await first.say('hi', { sessionKey });
    await first.kernel.hold('agent:main:deleted', (session) => session.commit({ rotate: { previous: 'parent' } }));
    await first.call('sessions.delete', { key: 'deleted' });
    await first.call('sessions.patch', { key: 'kept', label: 'Mine' });
    await first.kernel.close();
    rmSync(join(first.folder, 'sessions.json'));
    const second = await onFiles({}, { stateDir: first.stateDir });
    await second.say('hi');
    await second.kernel.close();
    expect(second.logs.join()).toContain('is missing');

    const { call, keys, row } = await onFiles({}, { stateDir: first.stateDir });
    await expect(call('sessions.cleanup')).rejects.toThrow('doctor --fix');
    await call('doctor', { fix: true });
    expect([await keys(), (await row('agent:main:kept')).label]).toEqual([['kept', 'main'], 'Mine']);
  });

  test.skipIf(!corpus)('it rebuilds OpenClaw’s store under the same keys, from its trajectories', async () => {
    const stateDir = copyOpenClawState();
    const path = join(stateDir, 'agents/main/sessions/sessions.json');
    const { sessionId } = JSON.parse(readFileSync(path, 'utf8'))[MAIN];
    writeFileSync(path, '');
    const { call, row } = await onFiles({}, { stateDir });
    await call('doctor', { fix: true });
    expect(await row()).toMatchObject({ sessionId });
  });

  test('it explains frequent compaction, and rows that disagree with the transcripts', async () => {
    const { say, call, leave, row } = await onFiles(
      {},
      { window: 4000, config: compactionConfig({ provider: 'extractive' }) },
    );
    for (let turn = 0; turn < 12; turn++) await say(words(900));
    await say('hi', { sessionKey: 'hook:1' });
    rmSync((await row('agent:main:hook:1')).sessionFile);
    leave('stray.jsonl', 0);
    const text = (await call('doctor')).findings.map(({ message }) => message).join('\n');
    for (const part of [
      /main compacts often.*window/,
      /No transcript .* agent:main:hook:1/,
      /No row refers to stray.jsonl/,
    ])
      expect(text).toMatch(part);
  });

  test('it names a wrong key, and --fix removes retired settings but no comment', async () => {
    const server = await modelServer({ apiKey: 'the-right-key' });
    const rest = JSON.stringify(
      configFor({ providerConfig: { ...server.providerConfig, apiKey: 'the-wrong-key' } }),
    ).slice(1);
    const dir = stateWith(
      `\uFEFF// top\r\n{ session: {\r\n  // forks\r\n  parentForkMaxTokens: 9, // why\r\n  maintenance: { mode: 'warn', /* kept */ rotateBytes: '10mb' },\r\n}, ${rest}`,
    );
    const { code, stdout } = await run(dir, ['doctor', '--fix']);
    expect([code, stdout.match(/^fixed/gm).length]).toEqual([1, 2]);
    expect(stdout).toMatch(/error: .*key/i);
    const text = readFileSync(join(dir, 'threadkeep.json'), 'utf8');
    expect(text).not.toMatch(/rotateBytes|parentFork/);
    for (const comment of ['// top', '// forks', '// why', '/* kept */', "mode: 'warn'"])
      expect(text).toContain(comment);
  });
});

test('agents delete archives an agent’s sessions and unlists it, but never the default one', async () => {
  const dir = stateWith(configFor(await modelServer(), { agents: { list: [{ id: 'main' }, { id: 'work' }] } }));
  await json(dir, ['send', 'hi', '--agent', 'work']);
  expect((await run(dir, ['agents', 'delete', 'main'])).code).toBe(1);
  expect(await json(dir, ['agents', 'delete', 'work'])).toMatchObject({ removedSessions: 1 });
  expect((await json(dir, ['agents', 'list'])).agents.map(({ id }) => id)).toEqual(['main']);
  expect(readdirSync(join(dir, 'agents/work/sessions')).join()).toContain('.jsonl.deleted.');
});
