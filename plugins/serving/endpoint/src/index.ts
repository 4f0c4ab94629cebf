import { definePlugin, type Plugin } from '@threadkeep/sdk';
import { BUNDLED, typeOfEvent } from '@threadkeep/util';
import type { Endpoint } from './endpoint.js';
import { openAiError, ROUTES } from './errors.js';
import { config, MAX_BODY_BYTES } from './settings.js';

export { proxy } from './proxy/index.js';

const BASE_PATH = '/sessions/:name/v1';

/** Serves the chat completions, Responses and Messages APIs through the gateway, with a session under each base URL. */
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
    const loaded = (): Promise<Endpoint> =>
      (loading ??= import('./endpoint.js').then((module) => new module.Endpoint(api, settings)));
    const access = { token: settings.token, maxBodyBytes: MAX_BODY_BYTES };
    for (const { name, path, errorBody } of ROUTES) {
      api.registerHttpRoute({
        ...access,
        method: 'POST',
        path: BASE_PATH + path,
        errorBody,
        handle: async (request, response) => (await loaded()).complete(name, request, response),
      });
    }
    for (const path of ['/models', '/models/*']) {
      api.registerHttpRoute({
        ...access,
        method: 'GET',
        path: BASE_PATH + path,
        errorBody: openAiError,
        handle: async (request) => (await loaded()).listModels(request),
      });
    }

    api.on('event', async (event) => {
      if (['removed', 'erased'].includes(typeOfEvent(event))) (await loading)?.forget(event.sessionKey);
    });
  },
});
