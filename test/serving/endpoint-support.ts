import { findGateway } from '@threadkeep/gateway';
import OpenAI from 'openai';
import { configFor, modelServer } from '../support/cli.js';
import { TOKEN } from '../support/gateway.js';
import { boot, isSummaryRequest } from '../support/kernel.js';
import { plainServer } from '../support/plain-server.js';
import { structured } from '../support/summaries.js';

export const MODEL = 'double/test';
export const user = (content) => ({ role: 'user', content });
export const HI = { model: MODEL, messages: [user('Hi')] };
export const FETCH = {
  type: 'function',
  function: { name: 'fetch', description: 'Fetches', parameters: { type: 'object', properties: {} } },
};

/** A gateway with every default plugin, on files. */
export async function serve(config, { endpoint, ...options } = {}) {
  const gateway = { port: 0, auth: { token: TOKEN }, endpoint };
  const app = await boot({ script: null, without: [], storage: null, config: { ...config, gateway }, ...options });
  await app.kernel.serve();
  const url = (await findGateway(app.stateDir)).url.replace('ws', 'http');
  const baseURL = (name = 's') => `${url}/sessions/${encodeURIComponent(name)}/v1`;
  const keyOf = (name = 's') => app.kernel.use('ownLoop').session(name).key;
  return {
    ...app,
    url,
    baseURL,
    keyOf,
    openai: (name, rest) => new OpenAI({ baseURL: baseURL(name), apiKey: TOKEN, maxRetries: 0, ...rest }),
    post: (body, { name, headers, ...rest } = {}) =>
      fetch(`${baseURL(name)}/chat/completions`, {
        method: 'POST',
        body: typeof body === 'string' || body instanceof ReadableStream ? body : JSON.stringify(body),
        headers: { authorization: `Bearer ${TOKEN}`, 'content-type': 'application/json', ...headers },
        ...rest,
      }),
    stored: async (name) => (await app.entries(keyOf(name))).flatMap(({ message }) => message ?? []),
    restart: () => app.kernel.close().then(() => serve(config, { endpoint, ...options, stateDir: app.stateDir })),
  };
}

const SETTINGS = {
  agents: { defaults: { compaction: { qualityGuard: { enabled: false } } } },
  plugins: { entries: { models: { config: { retries: 0 } } } },
};

/** The gateway before a strict double, which counts one token for each of `words`. */
export async function serveDouble({ answer = () => 'ok', entry, endpoint, ...options } = {}) {
  const server = await modelServer({
    countTokens: (text) => Math.ceil(text.length / 5),
    respond: (request) => (isSummaryRequest(request) ? structured() : answer(request)),
    ...options,
  });
  const models = [{ ...server.providerConfig.models[0], ...entry }];
  const app = await serve(configFor({ providerConfig: { ...server.providerConfig, models } }, SETTINGS), { endpoint });
  return {
    ...app,
    server,
    turns: () => server.requests.filter((request) => !isSummaryRequest(request)),
    summaries: () => server.requests.filter(isSummaryRequest),
  };
}

/** The gateway before a server that answers with the bytes that `respond` gives. */
export async function servePlain(respond, provider) {
  const server = await plainServer({ '/v1/chat/completions': respond });
  const providerConfig = { baseUrl: `${server.url}/v1`, models: [{ id: 'test', contextWindow: 16_000 }], ...provider };
  return { ...(await serve(configFor({ providerConfig }, SETTINGS))), server };
}

/** One step of a client's loop: the assistant message, as OpenAI's client gives it. */
export async function step(client, body) {
  const { completions } = client.chat;
  const completion = await (body.stream ? completions.stream(body).finalChatCompletion() : completions.create(body));
  const { role, content, tool_calls } = completion.choices[0].message;
  return { role, content, ...(tool_calls?.length && { tool_calls }) };
}
