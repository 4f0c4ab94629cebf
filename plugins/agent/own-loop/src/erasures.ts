// A caller's loop keeps its own copy of the history, and goes on after an erasure. None of that copy may be stored again.
import { identityOf, isSame } from '@threadkeep/formats';
import type { Host, Message, Snapshot } from '@threadkeep/sdk';
import { history, isFinalAnswer, textOf, toolCalls } from '@threadkeep/transcript';
import { hashOf, isWithin } from '@threadkeep/util';
import { LRUCache } from 'lru-cache';
import { knownSpeaker, runningTools, type Speakers, TOOL_RUN_MS, wordNumbers } from './speakers.js';

/** Hashes of the tool calls that were under way at an erasure, each with its time. It holds no key and no text. */
const DOCUMENT = 'own-loop/erased-calls';
const MAX_CALLS = 10_000;
/** A call may wait this long for a person's approval. */
const CALLS_KEPT_MS = 30 * 24 * 3_600_000;
/** SDKs repeat a failed call within this time. */
const RETRY_MS = 90_000;

/** `said` has the openings of the first and last messages, as numbers from which no word can be read. */
type ErasedSpeakers = Omit<Speakers, 'speaker'> & { said: number[][] };
type ErasedCalls = Record<string, number>;

/** What has followed the model's last final answer. A loop may put messages in the user's role between its steps. */
export function runningTurn<Item>(items: readonly Item[], messageOf: (item: Item) => Message): Item[] {
  const lastInput = items.findLastIndex((item) => messageOf(item).role !== 'assistant');
  return items.slice(items.findLastIndex((item, index) => index < lastInput && isFinalAnswer(messageOf(item))) + 1);
}

function callIds(messages: readonly Message[]): string[] {
  const turn = runningTurn(messages, (message) => message);
  return turn.flatMap((message) =>
    message.role === 'toolResult' ? message.toolCallId : toolCalls(message).map(({ id }) => id),
  );
}

const requestHash = (messages: readonly Message[]): string =>
  hashOf(messages.length, messages.slice(-2).map(identityOf));

/** Binds work to one conversation of a key. */
export class Pin {
  #sessionId?: string;
  #isErased = false;

  constructor(private readonly wasErasedHere: () => boolean) {}

  /** The first conversation that it is shown is its own. */
  bind({ row }: Pick<Snapshot, 'row'>): void {
    this.#sessionId ??= row?.sessionId;
  }

  /** For work that turns out to come from a conversation which was erased before it was bound. */
  markErased(): void {
    this.#isErased = true;
  }

  /** An erasure by another process shows in the session id. */
  isErased({ row }: Pick<Snapshot, 'row'>): boolean {
    this.bind({ row });
    this.#isErased ||= this.wasErasedHere() || this.#sessionId !== row?.sessionId;
    return this.#isErased;
  }
}

