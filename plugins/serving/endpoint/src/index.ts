import { definePlugin, type HttpRoute, type Plugin } from '@threadkeep/sdk';
import { BUNDLED, typeOfEvent } from '@threadkeep/util';
import type { Endpoint } from './endpoint.js';
import { errorBody } from './output.js';
import { config } from './settings.js';

const BASE_PATH = '/sessions/:name/v1';
const MAX_BODY_BYTES = 64 * 2 ** 20;

/** Serves OpenAI's chat completions API through the gateway, with a session under each base URL. */
export const endpoint: Plugin = definePlugin({
  name: 'endpoint',
  ...BUNDLED,
  uses: ['storage', 'models', 'ownLoop'],
  config,
  setup(api) {
    const settings = api.config['gateway.endpoint'];
    if (!settings.enabled || api.config['gateway.http.endpoints.chatCompletions.enabled'] === false) return;

    // Loaded by the first request, which most programs never get.
    let loading: Promise<Endpoint> | undefined;
    const add = (method: HttpRoute['method'], path: string, action: 'complete' | 'listModels'): void =>
      api.registerHttpRoute({
        method,
        path: BASE_PATH + path,
        token: settings.token,
        maxBodyBytes: MAX_BODY_BYTES,
        errorBody,
        async handle(request, response) {
          loading ??= import('./endpoint.js').then((loaded) => new loaded.Endpoint(api, settings));
          return (await loading)[action](request, response);
        },
      });
    add('POST', '/chat/completions', 'complete');
    add('GET', '/models', 'listModels');
    add('GET', '/models/*', 'listModels');

    api.on('event', async (event) => {
      if (['removed', 'erased'].includes(typeOfEvent(event))) (await loading)?.forget(event.sessionKey);
    });
  },
});
