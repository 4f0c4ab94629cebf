import { MAX_TOOLS } from '@threadkeep/conventions';
import {
  type Host,
  type Logger,
  type Plugin,
  type PluginInfo,
  type Registries,
  type Route,
  type Slots,
  ThreadkeepError,
  type Tool,
} from '@threadkeep/sdk';
import type { Declarations } from './declarations.js';
import { buildHooks } from './hooks.js';
import type { Instance, Registration } from './instance.js';
import { PluginError } from './plugin-error.js';

function conflict(first: Plugin, second: Plugin, what: string): PluginError {
  const { name } = second.bundled && !first.bundled ? first : second;
  const message =
    first === second
      ? `Plugin "${name}" registers ${what} twice. Remove or rename one.`
      : `Plugins "${first.name}" and "${second.name}" both register ${what}. Leave one out, for example with plugins.entries.${name}.enabled: false.`;
  return new PluginError(name, 'PLUGIN_CONFLICT', message);
}

/** The hooks, slots and registries of a fixed list of plugins. It never changes. */
export class Generation {
  readonly #places = new Map<Registration['place'], Map<string, unknown>>();
  #call?: Host['call'];
  #described?: PluginInfo[];

  constructor(
    readonly instances: readonly Instance[],
    readonly declarations: Declarations,
    private readonly log: Logger,
  ) {
    const owners = new Map<string, Plugin>();
    for (const { plugin, registrations } of instances) {
      for (const { place, name, value } of registrations) {
        const rival = owners.get(`${place}/${name}`);
        if (rival) throw conflict(rival, plugin, `"${name}" in ${place}`);
        owners.set(`${place}/${name}`, plugin);
        this.#places.set(place, (this.#places.get(place) ?? new Map()).set(name, value));
      }
    }
  }

  /** A start makes one generation for each plugin, and only the last is called, so the hooks are built on demand. */
  get call(): Host['call'] {
    this.#call ??= buildHooks(
      this.declarations.hooks,
      this.instances.flatMap(({ taps }) => taps),
      this.log,
    );
    return this.#call;
  }

  /** Asked for each tool of each request, so the descriptions are made once. */
  plugins(): PluginInfo[] {
    this.#described ??= this.instances.map((instance) => instance.describe());
    return [...this.#described];
  }

  find<Name extends keyof Slots>(slot: Name): Slots[Name] | undefined {
    return this.#places.get('slots')?.get(slot) as Slots[Name] | undefined;
  }

  use<Name extends keyof Slots>(slot: Name): Slots[Name] {
    const service = this.find(slot);
    if (service) return service;
    throw new ThreadkeepError('EMPTY_SLOT', `No plugin provides "${slot}". Add one that does.`);
  }

  registered<Name extends keyof Registries>(registry: Name): ReadonlyMap<string, Registries[Name]> {
    return (this.#places.get(registry) ?? new Map()) as Map<string, Registries[Name]>;
  }

  toolsFor(route: Route): Tool[] {
    const isOffered = (tool: Tool): boolean => (tool.offeredTo?.(route) ?? true) && this.allowsTool(tool.name, route);
    const tools = [...this.registered('tools').values()].filter(isOffered);
    const taken = new Set(this.registered('tools').keys());
    for (const tool of [...this.registered('toolSources').values()].flatMap((source) => source.tools())) {
      if (tools.length < MAX_TOOLS && !taken.has(tool.name) && isOffered(tool)) tools.push(tool);
      taken.add(tool.name);
    }
    return tools;
  }

  async prepareTools(route: Route): Promise<void> {
    const policy = this.find('toolPolicy');
    const sources = [...this.registered('toolSources').values()];
    const usable = sources.filter(({ prefix }) => policy?.allowsSource?.(prefix, route) ?? true);
    await Promise.all(usable.map(async (source) => source.prepare?.(route)));
  }

  allowsTool(name: string, route: Route): boolean {
    const { toolsAllow = ['*'] } = route;
    // Without a policy nothing expands groups and wildcards, so they allow nothing.
    return this.find('toolPolicy')?.allows(name, route) ?? toolsAllow.some((entry) => entry === '*' || entry === name);
  }
}
