import type { WebClient } from '@slack/web-api';
import { LRUCache } from 'lru-cache';
import { failureOf } from './web.js';

const REMEMBERED = { max: 10_000, ttl: 60 * 60_000 };
const FAILURE_TTL_MS = 60_000;

/** The names of people and channels. No message fails for want of one. */
export class Directory {
  readonly #names = new LRUCache<string, Promise<string | undefined>>(REMEMBERED);
  readonly #types = new LRUCache<string, string>(REMEMBERED);

  constructor(private readonly web: WebClient) {}

  person(user: string): Promise<string | undefined> {
    return this.#remember(user, async () => {
      const found = (await this.web.users.info({ user })).user;
      return [found?.profile?.display_name, found?.real_name, found?.name].find(Boolean);
    });
  }

  channel(channel: string): Promise<string | undefined> {
    return this.#remember(channel, async () => (await this.web.conversations.info({ channel })).channel?.name);
  }

  /** A conversation's `channel_type`. Undefined if the app may not ask. */
  async typeOf(channel: string): Promise<string | undefined> {
    const known = this.#types.get(channel);
    if (known) return known;
    try {
      const found = (await this.web.conversations.info({ channel })).channel;
      const type = (['im', 'mpim'] as const).find((each) => found?.[`is_${each}`]) ?? 'channel';
      this.#types.set(channel, type);
      return type;
    } catch (error) {
      if (!failureOf(error).retryable) return undefined;
      throw failureOf(error);
    }
  }

  #remember(id: string, lookUp: () => Promise<string | undefined>): Promise<string | undefined> {
    const known = this.#names.get(id);
    if (known) return known;
    const name = lookUp().catch(() => void this.#names.set(id, Promise.resolve(undefined), { ttl: FAILURE_TTL_MS }));
    this.#names.set(id, name);
    return name;
  }
}
