import { Refusal } from '../loopback.js';

/** Slack answers most calls that it does not carry out with HTTP 200 and `ok: false`. */
export function refuse(error: string, status = 200, retryAfter?: number): never {
  throw new Refusal(error, status, { retryAfter });
}

/** A call's arguments. They come as a form, so each is a string. */
export type Params = Record<string, string | undefined>;

const MINUTE = 60_000;

/** Slack allows one post a second in a conversation, and short bursts. It gives no size for those: ten is ours. */
const LIMITS: Record<string, { calls: number; ms: number }> = {
  'chat.postMessage': { calls: 10, ms: 10_000 },
  'chat.update': { calls: 50, ms: MINUTE },
  'chat.delete': { calls: 50, ms: MINUTE },
  'reactions.add': { calls: 50, ms: MINUTE },
  'reactions.remove': { calls: 20, ms: MINUTE },
  'users.conversations': { calls: 50, ms: MINUTE },
  'conversations.history': { calls: 50, ms: MINUTE },
  'conversations.info': { calls: 50, ms: MINUTE },
  'conversations.replies': { calls: 50, ms: MINUTE },
  'users.info': { calls: 100, ms: MINUTE },
};

/** A token bucket for each method, and for each conversation's posts. */
export class RateLimits {
  readonly #fullAt = new Map<string, number>();

  count(method: string, { channel }: Params): void {
    const limit = LIMITS[method];
    if (!limit) return;
    const key = method === 'chat.postMessage' ? `${method} ${channel}` : method;
    const now = performance.now();
    const fullAt = Math.max(now, this.#fullAt.get(key) ?? 0) + limit.ms / limit.calls;
    const waitMs = fullAt - now - limit.ms;
    if (waitMs > 0) refuse('ratelimited', 429, Math.ceil(waitMs / 1000));
    this.#fullAt.set(key, fullAt);
  }
}
