import { readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { createKernel, defaultPlugins, storageJsonl, storagePostgres } from '@threadkeep/library';
import { definePlugin, defineTool, ModelError, ThreadkeepError, z } from '@threadkeep/sdk';
import { scriptedModel } from '@threadkeep/testkit';
import { startProxy } from '../../../support/proxy.js';
import { disks } from './disk.js';
import { respond } from './people.js';

const LEASE_SECONDS = 3;
/** A process that has died does nothing more. */
const silence = () => new Promise(() => {});

/** One life of one gateway: the default plugins and a channel, with the world's faults around each step. */
export class Gateway {
  /** Set while it takes messages. */
  inbox;
  isDead = false;
  /** It may have sent a piece that it could not record. */
  wasCutOff = false;
  partitionedUntil = 0;

  constructor(world, stateDir, hasChannel) {
    Object.assign(this, { world, stateDir, hasChannel });
  }

  async start() {
    const { world, stateDir } = this;
    const { database } = world;
    this.proxy = database && (await startProxy(database.url, () => this.#isDatabaseUp()));
    if (!database) disks.set(stateDir, () => this.#diskError());
    const standIns = {
      models: this.#model(),
      'storage-jsonl': this.#storage(database ? storagePostgres : storageJsonl),
    };
    const postgres = database && {
      'storage-postgres': { config: { ...database, url: this.proxy.url, poolSize: 3, leaseSeconds: LEASE_SECONDS } },
    };
    this.kernel = await createKernel({
      plugins: [...defaultPlugins.map((plugin) => standIns[plugin.name] ?? plugin), this.#outside()],
      config: {
        session: { reset: { mode: 'none' } },
        commands: { allowFrom: { sim: ['*'] } },
        gateway: { port: 0 },
        agents: { defaults: { compaction: { provider: 'extractive' } } },
        plugins: { entries: { ...postgres } },
      },
      stateDir,
      env: {},
      log: { write: (line) => world.log.push(line) },
    });
    await this.kernel.serve();
    this.inbox = this.kernel.use('inbox');
  }

  /** @param how `term` lets the turns under way end; `term twice` cancels them; `kill` stops it where it is. */
  async stop(how) {
    this.inbox = undefined;
    this.isDead = how === 'kill';
    this.wasCutOff ||= how !== 'term';
    this.isStopping = true;
    const closed = this.kernel?.close({ cancel: how !== 'term' });
    // What is left of a dead one can reach nothing. On files it shares our process, and so must let go first.
    if (!this.isDead || !this.proxy) await closed;
    void Promise.resolve(closed).then(() => this.proxy?.close());
    disks.delete(this.stateDir);
    // These name our own process, which lives on.
    for (const name of readdirSync(this.stateDir, { recursive: true }))
      if (/\.(lock|reclaim)$|gateway\.json$/.test(name)) rmSync(join(this.stateDir, name), { force: true });
  }

  partition() {
    this.wasCutOff = true;
    this.partitionedUntil = performance.now() + 1600 * LEASE_SECONDS;
  }

  #step(name) {
    if (this.inbox) this.world.step(name, this);
  }

  /** Whether the storage is out in this way. A stop during an outage is as good as a crash. */
  #isOut(outage) {
    const isOut = this.world.isOut(outage) && (this.inbox !== undefined || this.isStopping === true);
    this.wasCutOff ||= isOut && this.isStopping === true;
    return isOut;
  }

  #diskError() {
    this.#step('storage');
    if (this.isDead || this.#isOut('storage')) return 'EIO';
    return this.#isOut('disk') ? 'ENOSPC' : undefined;
  }

  #isDatabaseUp() {
    this.#step('storage');
    return !this.isDead && !this.#isOut('storage') && performance.now() > this.partitionedUntil;
  }

  /** The real storage, with the deliberate break if there is one. A database whose disk is full answers, and refuses to write. */
  #storage(plugin) {
    const watched = (slot, service) => {
      for (const name of { storage: ['commit'], queue: ['add', 'update'] }[slot] ?? []) {
        const write = service[name].bind(service);
        const broken = this.world.sabotage?.[name];
        service[name] = async (...args) => {
          if (this.proxy && (this.isDead || this.#isOut('disk')))
            throw new ThreadkeepError('STORAGE_FAILED', 'could not extend file');
          return broken ? broken(write, ...args) : write(...args);
        };
      }
      return service;
    };
    return {
      ...plugin,
      setup: (api) => plugin.setup({ ...api, provide: (slot, service) => api.provide(slot, watched(slot, service)) }),
    };
  }

  #model() {
    const { world } = this;
    const model = scriptedModel(
      async (request) => {
        model.requests.length = 0;
        this.#step('model');
        await sleep(world.chance.between(0, 4));
        if (this.isDead) return silence();
        if (world.isOut('model'))
          throw new ModelError(world.sabotage?.modelFailure ?? 'unreachable', 'The model is away.');
        return respond(request);
      },
      { contextWindow: 4000 },
    );
    return model;
  }

  /** The channel, and a tool and a command whose effects the oracle sees. */
  #outside() {
    const { world } = this;
    const act = (mark) => {
      this.#step('effect');
      if (this.isDead) throw new Error('The process is dead.');
      world.oracle.effect(mark);
      this.#step('effect');
      return `counted ${mark}`;
    };
    const deliver = async (delivery) => {
      this.#step('channel');
      if (this.isDead || world.isOut('channel')) throw new Error('502 Bad Gateway');
      if (delivery.text.includes('forbidden')) throw new ThreadkeepError('REFUSED', 'The platform refuses this text.');
      world.oracle.received(delivery, this);
      this.#step('channel');
      await sleep(world.chance.between(0, 2));
    };
    return definePlugin({
      name: 'simulation',
      setup: (api) => {
        api.registerTool(
          defineTool({
            name: 'act',
            description: 'Acts',
            parameters: z.object({ mark: z.string() }),
            run: ({ mark }) => act(mark),
          }),
        );
        api.registerCommand({ name: 'count', description: 'Counts', run: act });
        if (this.hasChannel) api.registerChannel({ id: 'sim', deliver, split: (text) => text.split('|') });
        api.on(
          'event',
          ({ type }) => void (['compacted', 'flushed'].includes(type) && world.tally('housekeeping', type)),
        );
      },
    });
  }
}
