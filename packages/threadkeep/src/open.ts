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
  callPlugin,
  type Leftover,
  type LoopSession,
  type ModelCall,
  type NativeAnswer,
  type Plugin,
  ThreadkeepError,
} from '@threadkeep/sdk';
import { storageJsonl } from '@threadkeep/storage-jsonl';
import { tokenizer } from '@threadkeep/tokenizer';
import { usage } from '@threadkeep/usage';
import { withDeadline } from '@threadkeep/util';
import { compactionMasking, workingSet } from '@threadkeep/working-set';
import { createKernel } from './create-kernel.js';
import { erasure } from './erasure.js';

/** The model calls that have begun and not ended, so that closing can wait for their answers. */
class OpenCalls {
  readonly #open = new Set<Promise<void>>();

  async follow<Native>(
    beginning: Promise<ModelCall<Native>>,
    signal: AbortSignal | undefined,
  ): Promise<ModelCall<Native>> {
    let resolve!: () => void;
    const open = new Promise<void>((settle) => (resolve = settle));
    const end = (): void => {
      signal?.removeEventListener('abort', end);
      this.#open.delete(open);
      resolve();
    };
    this.#open.add(open);
    // A caller that aborts need not read its stream to the end.
    signal?.addEventListener('abort', end);
    const call = await beginning.catch((error: unknown) => {
      end();
      throw error;
    });
    const [finish, fail] = [call.finish.bind(call), call.fail.bind(call)];
    return Object.assign(call, {
      finish: (answer: NativeAnswer<Native>) => finish(answer).finally(end),
      fail: () => fail().finally(end),
    });
  }

  async ended(): Promise<void> {
    await Promise.all(this.#open);
  }
}

const LONGEST_CLOSE_MS = 60_000;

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
  usage,
  erasure,
];

/** Where Threadkeep keeps its sessions, and how it treats them. */
export interface ThreadkeepOptions extends Omit<KernelOptions, 'plugins'> {
  /** Added to the library's own. One with the same name, or that fills the same slot, takes that one's place. */
  plugins?: readonly Plugin[];
}

/** One conversation. Give it to `withThreadkeep`. */
export interface ThreadkeepSession extends LoopSession {
  /** Deletes all that is stored for it, for good. `kept` names what a plugin could not delete. */
  erase(): Promise<{ kept: Leftover[] }>;
}

/** Sessions and compaction for your own agent loop. */
export interface Threadkeep {
  /**
   * Any string is a name, and two names never share anything. Nothing is stored until the session is used.
   * @example
   * const model = withThreadkeep(yourModel, keep.session(`${tenant}:${chatId}`), { contextWindow: 128_000 });
   */
  session(name: string): ThreadkeepSession;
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
export async function openThreadkeep({ plugins = [], ...options }: ThreadkeepOptions = {}): Promise<Threadkeep> {
  const own = LIBRARY_PLUGINS.filter((plugin) => !plugins.some((added) => replaces(added, plugin)));
  if (!options.stateDir && own.includes(storageJsonl))
    throw new ThreadkeepError(
      'NO_STATE_DIR',
      "openThreadkeep needs a folder for its files, such as { stateDir: './state' }.",
    );
  const kernel = await createKernel({ ...options, plugins: [...own, ...plugins] });
  let isClosed = false;
  const calls = new OpenCalls();

  function whileOpen<Arguments extends unknown[], Result>(work: (...args: Arguments) => Promise<Result>): typeof work {
    return (...args) =>
      isClosed ? Promise.reject(new ThreadkeepError('CLOSED', 'Threadkeep is closed.')) : work(...args);
  }

  /** The session, with calls that `close` waits for. */
  function followed<Session extends LoopSession>(session: Session): Session {
    return {
      ...session,
      begin: whileOpen((plan) => calls.follow(session.begin(plan), plan.signal)) as LoopSession['begin'],
      pin: () => followed(session.pin()),
    };
  }

  return {
    kernel,
    session(name) {
      const session = kernel.use('ownLoop').session(name);
      return {
        ...followed(session),
        erase: whileOpen(async () => {
          const result = await callPlugin(kernel, 'sessions.erase', { key: session.key });
          if (!result)
            throw new ThreadkeepError('INVALID_REQUEST', 'erase needs the erasure plugin. Nothing was erased.');
          return { kept: result.kept };
        }),
      };
    },
    async close({ cancel = false } = {}) {
      isClosed = true;
      if (!cancel) {
        const ended = calls.ended().then(() => kernel.idle());
        await withDeadline({ ms: LONGEST_CLOSE_MS, what: 'Closing' }, () => ended).catch(() => {});
      }
      await kernel.close({ cancel: true });
    },
  };
}
