import type { Origin, Turn } from '@threadkeep/sdk';
import { pause } from '@threadkeep/util';
import { LRUCache } from 'lru-cache';
import { type Account, chatOf } from './account.js';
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
}

const speakerOf = (from: Origin): string => JSON.stringify([chatOf(from), from.threadId, from.senderId]);

/**
 * Gives one answer to what a person sent as one. Each part is acknowledged and stored by itself, so that none is
 * held in memory. A part whose successor has come only skips the model.
 */
export class Bursts {
  readonly #latest = new LRUCache<string, Burst>({ max: 10_000, ttl: 2 * LONGEST_BURST_MS });

  constructor(private readonly account: Account) {}

  isOpen(from: Origin): boolean {
    return this.#open(from) !== undefined;
  }

  close(from: Origin): void {
    this.#latest.delete(speakerOf(from));
  }

  /** Runs `accept` with the id of the event's burst, if it is in one. */
  async add<Result>(
    event: ChannelEvent,
    from: Origin,
    accept: (burst: string | undefined) => Promise<Result>,
  ): Promise<Result> {
    const gapMs = this.#gapAfter(event);
    const open = this.#open(from);
    if (!open && gapMs === 0) return accept(undefined);
    const burst = open ?? { id: event.id, openUntil: 0, endsAt: performance.now() + LONGEST_BURST_MS };
    burst.openUntil = Infinity;
    this.#latest.set(speakerOf(from), burst);
    try {
      return await accept(burst.id);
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

  #gapAfter({ text, mayContinue, quotes = [] }: ChannelEvent): number {
    const { limits, settings } = this.account;
    // A client breaks a paste at a line or a word, which may be well before its limit.
    const isLong = text.length >= (limits.pasteLength ?? Infinity) / 2;
    const isPart = mayContinue || isLong || quotes.some(({ kind }) => kind === 'forward');
    return Math.max(isPart ? PART_GAP_MS : 0, settings.debounceMs);
  }
}
