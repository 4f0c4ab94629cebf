import { compaction } from '@threadkeep/compaction';
import { compactionExtractive, compactionObservations } from '@threadkeep/compaction-providers';
import { compactionSafeguard } from '@threadkeep/compaction-safeguard';
import { hygiene } from '@threadkeep/hygiene';
import type { Kernel, KernelOptions } from '@threadkeep/kernel';
import { models } from '@threadkeep/models';
import { ownLoop } from '@threadkeep/own-loop';
import { recall } from '@threadkeep/recall';
import { routing } from '@threadkeep/routing';
import {
  type CompactionResult,
  type Leftover,
  type LoopSession,
  type Plugin,
  type SessionOptions,
  ThreadkeepError,
} from '@threadkeep/sdk';
import { sessionMethods } from '@threadkeep/session-methods';
import { storageJsonl } from '@threadkeep/storage-jsonl';
import { tokenizer } from '@threadkeep/tokenizer';
import { type Counts, usage } from '@threadkeep/usage';
import { withDeadline } from '@threadkeep/util';
import { compactionMasking, workingSet } from '@threadkeep/working-set';
import { AppEvents, type CompactionEvent, type Listener } from './app-events.js';
import { AppMethods, type Prefixed, type SessionPage, type SessionsExport, type SessionStatus } from './app-methods.js';
import { override } from './config/file.js';
import { createKernel } from './create-kernel.js';
import { erasure } from './erasure.js';
import { OpenCalls } from './open-calls.js';

const LONGEST_CLOSE_MS = 60_000;
const OUTLIVES_RESPONSES = { 'plugins.entries.compaction.config.outlivesResponses': true };

/** `models` calls nothing unless `compaction.model` names a model. */
const LIBRARY_PLUGINS = [
  storageJsonl,
  routing,
  tokenizer,
  models,
  hygiene,
  compaction,
  compactionSafeguard,
  compactionExtractive,
  compactionMasking,
  compactionObservations,
  workingSet,
  recall,
  ownLoop,
  sessionMethods,
  usage,
  erasure,
];

/** Where Threadkeep keeps its sessions, and how it treats them. */
export interface ThreadkeepOptions extends Omit<KernelOptions, 'plugins'> {
  /** Added to the library's own. One with the same name, or that fills the same slot, takes that one's place. */
  plugins?: readonly Plugin[];
  /** Your serverless platform's. It is called at each model call, and housekeeping then ends after the response. */
  waitUntil?: (work: Promise<unknown>) => void;
}

/** One conversation. Give it to `withThreadkeep`. */
export interface ThreadkeepSession extends LoopSession {
  /** Deletes all that is stored for it, for good. `kept` names what a plugin could not delete. */
  erase(): Promise<{ kept: Leftover[] }>;
  /** For a context meter. It is current when a call ends. */
  status(): Promise<SessionStatus>;
  /** The tokens and dollars of all its calls, summaries included. */
  usage(): Promise<Counts>;
  /** At most 200 characters, or `null` for none. It starts the session if there is none. */
  setTitle(title: string | null): Promise<void>;
  /** Summarises it now, with the model that was last wrapped for it. Undefined if that would free nothing. */
  compact(options?: { instructions?: string }): Promise<CompactionResult | undefined>;
  /** Listens to its compactions in this process. Returns the function that stops listening. */
  on<Type extends CompactionEvent['type']>(type: Type, listener: Listener<Type>): () => void;
}

