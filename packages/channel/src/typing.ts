import type { Turn } from '@threadkeep/sdk';
import type { Account } from './account.js';

const TYPING_MS = 4000;

/** Shows that the agent is at work, to someone who is waiting for it. */
export class Typing {
  /** By session key. */
  readonly #timers = new Map<string, NodeJS.Timeout>();

  constructor(private readonly account: Account) {}

  /** In a group where the agent was not named it may well stay silent, so only a draft shows that it will not. */
  async start(turn: Turn): Promise<void> {
    const { api, limits } = this.account;
    const { message, route, signal } = turn;
    const { from, silent } = message;
    if (!from || silent || (from.group && !from.isMention) || this.#timers.has(route.key)) return;
    // Where nothing may be sent, typing would give the agent away.
    const probe = { kind: 'draft', text: 'typing', sessionKey: route.key, to: from } as const;
    const verdict = await api.call('filterDelivery', probe, turn).catch(() => undefined);
    const to = verdict && 'to' in verdict ? verdict.to : undefined;
    if (!to) return;

    const show = (): void => {
      // A turn that ends before the model runs tells nobody.
      if (signal.aborted || !api.isBusy(route.key)) return this.stop(route.key);
      this.account.call((platform) => platform.typing?.(to)).catch(() => {});
    };
    this.#timers.set(route.key, setInterval(show, limits.typingMs ?? TYPING_MS).unref());
    show();
  }

  stop(key: string): void {
    clearInterval(this.#timers.get(key));
    this.#timers.delete(key);
  }

  stopAll(): void {
    for (const key of this.#timers.keys()) this.stop(key);
  }
}
