import { createHash } from 'node:crypto';
import { messageOf, ThreadkeepError } from '@threadkeep/sdk';
import { retry } from '@threadkeep/util';
import { Client, type ClientConfig, DatabaseError, Pool, type PoolClient, type QueryConfig } from 'pg';
import type { Options } from './index.js';
import { type Encryption, encryptionsFor, isAboutEncryption, TLS_PARAMETERS } from './tls.js';

const NAMED_PARAMETER = /\$([a-z]\w*)/gi;
const CONNECT_TIMEOUT_MS = 5000;
const QUERY_TIMEOUT_MS = 30_000;
const IDLE_TIMEOUT_MS = 10_000;
const RETRY_FOR_MS = 15_000;
const BACKOFF = { firstMs: 50, longestMs: 1000 };

/** An array for `$1` and `$2`, or an object for parameters such as `$key`. */
type Values = unknown[] | Record<string, unknown>;

/** SQLSTATEs of a lost connection, a shutdown, too many connections, and a primary that has become a standby. */
const UNAVAILABLE = /^(08|57P|53300|25006)/;
/** A deadlock, or a statement that was cancelled. */
const INTERRUPTED = /^(40|57)/;
/** The statement or its data is at fault, so neither time nor an operator will help. */
const INVALID = /^(0A|21|22|23|42601|54)/;

/** Keys and ids can be longer than an index takes, and hold characters that PostgreSQL refuses. */
export const digest = (text: string): string =>
  createHash('sha256').update(JSON.stringify(text)).digest('hex').slice(0, 32);

/** A condition that an index on `column COLLATE "C"` can answer. `%` and `_` in the prefix stand for themselves. */
export const startsWith = (column: string, prefix: string): string =>
  `${column} COLLATE "C" LIKE regexp_replace(${prefix}, '([!%_])', '!\\1', 'g') || '%' ESCAPE '!'`;

interface Sending {
  /** Fails at the first error. */
  once?: boolean;
  /** Goes past the queue for connections. */
  urgent?: boolean;
}

export const hasState = (error: unknown, states: RegExp): boolean =>
  error instanceof DatabaseError && states.test(error.code ?? '');
const isUnavailable = (error: unknown): boolean => !(error instanceof DatabaseError) || hasState(error, UNAVAILABLE);

/** A host with several addresses fails once for each. */
const reasonOf = (error: unknown): string => messageOf(error instanceof AggregateError ? error.errors[0] : error);

/**
 * Each statement is a transaction of its own, so a gateway that stalls holds no lock. Each must be safe to repeat:
 * it is sent again until the database answers, though an earlier try may have taken effect.
 *
 * Behind a pooler, the next statement on a server's connection may be another program's. So nothing may outlast a
 * statement: no `SET`, `LISTEN`, named prepared statement, session lock or temporary table. Not even
 * `application_name` is sent, since PgBouncer leaves it for the next client that has none.
 */
export class Database {
  /** The URL without its secrets. */
  readonly address: string;
  /** When a connection last broke or could not be made, by `performance.now()`. */
  lastFailureAt = -Infinity;
  readonly #config: ClientConfig;
  readonly #pools: { shared: Pool; urgent: Pool };
  readonly #schema: string;
  /** Queries that stand in for tables, by the table's name. */
  readonly #standIns = new Map<string, string>();
  readonly #retryForMs: number;
  #isClosed = false;
  /** New connections use `first`. The two change places when the server refuses it. */
  #encryptions: { first: Encryption; fallback?: Encryption };

