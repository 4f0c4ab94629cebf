import type { z } from 'zod';
import type { FileFormat } from './file-formats.js';
import type { HookName, HookSpec, Tap, TapOptions } from './hooks.js';
import type { Host, Slots } from './host.js';
import type { HttpRoute } from './http.js';
import type { Method } from './methods.js';
import type { ModelApi } from './model-apis.js';
import type { CompactionProvider } from './providers.js';
import type { Restrictions } from './restrictions.js';
import type { Channel } from './routing.js';
import type { RowField } from './rows.js';
import type { Tool, ToolSource } from './tools.js';
import type { Command } from './turn.js';

/** Schemas by the dotted config path that each reads. Several plugins may read different keys at one path. */
export type ConfigMounts = Record<string, z.ZodType>;

/** On a `reload`, the plugin's next instance starts as soon as this resolves. */
export type StopService = (reason: 'reload' | 'close') => unknown;

/** What `setup` is given. Register during `setup`: it all takes effect together, or not at all. */
export interface PluginApi<Config extends ConfigMounts = ConfigMounts, Options extends z.ZodType = z.ZodType>
  extends Host {
  /** The parsed value at each mounted path. */
  readonly config: { [Path in keyof Config]: z.output<Config[Path]> };
  /** The parsed value of `plugins.entries.<name>.config`. */
  readonly options: z.output<Options>;
  /** The folder for files. Reading it fails with `NO_STATE_DIR` if the host set none. */
  readonly stateDir: string;
  readonly env: Readonly<Record<string, string | undefined>>;
  /** The kernel only reads. It runs no turn or service, and a plugin must leave what is stored as it is. */
  readonly isReadOnly: boolean;
  /**
   * Taps a hook, for as long as the plugin runs.
   * @example
   * api.on('beforeTurn', ({ text }) => (text === 'ping' ? { answer: 'pong' } : undefined));
   */
  on<Name extends HookName>(hook: Name, tap: Tap<Name>, options?: TapOptions): void;
  /** Fills a slot that the plugin lists under `provides`. */
  provide<Name extends keyof Slots>(slot: Name, service: Slots[Name]): void;
  /**
   * Adds a way to summarise, which `agents.defaults.compaction.provider` chooses by its id.
   * @example
   * api.registerCompactionProvider({
   *   id: 'brief',
   *   label: 'Brief',
   *   summarize: (params) => summarizeWithModel({ ...params, customInstructions: 'Use ten lines at most.' }),
   * });
   */
  registerCompactionProvider<State>(provider: CompactionProvider<State>): void;
  /**
   * Offers the agent a tool.
   * @example
   * const parameters = z.object({ text: z.string() });
   * api.registerTool(defineTool({ name: 'length', description: 'Measure a text.', parameters, run: ({ text }) => text.length }));
   */
  registerTool(tool: Tool): void;
  /**
   * Offers the agent tools that are not known yet.
   * @example
   * api.registerToolSource({ prefix: 'shop__', tools: () => catalogue.tools, prepare: () => catalogue.loadOnce() });
   */
  registerToolSource(source: ToolSource): void;
  /**
   * Adds a chat command.
   * @example
   * api.registerCommand({ name: 'ping', description: 'Check that the bot is there', run: () => 'pong' });
   */
  registerCommand(command: Command): void;
  /**
   * Adds a channel, which is given the replies to messages that came from it.
   * @example
   * api.registerChannel({ id: 'log', deliver: ({ kind, text }) => console.log(kind, text) });
   */
  registerChannel(channel: Channel): void;
  /** Lets `eval`, `replay`, `compact` and `sessions show` read another program's files. */
  registerFileFormat(format: FileFormat): void;
  /** Adds an operation for the owner. If `Methods` declares its name, it must return what is declared there. */
  registerMethod<Params extends z.ZodType, Name extends string>(method: Method<Params, Name>): void;
  /**
   * Adds a path to the gateway's HTTP server. It needs the gateway's token, unless it says otherwise.
   * @example
   * api.registerHttpRoute({ method: 'GET', path: '/hello/:name', handle: ({ params }) => ({ hello: params.name }) });
   */
  registerHttpRoute(route: HttpRoute): void;
  /**
   * Adds a wire format for models.
   * @example
   * api.registerModelApi({ id: 'cohere', createModel: (id, connection) => createCohere(connection)(id) });
   */
  registerModelApi(modelApi: ModelApi): void;
  /**
   * Starts something long-running, such as a listener or a timer, when the kernel serves; a one-off command
   * never does. Return how to stop taking on work. The kernel then waits for the turns under way.
   */
  onServe(start: () => StopService | void | Promise<StopService | void>): void;
  /** Undoes something that `setup` did. Runs in reverse order, also when `setup` fails. */
  onDispose(undo: () => unknown): void;
}

/** A unit of behaviour. */
export interface Plugin<Config extends ConfigMounts = ConfigMounts, Options extends z.ZodType = z.ZodType> {
  /** Also its id under `plugins.entries`. */
  name: string;
  version?: string;
  /** Marks Threadkeep's own plugins, which `plugins.allow` need not list. */
  bundled?: boolean;
  /** The kernel versions it works with, as a semver range. */
  kernel?: string;
  /** Slots, or plugins as `name` or `name@range`, that must be set up first. */
  requires?: readonly string[];
  /** Slots that it does without, or needs only after its setup. Given this list, it reaches no slot that it does not name. */
  uses?: readonly (keyof Slots)[];
  provides?: readonly (keyof Slots)[];
  /** Hooks of its own, which it runs with `api.call` and any plugin may tap. */
  hooks?: Readonly<Record<string, HookSpec>>;
  /** The fields that it keeps in session rows. */
  rowFields?: Readonly<Record<string, RowField>>;
  /** An absent section is parsed as `{}`, so that its defaults apply. */
  config?: Config;
  options?: Options;
  /** The config keys of its field that must never be ignored. */
  restrictions?: Restrictions;
  setup(api: PluginApi<Config, Options>): void | Promise<void>;
}

/**
 * Types a plugin, so that `api.config` and `api.options` follow its schemas.
 * @example
 * export default definePlugin({
 *   name: 'greeter',
 *   options: z.object({ greeting: z.string().default('Hello.') }),
 *   setup(api) {
 *     api.registerCommand({ name: 'hello', description: 'Say hello', run: () => api.options.greeting });
 *   },
 * });
 */
export function definePlugin<
  Config extends ConfigMounts = Record<never, never>,
  Options extends z.ZodType = z.ZodUnknown,
>(plugin: Plugin<Config, Options>): Plugin {
  return plugin as unknown as Plugin;
}

/** The version of this contract, and of the kernel and plugins released with it. */
export const VERSION: string = '0.1.0';
