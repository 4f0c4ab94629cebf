import { existsSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { manualClock } from '@threadkeep/testkit';
import { MAIN } from '../../support/kernel.js';
import { Disk } from './disk.js';
import { startGateway } from './gateway.js';
import { Oracle } from './oracle.js';
import { seeded } from './random.js';
import { firstSetup } from './setup.js';
import { Stalls } from './stalls.js';
import { STEPS } from './steps.js';
import { marker } from './text.js';

const STEP_COUNT = 60;
/** Only a step that would never end takes this long. */
const STUCK_MS = 30_000;
const WEIGHTS = Object.fromEntries(Object.entries(STEPS).map(([name, [weight]]) => [name, weight]));
/** Every commit is synced, which costs nothing in memory. */
const SCRATCH = existsSync('/dev/shm') ? '/dev/shm' : tmpdir();

function unlessStuck(work) {
  let timer;
  const stuck = new Promise(
    (_, reject) => (timer = setTimeout(reject, STUCK_MS, new Error('[ending] it never ended'))),
  );
  return Promise.race([work, stuck]).finally(() => clearTimeout(timer));
}

/** Plays the conversation of one seed, and checks every invariant after each step. */
export async function converse(seed, tally) {
  const random = seeded(seed);
  const oracle = new Oracle();
  const stateDir = mkdtempSync(join(SCRATCH, 'threadkeep-'));
  const world = {
    random,
    chores: random.fork(),
    setup: firstSetup(seed, random),
    clock: manualClock('2027-01-05T12:00:00'),
    stalls: new Stalls(),
    mark: marker(),
    faults: 0,
    stateDir,
    oracle,
    tally,
  };
  let disk = new Disk(stateDir, oracle.fail);

  async function take(name, number) {
    try {
      world.clock.advance(random.between(1000, 60_000));
      await unlessStuck(STEPS[name][1](world));
      world.gateway.checkRequests();
      await unlessStuck(world.gateway.kernel.hold(MAIN, ({ row }) => oracle.checkDisk(disk, row.sessionId)));
      if (oracle.violations.length > 0) throw new Error(oracle.violations.slice(0, 3).join('\n'));
      tally('steps', name);
    } catch (cause) {
      const place = `Seed ${seed}, step ${number} (${name})`;
      throw new Error(`${place}: ${cause.message}\n${JSON.stringify(world.setup)}`, { cause });
    }
  }

  try {
    world.gateway = await startGateway(world);
    await take('message', 1);
    for (let number = 2; number < STEP_COUNT; number++) await take(random.weighted(WEIGHTS), number);
    // The last check reads every file anew, in case one was changed in place.
    disk = new Disk(stateDir, oracle.fail);
    await take('pause', STEP_COUNT);
  } finally {
    // A step that never ended has been reported, and may block this too.
    await unlessStuck(world.gateway?.close({ cancel: true })).catch(() => {});
    rmSync(stateDir, { recursive: true, force: true });
  }
}
