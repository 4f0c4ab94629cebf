import type { PendingItem, PendingStore } from '@threadkeep/channel';
import { isRetryable, messageOf, type Origin } from '@threadkeep/sdk';
import { Lanes, retry } from '@threadkeep/util';

/** A renewal costs no call to Slack. */
export const RENEWAL_MS = 400;
const LAPSE_MS = 3 * RENEWAL_MS;
const REMOVAL_TRIES = 5;

/** A message, as Slack's reaction methods name it. */
export interface Target {
  channel: string;
  timestamp: string;
}

interface Reactions {
  pending: PendingStore;
  accountId?: string;
  sessionKeyOf(to: Origin): Promise<string>;
  add(target: Target): Promise<unknown>;
  remove(target: Target): Promise<unknown>;
  warn(problem: string): void;
}

const keyOf = ({ channel, timestamp }: Target): string => `${channel}:${timestamp}`;

/** Stands in for typing, which a bot cannot show. Like typing it lapses unless it is renewed, however the turn ends. */
export class TypingReaction {
  readonly #shown = new Map<string, { target: Target; timer: NodeJS.Timeout }>();
  /** A removal must not overtake its addition. */
  readonly #messages = new Lanes();
  readonly #closed = new AbortController();

  constructor(private readonly reactions: Reactions) {}

  async show(target: Target, to: Origin): Promise<void> {
    const { reactions } = this;
    const shown = this.#shown.get(keyOf(target));
    if (shown || this.#closed.signal.aborted) return void shown?.timer.refresh();
    this.#lapseSoon(target);
    await this.#messages.run(keyOf(target), async () => {
      // Stored first, so that the next start takes it off after a crash.
      await reactions.pending.put({
        ...this.#itemOf(target),
        sessionKey: await reactions.sessionKeyOf(to),
        value: target,
      });
      await reactions.add(target);
    });
  }

  /** The reactions that a crash left lapse too, unless their turn is taken up again. */
  async removeLeftovers(): Promise<void> {
    const { pending, accountId } = this.reactions;
    for (const { value: target } of await pending.list<Target>('reaction', accountId))
      if (!this.#shown.has(keyOf(target)) && !this.#closed.signal.aborted) this.#lapseSoon(target);
  }

  /** Makes one try to take off a session's reactions. */
  async takeBack(sessionKey: string): Promise<void> {
    const { reactions } = this;
    for (const item of await reactions.pending.list<Target>('reaction', reactions.accountId)) {
      if (item.sessionKey !== sessionKey) continue;
      await this.#messages.run(item.id, () => reactions.remove(item.value));
      await reactions.pending.take(item);
    }
  }

  async close(): Promise<void> {
    this.#closed.abort();
    await Promise.all([...this.#shown.keys()].map((key) => this.#remove(key)));
  }

  #lapseSoon(target: Target): void {
    const key = keyOf(target);
    this.#shown.set(key, { target, timer: setTimeout(() => void this.#remove(key), LAPSE_MS).unref() });
  }

  #itemOf(target: Target): Pick<PendingItem, 'kind' | 'id' | 'accountId'> {
    return { kind: 'reaction', id: keyOf(target), accountId: this.reactions.accountId };
  }

  async #remove(key: string): Promise<void> {
    const shown = this.#shown.get(key);
    if (!shown) return;
    this.#shown.delete(key);
    clearTimeout(shown.timer);
    const remove = async (): Promise<void> => {
      await retry(() => this.reactions.remove(shown.target), {
        firstMs: 1000,
        longestMs: 15_000,
        signal: this.#closed.signal,
        shouldRetry: (error, failures) => failures < REMOVAL_TRIES && isRetryable(error),
      }).catch((error: unknown) => {
        // One that may yet come off stays in the store, for the next start.
        if (isRetryable(error)) throw error;
        this.reactions.warn(messageOf(error));
      });
      await this.reactions.pending.take(this.#itemOf(shown.target));
    };
    await this.#messages.run(key, remove).catch((error: unknown) => this.reactions.warn(messageOf(error)));
  }
}
