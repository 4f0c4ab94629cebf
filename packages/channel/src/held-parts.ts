import type { Origin } from '@threadkeep/sdk';
import type { Account } from './account.js';
import { type Part, speakerOf } from './bursts.js';
import type { PendingItem } from './pending.js';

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
    await stores.pending.put(item);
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
