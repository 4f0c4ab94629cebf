import {
  type HookSpec,
  type Host,
  httpRouteName,
  isThreadkeepError,
  type Logger,
  messageOf,
  type Plugin,
  PLUGIN_HOOKS,
  type PluginApi,
  type PluginInfo,
  type Registries,
  type Slots,
  type StopService,
  ThreadkeepError,
} from '@threadkeep/sdk';
import { withDeadline } from '@threadkeep/util';
import type { Settings } from './config.js';
import type { GuardedHookSpec, TapRecord } from './hooks.js';
import { PluginError } from './plugin-error.js';

/** What plugins are told about the process they run in. */
export interface Surroundings {
  stateDir?: string;
  env: PluginApi['env'];
  isReadOnly: boolean;
  setupTimeoutMs: number;
  hooks: ReadonlyMap<string, GuardedHookSpec>;
  /** Like `hold`, but beside whoever holds the session already. */
  share: Host['hold'];
}

/** A slot's owner or a registry's member. */
export interface Registration {
  place: keyof Registries | 'slots';
  name: string;
  value: unknown;
}

const STEP_TIMEOUT_MS = 30_000;

/** One plugin, set up once. It collects its registrations, which count only when its setup succeeds. */
export class Instance {
  readonly taps: TapRecord[] = [];
  readonly registrations: Registration[] = [];
  readonly #services: Parameters<PluginApi['onServe']>[0][] = [];
  /** How to stop each of them, while they run. */
  #stops?: StopService[];
  readonly #undos: (() => unknown)[] = [];
  /** An entry for each of its taps that is running and may share a session. */
  readonly #sharing = new Set<{ key: string }>();
  #phase: 'setup' | 'running' | 'disposed' = 'setup';

  constructor(
    readonly plugin: Plugin,
    readonly settings: Settings,
    private readonly log: Logger,
  ) {}

