import {
  agentIdOf,
  type HistoryMode,
  type Host,
  HttpError,
  type HttpRequest,
  type HttpResponse,
  isHttpError,
  type LoopSession,
  messageOf,
} from '@threadkeep/sdk';
import { APIS } from './apis/index.js';
import { parseBody } from './body.js';
import { ClientCall } from './call.js';
import { configuredModel } from './configured-model.js';
import { type ApiName, badRequest } from './errors.js';
import { Limits } from './limits.js';
import { sendError } from './output.js';
import type { Settings } from './settings.js';

function historyOf({ headers, query }: HttpRequest): HistoryMode {
  const mode = headers['x-threadkeep-history'] ?? query.get('history') ?? 'full';
  if (mode !== 'full' && mode !== 'new') throw badRequest('The history must be "full" or "new".');
  return mode;
}

const unknownModel = (): HttpError =>
  new HttpError(
    404,
    'model_not_found',
    'The model must be a provider/id that the config names. GET …/v1/models lists them.',
  );
const modelEntry = (id: string): object => ({ id, object: 'model', created: 0, owned_by: id.split('/')[0] });

/** The handlers of the endpoint's routes. */
export class Endpoint {
  readonly #limits: Limits;
  /** The calls under way, with their sessions' keys. */
  readonly #calls = new Map<AbortController, string>();

  constructor(
    private readonly host: Host,
    settings: Settings,
  ) {
    this.#limits = new Limits(settings, host.clock, 'gateway.endpoint');
  }

  listModels(request: HttpRequest): object {
    const names = this.#modelsFor(request, this.#sessionOf(request));
    const wanted = request.params['*'];
    if (!wanted) return { object: 'list', data: names.map(modelEntry) };
    if (!names.includes(wanted)) throw unknownModel();
    return modelEntry(wanted);
  }

  async complete(name: ApiName, request: HttpRequest, response: HttpResponse): Promise<void> {
    const { host } = this;
    const api = APIS[name];
    const session = this.#sessionOf(request);
    const history = historyOf(request);
    this.#limits.admit(request.signal);
    const body = parseBody(api, request);
    if (!this.#modelsFor(request, session).includes(body.model)) throw unknownModel();

    const call = new AbortController();
    const signal = AbortSignal.any([request.signal, call.signal]);
    this.#calls.set(call, session.key);
    try {
      const model = await host.use('models').resolve(body.model, await host.use('storage').get(session.key));
      // OpenAI's own server takes chat completions too.
      const isTranslated = name === 'chat' ? !model.api.startsWith('openai-') : model.api !== api.id;
      const asked = { api, body, session, history, model, isTranslated };
      await new ClientCall(host, asked, configuredModel(host, asked, request)).answer(response, signal);
    } catch (error) {
      if (!signal.aborted && !isHttpError(error))
        host.log.warn({ sessionKey: session.key }, `A call to the endpoint failed. ${messageOf(error)}`);
      sendError(api, response, signal.aborted ? signal.reason : error);
    } finally {
      this.#calls.delete(call);
    }
  }

  /** Stops the calls of a session that is gone, since their ending would store it again. */
  forget(sessionKey: string): void {
    const reason = new HttpError(410, 'session_removed', 'The session was removed during the call.');
    for (const [call, key] of this.#calls) if (key === sessionKey) call.abort(reason);
  }

  #sessionOf({ params }: HttpRequest): LoopSession {
    const loop = this.host.find('ownLoop');
    if (!loop) throw new HttpError(404, 'not_found', 'The endpoint needs the "own-loop" plugin.');
    return loop.session(params.name ?? '');
  }

  /** As with `hooks.token`, a lesser token spends no key that only other agents use. */
  #modelsFor({ isOwner }: HttpRequest, session: LoopSession): string[] {
    return this.host.use('models').configured(isOwner ? undefined : agentIdOf(session.key));
  }
}
