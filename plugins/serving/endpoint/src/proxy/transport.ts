// Sends one client's calls on, with its own headers.
import { createGunzip } from 'node:zlib';
import { parseFailure, reportIn } from '@threadkeep/formats';
import { bodyText, ReplyReader } from '@threadkeep/formats/wire';
import {
  type Blame,
  type HttpRequest,
  messageOf,
  type ModelFailure,
  type RelayOptions,
  type RelayReply,
  type Usage,
} from '@threadkeep/sdk';
import { censor } from '@threadkeep/util';
import type { Answer, Body, ClientApi } from '../apis/api.js';
import { verbatimFor } from '../body.js';
import type { Transport } from '../call.js';
import { credentialsOf } from './conversation.js';
import { headersOf, type Upstream } from './upstream.js';

/** What a provider comes to refuse in an old part of a history, and a client would send for ever. */
const CURABLE: readonly Blame[] = ['bytes', 'image', 'file', 'link'];

/** The upstream failed, and not Threadkeep. Only `rest` may hold the client's credentials, and it goes to that client alone. */
export class UpstreamError extends Error {
  /** Under the names that `reportIn` reads. */
  readonly statusCode?: number;
  readonly responseBody?: string;
  readonly value?: unknown;
  readonly kind: ModelFailure;
  readonly blames: readonly Blame[];

  /**
   * @param rest What is left to pass on. Absent if the connection failed.
   * @param wasChanged The request was not the client's own.
   */
  constructor(
    cause: unknown,
    redact: (text: string) => string,
    readonly rest: RelayReply | undefined,
    readonly wasChanged: boolean,
  ) {
    super(redact(messageOf(cause)));
    const report = reportIn(cause);
    this.statusCode = report?.status;
    this.value = this.responseBody = report && redact(report.body);
    const parsed = report && parseFailure(report, '');
    this.kind = parsed?.kind ?? 'unreachable';
    this.blames = parsed?.blames ?? [];
  }

  /** The client's own request may be taken where ours was not. */
  get mayBeOurs(): boolean {
    return this.wasChanged && this.kind === 'invalid_request';
  }
}

export class ProxyTransport implements Transport {
  readonly #verbatim: ReturnType<typeof verbatimFor>;

  /** @param onUsage Hears of every response that the upstream may have billed. */
  constructor(
    private readonly upstream: Upstream,
    private readonly api: ClientApi,
    private readonly given: Body,
    private readonly request: HttpRequest,
    private readonly onUsage: (usage: Usage) => void,
  ) {
    this.#verbatim = verbatimFor(given, request);
  }

  async send(body: Body, _request: unknown, { signal, onPart }: RelayOptions): Promise<Answer> {
    const { url, bytes } = this.request;
    const wasChanged = body !== this.given;
    // The answer has to be read, and another request must not be taken for a repeat of the client's.
    const { 'idempotency-key': key, ...others } = this.request.headers;
    const headers = { ...others, ...(key && !wasChanged && { 'idempotency-key': key }), 'accept-encoding': 'identity' };
    const sent = wasChanged ? bodyText(body, this.#verbatim(body)) : bytes;
    const answer = this.api.gatherer(body);
    let reader: ReplyReader | undefined;
    let ourError: unknown;
    function pass(part: RelayReply): void {
      try {
        onPart?.(part);
      } catch (error) {
        throw (ourError = error);
      }
    }
    let response;
    try {
      response = await this.upstream.send('POST', url, headers, sent, signal);
      const { 'content-encoding': encoding, ...passed } = headersOf(response);
      // Some servers compress whatever they are asked.
      const reply = {
        status: response.statusCode ?? 502,
        headers: passed,
        body: encoding === 'gzip' ? response.compose(createGunzip()) : response,
      };
      reader = new ReplyReader(reply, answer, { onPart: pass, readsToEnd: true });
      await reader.read();
    } catch (error) {
      if (ourError || signal?.aborted) throw ourError ?? signal?.reason;
      const rest = response?.complete ? reader?.rest : undefined;
      throw new UpstreamError(error, censor(credentialsOf(this.request)), rest, wasChanged);
    } finally {
      if (answer.hasOutput || answer.isComplete || answer.rawUsage) this.onUsage(answer.usage);
    }
    return { message: answer.message, isWhole: answer.isWhole, usage: answer.usage, rest: reader.rest };
  }

  /** Any other fault in a request that the client wrote is the client's to hear of. */
  mayCure(error: unknown): boolean {
    if (!(error instanceof UpstreamError)) return false;
    const { kind, mayBeOurs, blames } = error;
    return kind === 'overflow' || kind === 'refused' || mayBeOurs || blames.some((blame) => CURABLE.includes(blame));
  }
}
