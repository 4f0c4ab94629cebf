import { stripVTControlCharacters } from 'node:util';
import { type Host, messageOf } from '@threadkeep/sdk';
import { excerpt } from '@threadkeep/transcript';
import { type Backoff, backoffMs, pause, untilAborted, withDeadline } from '@threadkeep/util';
import type { Request } from './catalogue.js';
import type { Connection } from './connection.js';
import type { Answer } from './results.js';
import { redactorFor } from './secrets.js';
import type { ServerSettings } from './settings.js';

const RESTART_BACKOFF: Backoff = { firstMs: 500, longestMs: 300_000 };
/** A server that ran for this long starts its backoff anew. */
const STABLE_MS = 60_000;
/** Between two listings, for a server that announces changes without end. */
const RELIST_MS = 1000;
const MAX_REASON_CHARS = 600;
const STDERR_LINES_KEPT = 12;

export type Listing = Awaited<ReturnType<Connection['list']>>;

/** Keeps one server connected, from the first `connect` until `stop`. */
export class Supervisor {
  /** Why the server is down, with the end of its standard error. For the operator, never for the model. */
  failure?: string;
  readonly redact: (text: string) => string;
  /** The newest connection. The one before it is gone before it opens, so a server never runs twice. */
  #connection?: Connection;
  /** Set while the server is starting or up. */
  #ready?: Promise<Connection>;
  #restart?: NodeJS.Timeout;
  #failures = 0;
  #stderr: string[] = [];
  #isStale = false;
  #isRelisting = false;
  #isStopped = false;

  constructor(
    private readonly name: string,
    private readonly settings: ServerSettings,
    private readonly host: Pick<Host, 'log' | 'redact'>,
    private readonly onListed: (listing: Listing) => void,
  ) {
    const redactOwn = redactorFor(settings);
    this.redact = (text) => host.redact(redactOwn(text));
  }

  /** The open connection, or a new attempt at one. */
  connect(): Promise<Connection> {
    clearTimeout(this.#restart);
    return (this.#ready ??= this.#open());
  }

  /** A call does not wait out the backoff: somebody is waiting for it, and calls come no faster than a model writes. */
  async send(request: Request, signal: AbortSignal): Promise<Answer> {
    const attempt = async (): Promise<Answer | undefined> =>
      (await untilAborted(this.connect(), signal)).send(request, signal);
    try {
      const answer = (await attempt()) ?? (await attempt());
      if (!answer) throw new Error('it forgets each session');
      return answer;
    } catch (error) {
      throw new Error(`MCP server "${this.name}" failed: ${this.#oneLine(messageOf(error))}`);
    }
  }

  async stop(): Promise<void> {
    this.#isStopped = true;
    clearTimeout(this.#restart);
    await this.#connection?.leave();
  }

  async #open(): Promise<Connection> {
    const { Connection, reasonOf } = await import('./connection.js');
    await this.#connection?.close('it was restarted');
    if (this.#isStopped) throw new Error('it was stopped');
    const connection: Connection = new Connection(this.settings, {
      onStderr: (line) => this.#noteStderr(line),
      onToolsChanged: () => void this.#relist(connection),
    });
    const startedAt = performance.now();
    connection.ended.addEventListener('abort', () =>
      this.#noteEnd(connection.ended.reason, performance.now() - startedAt),
    );
    this.#connection = connection;
    this.#stderr = [];
    try {
      const deadline = { ms: this.settings.connectionTimeoutMs, what: 'its start', signal: connection.ended };
      const listing = await withDeadline(deadline, () => connection.open().then(() => connection.list()));
      this.onListed(listing);
      this.failure = undefined;
      return connection;
    } catch (error) {
      void connection.close(reasonOf(error));
      throw connection.ended.reason;
    }
  }

  #noteEnd(reason: unknown, ranMs: number): void {
    this.#ready = undefined;
    if (this.#isStopped) return;
    const wasUp = this.failure === undefined;
    this.#failures = wasUp && ranMs > STABLE_MS ? 1 : this.#failures + 1;
    const lastWords = this.#stderr.length > 0 ? `. It last wrote: ${this.#oneLine(this.#stderr.join(' '))}` : '';
    this.failure = this.#oneLine(messageOf(reason)).replace(/\.$/, '') + lastWords;
    this.host.log[this.#failures === 1 ? 'warn' : 'debug'](`MCP server "${this.name}" is down: ${this.failure}`);
    const restart = (): void => void Promise.allSettled([this.connect()]);
    this.#restart = setTimeout(restart, backoffMs(RESTART_BACKOFF, this.#failures)).unref();
  }

  async #relist(connection: Connection): Promise<void> {
    this.#isStale = true;
    if (this.#isRelisting) return;
    this.#isRelisting = true;
    // The first listing may be under way, and must not overwrite a later one.
    await Promise.allSettled([this.#ready]);
    while (this.#isStale && !connection.ended.aborted) {
      this.#isStale = false;
      try {
        this.onListed(await connection.list());
      } catch (error) {
        this.host.log.info(`MCP server "${this.name}" keeps its earlier tools: ${this.#oneLine(messageOf(error))}`);
      }
      await pause(RELIST_MS, connection.ended);
    }
    this.#isRelisting = false;
  }

  #noteStderr(line: string): void {
    const clean = this.#oneLine(line);
    this.#stderr = [...this.#stderr, clean].slice(-STDERR_LINES_KEPT);
    this.host.log.debug(`MCP server "${this.name}" wrote: ${clean}`);
  }

  /** It is redacted before it is shortened, which could leave half a secret. */
  #oneLine(text: string): string {
    const plain = this.redact(stripVTControlCharacters(text)).replace(/[\p{Cc}\p{Cf}\s]+/gu, ' ');
    return excerpt(plain.trim(), MAX_REASON_CHARS);
  }
}
