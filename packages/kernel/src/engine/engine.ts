import { randomUUID } from 'node:crypto';
import { checkNotStopped, onlyModel } from '@threadkeep/conventions';
import {
  type Branch,
  type ContextOptions,
  type Engine,
  type Entry,
  type EntryDraft,
  type Exchange,
  type ExchangeStatus,
  type Host,
  isModelError,
  isThreadkeepError,
  type Message,
  type ModelInfo,
  modelName,
  type ModelRequest,
  type Models,
  type PromptTooLarge,
  type Route,
  type Session,
  type SessionChange,
  type Snapshot,
  type Storage,
  ThreadkeepError,
  type Turn,
  type Usage,
  type View,
} from '@threadkeep/sdk';
import {
  history,
  latestCompaction,
  outgoingMessages,
  rewindEntry,
  screenTrims,
  sinceLastRewrite,
  type Trim,
  trimEntry,
} from '@threadkeep/transcript';
import { hashOf } from '@threadkeep/util';
import type { Generation } from '../host/generation.js';
import { counters, usagesOf } from './counters.js';
import { type ViewInput, ViewPlanning } from './view.js';

/** Remedies in a row that bring no new message. It ends the retrying whatever the taps do. */
export const MAX_FRUITLESS_RETRIES = 8;

/** A held session, and the plugins that work on it. */
export interface Held {
  route: Route;
  session: Session;
  generation: Generation;
}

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

/** What an engine remembers from one `settle` to the next. */
class ExchangeState {
  /** Entries that are not stored, each after its parent. */
  readonly standIns: Entry[] = [];
  /** The trims among them that are stored if the exchange is answered. */
  readonly trialTrims: Record<string, Trim> = {};
  /** The ids of the entries whose shape was changed after a failure. */
  readonly cured = new Set<string>();
  readonly appended: Message[] = [];
  readonly remedies: string[] = [];
  remediesMs = 0;
  /** Remedies since the last new message. */
  fruitless = 0;
  wantsSummary: Exchange['wantsSummary'] = false;
  spareTokens = 0;
}

const isEmpty = (trims: Record<string, Trim>): boolean => Object.keys(trims).length === 0;

