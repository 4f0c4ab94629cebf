import type { CompactionProvider, Compactor } from './compaction.js';
import type { SessionEvent } from './events.js';
import type { HookName, HookResult, Hooks } from './hooks.js';
import type { Inbox } from './inbox.js';
import type { Method } from './methods.js';
import type { Models, Tokenizer } from './models.js';
import type { Channel, InboundMessage, Route } from './routing.js';
import type { Storage } from './storage.js';
import type { Tool } from './tools.js';
import type { Command, HandleOptions, Runner, Session, Snapshot, TurnResult } from './turn.js';
import type { Workspace } from './workspace.js';

/** Services with one owner each. */
export interface Slots {
  storage: Storage;
  runner: Runner;
  models: Models;
  tokenizer: Tokenizer;
  compactor: Compactor;
  workspace: Workspace;
  inbox: Inbox;
}

/** Collections that any plugin may add to. Names within each are unique. */
export interface Registries {
  compactionProviders: CompactionProvider;
  tools: Tool;
  commands: Command;
  channels: Channel;
  methods: Method;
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
  hooks: HookName[];
  /** Names by registry, and its `slots`. */
  registers: Partial<Record<keyof Registries | 'slots', string[]>>;
}

/** What the kernel offers, to plugins and to the program that composed them. */
export interface Host {
  readonly clock: Clock;
  readonly log: Logger;
  /** Takes a message through a turn. It rejects only if the message was not stored. */
  handle(message: InboundMessage, options?: HandleOptions): Promise<TurnResult>;
  /** Where a message would go. */
  route(message: InboundMessage): Promise<Route>;
  /** Runs `work` in the session's lane. Awaiting this while holding the same session would wait for ever. */
  hold<Result>(key: string, work: (session: Session) => Result | Promise<Result>): Promise<Result>;
  /** Whether this process has a turn or other work running or waiting in the session's lane. */
  isBusy(key: string): boolean;
  /** Cancels the session's running and waiting turns, and says how many there were. */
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
  /** The tools that a session is offered. */
  toolsFor(route: Route): Tool[];
  /** Runs the `prepareContext` hook. */
  prepareContext(...args: Parameters<Hooks['prepareContext']>): Promise<HookResult<'prepareContext'>>;
  /** Runs the `beforeCompact` hook. */
  beforeCompact(...args: Parameters<Hooks['beforeCompact']>): Promise<HookResult<'beforeCompact'> | undefined>;
  /** Runs the `planSummary` hook. */
  planSummary(...args: Parameters<Hooks['planSummary']>): Promise<HookResult<'planSummary'>>;
  /** Runs the `planMaintenance` hook. */
  planMaintenance(...args: Parameters<Hooks['planMaintenance']>): Promise<HookResult<'planMaintenance'>>;
  /** Tells the `event` taps. */
  emit(event: SessionEvent): void;
  /** Starts housekeeping. The kernel logs its failure, and waits for it before closing. */
  background(what: string, work: (signal: AbortSignal) => Promise<unknown>): void;
  /** Replaces the secrets of the config and the environment. */
  redact(text: string): string;
}
