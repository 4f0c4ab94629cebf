import { definePlugin, type Plugin, z } from '@threadkeep/sdk';
import { BUNDLED } from '@threadkeep/util';
import { openAiError, ROUTES } from '../errors.js';
import { limits, MAX_BODY_BYTES } from '../settings.js';
import type { Proxy } from './proxy.js';

const address = z.url({ protocol: /^https?$/ }).optional();

const options = z.object({
  openai: address.describe('The base URL for chat completions and Responses.'),
  anthropic: address.describe('The base URL for Messages.'),
  contextWindow: z.int().positive().optional().describe('Every model’s window, in place of the catalogue’s.'),
  observe: z.boolean().default(false).describe('Change no request, and only estimate the saving.'),
  ...limits,
});

export type ProxySettings = z.output<typeof options>;

/** Serves the vendors' APIs under `/v1`, with each client's own credentials. It asks for no token, so it belongs on loopback. */
export const proxy: Plugin = definePlugin({
  name: 'proxy',
  ...BUNDLED,
  requires: ['storage', 'models', 'ownLoop', 'tokenizer'],
  options,
  setup(api) {
    let loading: Promise<Proxy> | undefined;
    const loaded = (): Promise<Proxy> =>
      (loading ??= import('./proxy.js').then((module) => new module.Proxy(api, api.options)));
    const access = { isPublic: true, maxBodyBytes: MAX_BODY_BYTES };
    for (const { name, path, errorBody } of ROUTES) {
      api.registerHttpRoute({
        ...access,
        method: 'POST',
        path: `/v1${path}`,
        errorBody,
        handle: async (request, response) => (await loaded()).complete(name, request, response),
      });
    }
    for (const method of ['GET', 'POST', 'PUT', 'PATCH', 'DELETE'] as const) {
      api.registerHttpRoute({
        ...access,
        method,
        path: '/v1/*',
        errorBody: openAiError,
        handle: async (request, response) => (await loaded()).passThrough(method, request, response),
      });
    }
    api.registerMethod({
      name: 'proxy.receipt',
      description: 'What the proxy’s calls have cost since it started, beside an estimate for the other way.',
      readOnly: true,
      params: z.strictObject({}),
      run: async () => (await loaded()).receipt.read(),
    });
    api.on('event', async (event) => {
      if (['removed', 'reset'].includes(event.type)) (await loading)?.forget(event.sessionKey);
    });
    api.onServe(async () => {
      await (await loaded()).warmUp();
    });
    api.onDispose(async () => (await loading)?.close());
  },
});
