import { DiscordAPIError, HTTPError, RateLimitError, RequestMethod, REST, type RouteLike } from '@discordjs/rest';
import { sendError } from '@threadkeep/channel';
import { isRetryable, type Logger, messageOf, ThreadkeepError } from '@threadkeep/sdk';
import { type Backoff, retry } from '@threadkeep/util';
import type { RESTJSONErrorCodes } from 'discord-api-types/v10';

export const BACKOFF: Backoff = { firstMs: 250, longestMs: 30_000 };
export const WRONG_TOKEN =
  'The token was refused. Make a new one under Bot in the Developer Portal, and set it as `token`.';

/** Discord's answer to a call that would fail again. */
class Refusal extends ThreadkeepError {
  constructor(
    message: string,
    readonly discordCode: number | string,
  ) {
    super('SEND_FAILED', message);
  }
}

export function isRefusal(error: unknown, code?: RESTJSONErrorCodes): boolean {
  return error instanceof Refusal && (code === undefined || error.discordCode === Number(code));
}

function failureOf(error: unknown): ThreadkeepError {
  if (error instanceof RateLimitError)
    return sendError('A rate limit was reached.', 429, Math.max(error.retryAfter, error.timeToReset) / 1000);
  if (error instanceof HTTPError) return sendError(`HTTP ${error.status}: ${error.message}.`, error.status);
  if (!(error instanceof DiscordAPIError)) return sendError(`The API was not reached: ${messageOf(error)}.`);
  // A reply waits for the operator to correct the token.
  if (error.status === 401) return new ThreadkeepError('WRONG_TOKEN', WRONG_TOKEN, { retryable: true });
  const failure = sendError(`${error.message} (HTTP ${error.status}, code ${error.code}).`, error.status);
  return failure.retryable ? failure : new Refusal(failure.message, error.code);
}

/** The HTTP API. Each call makes one try, and never waits for a rate limit. */
export class Rest {
  readonly #client: REST;
  #clockOffsetMs = 0;

  constructor(
    apiRoot: string,
    readonly token: string,
  ) {
    this.#client = new REST({ api: apiRoot.replace(/\/+$/, ''), retries: 0, rejectOnRateLimit: () => true });
    this.#client.on('response', (_, { headers }) => {
      const [stated, now] = [Date.parse(headers.get('date') ?? ''), Date.now()];
      // The header gives whole seconds. Our clock is believed as far as it agrees.
      if (stated) this.#clockOffsetMs = Math.min(Math.max(now, stated), stated + 1000) - now;
    });
  }

  /** The time by Discord's clock, which its ids go by. */
  now(): number {
    return Date.now() + this.#clockOffsetMs;
  }

  get<Result>(route: RouteLike, query?: Record<string, string>): Promise<Result> {
    return this.#request(RequestMethod.Get, route, { query: new URLSearchParams(query) });
  }

  post<Result>(route: RouteLike, body?: object): Promise<Result> {
    return this.#request(RequestMethod.Post, route, { body });
  }

  patch(route: RouteLike, body: object): Promise<unknown> {
    return this.#request(RequestMethod.Patch, route, { body });
  }

  delete(route: RouteLike): Promise<unknown> {
    return this.#request(RequestMethod.Delete, route, {});
  }

  async #request<Result>(method: RequestMethod, fullRoute: RouteLike, data: object): Promise<Result> {
    // Given the token itself, the client would forget it after one 401 and then fail with another message.
    const authorization = { auth: false, headers: { Authorization: `Bot ${this.token}` } };
    try {
      return (await this.#client.request({ method, fullRoute, ...authorization, ...data })) as Result;
    } catch (error) {
      throw failureOf(error);
    }
  }
}

/** Makes a call for the sake of incoming messages. Undefined if the thing is gone, or hidden from the bot. */
export type Lookup = <Result>(call: (rest: Rest) => Promise<Result>) => Promise<Result | undefined>;

/** Lookups have no outbox to retry them, so they wait out what may pass. */
export function lookupWith(rest: Rest, log: Logger, signal: AbortSignal): Lookup {
  const shouldRetry = (error: unknown, failures: number): boolean => {
    if (failures === 5) log.warn(`Discord: messages are waiting for a lookup. ${messageOf(error)}`);
    return isRetryable(error);
  };
  return async (call) => {
    signal.throwIfAborted();
    try {
      return await retry(() => call(rest), { ...BACKOFF, shouldRetry, signal });
    } catch (error) {
      if (!isRefusal(error)) throw error;
      log.debug(`Discord: a lookup was refused. ${messageOf(error)}`);
      return undefined;
    }
  };
}
