// Passes a caller's request through to a provider that speaks its API, and the provider's bytes back.
import { bodyText, BrokenReply, ReplyReader } from '@threadkeep/formats/wire';
import {
  type CallOptions,
  isModelError,
  type ModelRequest,
  type RelayAnswer,
  type RelayCall,
  type RelayFailure,
  type RelayOptions,
  type Usage,
} from '@threadkeep/sdk';
import { noUsage } from '@threadkeep/transcript';
import { censor } from '@threadkeep/util';
import { Failure } from '../call/failure.js';
import { type CallServices, type HttpCall, sendUntilAnswered, type Transport } from '../call/send.js';
import { hasAddress, headersFor } from '../config/providers.js';
import { priced } from '../config/prices.js';
import type { Target } from '../config/target.js';
import { type Feature, type Quirks, recallQuirks } from '../learned/store.js';
import type { LocalServers } from '../servers/local.js';
import { isTaken, prepare, unsupportedIn } from './prepare.js';

const SHORTEST_SECRET = 8;
/** OpenAI quotes both ends of a key that it rejects. */
const MASKED_KEY = /[\w-]{0,20}\*{4,}[\w-]{1,8}/g;

const PASSED_HEADERS = /^(content-type|retry-after(-ms)?|x-should-retry|(x-)?request-id|(x|anthropic)-ratelimit-.*)$/;

/** A call whose body the caller wrote. Its answer is undefined if the model wants this call in another API. */
class RelayedCall implements HttpCall<RelayAnswer | undefined> {
  /** The caller makes its own. */
  readonly retries = 0;
  readonly quirks: Quirks;
  readonly request: ModelRequest;
  isCommitted = false;
  #reader?: ReplyReader;
  #onPart: RelayOptions['onPart'];
  #failure?: unknown;

  constructor(
    private readonly services: CallServices,
    readonly target: Target,
    private readonly call: RelayCall,
  ) {
    this.quirks = recallQuirks(services.store, target);
    this.request = call.request;
  }

  get isTaken(): boolean {
    return isTaken(this.call, this.target, this.quirks.refused);
  }

  async send(options: CallOptions, onPart: RelayOptions['onPart']): Promise<RelayAnswer | undefined> {
    // A call that llama.cpp crowded out is made again, which would repeat what the caller has seen.
    if (this.isCommitted) throw this.#failure;
    this.#onPart = (part) => {
      this.isCommitted = onPart !== undefined;
      options.onText?.('');
      onPart?.(part);
    };
    return sendUntilAnswered(this.services, this, options).catch((error: unknown) => {
      if (isModelError(error) && this.#reader?.isRefusal) (error as RelayFailure).rest = this.#reader.rest;
      this.#failure = error;
      throw error;
    });
  }

  async attempt(transport: Transport): Promise<{ answer: RelayAnswer | undefined; usage: Usage; saysOllama: boolean }> {
    const { target, call } = this;
    this.#reader = undefined;
    if (!this.isTaken) return { answer: undefined, usage: noUsage(), saysOllama: false };
    const { url, fields, answer } = prepare(call, target, this.quirks.refused);
    transport.reconnects = 2;
    const body = bodyText(fields, call.verbatim);
    const headers = headersFor(target.provider);
    for (const [name, value] of Object.entries(call.headers ?? {})) headers.append(name, value);
    const response = await transport.fetch(url, { method: 'POST', headers, body });
    const reply = {
      status: response.status,
      headers: Object.fromEntries([...response.headers].filter(([name]) => PASSED_HEADERS.test(name))),
      body: response.body ?? [],
    };
    const reader = new ReplyReader(reply, answer, { redact: this.redact, onPart: this.#onPart });
    this.#reader = reader;
    await reader
      .read(() => transport.noteOutput())
      .catch((error: unknown) => {
        throw error instanceof BrokenReply ? new Failure(error.kind, error.message) : error;
      });
    const { message, isWhole, saysOllama = false } = answer;
    const usage = priced(answer.usage, answer.rawUsage ?? {}, target, false);
    return { answer: { message, isWhole, usage, rest: reader.rest }, usage, saysOllama };
  }

  unsupportedIn({ kind, details }: Failure): Feature[] {
    if (kind !== 'invalid_request') return [];
    const features = unsupportedIn(details.blames ?? [], this.call);
    return features.filter((feature) => !this.quirks.refused.has(feature));
  }

  /** The caller is to learn neither the provider's credentials nor its address. */
  readonly redact = (text: string): string => {
    const { baseUrl, headers = {} } = this.target.provider;
    const { host, hostname } = new URL(baseUrl);
    const secrets = Object.values(headers).filter(({ length }) => length >= SHORTEST_SECRET);
    // A name without a dot may be an ordinary word.
    const addresses = [baseUrl, ...[host, hostname].filter((name) => /[.:]/.test(name))];
    const clean = this.services.api.redact(text).replace(MASKED_KEY, '[redacted]');
    return censor([...secrets, ...addresses])(clean);
  };
}

export async function relay(
  services: CallServices & { localServers: LocalServers },
  target: Target,
  given: RelayCall,
  { onPart, ...options }: RelayOptions,
): Promise<RelayAnswer | undefined> {
  // A model that cannot be called is left to `complete`, which says why.
  if (target.provider.lacksKey || !hasAddress(target.provider)) return undefined;
  const call = new RelayedCall(services, target, given);
  if (!call.isTaken) return undefined;
  await services.api.find('tokenizer')?.prime?.(given.request.messages);
  return services.localServers.send(target, given.request, options, (scheduled) => call.send(scheduled, onPart));
}