  async setUp(host: Host, surroundings: Surroundings): Promise<void> {
    const what = `The setup of plugin "${this.plugin.name}"`;
    try {
      await withDeadline({ ms: surroundings.setupTimeoutMs, what }, () =>
        this.plugin.setup(this.#api(host, surroundings)),
      );
      const slots = this.registrations.filter(({ place }) => place === 'slots').map(({ name }) => name);
      const missing = this.plugin.provides?.find((slot) => !slots.includes(slot));
      if (missing) throw new Error(`it lists "${missing}" under provides, but never calls api.provide`);
      this.#phase = 'running';
    } catch (cause) {
      await this.dispose();
      const code = isThreadkeepError(cause) ? cause.code : 'PLUGIN_FAILED';
      const message = code === 'TIMEOUT' ? messageOf(cause) : `${what} failed: ${messageOf(cause)}`;
      throw new PluginError(this.plugin.name, code, message, { cause });
    }
  }

  /** Starts its services, such as servers and timers, unless they are running. */
  async serve(): Promise<void> {
    if (this.#stops) return;
    const stops: StopService[] = (this.#stops = []);
    const what = `Starting plugin "${this.plugin.name}"`;
    for (const start of this.#services) {
      const stop = await withDeadline({ ms: STEP_TIMEOUT_MS, what }, start).catch((cause: unknown) => {
        const code = isThreadkeepError(cause) ? cause.code : 'PLUGIN_FAILED';
        throw new ThreadkeepError(code, `${what} failed: ${messageOf(cause)}`, { cause });
      });
      if (stop) stops.unshift(stop);
    }
  }

  async stop(reason: Parameters<StopService>[0]): Promise<void> {
    for (const stop of this.#stops ?? []) await this.#attempt('Stopping', () => stop(reason));
    this.#stops = undefined;
  }

  async dispose(): Promise<void> {
    this.#phase = 'disposed';
    for (const undo of this.#undos.splice(0).reverse()) await this.#attempt('Closing', undo);
  }

  /** A step of ending that fails must not keep the others from running. */
  async #attempt(doing: string, step: () => unknown): Promise<void> {
    const what = `${doing} plugin "${this.plugin.name}"`;
    await withDeadline({ ms: STEP_TIMEOUT_MS, what }, step).catch((error) =>
      this.log.error(`${what} failed: ${messageOf(error)}`),
    );
  }

  describe(): PluginInfo {
    const registers: PluginInfo['registers'] = {};
    for (const { place, name } of this.registrations) (registers[place] ??= []).push(name);
    return {
      name: this.plugin.name,
      version: this.plugin.version,
      bundled: this.plugin.bundled,
      hooks: [...new Set(this.taps.map(({ hook }) => hook))],
      registers,
    };
  }

  #requireSetup(): void {
    if (this.#phase === 'setup') return;
    throw new ThreadkeepError(
      'PLUGIN_FAILED',
      `Plugin "${this.plugin.name}" registered something after its setup ended. Register inside setup.`,
    );
  }

  #register(place: Registration['place'], name: string, value: object, method?: string): void {
    this.#requireSetup();
    if (!name || typeof name !== 'string' || (method && typeof Reflect.get(value, method) !== 'function')) {
      throw new Error(`each of its ${place} needs a name or id, and a ${method} function`);
    }
    this.registrations.push({ place, name, value });
  }

  /** A plugin that lists what it uses reaches nothing else, so the list stays true. */
  #declared<Name extends keyof Slots>(slot: Name): Name {
    const { name, uses, requires = [], provides = [] } = this.plugin;
    if (!uses || uses.includes(slot) || requires.includes(slot) || provides.includes(slot)) return slot;
    throw new ThreadkeepError(
      'PLUGIN_FAILED',
      `Plugin "${name}" uses the slot "${slot}". List it under uses or requires.`,
    );
  }

  #whileSharing(tap: TapRecord['tap'], keyOf: NonNullable<HookSpec['sharesSession']>): TapRecord['tap'] {
    return async (first, second) => {
      const entry = { key: keyOf(first as never) };
      this.#sharing.add(entry);
      try {
        return await tap(first, second);
      } finally {
        this.#sharing.delete(entry);
      }
    };
  }

  #api(host: Host, { stateDir, env, isReadOnly, hooks, share }: Surroundings): PluginApi {
    const { name: plugin, provides = [] } = this.plugin;
    return {
      ...host,
      ...this.settings,
      use: (slot) => host.use(this.#declared(slot)),
      find: (slot) => host.find(this.#declared(slot)),
      hold: (key, work) => {
        const mayShare = [...this.#sharing].some((entry) => entry.key === key);
        return mayShare ? share(key, work) : host.hold(key, work);
      },
      log: this.log,
      env,
      isReadOnly,
      get stateDir(): string {
        if (stateDir) return stateDir;
        throw new ThreadkeepError('NO_STATE_DIR', `Plugin "${plugin}" keeps files. Pass stateDir to createKernel.`);
      },
      on: (hook, tap, options) => {
        this.#requireSetup();
        if (!hooks.has(hook) && !PLUGIN_HOOKS.includes(hook))
          throw new Error(`there is no hook "${hook}". The hooks are ${[...hooks.keys()].join(', ')}.`);
        const { wrapTap, sharesSession: keyOf } = hooks.get(hook) ?? {};
        const given = (wrapTap?.(this.plugin, tap as never, options) ?? tap) as TapRecord['tap'];
        this.taps.push({ ...options, plugin, hook, tap: keyOf ? this.#whileSharing(given, keyOf) : given });
      },
      provide: (slot: keyof Slots, service: object) => {
        if (!provides.includes(slot)) throw new Error(`list "${slot}" under provides before providing it`);
        this.#register('slots', slot, service);
      },
      registerCompactionProvider: (provider) =>
        this.#register('compactionProviders', provider.id, provider, 'summarize'),
      registerTool: (tool) => this.#register('tools', tool.name, tool, 'run'),
      registerToolSource: (source) => this.#register('toolSources', source.prefix, source, 'tools'),
      registerCommand: (command) => this.#register('commands', command.name, command, 'run'),
      registerFileFormat: (format) => this.#register('fileFormats', format.id, format, 'read'),
      registerChannel: (channel) => this.#register('channels', channel.id, channel, 'deliver'),
      registerMethod: (method) => this.#register('methods', method.name, method, 'run'),
      registerHttpRoute: (route) => this.#register('httpRoutes', httpRouteName(route), route, 'handle'),
      registerModelApi: (modelApi) => this.#register('modelApis', modelApi.id, modelApi, 'createModel'),
      onServe: (start) => {
        this.#requireSetup();
        this.#services.push(start);
      },
      onDispose: (undo) => {
        this.#undos.push(undo);
        // A setup that outlived its deadline may still be acquiring things.
        if (this.#phase === 'disposed') void this.dispose();
      },
    };
  }
}