/** Sessions and compaction for your own agent loop. */
export interface Threadkeep {
  /**
   * Any string is a name, and two names share nothing unless they have the same `scope`. Nothing is stored until
   * the session is used.
   * @example
   * const model = withThreadkeep(yourModel, keep.session(`${tenant}:${chatId}`), { contextWindow: 128_000 });
   */
  session(name: string, options?: SessionOptions): ThreadkeepSession;
  /** A page of sessions, of 100 unless `limit` says otherwise. Without `prefix`, of all. */
  list(options?: Partial<Prefixed> & { limit?: number; offset?: number }): Promise<SessionPage>;
  /** The tokens and dollars of these sessions together. Those that were erased no longer count. */
  usage(options: Prefixed): Promise<Counts>;
  /** All that is stored for these sessions, as one JSON document. */
  export(options: Prefixed): Promise<SessionsExport>;
  /** Erases these sessions, and gives their names. An empty prefix erases nothing. */
  erase(options: Prefixed): Promise<{ erased: string[]; kept: Leftover[] }>;
  /** For methods such as `sessions.search`, and for `idle()`. */
  readonly kernel: Kernel;
  /** Waits up to a minute for calls and summaries under way, then frees the state directory. With `cancel` it does not wait. */
  close(options?: { cancel?: boolean }): Promise<void>;
}

const replaces = (added: Plugin, own: Plugin): boolean =>
  added.name === own.name || (added.provides ?? []).some((slot) => own.provides?.includes(slot));

/**
 * Opens Threadkeep as a library. It has no server, channel, chat command, file tool or automatic reset, and needs no model of its own.
 * @example
 * const keep = await openThreadkeep({ stateDir: './state' });
 * const model = withThreadkeep(yourModel, keep.session('acme:user-42'), { contextWindow: 128_000 });
 * await generateText({ model, system, tools, messages });
 * await keep.close();
 */
export async function openThreadkeep(given: ThreadkeepOptions = {}): Promise<Threadkeep> {
  const { plugins = [], waitUntil, ...options } = given;
  const own = LIBRARY_PLUGINS.filter((plugin) => !plugins.some((added) => replaces(added, plugin)));
  if (!options.stateDir && own.includes(storageJsonl))
    throw new ThreadkeepError(
      'NO_STATE_DIR',
      "openThreadkeep needs a folder for its files, such as { stateDir: './state' }.",
    );
  const events = new AppEvents();
  const config = waitUntil ? override(options.config ?? {}, OUTLIVES_RESPONSES) : options.config;
  const kernel = await createKernel({ ...options, config, plugins: [...own, events.plugin, ...plugins] });
  const methods = new AppMethods(kernel);
  let isClosed = false;
  const calls = new OpenCalls();

  function whileOpen<Arguments extends unknown[], Result>(work: (...args: Arguments) => Promise<Result>): typeof work {
    return (...args) =>
      isClosed ? Promise.reject(new ThreadkeepError('CLOSED', 'Threadkeep is closed.')) : work(...args);
  }

  const untilIdle = (): Promise<void> => calls.ended().then(() => kernel.idle());

  /** The session, with calls that `close` waits for. */
  function followed<Session extends LoopSession>(session: Session): Session {
    return {
      ...session,
      begin: whileOpen((plan) => {
        const call = calls.follow(session.begin(plan), plan.signal);
        waitUntil?.(untilIdle());
        return call;
      }) as LoopSession['begin'],
      pin: () => followed(session.pin()),
    };
  }

  return {
    kernel,
    session(name, naming) {
      const session = kernel.use('ownLoop').session(name, naming);
      const { key } = session;
      return {
        ...followed(session),
        erase: whileOpen(() => methods.eraseOne(key)),
        status: whileOpen(() => methods.status(key)),
        usage: whileOpen(() => methods.usageOf(key)),
        setTitle: whileOpen((title) => methods.setTitle(key, title)),
        compact: whileOpen((how) => methods.compact(key, how)),
        on: (type, listener) => events.on(key, type, listener),
      };
    },
    list: whileOpen((which) => methods.list(which)),
    usage: whileOpen((which) => methods.usage(which)),
    export: whileOpen((which) => methods.export(which)),
    erase: whileOpen((which) => methods.erase(which)),
    async close({ cancel = false } = {}) {
      isClosed = true;
      if (!cancel) await withDeadline({ ms: LONGEST_CLOSE_MS, what: 'Closing' }, untilIdle).catch(() => {});
      await kernel.close({ cancel: true });
    },
  };
}
