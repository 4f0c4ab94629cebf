// The handlers of the proxy's routes.
import { isTapped } from '@threadkeep/conventions';
import { traitsOf } from '@threadkeep/formats';
import {
  type Host,
  HttpError,
  type HttpRequest,
  type HttpResponse,
  messageOf,
  type ModelInfo,
  type Usage,
} from '@threadkeep/sdk';
import { parseObject, stringOf, swept, untraced } from '@threadkeep/util';
import { LRUCache } from 'lru-cache';
import { type Answer, APIS, type Body, type ClientApi } from '../apis/index.js';
import { parseBody } from '../body.js';
import { type Asked, ClientCall } from '../call.js';
import type { ApiName } from '../errors.js';
import { Limits } from '../limits.js';
import { OWN_HEADERS, sendError, sendLast, sendPart } from '../output.js';
import { conversationOf } from './conversation.js';
import type { ProxySettings } from './index.js';
import { ReceiptCounter } from './receipt.js';
import { Shadow } from './shadow.js';
import { ProxyTransport, UpstreamError } from './transport.js';
import { headersOf, Upstream, vendorOf } from './upstream.js';

/** For a model that the catalogue lacks. If it is less, the provider's first refusal corrects it. */
const USUAL_WINDOW = 128_000;
/** Each holds its conversation. */
const SHADOWS = { max: 20, ttl: 3_600_000, updateAgeOnGet: true };

const unreachable = (error: unknown): HttpError =>
  new HttpError(502, 'upstream_unreachable', `The upstream could not be reached, or broke off: ${messageOf(error)}`);

/** One request to a model's route. */
interface Exchange {
  api: ClientApi;
  request: HttpRequest;
  response: HttpResponse;
  upstream: Upstream;
}

export class Proxy {
  readonly receipt: ReceiptCounter;
  readonly #limits: Limits;
  readonly #upstreams: Record<ReturnType<typeof vendorOf>, Upstream>;
  readonly #models = new LRUCache<string, ModelInfo>({ max: 100 });
  /** How much of each session's saving the receipt has, so that calls which overlap do not both claim it. */
  readonly #credited = new LRUCache<string, number>({ max: 10_000 });
  readonly #shadows = swept(new LRUCache<string, Shadow>(SHADOWS));

