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
  /** The rest is about its latest part. */
  sentAt?: number;
  gapMs: number;
  isPaste: boolean;
}

/** An event, and where it is from. */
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
