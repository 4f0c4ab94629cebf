import type { WebClient } from '@slack/web-api';
import type { Connecting, PendingItem } from '@threadkeep/channel';
import { isRetryable, messageOf, type Origin } from '@threadkeep/sdk';
import { Lanes, retry } from '@threadkeep/util';
import { RENEWAL_MS, type SlackSettings } from './settings.js';
import { fail, refusalIn } from './web.js';

const LAPSE_MS = 3 * RENEWAL_MS;
const REMOVAL_TRIES = 5;
/** The reaction is not there, and never will be. */
const NOTHING_TO_REMOVE = new Set(['no_reaction', 'message_not_found', 'missing_scope', 'invalid_name']);

/** A message, as Slack's reaction methods name it. */
interface Target {
  channel: string;
  timestamp: string;
}

const keyOf = ({ channel, timestamp }: Target): string => `${channel}:${timestamp}`;

/** Stands in for typing, which a bot cannot show. Like typing it lapses unless it is renewed, however the turn ends. */
export class TypingReaction {
  readonly #shown = new Map<string, { target: Target; timer: NodeJS.Timeout }>();
  /** A removal must not overtake its addition. */
  readonly #messages = new Lanes();
  readonly #closed = new AbortController();
  readonly #name: string;

  constructor(
    private readonly account: Connecting<SlackSettings>,
    private readonly web: WebClient,
    private readonly warn: (what: string, problem: string) => void,
  ) {
    this.#name = account.settings.typingReaction.replaceAll(':', '');
  }

  async show(target: Target, to: Origin): Promise<void> {
    if (!this.#name) return;
    const { api, pending } = this.account;
    const shown = this.#shown.get(keyOf(target));
    if (shown || this.#closed.signal.aborted) return void shown?.timer.refresh();
    this.#lapseSoon(target);
    await this.#messages.run(keyOf(target), async () => {
      const { key: sessionKey } = await api.route({ text: '', from: to });
      // Stored first, so that the next start takes it off after a crash.
      await pending.put({ ...this.#itemOf(target), sessionKey, value: target });
      await this.web.reactions.add({ ...target, name: this.#name });
    });
  }

  /** The reactions that a crash left lapse too, unless their turn is taken up again. */
  async removeLeftovers(): Promise<void> {
    const { pending, accountId } = this.account;
    for (const { value: target } of await pending.list<Target>('reaction', accountId))
      if (!this.#shown.has(keyOf(target)) && !this.#closed.signal.aborted) this.#lapseSoon(target);
  }

  /** Makes one try to take off a session's reactions. */
  async takeBack(sessionKey: string): Promise<void> {
    const { pending, accountId } = this.account;
    for (const item of await pending.list<Target>('reaction', accountId)) {
      if (item.sessionKey !== sessionKey) continue;
      await this.#messages.run(item.id, () => this.#removeOnce(item.value));
      await pending.take(item);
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
    return { kind: 'reaction', id: keyOf(target), accountId: this.account.accountId };
  }

  async #removeOnce(target: Target): Promise<void> {
    await this.web.reactions
      .remove({ ...target, name: this.#name })
      .catch((error: unknown) => NOTHING_TO_REMOVE.has(refusalIn(error) ?? '') || fail(error));
  }

  async #remove(key: string): Promise<void> {
    const shown = this.#shown.get(key);
    if (!shown) return;
    this.#shown.delete(key);
    clearTimeout(shown.timer);
    const warn = (error: unknown): void => this.warn('a reaction was not taken off', messageOf(error));
    const remove = async (): Promise<void> => {
      await retry(() => this.#removeOnce(shown.target), {
        firstMs: 1000,
        longestMs: 15_000,
        signal: this.#closed.signal,
        shouldRetry: (error, failures) => failures < REMOVAL_TRIES && isRetryable(error),
      }).catch((error: unknown) => {
        // One that may yet come off stays in the store, for the next start.
        if (isRetryable(error)) throw error;
        warn(error);
      });
      await this.account.pending.take(this.#itemOf(shown.target));
    };
    await this.#messages.run(key, remove).catch(warn);
  }
}
