import { randomUUID } from 'node:crypto';
import {
  type Branch,
  type ContextOptions,
  type Engine,
  type Entry,
  type EntryDraft,
  type Exchange,
  type ExchangeStatus,
  type Host,
  type Message,
  type ModelInfo,
  modelName,
  type ModelRequest,
  type Models,
  type Route,
  type Session,
  type SessionChange,
  type Snapshot,
  type Storage,
  ThreadkeepError,
  type Turn,
  type Usage,
} from '@threadkeep/sdk';
import {
  history,
  latestCompaction,
  outgoingMessages,
  rewindEntry,
  separateReasoning,
  sinceLastRewrite,
  trimEntry,
} from '@threadkeep/transcript';
import { hashOf } from '@threadkeep/util';
import type { Generation } from '../host/generation.js';
import { counters, usagesOf } from './counters.js';

/** Remedies in a row that bring no new message. It ends the retrying whatever the taps do. */
export const MAX_FRUITLESS_RETRIES = 8;

/** A held session, and the plugins that work on it. */
export interface Held {
  route: Route;
  session: Session;
  generation: Generation;
}

/** What an engine is made from. */
export interface EngineParts extends Pick<Exchange, 'signal' | 'notify' | 'isUnattended'> {
  host: Host;
  /** Runs one operation while the session is held. */
  hold<Result>(this: void, work: (held: Held) => Promise<Result>): Promise<Result>;
  /** For `prepareContext` taps, when a turn is the engine's caller. */
  turn?: Turn;
}

const ROLES_WITH_CONTENT = ['user', 'assistant', 'toolResult', 'custom'];
const ROLES = [...ROLES_WITH_CONTENT, 'bashExecution', 'branchSummary', 'compactionSummary'];

/** Callers may be plain JavaScript. What the context would leave out must not be acknowledged. */
function checkMessages(messages: readonly Message[]): void {
  if (!Array.isArray(messages)) throw new ThreadkeepError('BAD_MESSAGE', 'append takes an array of messages.');
  for (const [index, message] of messages.entries()) {
    const { role = '', content } = (message ?? {}) as { role?: string; content?: unknown };
    if (!ROLES.includes(role))
      throw new ThreadkeepError('BAD_MESSAGE', `Message ${index} needs one of these roles: ${ROLES.join(', ')}.`);
    const isText = typeof content === 'string' && (role === 'user' || role === 'custom');
    const isBlocks = Array.isArray(content) && content.every((block) => typeof block?.type === 'string');
    if (ROLES_WITH_CONTENT.includes(role) && !isText && !isBlocks)
      throw new ThreadkeepError('BAD_MESSAGE', `Message ${index} needs content such as [{ type: 'text', text }].`);
  }
}

/** The `models` contract for a caller who has exactly one. */
function onlyModel(model: ModelInfo, call: Models['complete']): Models {
  const complete: Models['complete'] = async (request, options) => {
    const response = await call(request, options);
    return { ...response, content: separateReasoning(response.content) };
  };
  return { chain: async () => [model], resolve: async () => model, configured: () => [modelName(model)], complete };
}

/** The operations on a session. It remembers the exchange under way until `settle`. */
export class SessionEngine implements Engine {
  #request?: ModelRequest;
  #models?: Models;
  #ownModel?: ModelInfo;
  /** The compaction that the last request was made after. */
  #compactionId?: string;
  /** Entries that are not stored, each after its parent. */
  #standIns: Entry[] = [];
  #appended: Message[] = [];
  #remedies: string[] = [];
  #fruitless = 0;
  #batch?: Held;

  constructor(private readonly parts: EngineParts) {}

