import { z } from '@threadkeep/sdk';
import { fieldsOf, parseJson } from '@threadkeep/util';
import { hasAddress, headersFor, type Provider, versioned } from '../config/providers.js';
import type { Target } from '../config/target.js';

/** OpenRouter's list of models takes a few megabytes. */
const LARGEST_BODY_BYTES = 8 * 1024 * 1024;
/** A smaller number is something else. */
const SMALLEST_WINDOW = 256;

/** What a server says about one model. */
export interface ServerReport {
  /** Set for the servers whose operator chooses the window. */
  software?: 'llama.cpp' | 'ollama' | 'lm-studio' | 'vllm';
  window?: number;
  /** The window is settled only when the model is loaded, and will be no larger than `trainedWindow`. */
  isUnloaded?: boolean;
  trainedWindow?: number;
  /** How many requests llama.cpp works on at once. */
  slots?: number;
}

/** Fetches a JSON object, with POST if there is a body. Undefined if the server has no such thing. */
type Ask = (url: string, body?: object) => Promise<unknown>;

const tokens = z.int().min(SMALLEST_WINDOW).optional().catch(undefined);
const text = z.string().optional().catch(undefined);
const listedModel = z.object({
  id: text,
  aliases: z.array(z.string()).catch([]),
  owned_by: text,
  loaded_context_length: tokens, // LM Studio
  max_model_len: tokens, // vLLM, SGLang
  context_length: tokens, // OpenRouter, Together
  context_window: tokens, // Groq
  max_context_length: tokens, // Mistral
  max_input_tokens: tokens, // Anthropic
  inputTokenLimit: tokens, // Gemini
});
type ListedModel = z.output<typeof listedModel>;
const modelList = z.union([
  z.array(listedModel),
  z.object({ data: z.array(listedModel) }).transform(({ data }) => data),
]);
const llamaProps = z.object({
  default_generation_settings: z.object({ n_ctx: tokens }),
  total_slots: z.int().optional().catch(undefined),
});
const ollamaLoaded = z.object({ models: z.array(z.object({ name: text, model: text, context_length: tokens })) });
const ollamaDetails = z.object({
  modelfile: text,
  parameters: text,
  model_info: z.record(z.string(), z.unknown()).catch({}),
});

function asker(provider: Provider, signal: AbortSignal): Ask {
  return async (url, body) => {
    const post = body && { method: 'POST', body: JSON.stringify(body) };
    // A redirect would take the key to a host that nobody configured.
    const response = await fetch(url, { ...post, headers: headersFor(provider), redirect: 'manual', signal });
    if (!response.ok || !response.body) {
      await response.body?.cancel();
      // llama.cpp answers so while it loads its model.
      if (response.status === 503) throw new Error('HTTP 503');
      return undefined;
    }
    const chunks: Uint8Array[] = [];
    let bytes = 0;
    for await (const chunk of response.body as AsyncIterable<Uint8Array>) {
      bytes += chunk.length;
      if (bytes > LARGEST_BODY_BYTES) return undefined;
      chunks.push(chunk);
    }
    return parseJson(Buffer.concat(chunks).toString());
  };
}

/** A server's own endpoints are beside its `/v1`. */
const rootOf = ({ baseUrl }: Provider): string => baseUrl.replace(/\/v\d\w*$/, '');

function findListed(list: unknown, wanted: string): ListedModel | undefined {
  const models = modelList.safeParse(list).data;
  return models?.find(({ id }) => id === wanted) ?? models?.find(({ aliases }) => aliases.includes(wanted));
}

async function askModelEndpoint({ provider, id }: Target, ask: Ask): Promise<ListedModel | undefined> {
  const isGemini = provider.api === 'google-generative-ai';
  if (!isGemini && provider.api !== 'anthropic-messages')
    return findListed(await ask(`${provider.baseUrl}/models`), id);
  const base = versioned(provider.baseUrl, isGemini ? 'v1beta' : 'v1');
  return listedModel.safeParse(await ask(`${base}/models/${encodeURIComponent(id.replace(/^models\//, ''))}`)).data;
}

async function askAnyServer(target: Target, ask: Ask): Promise<ServerReport | undefined> {
  const model = await askModelEndpoint(target, ask);
  // llama.cpp is asked for the window of one slot.
  if (!model || model.owned_by === 'llamacpp') return undefined;
  if (model.max_model_len) return { software: 'vllm', window: model.max_model_len };
  const window =
    model.loaded_context_length ??
    model.context_length ??
    model.context_window ??
    model.max_context_length ??
    model.max_input_tokens ??
    model.inputTokenLimit;
  return window ? { window } : undefined;
}

