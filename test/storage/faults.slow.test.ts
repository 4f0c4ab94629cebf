import { execFile, spawnSync } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { withThreadkeep } from '@threadkeep/library/ai-sdk';
import { describe, expect, onTestFinished, test } from 'vitest';
import { open as openLibrary } from '../agent/own-loop/support.js';
import { tempDir } from '../support/files.js';
import { STRIDE } from '../support/sweeps.js';
import { watchDisk, writeTree } from './faulty-disk.js';
import { chain, collect, compaction, ids, KEY, message, open, start } from './support.js';

/** Each step's label is its number. The store is saved after every third. */
const STEPS = [
  { rotate: start('s1'), append: chain('a') },
  { append: [message('b', 'a')] },
  { append: [compaction('k', 'b', 'b')] },
  { rotate: { sessionId: 's2', previous: 'parent' }, append: chain('c') },
  {},
  { rotate: start('s3'), append: chain('d') },
].map((change, label) => ({ ...change, patch: { label: String(label) } }));
const entriesOf = (steps) => steps.flatMap(({ append = [] }) => ids(append));

async function play(stateDir, onStored, attempt = (commit) => commit()) {
  let session = await open({ stateDir });
  for (const [index, step] of STEPS.entries()) {
    await attempt(() => session.commit(step));
    onStored(index + 1);
    if (index % 3 < 2) continue;
    await session.close();
    session = await open({ stateDir });
  }
  await session.close();
}

/** The first `count` steps are there, the next one at most, and writing goes on. */
async function expectSteps(stateDir, count, where) {
  const { storage, commit, say, context, close } = await open({ stateDir });
  const transcripts = (await storage.transcripts(KEY)).toReversed();
  const stored = ids(
    (
      await Promise.all(transcripts.map(({ transcriptId }) => collect(storage.scan({ key: KEY, transcriptId }))))
    ).flat(),
  );
  expect([entriesOf(STEPS.slice(0, count)), entriesOf(STEPS.slice(0, count + 1))], where).toContainEqual(stored);
  expect([count - 1, count], where).toContain(Number((await storage.get(KEY))?.label ?? -1));
  if (transcripts.length === 0) await commit({ rotate: start('fresh') });
  await say('after');
  expect((await context()).at(-1), where).toBe('after');
  await close();
}

describe.runIf(process.platform === 'linux')('at each file operation of a commit', () => {
  test('a power cut loses nothing acknowledged', { timeout: 180_000 }, async () => {
    const stateDir = tempDir();
    const cuts = new Map();
    let count = 0;
    const cut = (where) => {
      for (const files of [disk.afterPowerCut(false), disk.afterPowerCut(true)])
        cuts.set(`${count} ${[...files].join()}`, { files, count, where });
    };
    const disk = watchDisk(stateDir, cut);
    await play(stateDir, (stored) => ((count = stored), cut('the acknowledgement'))).finally(disk.stop);
    expect(cuts.size).toBeGreaterThan(30);
    for (const { files, count: stored, where } of cuts.values())
      await expectSteps(writeTree(tempDir(), files), stored, `step ${stored + 1}, before ${where}`);
  });

  test('a power cut after an answer under a caller’s loop loses neither it nor its question', async () => {
    const { keep, stateDir } = await openLibrary();
    const doGenerate = async () => ({ content: [{ type: 'text', text: 'ok' }] });
    const model = withThreadkeep(
      { specificationVersion: 'v3', provider: 'p', modelId: 'm', doGenerate },
      keep.session('s'),
    );
    const prompt = ['one', 'ok', 'two'].map((text, at) => ({
      role: at === 1 ? 'assistant' : 'user',
      content: [{ type: 'text', text }],
    }));
    const disk = watchDisk(stateDir, () => {});
    onTestFinished(disk.stop);
    for (const length of [1, 3]) await model.doGenerate({ prompt: prompt.slice(0, length) });
    const { context } = await open({ stateDir: writeTree(tempDir(), disk.afterPowerCut(false)) });
    expect(await context(keep.session('s').key)).toEqual(['one', 'ok', 'two', 'ok']);
  });

  test('a full disk gives a clear error, and the repeated commit is durable and stored once', {
    timeout: 180_000,
  }, async () => {
    let operation = 0;
    for (let failed = 'none'; failed; ) {
      const stateDir = tempDir();
      operation += STRIDE;
      let left = operation;
      failed = '';
      const disk = watchDisk(stateDir, (where) => {
        // Removing a file needs no room.
        if (where.startsWith('rm') || --left !== 0) return;
        failed = where;
        throw Object.assign(new Error('ENOSPC: no space left on device'), { code: 'ENOSPC', syscall: 'write' });
      });
      const cuts = [];
      const again = (commit) =>
        commit().catch((error) => (expect(error.message, failed).toMatch(/no space left.*Free some space/), commit()));
      await play(
        stateDir,
        (count) => failed && cuts.length === 0 && cuts.push([disk.afterPowerCut(false), count]),
        again,
      ).finally(disk.stop);
      for (const [files, count] of cuts)
        await expectSteps(writeTree(tempDir(), files), count, `a power cut after ${failed} failed`);
      await expectSteps(stateDir, STEPS.length, `${failed} failed`);
    }
    expect(operation).toBeGreaterThan(50);
  });
});

describe.runIf(process.platform === 'linux')('a volume whose folders fail to sync', () => {
  async function playWith(code) {
    const stateDir = tempDir();
    const disk = watchDisk(stateDir, (where) => {
      if (where.startsWith('sync ')) throw Object.assign(new Error(`${code}: fsync`), { code, syscall: 'fsync' });
    });
    await play(stateDir, () => {}).finally(disk.stop);
    return stateDir;
  }

  test.each(['EINVAL', 'ENOTSUP', 'ENOSYS', 'EBADF', 'EPERM'])('works if it says %s', async (code) => {
    await expectSteps(await playWith(code), STEPS.length, code);
  });

  test('is still reported if it says EIO', async () => {
    await expect(playWith('EIO')).rejects.toMatchObject({ code: 'STORAGE_FAILED' });
  });
});

const MOUNT = ['--map-root-user', '--mount', 'sh', '-c', 'mount -t tmpfs -o size=1m none "$0" && exec "$@"'];

test.runIf(spawnSync('unshare', [...MOUNT, '/mnt', 'true']).status === 0)(
  'on a real disk that fills up, work resumes when there is room',
  async () => {
    const dir = tempDir();
    const script = fileURLToPath(new URL('full-disk.js', import.meta.url));
    const { errors, acknowledged, stored } = JSON.parse(
      (await promisify(execFile)('unshare', [...MOUNT, dir, process.execPath, script, dir])).stdout,
    );
    expect(errors).toEqual(Array.from({ length: 3 }, () => expect.stringMatching(/no space left.*Free some space/)));
    expect([stored, acknowledged.length]).toEqual([acknowledged, 6]);
  },
);
