import { existsSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { seeded } from '../../../context/simulation/random.js';
import { Gateway } from './gateway.js';
import { Oracle } from './oracle.js';
import { chat } from './people.js';

const CHATS = 8;
const MESSAGES_PER_CHAT = 25;
/** The chance of a fault at one step. The storage has many more steps than the others. */
const RISK = { storage: 0.002, model: 0.03, effect: 0.06, channel: 0.012 };
const FAULTS = { kill: 4, term: 2, 'term twice': 2, model: 3, channel: 3, storage: 3, disk: 3 };
/** Only a message that would never be answered takes this long. */
const STUCK_MS = 120_000;
/** Every commit is synced, which costs nothing in memory. */
const SCRATCH = existsSync('/dev/shm') ? '/dev/shm' : tmpdir();

/** The seed fixes the messages and the draws for faults. Which step meets a draw also depends on real timing. */
class World {
  gateways = [];
  log = [];
  marks = 0;
  oracle = new Oracle();
  #outUntil = {};
  #restarts = new Set();

  constructor(seed, { database, sabotage, tally }) {
    Object.assign(this, { database, sabotage, tally, random: seeded(seed) });
    this.chance = this.random.fork();
    this.root = mkdtempSync(join(SCRATCH, 'threadkeep-'));
    // On a database there are two gateways, and sometimes only one has the channel.
    this.channels = database ? [true, this.random.chance(0.5)] : [true];
  }

  isOut(outage) {
    return performance.now() < (this.#outUntil[outage] ?? 0);
  }

  /** Called before and after everything that a gateway does to the outside. */
  step(name, gateway) {
    const { chance, database } = this;
    if (this.isCalm || !chance.chance(RISK[name] / (database && name === 'storage' ? 3 : 1))) return;
    const fault = chance.weighted(database ? { ...FAULTS, partition: 1 } : FAULTS);
    this.tally('faults', fault);
    this.tally('faults by step', name);
    if (fault === 'partition') gateway.partition();
    else if (fault === 'kill' || fault.startsWith('term')) this.#restart(gateway, fault);
    else this.#outUntil[fault] = performance.now() + chance.pick([1, 20, 300]);
  }

  async #start(index) {
    const stateDir = this.gateways[index]?.stateDir ?? mkdtempSync(join(this.root, 'gateway-'));
    this.gateways[index] = new Gateway(this, stateDir, this.channels[index]);
    await this.gateways[index].start();
  }

  #restart(gateway, how) {
    const index = this.gateways.indexOf(gateway);
    const done = gateway
      .stop(how)
      .then(() => this.#start(index))
      .catch((error) => this.oracle.violations.push(`[restart] ${error.stack}`))
      .finally(() => this.#restarts.delete(done));
    this.#restarts.add(done);
  }

  async #drained() {
    for (; !this.isOver; await sleep(50)) {
      const counts = await this.gateways[0].inbox?.health().catch(() => undefined);
      if (counts?.waiting === 0 && counts.undelivered === 0) return;
    }
  }

  async #converse() {
    for (const index of this.channels.keys()) await this.#start(index);
    await Promise.all(Array.from({ length: CHATS }, (_, index) => chat(this, `chat${index}`, MESSAGES_PER_CHAT)));
    await this.#drained();
    this.isCalm = true;
    this.#outUntil = {};
    await Promise.all(this.#restarts);
    await this.#drained();
    await this.oracle.judge(this.gateways[0].kernel, this.tally);
  }

  async play() {
    const timeout = new AbortController();
    const stuck = sleep(STUCK_MS, undefined, timeout).then(async () => {
      const items = await this.gateways[0].kernel.use('queue').list({ state: 'waiting' });
      throw new Error(
        `[answered] it never ended: ${JSON.stringify(items.slice(0, 4).map(({ sessionKey, kind, notes }) => [sessionKey, kind, notes]))}\n${this.log.slice(-3).join('')}`,
      );
    });
    try {
      await Promise.race([this.#converse(), stuck]);
    } catch (error) {
      this.oracle.violations.push(error.stack);
    }
    timeout.abort();
    this.isOver = true;
    this.isCalm = true;
    await Promise.all(this.gateways.map((gateway) => gateway.stop('term twice')));
    rmSync(this.root, { recursive: true, force: true });
    for (let count = 0; count < this.oracle.repeats; count++) this.tally('allowed', 'repeats');
  }
}

export const MESSAGES_PER_SEED = CHATS * MESSAGES_PER_CHAT;

/** Plays one seed, and returns the violations. */
export async function simulate(seed, options) {
  const world = new World(seed, options);
  await world.play();
  return world.oracle.violations.map((violation) => `Seed ${seed}: ${violation}`);
}
