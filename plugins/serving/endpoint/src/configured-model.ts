import { type Host, type HttpRequest, isModelError } from '@threadkeep/sdk';
import { stringOf } from '@threadkeep/util';
import { verbatimFor } from './body.js';
import { type Asked, asCounted, type Transport } from './call.js';
import { translate } from './translate.js';

/** Reaches a model of the config: with the client's own body if it speaks that API, and otherwise in translation. */
export function configuredModel(host: Host, asked: Asked, given: HttpRequest): Transport {
  const { api, session } = asked;
  const models = host.use('models');
  const verbatim = verbatimFor(asked.body, given);
  const betas = stringOf(given.headers['anthropic-beta']);
  const headers = betas && api.id === 'anthropic-messages' ? { 'anthropic-beta': betas } : undefined;
  return {
    async send(body, prepared, options) {
      // Read for each attempt, since a refusal may have changed the window.
      const model = await models.resolve(body.model, await host.use('storage').get(session.key));
      const tools = api.toolsOf(body);
      const request = { ...prepared, model, tools: asCounted(tools) };
      const relayed = await models.relay?.({ api: api.id, body, verbatim: verbatim(body), headers, request }, options);
      return relayed ?? translate(models, api, body, { ...request, tools }, options);
    },
    mayCure: isModelError,
  };
}
