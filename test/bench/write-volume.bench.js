// The bytes that the real gateway process writes for a turn, by the number of rows in its store.
import { mkdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { openSocket, TOKEN } from '../support/gateway.js';
import { manyRows, remoteModel, round, scratch, startGateway, verdict } from './support.js';

/** Longer than the store waits before it saves and gives up its lock, so any slower pace writes the same. */
const PAUSE_MS = 1000;
const FEWEST_TURNS = 20;
const MOST_TURNS = 300;

const model = await remoteModel({ contextWindow: 200_000 });

/** `wchar` misses files that the kernel copies, and `write_bytes` misses file systems in memory. */
function written(pid) {
  const io = readFileSync(`/proc/${pid}/io`, 'utf8');
  return ['wchar', 'write_bytes'].map((field) => Number(new RegExp(`^${field}: (\\d+)`, 'm').exec(io)[1]));
}

/** Goes on until `sessions.json` has been saved, so that a snapshot is part of the mean. */
async function measure(rows) {
  const dir = scratch();
  const store = join(dir, 'agents/main/sessions/sessions.json');
  mkdirSync(dirname(store), { recursive: true });
  writeFileSync(store, JSON.stringify(manyRows(rows), null, 2));
  writeFileSync(join(dir, 'threadkeep.json'), JSON.stringify({ ...model.config, gateway: { auth: { token: TOKEN } } }));
  const gateway = await startGateway(dir);
  const client = await openSocket(gateway.url);
  const { mtimeMs } = statSync(store);
  const isSaved = () => statSync(store).mtimeMs !== mtimeMs;
  const before = written(gateway.child.pid);
  let turns = 0;
  while (turns < FEWEST_TURNS || (!isSaved() && turns < MOST_TURNS)) {
    await client.chat(`chat-${turns++ % 10}`, 'Hello.');
    await sleep(PAUSE_MS);
  }
  await sleep(PAUSE_MS);
  const bytes = Math.max(...written(gateway.child.pid).map((total, index) => total - before[index]));
  const megabytes = bytes / turns / 1e6;
  verdict(
    `${round(rows)} rows, a message a second: ${round(megabytes)} MB written for each of ${turns} turns, target 5`,
    megabytes < 5 && isSaved(),
  );
  await gateway.stop();
}

// 1,300 rows are about the largest store that is saved after every change.
await Promise.all([500, 1300, 5000, 50_000].map(measure));
model.close();