/** Tells which calls belong to a conversation that was erased. */
export class Erasures {
  #count = 0;
  /** Each key's latest erasure in this process, by its number. */
  readonly #latest = new LRUCache<string, number>({ max: 10_000 });
  readonly #failed = new LRUCache<string, { pin: Pin; at: number; request: string; given: WeakRef<object> }>({
    max: 10_000,
  });

  /** Who spoke in each conversation that this process has lately erased. */
  readonly #speakers = new LRUCache<string, ErasedSpeakers & { at: number }>({
    max: 10_000,
    ttl: TOOL_RUN_MS,
  });

  constructor(private readonly host: Host) {}

  speakersOf(key: string): (ErasedSpeakers & { isRecent: boolean }) | undefined {
    const erased = this.#speakers.get(key);
    return erased && { ...erased, isRecent: isWithin(RETRY_MS, erased.at, this.host.clock) };
  }

  pin(key: string): Pin {
    const count = this.#count;
    return new Pin(() => (this.#latest.get(key) ?? 0) > count);
  }

  /** Call it while the session is held, before its transcript goes. */
  async note(session: Snapshot): Promise<void> {
    const { key, row, branch } = session;
    this.#latest.set(key, ++this.#count);
    if (!row) return;
    const [known, at] = [knownSpeaker(session), this.host.clock.now()];
    const messages = history(branch);
    const said = [...messages.slice(0, 2), ...messages.slice(-4)].map((each) => wordNumbers(textOf(each).slice(0, 80)));
    if (known) this.#speakers.set(key, { known, runningTools: runningTools(session, at), at, said });
    const last = messages.at(-1);
    const isMidTurn = last && !isFinalAnswer(last);
    await this.#noteIds(key, [...(isMidTurn ? callIds(messages) : []), ...(await this.#unansweredCalls(key))]);
  }

  /** Such a call may be waiting for approval, on any branch and however much was said since. */
  async #unansweredCalls(key: string): Promise<Set<string>> {
    const ids = new Set<string>();
    for await (const entry of this.host.use('storage').scan({ key })) {
      if (entry.type !== 'message') continue;
      if (entry.message.role === 'toolResult') ids.delete(entry.message.toolCallId);
      for (const { id } of toolCalls(entry.message)) ids.add(id);
    }
    return ids;
  }

  /** Remembers the tool calls of an erased turn, so that any process knows the steps that follow them. */
  noteCalls(key: string, messages: readonly Message[]): Promise<void> {
    return this.#noteIds(key, callIds(messages));
  }

  async #noteIds(key: string, ids: readonly string[]): Promise<void> {
    const { clock } = this.host;
    const added = ids.map((id): [string, number] => [hashOf(key, id), clock.now()]);
    if (added.length === 0) return;
    await this.host.find('records')?.updateDocument(DOCUMENT, (stored) => {
      const recent = Object.entries((stored ?? {}) as ErasedCalls).filter(([, at]) =>
        isWithin(CALLS_KEPT_MS, at, clock),
      );
      return Object.fromEntries([...recent, ...added].slice(-MAX_CALLS));
    });
  }

  /** Whether the messages go on from such a call. Some providers reuse ids, so a turn that the session has is its own. */
  async continuesErased({ key, branch }: Snapshot, messages: readonly Message[]): Promise<boolean> {
    const turn = runningTurn(messages, (message) => message);
    const [first, last] = [turn[0], turn.findLast((message) => message.role === 'toolResult')];
    if (!first || !last) return false;
    const isItsCall = (message: Message): boolean => toolCalls(message).some(({ id }) => id === last.toolCallId);
    const isItsStart = (message: Message): boolean =>
      message.role === 'compactionSummary' || isSame(identityOf(message), identityOf(first));
    const stored = history(branch);
    if (stored.findLast(isItsCall) && (first.role !== 'user' || stored.findLast(isItsStart))) return false;
    const erased = ((await this.host.find('records')?.readDocument(DOCUMENT)) ?? {}) as ErasedCalls;
    return callIds(messages).some((id) => Object.hasOwn(erased, hashOf(key, id)));
  }

  /**
   * Has a repeat of a failed call belong to the same conversation.
   * @param given The caller's own list of the messages.
   */
  expectRetry(key: string, messages: readonly Message[], given: object, pin: Pin): void {
    this.#failed.set(key, {
      pin,
      at: this.host.clock.now(),
      request: requestHash(messages),
      given: new WeakRef(given),
    });
  }

  /** The pin of the failed call that these messages repeat, or else a new one. */
  pinForCall(key: string, messages: readonly Message[], given: object): Pin {
    const failed = this.#failed.get(key);
    if (!failed || !isWithin(RETRY_MS, failed.at, this.host.clock)) return this.pin(key);
    // An SDK's retry passes the same list. A person who starts anew may use the same words, but has no earlier answers.
    const hasAnswers = messages.some(({ role }) => role === 'assistant');
    if (failed.given.deref() !== given && !(hasAnswers && failed.request === requestHash(messages)))
      return this.pin(key);
    this.#failed.delete(key);
    return failed.pin;
  }
}