  constructor(
    private readonly host: Host,
    private readonly settings: ProxySettings,
  ) {
    this.receipt = new ReceiptCounter(host, settings.observe);
    this.#limits = new Limits(settings, host.clock, 'plugins.entries.proxy.config');
    this.#upstreams = {
      openai: new Upstream('openai', settings.openai),
      anthropic: new Upstream('anthropic', settings.anthropic),
    };
  }

  /** Loads the tokenizer and the catalogue, which the first request would otherwise wait a second for. */
  async warmUp(): Promise<void> {
    this.host.use('tokenizer').countText('ready');
    await this.host.use('models').listing?.({ provider: 'openai', id: 'ready' });
  }

  /** An erased session's figures start again from nothing, which takes back no saving. */
  forget(key: string): void {
    this.#credited.delete(key);
    this.#shadows.delete(key);
  }

  close(): void {
    for (const upstream of Object.values(this.#upstreams)) upstream.close();
  }

  async passThrough(method: string, request: HttpRequest, response: HttpResponse): Promise<unknown> {
    const { url, headers, bytes, signal } = request;
    this.#limits.admit(signal);
    const upstream = this.#upstreams[vendorOf(request, this.settings)];
    const reply = await upstream.send(method, url, headers, bytes, signal).catch((error: unknown) => {
      throw unreachable(error);
    });
    response.writeHead(reply.statusCode ?? 502, { ...headersOf(reply), ...OWN_HEADERS });
    return reply;
  }

  async complete(name: ApiName, request: HttpRequest, response: HttpResponse): Promise<void> {
    this.#limits.admit(request.signal);
    const exchange = {
      api: APIS[name],
      request,
      response,
      upstream: this.#upstreams[vendorOf(request, this.settings)],
    };
    try {
      await (this.settings.observe ? this.#observe(exchange) : this.#keep(exchange));
    } catch (error) {
      if (request.signal.aborted) return;
      if (!(error instanceof UpstreamError)) return sendError(exchange.api, response, error);
      if (error.rest) return sendLast(response, error.rest);
      throw unreachable(error);
    }
  }

  /** Answers through the session. If that fails, the request goes on as it came. */
  async #keep(exchange: Exchange): Promise<void> {
    const { request, response } = exchange;
    try {
      const asked = await this.#read(exchange);
      const { key } = asked.session;
      if (!this.#credited.has(key)) this.#credited.set(key, await this.#savingIn(key));
      await new ClientCall(this.host, asked, this.#transport(exchange, asked.body)).answer(response, request.signal);
      this.host.background('The receipt', () => this.#credit(key));
    } catch (error) {
      const isUpstreams = error instanceof UpstreamError && !error.mayBeOurs;
      // As it came, the request would pass a plugin that redacts it or stops it.
      const isGuarded = isTapped(this.host, 'beforeStore') || isTapped(this.host, 'beforeModelCall');
      if (isUpstreams || isGuarded || request.signal.aborted || response.headersSent) throw error;
      this.host.log.warn(`A request went on as it came. ${messageOf(error)}`);
      await this.#sendAsItCame(exchange);
    }
  }

  async #observe(exchange: Exchange): Promise<void> {
    const answer = await this.#sendAsItCame(exchange);
    this.host.background('Observing a call', async () => {
      const asked = await this.#read(exchange).catch(() => undefined);
      if (!asked || asked.isAside) return;
      const shadow = this.#shadows.get(asked.session.key) ?? new Shadow(this.host);
      this.#shadows.set(asked.session.key, shadow);
      this.receipt.addDifference(await untraced(() => shadow.play(asked, answer)));
    });
  }

  async #sendAsItCame(exchange: Exchange): Promise<Answer> {
    const { request, response } = exchange;
    const given = parseObject(new TextDecoder().decode(request.bytes));
    const body = { ...given, model: stringOf(given?.model) };
    const options = { signal: request.signal, onPart: sendPart.bind(undefined, response) };
    const answer = await this.#transport(exchange, body).send(body, undefined, options);
    sendLast(response, answer.rest);
    return answer;
  }

  async #read(exchange: Exchange): Promise<Asked> {
    const { api, request } = exchange;
    const body = parseBody(api, request);
    const { name, isAside } = conversationOf(api, body, request);
    const model = await this.#model(exchange, body);
    return { api, body, model, isAside, session: this.host.use('ownLoop').session(name) };
  }

  #transport(exchange: Exchange, body: Body): ProxyTransport {
    const onUsage = (usage: Usage): void =>
      this.host.background('The receipt', async () => this.receipt.addCall(usage, await this.#model(exchange, body)));
    return new ProxyTransport(exchange.upstream, exchange.api, body, exchange.request, onUsage);
  }

  async #model({ api, upstream }: Exchange, body: Body): Promise<ModelInfo> {
    const [id, isLong] = [body.model, api.keepsCacheLong(body)];
    const key = `${api.id} ${isLong} ${id}`;
    const known = this.#models.get(key);
    if (known) return known;
    const models = this.host.use('models');
    const named = { provider: upstream.provider, id, api: api.id };
    const listed = await models.listing?.(named);
    const contextWindow = this.settings.contextWindow ?? listed?.contextWindow ?? USUAL_WINDOW;
    const model: ModelInfo = { ...named, contextWindow, priceStepTokens: listed?.priceStepTokens, isProxied: true };
    const traits = traitsOf(model);
    const cache = models.cacheOf?.(model) ?? traits.cache;
    const long = { ttlMs: cache.longTtlMs ?? cache.ttlMs, writePrice: cache.longWritePrice ?? cache.writePrice };
    model.traits = { ...traits, cache: { ...cache, ...(isLong && long) } };
    this.#models.set(key, model);
    return model;
  }

  /** What the working set has saved in the conversation so far, by its own figures. */
  async #savingIn(key: string): Promise<number> {
    const figures = (await this.host.use('storage').get(key))?.workingSet;
    return figures ? figures.baselineBill - figures.bill : 0;
  }

  async #credit(key: string): Promise<void> {
    const saving = await this.#savingIn(key);
    this.receipt.addDifference(saving - (this.#credited.get(key) ?? saving));
    this.#credited.set(key, saving);
  }
}
