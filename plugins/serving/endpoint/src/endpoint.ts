import type { IncomingMessage, ServerResponse } from 'node:http';
import { finished } from 'node:stream/promises';
import { agentIdOf, type HistoryMode, type LoopSession, messageOf } from '@threadkeep/sdk';
import type { Hub } from '../connection.js';
import type { Settings } from '../settings.js';
import { type Parsed, readBody } from './body.js';
import { EndpointCall } from './call.js';
import { ApiError, badRequest, shuttingDown } from './errors.js';
import { Limits } from './limits.js';
import { sendError, sendJson } from './output.js';
import { StaleReasoning } from './stale-reasoning.js';

const ROUTE = /^\/sessions\/([^/?]*)\/v1\/(chat\/completions|models(?:\/([^?]+))?)\/?(?:\?(.*))?$/;
/** How long a client that reads slowly may keep its place, and hold up a shutdown. */
const FLUSH_MS = 30_000;

function historyOf({ headers }: IncomingMessage, query: string | undefined): HistoryMode {
  const mode = headers['x-threadkeep-history'] ?? new URLSearchParams(query).get('history') ?? 'full';
  if (mode !== 'full' && mode !== 'new') throw badRequest('The history must be "full" or "new".');
  return mode;
}

function decode(text: string): string {
  try {
    return decodeURIComponent(text);
  } catch {
    throw badRequest('The path is not valid percent-encoded UTF-8.');
  }
}

const unknownModel = (): ApiError =>
  new ApiError(
    404,
    'model_not_found',
    'The model must be a provider/id that the config names. GET …/v1/models lists them.',
  );
const modelEntry = (id: string): object => ({ id, object: 'model', created: 0, owned_by: id.split('/')[0] });

/** OpenAI's chat completions API, with a session under each base URL. */
export class Endpoint {
  readonly #limits: Limits;
  readonly #stale = new StaleReasoning();
  /** The calls under way, with their sessions' keys. */
  readonly #calls = new Map<AbortController, string>();

  constructor(
    private readonly hub: Hub,
    settings: Settings['gateway']['endpoint'],
  ) {
    this.#limits = new Limits(settings, hub.host.clock);
  }

  /**
   * Never rejects.
   * @param isOwner False for the endpoint's own token.
   */
  async serve(request: IncomingMessage, response: ServerResponse, isOwner: boolean): Promise<void> {
    try {
      await this.#route(request, response, isOwner);
    } catch (error) {
      this.#fail(response, error);
    }
  }

  /** Stops the calls of a session that is gone, since their ending would store it again. */
  forget(sessionKey: string): void {
    const reason = new ApiError(410, 'session_removed', 'The session was removed during the call.');
    for (const [call, key] of this.#calls) if (key === sessionKey) call.abort(reason);
  }

  async #route(request: IncomingMessage, response: ServerResponse, isOwner: boolean): Promise<void> {
    const { host } = this.hub;
    const [, name = '', path, modelId, query] = ROUTE.exec(request.url ?? '') ?? [];
    const loop = host.find('ownLoop');
    if (!loop) throw new ApiError(404, 'not_found', 'The endpoint needs the "own-loop" plugin.');
    if (!path)
      throw new ApiError(
        404,
        'not_found',
        'Under /sessions/<name>/v1 there are /chat/completions and /models. Percent-encode the name.',
      );
    const method = path === 'chat/completions' ? 'POST' : 'GET';
    if (request.method !== method) {
      response.setHeader('allow', method);
      throw new ApiError(405, 'method_not_allowed', `Use ${method}.`);
    }
    const session = loop.session(decode(name));
    // As with `hooks.token`, a lesser token spends no key that only other agents use.
    const names = host.use('models').configured(isOwner ? undefined : agentIdOf(session.key));
    if (method === 'GET') {
      if (modelId === undefined) return sendJson(response, 200, { object: 'list', data: names.map(modelEntry) });
      if (!names.includes(decode(modelId))) throw unknownModel();
      return sendJson(response, 200, modelEntry(decode(modelId)));
    }

    const history = historyOf(request, query);
    if (this.hub.isDraining) throw shuttingDown();
    const admission = this.#limits.admit();
    try {
      const parsed = await readBody(request, admission.reserve);
      if (!names.includes(parsed.body.model)) throw unknownModel();
      if (this.hub.isDraining) throw shuttingDown();
      // As background work, a call is waited for by a shutdown or a reload, and cut short when turns are.
      await new Promise<void>((resolve) =>
        host.background('A call to the endpoint', (halted) =>
          this.#complete({ ...parsed, session, history }, response, halted).finally(resolve),
        ),
      );
    } finally {
      admission.release();
    }
  }

  async #complete(
    asked: Parsed & { session: LoopSession; history: HistoryMode },
    response: ServerResponse,
    halted: AbortSignal,
  ): Promise<void> {
    const { host } = this.hub;
    const { session, body } = asked;
    const call = new AbortController();
    const onClose = (): void => call.abort(new ApiError(499, 'client_closed', 'The client has gone.'));
    const onHalt = (): void => call.abort(shuttingDown());
    response.on('close', onClose);
    halted.addEventListener('abort', onHalt);
    if (response.destroyed) onClose();
    if (halted.aborted) onHalt();
    this.#calls.set(call, session.key);
    try {
      const model = await host.use('models').resolve(body.model, await host.use('storage').get(session.key));
      await new EndpointCall(host, { ...asked, model }, this.#stale).answer(response, call.signal);
    } catch (error) {
      this.#fail(response, call.signal.aborted ? call.signal.reason : error, session.key);
    } finally {
      this.#calls.delete(call);
    }
    const slow = setTimeout(() => response.destroy(), FLUSH_MS);
    await finished(response, { signal: halted }).catch(() => {});
    clearTimeout(slow);
  }

  #fail(response: ServerResponse, error: unknown, sessionKey?: string): void {
    if (!(error instanceof ApiError))
      this.hub.host.log.warn({ sessionKey }, `A call to the endpoint failed. ${messageOf(error)}`);
    sendError(response, error);
  }
}
