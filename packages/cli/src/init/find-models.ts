import { describeProvider, listModels, PRESETS } from '@threadkeep/models';
import { withDeadline } from '@threadkeep/util';
import { usageError } from '../commands/flags.js';
import type { Choice } from './choice.js';

const PROBE_TIMEOUT_MS = 1500;
const NAMED_SERVER_TIMEOUT_MS = 10_000;
const NOT_FOR_CHAT = /embed|rerank|whisper|\btts\b|\bbge\b|minilm/i;

/** Where model servers listen unless they are told otherwise. The first two have presets, with their addresses. */
const USUAL_SERVERS: Server[] = [
  { provider: 'ollama' },
  { provider: 'llama.cpp' },
  { provider: 'lm-studio', baseUrl: 'http://127.0.0.1:1234/v1' },
  { provider: 'vllm', baseUrl: 'http://127.0.0.1:8000/v1' },
];

type Server = Omit<Choice, 'model'>;

/** What the command line, or the person asked, says of the model. */
export interface Named {
  model?: string;
  baseUrl?: string;
  apiKeyEnv?: string;
  api?: string;
}

/** The server with its full address, and its models for chat. Undefined if it does not list any. */
async function ask(
  server: Server,
  ms: number,
  signal: AbortSignal,
): Promise<{ server: Server; models: string[] } | undefined> {
  const { provider: id, baseUrl, api, keyVariable } = server;
  const provider = describeProvider(
    id,
    { baseUrl, api, apiKey: process.env[keyVariable ?? ''], models: [] },
    process.env,
  );
  const deadline = { ms, what: 'Listing the models', signal };
  const models = await withDeadline(deadline, (limited) => listModels(provider, limited)).catch(() => undefined);
  signal.throwIfAborted();
  return models && { server: { ...server, baseUrl: provider.baseUrl }, models };
}

const forChat = (server: Server, models: readonly string[]): Choice[] =>
  models.filter((model) => !NOT_FOR_CHAT.test(model)).map((model) => ({ ...server, model }));

/** A built-in provider as the environment sets it up. */
function fromEnvironment(provider: string): Server {
  const { keyVariables = [], urlVariable = '' } = PRESETS.get(provider) ?? {};
  return {
    provider,
    keyVariable: keyVariables.find((name) => process.env[name]),
    urlVariable: process.env[urlVariable] ? urlVariable : undefined,
  };
}

/** One model for each provider whose key is set, then those of local servers. `OLLAMA_HOST` spares the search for one. */
export async function findModels(signal: AbortSignal): Promise<Choice[]> {
  const hosted = [...PRESETS].flatMap(([provider, { suggestedModel: model }]) => {
    const server = fromEnvironment(provider);
    return model && server.keyVariable ? [{ ...server, model }] : [];
  });
  const servers = process.env.OLLAMA_HOST ? [{ provider: 'ollama' }] : USUAL_SERVERS;
  const answers = await Promise.all(servers.map((server) => ask(server, PROBE_TIMEOUT_MS, signal)));
  return [...hosted, ...answers.flatMap((answer) => (answer ? forChat(answer.server, answer.models) : []))];
}

function checkNamed({ baseUrl, apiKeyEnv }: Named): void {
  // The value is not repeated, since it may be the key itself.
  if (apiKeyEnv !== undefined && !(/^[A-Za-z_]\w*$/.test(apiKeyEnv) && process.env[apiKeyEnv]))
    throw usageError(
      '--api-key-env takes the name of an environment variable that is set, such as LAB_API_KEY, and not the key.',
    );
  if (baseUrl === undefined) return;
  if (!/^https?:\/\//.test(baseUrl) || !URL.canParse(baseUrl))
    throw usageError('--base-url takes an address such as http://127.0.0.1:8000/v1.');
  const { username, password, search } = new URL(baseUrl);
  if (username || password || search)
    throw usageError(
      '--base-url may hold no user, password or query. Put the key in a variable, and name that with --api-key-env.',
    );
}

function split(name: string): { provider: string; model: string } | undefined {
  const [, provider, model] = /^([\w.-]+)\/(.+)$/.exec(name) ?? [];
  return provider && model ? { provider: provider.toLowerCase(), model } : undefined;
}

function builtIn({ model: name = '', apiKeyEnv, api }: Named): Choice {
  const parts = split(name);
  if (!parts || !PRESETS.has(parts.provider))
    throw usageError(
      `--model takes provider/id, with one of the providers ${[...PRESETS.keys()].join(', ')}. For another server, add --base-url.`,
    );
  const server = fromEnvironment(parts.provider);
  return { ...server, model: parts.model, keyVariable: apiKeyEnv ?? server.keyVariable, api };
}

async function atServer(
  { model, apiKeyEnv: keyVariable, api }: Named,
  baseUrl: string,
  signal: AbortSignal,
): Promise<Choice[]> {
  const given: Server = { provider: 'local', baseUrl, keyVariable, api };
  let answer = await ask(given, NAMED_SERVER_TIMEOUT_MS, signal);
  if (!answer && new URL(baseUrl).pathname === '/')
    answer = await ask({ ...given, baseUrl: new URL('/v1', baseUrl).href }, NAMED_SERVER_TIMEOUT_MS, signal);
  const { server = given, models = [] } = answer ?? {};
  if (model !== undefined) {
    // A server's own ids may hold a slash, as in Qwen/Qwen3-8B.
    const parts = models.includes(model) ? undefined : split(model);
    if (!parts) return [{ ...server, model }];
    return [{ ...server, ...parts, keyVariable: keyVariable ?? fromEnvironment(parts.provider).keyVariable }];
  }
  const choices = forChat(server, models);
  if (choices.length > 0) return choices;
  throw usageError(
    `${baseUrl} lists no model for chat. Check that the server runs and has one, give its key with --api-key-env, or name the model with --model.`,
  );
}

/** The models that the flags can mean. No server is asked but the one that they name. */
export async function namedModels(named: Named, signal: AbortSignal): Promise<Choice[]> {
  checkNamed(named);
  return named.baseUrl === undefined ? [builtIn(named)] : atServer(named, named.baseUrl, signal);
}
