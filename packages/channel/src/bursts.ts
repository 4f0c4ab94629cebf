import { asStored } from '@threadkeep/conventions';
import type { Origin, Turn } from '@threadkeep/sdk';
import { pause } from '@threadkeep/util';
import { LRUCache } from 'lru-cache';
import { type Account, chatOf } from './account.js';
import type { PendingItem } from './pending.js';
import type { ChannelEvent } from './platform.js';

/** A client sends the parts of a paste or an album closer together than this. */
const PART_GAP_MS = 1200;
/** A sender who never pauses is answered all the same. */
const LONGEST_BURST_MS = 60_000;
const POLL_MS = 25;

interface Burst {
  id: string;
  /** When no further part can come. Infinity while one is being taken in. */
  openUntil: number;
  endsAt: number;
  /** The rest is about its latest part. */
  sentAt?: number;
  gapMs: number;
  isPaste: boolean;
}

export interface Part {
  event: ChannelEvent;
  from: Origin;
}

const isForward = ({ quotes = [] }: ChannelEvent): boolean => quotes.some(({ kind }) => kind === 'forward');

/** A platform may round its times to seconds, and stamps each photo of an album when it has it. A repeat may be much older. */
const isSoonAfter = (last: Burst, { sentAt = last.sentAt ?? 0, mayContinue }: ChannelEvent): boolean =>
  Math.abs(sentAt - (last.sentAt ?? sentAt)) <=
  (mayContinue ? LONGEST_BURST_MS : Math.max(last.gapMs, PART_GAP_MS) + 1000);

export const speakerOf = (from: Origin): string => JSON.stringify([chatOf(from), from.threadId, from.senderId]);

/**
 * Gives one answer to what a person sent as one. Each part that is addressed to the agent is acknowledged and
 * stored by itself. A part whose successor has come only skips the model.
 */
export class Bursts {
  readonly #latest = new LRUCache<string, Burst>({ max: 10_000, ttl: 2 * LONGEST_BURST_MS });

  constructor(private readonly account: Account) {}

  /** Whether the event belongs with the sender's last one, and is addressed to the agent if that was. */
  follows(event: ChannelEvent, from: Origin): boolean {
    const last = this.#latest.get(speakerOf(from));
    if (!last || !isSoonAfter(last, event)) return false;
    // A client sends the comment on a forward first, when nothing yet shows that more will come.
    const isLateForward = isForward(event) && performance.now() < last.openUntil + PART_GAP_MS;
    return isLateForward || this.#open(from) !== undefined;
  }

  /** Whether the event is the next part of a paste, and so no command, whatever it starts with. */
  continuesPaste(event: ChannelEvent, from: Origin): boolean {
    return this.follows(event, from) && this.#open(from)?.isPaste === true;
  }

  close(from: Origin): void {
    this.#latest.delete(speakerOf(from));
  }

  /** Runs `accept` with the id of the event's burst, if it is in one. */
  async add<Result>(event: ChannelEvent, from: Origin, accept: (burst?: string) => Promise<Result>): Promise<Result> {
    const gapMs = Math.max(this.isPart(event) ? PART_GAP_MS : 0, this.account.settings.debounceMs);
    const open = this.follows(event, from) ? this.#open(from) : undefined;
    const { id, endsAt } = open ?? { id: event.id, endsAt: performance.now() + LONGEST_BURST_MS };
    const burst = { id, endsAt, openUntil: Infinity, sentAt: event.sentAt, gapMs, isPaste: this.#isLong(event) };
    this.#latest.set(speakerOf(from), burst);
    try {
      return await accept(open || gapMs > 0 ? id : undefined);
    } finally {
      burst.openUntil = performance.now() + gapMs;
    }
  }

  /** Whether a later part will get the answer. It waits for as long as one may still come. */
  async isContinued({ message, route, signal }: Turn): Promise<boolean> {
    const { from, burst, id } = message;
    if (!from || burst === undefined) return false;
    let known: number | undefined;
    for (; !signal.aborted; await pause(POLL_MS, signal)) {
      const open = this.#open(from);
      const until = open?.id === burst ? open.openUntil : undefined;
      // The queue is read only when a part may have reached it.
      if (until !== undefined && until === known) continue;
      known = until;
      const waiting = await this.account.api.use('inbox').waiting(route.key);
      const later = waiting.slice(waiting.findIndex((each) => each.id === id) + 1);
      if (later.some((each) => each.burst === burst)) return true;
      if (until === undefined) return false;
    }
    return false;
  }

  #open(from: Origin): Burst | undefined {
    const burst = this.#latest.get(speakerOf(from));
    return burst && performance.now() < Math.min(burst.openUntil, burst.endsAt) ? burst : undefined;
  }

