import {
  type Host,
  isThreadkeepError,
  type Logger,
  messageOf,
  type Plugin,
  type PluginApi,
  type PluginInfo,
  type Registries,
  type Slots,
  ThreadkeepError,
} from '@threadkeep/sdk';
import { withDeadline } from '@threadkeep/util';
import type { Settings } from './config.js';
import { HOOK_NAMES, type TapRecord } from './hooks.js';

/** What plugins are told about the process they run in. */
export interface Surroundings {
  stateDir?: string;
  env: PluginApi['env'];
  setupTimeoutMs: number;
}

/** A slot's owner or a registry's member. */
export interface Registration {
  place: keyof Registries | 'slots';
  name: string;
  value: unknown;
}

const DISPOSE_TIMEOUT_MS = 30_000;

/** One plugin, set up once. It collects its registrations, which count only when its setup succeeds. */
export class Instance {
  readonly taps: TapRecord[] = [];
  readonly registrations: Registration[] = [];
  readonly services: Parameters<PluginApi['onServe']>[0][] = [];
  readonly #undos: (() => unknown)[] = [];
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
      if (isThreadkeepError(cause, 'TIMEOUT')) throw cause;
      const code = isThreadkeepError(cause) ? cause.code : 'PLUGIN_FAILED';
      throw new ThreadkeepError(code, `${what} failed: ${messageOf(cause)}`, { cause });
    }
  }

  async dispose(): Promise<void> {
    this.#phase = 'disposed';
    const what = `Closing plugin "${this.plugin.name}"`;
    for (const undo of this.#undos.splice(0).reverse()) {
      await withDeadline({ ms: DISPOSE_TIMEOUT_MS, what }, undo).catch((error) =>
        this.log.error(`${what} failed: ${messageOf(error)}`),
      );
    }
  }

  describe(): PluginInfo {
    const registers: PluginInfo['registers'] = {};
    for (const { place, name } of this.registrations) (registers[place] ??= []).push(name);
    return {
      name: this.plugin.name,
      version: this.plugin.version,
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

  #api(host: Host, { stateDir, env }: Surroundings): PluginApi {
    const { name: plugin, provides = [] } = this.plugin;
    return {
      ...host,
      ...this.settings,
      log: this.log,
      env,
      get stateDir(): string {
        if (stateDir) return stateDir;
        throw new ThreadkeepError('NO_STATE_DIR', `Plugin "${plugin}" keeps files. Pass stateDir to createKernel.`);
      },
      on: (hook, tap, options) => {
        this.#requireSetup();
        if (!HOOK_NAMES.includes(hook))
          throw new Error(`there is no hook "${hook}". The hooks are ${HOOK_NAMES.join(', ')}.`);
        this.taps.push({ ...options, plugin, hook, tap: tap as unknown as TapRecord['tap'] });
      },
      provide: (slot: keyof Slots, service: object) => {
        if (!provides.includes(slot)) throw new Error(`list "${slot}" under provides before providing it`);
        this.#register('slots', slot, service);
      },
      registerCompactionProvider: (provider) =>
        this.#register('compactionProviders', provider.id, provider, 'summarize'),
      registerTool: (tool) => this.#register('tools', tool.name, tool, 'run'),
      registerCommand: (command) => this.#register('commands', command.name, command, 'run'),
      registerChannel: (channel) => this.#register('channels', channel.id, channel, 'deliver'),
      registerMethod: (method) => this.#register('methods', method.name, method, 'run'),
      onServe: (start) => {
        this.#requireSetup();
        this.services.push(start);
      },
      onDispose: (undo) => {
        this.#undos.push(undo);
        // A setup that outlived its deadline may still be acquiring things.
        if (this.#phase === 'disposed') void this.dispose();
      },
    };
  }
}