async function askLlamaCpp({ provider, id }: Target, ask: Ask): Promise<ServerReport | undefined> {
  const url = `${rootOf(provider)}/props`;
  let props = llamaProps.safeParse(await ask(url)).data;
  // A router of several models has no window of its own.
  if (props && !props.default_generation_settings.n_ctx)
    props = llamaProps.safeParse(await ask(`${url}?model=${encodeURIComponent(id)}&autoload=false`)).data ?? props;
  return props && { software: 'llama.cpp', window: props.default_generation_settings.n_ctx, slots: props.total_slots };
}

const weightsOf = (modelfile = ''): string | undefined => /^FROM (.+)$/m.exec(modelfile)?.[1];

async function askOllama({ provider, id }: Target, ask: Ask): Promise<ServerReport | undefined> {
  const loaded = ollamaLoaded.safeParse(await ask(`${rootOf(provider)}/api/ps`)).data?.models;
  if (!loaded) return undefined;
  const untagged = (name = ''): string => name.toLowerCase().replace(/:latest$/, '');
  const running = loaded.find(({ name, model }) => untagged(name ?? model) === untagged(id));
  if (running?.context_length) return { software: 'ollama', window: running.context_length };

  const show = async (model: string | undefined): Promise<z.output<typeof ollamaDetails> | undefined> =>
    ollamaDetails.safeParse(await ask(`${rootOf(provider)}/api/show`, { model })).data;
  const details = await show(id);
  const info = details?.model_info ?? {};
  const trainedWindow = tokens.parse(info[`${String(info['general.architecture'])}.context_length`]);
  const chosen = tokens.parse(Number(/^num_ctx\s+(\d+)/m.exec(details?.parameters ?? '')?.[1]));
  // The trained length is only a ceiling: Ollama usually loads a model with far less.
  let window = chosen && Math.min(chosen, trainedWindow ?? Infinity);
  // Models made from the same weights share one loaded copy, which is listed under the name that loaded it.
  const weights = weightsOf(details?.modelfile);
  for (const { name, model, context_length: length } of weights && !window ? loaded : [])
    if (weightsOf((await show(name ?? model))?.modelfile) === weights) window = length;
  return { software: 'ollama', window, trainedWindow, isUnloaded: !running && details !== undefined };
}

async function askLmStudio({ provider, id }: Target, ask: Ask): Promise<ServerReport | undefined> {
  const model = findListed(await ask(`${rootOf(provider)}/api/v0/models`), id);
  if (!model?.max_context_length) return undefined;
  return { software: 'lm-studio', window: model.loaded_context_length, trainedWindow: model.max_context_length };
}

/** Whether the model has a server that may know its window. OpenAI's list of models has no sizes. */
export function canAsk({ provider }: Target): boolean {
  return !provider.lacksKey && hasAddress(provider) && !provider.isOpenAi;
}

/** Asks the configured server alone, in the way of each kind that it may be. Rejects if the server is not up. */
export async function askServer(
  target: Target,
  known: ServerReport['software'],
  signal: AbortSignal,
): Promise<ServerReport> {
  const ask = asker(target.provider, signal);
  const ways = { vllm: askAnyServer, 'llama.cpp': askLlamaCpp, ollama: askOllama, 'lm-studio': askLmStudio };
  const likely = known ?? (target.provider.isOllama ? 'ollama' : undefined);
  for (const way of new Set([...(likely ? [ways[likely]] : []), ...Object.values(ways)])) {
    const report = await way(target, ask);
    if (report) return report;
  }
  return {};
}

/** Has Ollama load a model, as the first call to it would. */
export async function loadInOllama({ provider, id }: Target, signal: AbortSignal): Promise<void> {
  await asker(provider, signal)(`${rootOf(provider)}/api/generate`, { model: id, stream: false });
}

/** The ids of a server's models, or undefined if it has no such list. Rejects if the server is not up. */
export async function listModels(provider: Provider, signal: AbortSignal): Promise<string[] | undefined> {
  const base = provider.api === 'anthropic-messages' ? versioned(provider.baseUrl, 'v1') : provider.baseUrl;
  const list = await asker(provider, signal)(`${base}/models`);
  // Ollama without models gives null for the list.
  if (fieldsOf(list).data === null) return [];
  return modelList.safeParse(list).data?.flatMap(({ id }) => id ?? []);
}
