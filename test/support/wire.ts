import { configFor, modelServer } from './cli.js';
import { boot, compactionConfig, isSummaryRequest, plugin, words } from './kernel.js';
import { structured } from './summaries.js';

/** Everything that a request on the wire says. */
export const wireText = (request) => [request.system, ...request.messages.map(({ text }) => text)].join('\n');

/** A `fetch` tool that returns `size` tokens, and notes each call. */
export const fetchTool = (size, calls = []) =>
  plugin('fetch', (api) =>
    api.registerTool({
      name: 'fetch',
      description: 'Fetches',
      parameters: { type: 'object', properties: {} },
      run: (_, { callId }) => (calls.push(callId), words(size, callId)),
    }),
  );

/**
 * The default plugins against a strict double. `answer` and `summarise` answer the two kinds of request.
 * The double counts one token for each of `words`, as the tokenizer does.
 */
export async function bootWire({
  server: options = {},
  answer = () => 'ok',
  summarise = () => structured(),
  compaction = {},
  defaults,
  model = {},
  ...rest
} = {}) {
  const respond = (request) => (isSummaryRequest(request) ? summarise(request) : answer(request));
  const server = await modelServer({ respond, countTokens: (text) => Math.ceil(text.length / 5), ...options });
  const [entry] = server.providerConfig.models;
  const providerConfig = { ...server.providerConfig, models: [{ ...entry, ...model }] };
  const config = configFor(
    { providerConfig },
    {
      ...compactionConfig(compaction, { model: `double/${model.id ?? 'test'}`, ...defaults }),
      plugins: { entries: { models: { config: { retries: 0 } } } },
    },
  );
  const app = await boot({ script: null, config, ...rest });
  return {
    ...app,
    config,
    server,
    summaries: () => server.requests.filter(isSummaryRequest),
    turns: () => server.requests.filter((request) => !isSummaryRequest(request)),
  };
}
