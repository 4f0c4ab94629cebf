import type { Compactor } from './compaction.js';
import type { CompactionProvider } from './providers.js';
import type { Engine, EngineOptions } from './engine.js';
import type { SessionEvent } from './events.js';
import type { FileFormat } from './file-formats.js';
import type { HookName, HookOutcome, Hooks } from './hooks.js';
import type { HttpRoute } from './http.js';
import type { Inbox } from './inbox.js';
import type { Method } from './methods.js';
import type { ModelApi } from './model-apis.js';
import type { Models, Tokenizer } from './models.js';
import type { OwnLoop } from './own-loop.js';
import type { Queue } from './queue.js';
import type { Recall } from './recall.js';
import type { Channel, InboundMessage, Route } from './routing.js';
import type { Lifetime, SessionRow } from './rows.js';
import type { Records, Storage, Upkeep } from './storage.js';
import type { Tool, ToolPolicy, ToolSource } from './tools.js';
import type { Attempt, Command, HandleOptions, Runner, Session, Snapshot, TurnResult } from './turn.js';
import type { Workspace } from './workspace.js';

/** Services with one owner each. To type a plugin's own slot, add it here with `declare module 'threadkeep/sdk'`. */
export interface Slots {
  storage: Storage;
  queue: Queue;
  records: Records;
  upkeep: Upkeep;
  runner: Runner;
  models: Models;
  tokenizer: Tokenizer;
  compactor: Compactor;
  workspace: Workspace;
  inbox: Inbox;
  toolPolicy: ToolPolicy;
  ownLoop: OwnLoop;
  recall: Recall;
}

/** Collections that any plugin may add to. Names within each are unique. */
export interface Registries {
  compactionProviders: CompactionProvider;
  tools: Tool;
  toolSources: ToolSource;
  commands: Command;
  channels: Channel;
  fileFormats: FileFormat;
  methods: Method;
  httpRoutes: HttpRoute;
  modelApis: ModelApi;
}

/** The source of time, in epoch milliseconds. */
export interface Clock {
  now(): number;
}

/** Writes one log line. */
export interface LogMethod {
  (message: string): void;
  (fields: object, message: string): void;
}

/** A logger that redacts the secrets of the config and the environment. */
export type Logger = Record<'debug' | 'info' | 'warn' | 'error', LogMethod>;

/** A loaded plugin. */
export interface PluginInfo {
  name: string;
  version?: string;
  bundled?: boolean;
  hooks: HookName[];
  /** Names by registry, and its `slots`. */
  registers: Partial<Record<keyof Registries | 'slots', string[]>>;
}

/** What the kernel offers, to plugins and to the program that composed them. */
export interface Host {
  readonly clock: Clock;
  readonly log: Logger;
  /**
   * Takes a message through a turn. It rejects only if the message was not stored.
   * @example
   * const { replies, error } = await kernel.handle({ text: 'Hi', from: { channel: 'web', senderId: 'ada' } });
   */
  handle(message: InboundMessage, options?: HandleOptions): Promise<TurnResult>;
  /** A session for a loop of the caller's own. Short keys will do. Each operation holds the session while it runs. */
  engine(sessionKey: string, options?: EngineOptions): Engine;
  /** Where a message would go. */
  route(message: InboundMessage): Promise<Route>;
  /** The route of a session that the owner names; of the agent's main session by default. */
  resolve(sessionKey?: string, agentId?: string): Promise<Route>;
  /** For a pipeline: checks and routes a message, then runs `place`. One conversation's messages pass one at a time. */
  admit<Result>(message: InboundMessage, place: (route: Route) => Promise<Result>): Promise<Result>;
  /** For a pipeline: runs a message's turn from where it stands. It rejects if the message has no outcome yet. */
  attempt(message: InboundMessage, attempt: Attempt): Promise<TurnResult>;
  /** For a pipeline: sends a message's sender one line through the delivery filters, without holding the session. */
  tell(message: InboundMessage, attempt: Attempt, kind: 'notice' | 'error', text: string): Promise<void>;
  /** Runs `work` in the session's lane. Awaiting this while holding the same session would wait for ever. */
  hold<Result>(key: string, work: (session: Session) => Result | Promise<Result>): Promise<Result>;
  /** Whether this process has a turn or other work running or waiting in the session's lane. */
  isBusy(key: string): boolean;
  /** Cancels the session's turns in this process, and says how many there were. See also `Inbox.cancel`. */
  interrupt(key: string): number;
  /** A session as it is stored, without waiting for its lane. */
  read(key: string): Promise<Snapshot>;
  /** The owner of a slot. Fails with `EMPTY_SLOT` if there is none. */
  use<Name extends keyof Slots>(slot: Name): Slots[Name];
  /** The owner of a slot, if there is one. */
  find<Name extends keyof Slots>(slot: Name): Slots[Name] | undefined;
  /** A registry's contents, by name. */
  registered<Name extends keyof Registries>(registry: Name): ReadonlyMap<string, Registries[Name]>;
  plugins(): PluginInfo[];
  /** The tools that a session is offered: the registered ones, then those that the sources have now. */
  toolsFor(route: Route): Tool[];
  /** Lets the sources that a session may use find their tools. A turn does this itself. */
  prepareTools(route: Route): Promise<void>;
  /** Whether the restrictions let a session use a tool of this name. Ask before running one that `toolsFor` did not give. */
  allowsTool(name: string, route: Route): boolean;
  /** The fields of a row that have this lifetime. */
  fieldsOf(row: SessionRow | undefined, lifetime: Lifetime): string[];
  /** Runs a hook's taps. */
  call<Name extends HookName>(hook: Name, ...args: Parameters<Hooks[Name]>): Promise<HookOutcome<Name>>;
  /** Tells the `event` taps. */
  emit(event: SessionEvent): void;
  /** Starts housekeeping. The kernel logs its failure, and waits for it before closing. */
  background(what: string, work: (signal: AbortSignal) => Promise<unknown>): void;
  /** Replaces the secrets of the config and the environment. */
  redact(text: string): string;
}
