import { fork } from 'node:child_process';
import { once } from 'node:events';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { createKernel, storageJsonl } from '@threadkeep/library';
import { readConversation } from '@threadkeep/session-methods';
import { history, textOf } from '@threadkeep/transcript';
import { expect, onTestFinished, test } from 'vitest';
import { seeded } from '../context/simulation/random.js';
import { tempDir } from '../support/files.js';
import { collect } from './support.js';

// CRASH_ROUNDS=1000 makes a long run.
const ROUNDS = Number(process.env.CRASH_ROUNDS ?? 8);
const ROUNDS_IN_A_DIRECTORY = 20;
const KEYS = ['a', 'b'].map((id) => `agent:main:sms:group:${id}`);

function writer() {
  const child = fork(new URL('crash-writer.js', import.meta.url), { silent: true, execArgv: [] });
  onTestFinished(() => void child.kill('SIGKILL'));
  return child;
}

/** What the writer acknowledged before it was killed. It must start, and get that far, with no help. */
async function runAndKill(child, job, delayMs) {
  let output = '';
  child.stdout.on('data', (data) => (output += data));
  const ended = Promise.all([text(child.stderr), once(child, 'close')]);
  child.send(job);
  await Promise.race([once(child.stdout, 'data').then(() => sleep(delayMs)), ended]);
  child.kill('SIGKILL');
  expect(await ended).toEqual(['', [null, 'SIGKILL']]);
  return output
    .split('\n')
    .slice(0, -1)
    .map((line) => JSON.parse(line));
}

async function check(storage, key, told) {
  const own = told.filter((each) => each.key === key);
  const values = (what, records = own) => records.flatMap((each) => (each.what === what ? [each.value] : []));
  const row = await storage.get(key);
  const transcripts = await storage.transcripts(key);
  const entries = (
    await Promise.all(transcripts.map(({ transcriptId }) => collect(storage.scan({ key, transcriptId }))))
  ).flat();
  // A successor file repeats entries under their ids.
  const stored = history([...new Map(entries.map((entry) => [entry.id, entry])).values()]).map(textOf);
  for (const message of values('message'))
    expect(
      stored.filter((each) => each === message),
      message,
    ).toHaveLength(1);
  expect(row?.stamp ?? 0).toBeGreaterThanOrEqual(values('stamp').at(-1) ?? 0);
  expect(transcripts.map(({ sessionId }) => sessionId)).toEqual(expect.arrayContaining(values('reset')));

  // What was said since the last reset began is still one conversation.
  const since = own.slice(own.findLastIndex(({ value }) => value === 'reset') + 1);
  const conversation = history(await readConversation(storage, key, Infinity)).map(textOf);
  expect(conversation.filter((each) => values('message', since).includes(each))).toEqual(values('message', since));
  if (since.length > 0)
    expect(row.compactionCount ?? 0).toBeGreaterThanOrEqual(values('compactions', since).at(-1) ?? 0);
}

test('kill -9 during appends, compaction, rotation, reset and cleanup loses nothing acknowledged', {
  timeout: ROUNDS * 15_000,
}, async () => {
  const [random, totals] = [seeded(1), {}];
  let [stateDir, told, next] = ['', [], writer()];
  for (let round = 0; round < ROUNDS; round++) {
    if (round % ROUNDS_IN_A_DIRECTORY === 0) [stateDir, told] = [tempDir(), []];
    const child = next;
    next = writer();
    // Long enough to reach the store's first snapshot now and then.
    const fresh = await runAndKill(child, { stateDir, round, keys: KEYS }, random.between(0, round % 4 ? 250 : 900));
    told.push(...fresh);
    for (const { what, value } of fresh)
      totals[what === 'began' ? `${value} begun` : what] =
        (totals[what === 'began' ? `${value} begun` : what] ?? 0) + 1;

    const kernel = await createKernel({ plugins: [storageJsonl], stateDir, log: { level: 'silent' } });
    for (const key of KEYS) await check(kernel.use('storage'), key, told);
    for (const { key } of told.filter(({ what }) => what === 'removed'))
      expect(await kernel.use('storage').get(key)).toBeUndefined();
    await kernel.close();
  }
  if (process.env.CRASH_ROUNDS) console.log(`${ROUNDS} rounds`, totals);
  expect(Object.keys(totals)).toEqual(expect.arrayContaining(['message', 'stamp', 'compactions', 'reset']));
});