  /** A client breaks a paste at a line or a word, which may be well before its limit. A longer text was not broken. */
  #isLong({ text }: ChannelEvent): boolean {
    const { pasteLength = Infinity } = this.account.limits;
    return text.length >= pasteLength / 2 && text.length <= pasteLength;
  }

  /** Whether more may belong with it. */
  isPart(event: ChannelEvent): boolean {
    return event.mayContinue === true || this.#isLong(event) || isForward(event);
  }
}

/** Long enough to forward something and then type a question about it. */
const HOLD_MS = 60_000;
const MAX_HELD = 10;

interface Held {
  items: PendingItem<Part>[];
  timer: NodeJS.Timeout;
}

/**
 * Keeps the parts of a burst that do not address the agent, since the mention may be on a later one or follow it.
 * They are acknowledged, so they are stored too. After a restart they get a new minute, in which the mention can arrive.
 */
export class HeldParts {
  /** By speaker. */
  readonly #held = new Map<string, Held>();
  #restoring?: Promise<void>;

  constructor(private readonly account: Account) {}

  /** Drops the parts of a session that is erased. */
  forget(sessionKey: string): void {
    for (const [speaker, { items, timer }] of this.#held) {
      if (!items.some((item) => item.sessionKey === sessionKey)) continue;
      clearTimeout(timer);
      this.#held.delete(speaker);
    }
  }

  /** Takes up the stored parts, once. */
  restore(): Promise<void> {
    const { stores, id } = this.account;
    this.#restoring ??= stores.pending.list<Part>('part', id).then(
      (items) => items.forEach((item) => this.#remember(item)),
      (error: unknown) => {
        this.#restoring = undefined;
        throw error;
      },
    );
    return this.#restoring;
  }

  async add(part: Part): Promise<void> {
    const { api, stores, id: accountId } = this.account;
    await this.restore();
    const { key: sessionKey } = await api.route({ text: '', from: part.from });
    const item = { kind: 'part', id: speakerOf(part.from) + part.event.id, accountId, sessionKey, value: part };
    await stores.pending.put(await asStored(api, sessionKey, item));
    this.#remember(item);
  }

  /** The parts that belong with a message that addresses the agent. Call `release` once they are accepted. */
  async before({ event: { sentAt = 0 }, from }: Part): Promise<Part[]> {
    if (!from.group) return [];
    await this.restore();
    const parts = this.#held.get(speakerOf(from))?.items.map(({ value }) => value) ?? [];
    return parts.filter(({ event }) => sentAt - (event.sentAt ?? sentAt) <= HOLD_MS);
  }

  release(from: Origin): void {
    const held = this.#held.get(speakerOf(from));
    this.#held.delete(speakerOf(from));
    clearTimeout(held?.timer);
    this.#unstore(held?.items ?? []);
  }

  close(): void {
    for (const { timer } of this.#held.values()) clearTimeout(timer);
  }

  #remember(item: PendingItem<Part>): void {
    const { from } = item.value;
    const held = this.#held.get(speakerOf(from));
    clearTimeout(held?.timer);
    const items = [...(held?.items.filter(({ id }) => id !== item.id) ?? []), item];
    this.#unstore(items.slice(0, -MAX_HELD));
    const timer = setTimeout(() => this.release(from), HOLD_MS).unref();
    this.#held.set(speakerOf(from), { items: items.slice(-MAX_HELD), timer });
  }

  #unstore(items: readonly PendingItem[]): void {
    const { api, stores } = this.account;
    for (const item of items) api.background('Forgetting a held message', () => stores.pending.take(item));
  }
}