  /** @param timeoutMs Shortens the time for which a statement is tried again. */
  constructor({ url, schema, poolSize }: Options, timeoutMs = Infinity) {
    this.#retryForMs = Math.min(timeoutMs, RETRY_FOR_MS);
    this.#schema = schema;
    const connection = new URL(url);
    for (const name of TLS_PARAMETERS) connection.searchParams.delete(name);
    this.#config = {
      connectionString: connection.href,
      connectionTimeoutMillis: CONNECT_TIMEOUT_MS,
      query_timeout: QUERY_TIMEOUT_MS,
      keepAlive: true,
      // The system's default is two hours.
      keepAliveInitialDelayMillis: IDLE_TIMEOUT_MS,
    };
    const { host, port, database = '' } = new Client({ ...this.#config, ssl: true });
    this.address = `postgres://${host}:${port}/${database}`;
    const isUnixSocket = host.startsWith('/');
    this.#encryptions = isUnixSocket ? { first: false } : encryptionsFor(new URL(url));
    this.#pools = { shared: this.#pool(poolSize), urgent: this.#pool(1) };
  }

  /** @example database.query('SELECT body FROM $schema.documents WHERE name = $name', { name }) */
  async query<Row extends object = object>(
    text: string,
    values?: Values,
    { once, urgent }: Sending = {},
  ): Promise<Row[]> {
    const statement = this.#bind(text, values);
    const pool = urgent ? this.#pools.urgent : this.#pools.shared;
    const giveUpAt = performance.now() + this.#retryForMs;
    const shouldRetry = (error: unknown): boolean => {
      if (once || this.#isClosed || performance.now() > giveUpAt) return false;
      return isUnavailable(error) || hasState(error, INTERRUPTED);
    };
    try {
      return await retry(() => this.#send<Row>(pool, statement), { ...BACKOFF, shouldRetry });
    } catch (cause) {
      throw new ThreadkeepError(
        'STORAGE_FAILED',
        `Cannot use ${this.address}: ${reasonOf(cause)}. Check the database, and plugins.entries.storage-postgres.config.url.`,
        { cause, retryable: !hasState(cause, INVALID) },
      );
    }
  }

  /** From now on, statements read this query in place of the table. They can no longer write to it. */
  readFrom(table: string, query: string): void {
    this.#standIns.set(table, query);
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    await Promise.all(Object.values(this.#pools).map((pool) => pool.end()));
  }

  /**
   * Fills in a statement's parameters, and `$schema`. Every table is named with it, because the search path is not ours.
   * Without values, the text may hold several statements. It gets no name, since a named one would stay on the connection.
   */
  #bind(source: string, values?: Values): QueryConfig {
    const parameters: string[] = [];
    const withStandIns = source.replace(/\$schema\.(\w+)/g, (table, name: string) =>
      this.#standIns.has(name) ? `(${this.#standIns.get(name)}) AS ${name}` : table,
    );
    const text = withStandIns.replace(NAMED_PARAMETER, (_match, parameter: string) => {
      if (parameter === 'schema') return `"${this.#schema}"`;
      if (!parameters.includes(parameter)) parameters.push(parameter);
      return `$${parameters.indexOf(parameter) + 1}`;
    });
    if (!values || Array.isArray(values)) return { text, values };
    const missing = parameters.find((parameter) => !(parameter in values));
    if (missing) throw new TypeError(`The statement's parameter $${missing} has no value.`);
    return { text, values: parameters.map((parameter) => values[parameter]) };
  }

  #pool(max: number): Pool {
    const currentConfig = (): ClientConfig => {
      const { first } = this.#encryptions;
      // A copy, because the driver hides the key in the object that it is given.
      return { ...this.#config, ssl: first && { ...first } };
    };
    class PooledClient extends Client {
      constructor() {
        super(currentConfig());
        // The statement under way gets the error too.
        this.on('error', () => {});
      }
    }
    const pool = new Pool({
      max,
      connectionTimeoutMillis: CONNECT_TIMEOUT_MS,
      idleTimeoutMillis: IDLE_TIMEOUT_MS,
      allowExitOnIdle: true,
      Client: PooledClient,
    });
    // The pool has dropped a connection that broke while idle.
    return pool.on('error', () => this.#noteFailure());
  }

  async #send<Row extends object>(pool: Pool, statement: QueryConfig): Promise<Row[]> {
    const client = await this.#connect(pool).catch((error: unknown) => {
      this.#noteFailure();
      throw error;
    });
    try {
      const { rows } = await client.query<Row>(statement);
      client.release();
      return rows;
    } catch (error) {
      client.release(true);
      if (isUnavailable(error)) this.#noteFailure();
      throw error;
    }
  }

  async #connect(pool: Pool): Promise<PoolClient> {
    const { first, fallback } = this.#encryptions;
    try {
      return await pool.connect();
    } catch (refusal) {
      if (fallback === undefined || !isAboutEncryption(refusal)) throw refusal;
      this.#encryptions = { first: fallback, fallback: first };
      return pool.connect().catch((error: unknown) => {
        this.#encryptions = { first, fallback };
        // That a server has no TLS says less than why it refused a connection without.
        const isServersWord = refusal instanceof DatabaseError && !(error instanceof DatabaseError);
        throw isServersWord ? refusal : error;
      });
    }
  }

  #noteFailure(): void {
    this.lastFailureAt = performance.now();
  }
}
