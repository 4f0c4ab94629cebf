import { createHash } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf, ThreadkeepError } from '@threadkeep/sdk';
import { Client, type ClientConfig, DatabaseError, Pool } from 'pg';
import type { Options } from './index.js';

const CONNECT_TIMEOUT_MS = 5000;
const QUERY_TIMEOUT_MS = 30_000;
const RETRY_MS = { first: 50, longest: 1000 };
/** Lost connections, shutdowns, deadlocks, a full house, and a primary that has become a standby. */
const PASSING = /^(08|57|40|53300|25006)/;

/** Keys and ids can be longer than an index takes, and hold characters that PostgreSQL refuses. */
export const digest = (text: string): string =>
  createHash('sha256').update(JSON.stringify(text)).digest('hex').slice(0, 32);

/** How one statement is sent. */
export interface Sending {
  /** Fails at the first error. */
  once?: boolean;
  /** Goes past the queue for connections. */
  urgent?: boolean;
}

/**
 * Each statement is a transaction of its own, so a gateway that stalls holds no lock. Each may be repeated,
 * since it is sent again until the database answers, though an earlier try may have taken effect.
 */
export class Database {
  /** The URL without its secrets. */
  readonly address: string;
  readonly #config: ClientConfig;
  readonly #pools: { shared: Pool; urgent: Pool };
  readonly #names = new Map<string, string>();
  #closed = false;

  constructor(
    { url, schema, poolSize }: Options,
    private readonly timeoutMs: number,
  ) {
    // Options in the URL would replace ours.
    const connection = new URL(url);
    connection.searchParams.set(
      'options',
      `${connection.searchParams.get('options') ?? ''} -c search_path="${schema}"`,
    );
    this.#config = {
      connectionString: connection.href,
      application_name: 'threadkeep',
      connectionTimeoutMillis: CONNECT_TIMEOUT_MS,
      query_timeout: QUERY_TIMEOUT_MS,
      keepAlive: true,
    };
    const { host, port, database = '' } = new Client(this.#config);
    this.address = `postgres://${host}:${port}/${database}`;
    // A connection that breaks while idle is dropped by its pool, and needs no more.
    const pool = (max: number): Pool => new Pool({ ...this.#config, max }).on('error', () => {});
    this.#pools = { shared: pool(poolSize), urgent: pool(1) };
  }

  async query<Row extends object = object>(
    text: string,
    values?: unknown[],
    { once, urgent }: Sending = {},
  ): Promise<Row[]> {
    if (!this.#names.has(text)) this.#names.set(text, `statement_${this.#names.size}`);
    const statement = values ? { text, values, name: this.#names.get(text) } : { text };
    const giveUpAt = performance.now() + this.timeoutMs;
    for (let wait = RETRY_MS.first; ; wait = Math.min(2 * wait, RETRY_MS.longest)) {
      try {
        return (await this.#pools[urgent ? 'urgent' : 'shared'].query<Row>(statement)).rows;
      } catch (cause) {
        const mayPass = !(cause instanceof DatabaseError) || PASSING.test(cause.code ?? '');
        if (!mayPass || once || this.#closed || performance.now() > giveUpAt) throw this.#explain(cause);
        await sleep(wait);
      }
    }
  }

  /** A connection of the caller's own, not yet open. */
  client(): Client {
    return new Client(this.#config);
  }

  async close(): Promise<void> {
    this.#closed = true;
    await Promise.all(Object.values(this.#pools).map((pool) => pool.end()));
  }

  #explain(cause: unknown): ThreadkeepError {
    const reason = messageOf(cause instanceof AggregateError ? cause.errors[0] : cause);
    return new ThreadkeepError(
      'STORAGE_FAILED',
      `Cannot use ${this.address}: ${reason}. Check the database, and plugins.entries.storage-postgres.config.url.`,
      { cause },
    );
  }
}
