import { isDeepStrictEqual } from 'node:util';
import { type Clock, type Host, type Plugin, ThreadkeepError } from '@threadkeep/sdk';
import { Lanes } from '@threadkeep/util';
import { Activity } from './host/activity.js';
import { type Config, parseSettings } from './host/config.js';
import { declarationsOf } from './host/declarations.js';
import { Generation } from './host/generation.js';
import { createHost, refuseChange } from './host/host.js';
import { Instance } from './host/instance.js';
import { createLogger, type LogOptions, Redactor } from './host/log.js';
import { orderPlugins } from './host/order.js';
import { withEvents } from './turn/turn-events.js';

/** A list of plugins and their config. */
export interface Composition {
  plugins: readonly Plugin[];
  config?: Config;
}

/** A composition that its maker wants to vet. */
export interface CheckedComposition extends Composition {
  /** Throws to refuse it. It runs before any plugin is set up, and again afterwards with the ids of their channels. */
  check?(this: void, channels: readonly string[]): void;
}

/** What a kernel is composed from. */
export interface KernelOptions extends Composition {
  /** The folder for plugins that keep files. */
  stateDir?: string;
  /** `process.env` by default. */
  env?: Record<string, string | undefined>;
  clock?: Clock;
  log?: LogOptions;
  /** How long each plugin's setup may take; 10 seconds by default. */
  setupTimeoutMs?: number;
  /** It runs no turn or service and holds no session. So it starts although no plugin enforces one of the config's restrictions. */
  readOnly?: boolean;
}

/** A running set of plugins. */
export interface Kernel extends Host {
  /** Starts the plugins' services: the server, channels and schedules. A one-off program does without. */
  serve(): Promise<void>;
  /**
   * Applies a new composition. Only plugins whose config changed are set up again, and running turns finish
   * with the old ones. If it rejects, the old composition still runs.
   */
  reload(composition: Composition): Promise<void>;
  /** Resolves when no turn, send or housekeeping is under way. What waits out a long outage does not count. */
  idle(): Promise<void>;
  /**
   * Stops the services, finishes the work under way or with `cancel` aborts it, and disposes of the plugins.
   * Accepted messages that have no outcome by then stay in the queue, for the next start.
   */
  close(options?: { cancel?: boolean }): Promise<void>;
}

async function disposeAll(instances: readonly Instance[]): Promise<void> {
  for (const instance of instances.toReversed()) await instance.dispose();
}

const without = (instances: readonly Instance[], others: readonly Instance[]): Instance[] =>
  instances.filter((instance) => !others.includes(instance));
const ownsStorage = ({ plugin }: Instance): boolean => plugin.provides?.includes('storage') ?? false;

/**
 * The host of plugins that are being set up. They see the slots of `built`, and the running ones once that is cleared.
 * A plugin keeps its host for life. So it is made out here, where its closures hold none of the generations of a build.
 */
function hostDuringSetup(host: Host, setup: { built?: Generation }): Host {
  return {
    ...host,
    find: (slot) => (setup.built ?? host).find(slot),
    use: (slot) => (setup.built ?? host).use(slot),
  };
}

/** Sets up the plugins, and applies no rule of its own to the config. The library's `createKernel` adds those. */
export async function createKernel(options: KernelOptions & CheckedComposition): Promise<Kernel> {
  const { env = process.env, clock = Date, stateDir, setupTimeoutMs = 10_000, readOnly = false } = options;
  const redactor = new Redactor(env);
  const log = createLogger(options.log ?? {}, redactor.redact);
  const activity = new Activity();
  const changes = new Lanes();
  let generation = new Generation([], declarationsOf([]), log);
  let serving = false;
  let closing: Promise<void> | undefined;
  const { host, share } = createHost({
    clock,
    log,
    activity,
    redact: redactor.redact,
    generation: () => generation,
    readOnly,
  });

  /** Sets up what is new beside the running generation, and leaves nothing behind if that fails. */
  async function build({ plugins, config = {}, check }: CheckedComposition): Promise<Generation> {
    redactor.learn(config);
    const running = generation.instances;
    // Every plugin's config is checked before the first one runs.
    const instances = orderPlugins(plugins).map((plugin) => {
      const settings = parseSettings(plugin, config);
      const unchanged = running.find(
        (instance) => instance.plugin === plugin && isDeepStrictEqual(instance.settings, settings),
      );
      return unchanged ?? new Instance(plugin, settings, log.child({ plugin: plugin.name }));
    });
    check?.([]);
    if (without(running, instances).some(ownsStorage)) {
      throw new ThreadkeepError(
        'NEEDS_RESTART',
        'The storage and its settings cannot change under running sessions. Restart to apply this.',
      );
    }

    const declarations = declarationsOf(plugins);
    const surroundings = { stateDir, env, isReadOnly: readOnly, setupTimeoutMs, hooks: declarations.hooks, share };
    const setup: { built?: Generation } = {};
    const view = hostDuringSetup(host, setup);
    try {
      setup.built = new Generation([], declarations, log);
      for (const instance of instances) {
        if (!running.includes(instance)) await instance.setUp(view, surroundings);
        setup.built = new Generation([...setup.built.instances, instance], declarations, log);
      }
      check?.([...setup.built.registered('channels').keys()]);
      return setup.built;
    } catch (error) {
      await disposeAll(without(instances, running));
      throw error;
    } finally {
      setup.built = undefined;
    }
  }

  async function switchTo(next: Generation): Promise<void> {
    for (const instance of without(generation.instances, next.instances).reverse()) await instance.stop('reload');
    generation = next;
    if (serving) await serve();
  }

  async function reload(composition: Composition): Promise<void> {
    const [old, next] = [generation, await build(composition)];
    try {
      await switchTo(next);
    } catch (error) {
      await switchTo(old);
      throw error;
    } finally {
      const retired = without([...new Set([...old.instances, ...next.instances])], generation.instances);
      const underWay = activity.settled();
      host.background('Retiring plugins', () => underWay.then(() => disposeAll(retired)));
    }
  }

  async function serve(): Promise<void> {
    if (readOnly) return refuseChange();
    serving = true;
    for (const instance of generation.instances) await instance.serve();
  }

  generation = await build(options);
  const refuse = (): Promise<never> => Promise.reject(new ThreadkeepError('CLOSED', 'The kernel is closed.'));
  return {
    ...host,
    handle: (message, given = {}) => (closing ? withEvents(given, log, refuse) : host.handle(message, given)),
    serve: () => (closing ? refuse() : changes.run('', serve)),
    reload: (composition) => (closing ? refuse() : changes.run('', () => reload(composition))),
    async idle() {
      await activity.idle();
      await generation.call('idle');
      await activity.idle();
    },
    close({ cancel = false } = {}) {
      if (cancel) activity.cancelAll();
      closing ??= changes.run('', async () => {
        for (const instance of generation.instances.toReversed()) await instance.stop('close');
        await activity.idle();
        await disposeAll(generation.instances);
      });
      return closing;
    },
  };
}