/** The operations on a session. It remembers the exchange under way until `settle`. */
export class SessionEngine implements Engine {
  #request?: ModelRequest;
  #models?: Models;
  #ownModel?: ModelInfo;
  /** The compaction that the last request was made after. */
  #compactionId?: string;
  #state = new ExchangeState();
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
      this.#state.appended.push(...messages);
      this.#state.fruitless = 0;
      return entries;
    });
  }

  context({ model: given, system = '', tools = [], thinkingLevel, ownModel }: ContextOptions): Promise<ModelRequest> {
    const { complete, ...model } = given;
    this.#models = complete && onlyModel(model, complete);
    this.#ownModel = ownModel;
    return this.#hold(async (held) => {
      const { route, generation } = held;
      await checkNotStopped(generation, { route, session: held.session, model, turn: this.parts.turn });
      await this.#markOutdatedAnswer(held.session);
      const cache = { key: hashOf(held.session.row?.sessionId) };
      for (;;) {
        const { request, exchange } = await this.#plan(held, { model, system, tools, thinkingLevel, cache });
        const context = { route, session: exchange.standIn ?? held.session, exchange, turn: this.parts.turn };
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
      const { route, session, generation } = held;
      if (!session.row) return;
      const isOutdated = await this.#markOutdatedAnswer(session);
      const { appended, trialTrims } = this.#state;
      if (status === 'answered' && !isEmpty(trialTrims)) await session.commit({ append: [trimEntry(trialTrims)] });
      const exchange = this.#exchange(held);
      const settlement = { status, usage };
      const patch = counters(session.branch, this.#request, appended, settlement, generation.find('tokenizer'));
      await session.commit({ patch: { ...patch, verbatim: route.verbatim ?? null } });
      // A turn reports its calls as it makes them.
      if (!this.parts.turn) this.#reportCalls(session.key, usage);
      this.#state = new ExchangeState();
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

  standIn(session: Session): Snapshot | undefined {
    if (this.#state.standIns.length === 0) return undefined;
    const after = (entry: Entry): Entry[] => this.#state.standIns.filter(({ parentId }) => parentId === entry.id);
    return { ...session.snapshot(), branch: session.branch.flatMap((entry) => [entry, ...after(entry)]) };
  }

  #hold<Result>(work: (held: Held) => Promise<Result>): Promise<Result> {
    return this.#batch ? work(this.#batch) : this.parts.hold(work);
  }

  /** The request as the view shows it. A `beforeRequest` tap may commit a summary, and the view is then planned again. */
  async #plan(
    held: Held,
    prompt: Omit<ModelRequest, 'messages'>,
  ): Promise<{ request: ModelRequest; exchange: Exchange }> {
    const planned = async (): Promise<{ request: ModelRequest; exchange: Exchange }> => {
      await this.#planView(held, prompt);
      const exchange = this.#exchange(held);
      return {
        exchange,
        request: { ...prompt, messages: outgoingMessages((exchange.standIn ?? held.session).branch) },
      };
    };
    const first = await planned();
    const { branch } = held.session;
    await held.generation.call('beforeRequest', first.exchange, first.request);
    return held.session.branch === branch ? first : planned();
  }

  /** Asks the `planView` taps, and stores what they change. It resolves with their remedy for the failure, if they have one. */
  async #planView(
    held: Held,
    prompt: ViewInput['prompt'],
    cause: Pick<View, 'failure' | 'tooLarge'> = {},
  ): Promise<string | undefined> {
    const { route, generation } = held;
    const { host } = this.parts;
    const state = this.#state;
    const exchange = this.#exchange(held);
    const session = exchange.standIn ?? held.session.snapshot();
    // Taps read sizes synchronously, so new messages are counted first, in a way that stalls no other session.
    await generation.find('tokenizer')?.prime?.(outgoingMessages(session.branch));
    const planning = new ViewPlanning({
      ...cause,
      session,
      prompt,
      clock: host.clock,
      registeredTools: generation.registered('tools'),
      tokenizer: () => generation.use('tokenizer'),
      compactor: generation.find('compactor'),
      cured: state.cured,
    });
    await generation.call('planView', planning as unknown as View, exchange);

    for (const when of ['now', 'ifAnswered', 'never'] as const) {
      const trims = await screenTrims(host, { session, route, readers: [prompt.model] }, planning.trims(when));
      if (isEmpty(trims)) continue;
      if (when === 'now') await held.session.commit({ append: [trimEntry(trims)] });
      else this.#addStandIn(trimEntry(trims), held);
      for (const id of Object.keys(trims)) {
        delete state.trialTrims[id];
        if (cause.failure ?? cause.tooLarge) state.cured.add(id);
      }
      if (when === 'ifAnswered') Object.assign(state.trialTrims, trims);
    }
    state.wantsSummary = planning.wantsSummary;
    state.spareTokens = planning.spareTokens;
    if (planning.error) throw planning.error;
    return planning.remedy;
  }

  /** Whether the request should be made again. */
  async #cure(error: unknown, held: Held): Promise<boolean> {
    const state = this.#state;
    if (this.parts.signal.aborted || state.fruitless >= MAX_FRUITLESS_RETRIES) return false;
    const start = performance.now();
    const remedy = (await this.#cureByView(error, held)) ?? (await this.#cureByHistory(error, held));
    state.remediesMs += performance.now() - start;
    if (remedy === undefined) return false;
    state.remedies.push(remedy);
    state.fruitless++;
    return true;
  }

  async #cureByView(error: unknown, held: Held): Promise<string | undefined> {
    if (isModelError(error) && this.#request) return this.#planView(held, this.#request, { failure: error });
    const tooLarge = isThreadkeepError(error, 'PROMPT_TOO_LARGE') && (error as PromptTooLarge).request;
    return tooLarge ? this.#planView(held, tooLarge, { tooLarge }) : undefined;
  }

  async #cureByHistory(error: unknown, held: Held): Promise<string | undefined> {
    const verdict = await held.generation.call('recoverContext', error, this.#exchange(held));
    if (verdict && 'error' in verdict) throw verdict.error;
    for (const draft of verdict?.standIn ?? []) this.#addStandIn(draft, held);
    return verdict?.remedy;
  }

  #addStandIn(draft: EntryDraft, { session }: Held): void {
    const parentId = session.branch.at(-1)?.id ?? null;
    this.#state.standIns.push({ id: randomUUID(), timestamp: '', ...draft, parentId });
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
    for (const usage of usagesOf(this.#state.appended, last))
      this.parts.host.emit({ type: 'modelCalled', sessionKey, purpose: 'turn', model, usage });
  }

  #exchange({ route, session }: Held): Exchange {
    const { signal, turn, isUnattended } = this.parts;
    const { remedies, remediesMs, wantsSummary, spareTokens } = this.#state;
    return {
      route,
      session,
      signal,
      turn,
      isUnattended,
      notify: (text) => this.parts.notify(text),
      models: this.#models ?? route.models,
      ownModel: this.#ownModel,
      standIn: this.standIn(session),
      request: this.#request,
      remedies,
      remediesMs,
      wantsSummary,
      spareTokens,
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