  async append(messages: readonly Message[]): Promise<Entry[]> {
    checkMessages(messages);
    return this.#hold(async ({ session, route }) => {
      const start: SessionChange = {
        rotate: { previous: 'archive', topicId: route.topicId },
        patch: { ...route.patch, sessionStartedAt: this.parts.host.clock.now() },
      };
      const append = messages.map((message) => ({ type: 'message' as const, message }));
      const entries = await session.commit(session.row ? { append } : { ...start, append });
      this.#appended.push(...messages);
      this.#fruitless = 0;
      return entries;
    });
  }

  context({ model: given, system = '', tools = [], thinkingLevel, ownModel }: ContextOptions): Promise<ModelRequest> {
    const { complete, ...model } = given;
    this.#models = complete && onlyModel(model, complete);
    this.#ownModel = ownModel;
    return this.#hold(async (held) => {
      const { route, generation } = held;
      await this.#markOutdatedAnswer(held.session);
      const cache = { key: hashOf(held.session.row?.sessionId) };
      for (;;) {
        const exchange = this.#exchange(held);
        const session = exchange.standIn ?? held.session;
        const request = { model, system, tools, thinkingLevel, cache, messages: outgoingMessages(session.branch) };
        const context = { route, session, exchange, turn: this.parts.turn };
        try {
          this.#request = await generation.call('prepareContext', request, context);
          this.#compactionId = latestCompaction(held.session.branch)?.id;
          return this.#request;
        } catch (error) {
          if (!(await this.#cure(error, held))) throw error;
        }
      }
    });
  }

  recover(error: unknown): Promise<boolean> {
    return this.#hold((held) => this.#cure(error, held));
  }

  settle(usage?: Partial<Usage>, status: ExchangeStatus = 'answered'): Promise<void> {
    return this.#hold(async (held) => {
      const { session, generation } = held;
      if (!session.row) return;
      const isOutdated = await this.#markOutdatedAnswer(session);
      const exchange = this.#exchange(held);
      const settlement = { status, usage };
      await session.commit({
        patch: counters(session.branch, this.#request, this.#appended, settlement, generation.find('tokenizer')),
      });
      // A turn reports its calls as it makes them.
      if (!this.parts.turn) this.#reportCalls(session.key, usage);
      this.#appended = [];
      this.#standIns = [];
      this.#remedies = [];
      this.#fruitless = 0;
      await generation.call('settle', exchange, isOutdated ? { status } : settlement);
    });
  }

  rewind(entryId: string | null): Promise<void> {
    return this.#hold(async ({ session, generation }) => {
      if (entryId !== null && !(await hasEntry(generation.use('storage'), session, entryId)))
        throw new ThreadkeepError('NO_ENTRY', `The transcript of ${session.key} has no entry "${entryId}".`);
      if (!session.row) return;
      await session.commit({ append: [rewindEntry(entryId), ...outlasting(session.branch, entryId)] });
    });
  }

  batch<Result>(work: (session: Session) => Promise<Result>): Promise<Result> {
    return this.#hold(async (held) => {
      const outer = this.#batch;
      this.#batch = held;
      try {
        return await work(held.session);
      } finally {
        this.#batch = outer;
      }
    });
  }

  #hold<Result>(work: (held: Held) => Promise<Result>): Promise<Result> {
    return this.#batch ? work(this.#batch) : this.parts.hold(work);
  }

  async #cure(error: unknown, held: Held): Promise<boolean> {
    if (this.parts.signal.aborted || this.#fruitless >= MAX_FRUITLESS_RETRIES) return false;
    const verdict = await held.generation.call('recoverContext', error, this.#exchange(held));
    if (!verdict) return false;
    if ('error' in verdict) throw verdict.error;
    const parentId = held.session.branch.at(-1)?.id ?? null;
    for (const draft of verdict.standIn ?? [])
      this.#standIns.push({ id: randomUUID(), timestamp: '', ...draft, parentId });
    this.#remedies.push(verdict.remedy);
    this.#fruitless++;
    return true;
  }

  /**
   * A summary can land while a caller's model is answering. The answer then follows the compaction, but its
   * usage and signatures are those of the prompt from before. An empty trim records that they do not hold.
   */
  async #markOutdatedAnswer(session: Session): Promise<boolean> {
    if (!this.#request || latestCompaction(session.branch)?.id === this.#compactionId) return false;
    if (history(sinceLastRewrite(session.branch)).some(({ role }) => role === 'assistant'))
      await session.commit({ append: [trimEntry({})] });
    return true;
  }

  #reportCalls(sessionKey: string, last: Partial<Usage> | undefined): void {
    if (!this.#request) return;
    const model = modelName(this.#request.model);
    for (const usage of usagesOf(this.#appended, last))
      this.parts.host.emit({ type: 'modelCalled', sessionKey, purpose: 'turn', model, usage });
  }

  #withStandIns(session: Session): Snapshot | undefined {
    if (this.#standIns.length === 0) return undefined;
    const after = (entry: Entry): Entry[] => this.#standIns.filter(({ parentId }) => parentId === entry.id);
    return { ...session.snapshot(), branch: session.branch.flatMap((entry) => [entry, ...after(entry)]) };
  }

  #exchange({ route, session }: Held): Exchange {
    const { signal, turn, isUnattended } = this.parts;
    return {
      route,
      session,
      signal,
      turn,
      isUnattended,
      notify: (text) => this.parts.notify(text),
      models: this.#models ?? route.models,
      ownModel: this.#ownModel,
      standIn: this.#withStandIns(session),
      request: this.#request,
      remedies: this.#remedies,
    };
  }
}

/** Copies of the entries after `leafId` that were made from nothing after it. */
function outlasting(branch: Branch, leafId: string | null): EntryDraft[] {
  const end = branch.findIndex(({ id }) => id === leafId) + 1;
  const kept = new Set(branch.slice(0, end).map(({ id }) => id));
  return branch
    .slice(end)
    .filter(({ dependsOn }) => dependsOn !== undefined && kept.has(dependsOn))
    .map((entry) => ({ ...entry, id: undefined, parentId: undefined }));
}

async function hasEntry(storage: Storage, { key, branch }: Snapshot, id: string): Promise<boolean> {
  if (branch.some((entry) => entry.id === id)) return true;
  for await (const entry of storage.scan({ key })) if (entry.id === id) return true;
  return false;
}
