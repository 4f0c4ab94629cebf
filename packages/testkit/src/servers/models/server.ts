import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import { buffer } from 'node:stream/consumers';
import { messageOf } from '@threadkeep/sdk';
import { sumOf } from '@threadkeep/util';
import { listenOnLoopback, Refusal, sendJson } from '../loopback.js';
import { anthropicFormat } from './anthropic.js';
import { PromptCache } from './cache.js';
import { EMBEDDING_FORMATS } from './embeddings.js';
import { demand, type Format } from './format.js';
import { geminiFormat } from './gemini.js';
import { openAiFormat } from './openai.js';
import { responsesFormat } from './responses.js';
import type {
  ModelServer,
  ModelServerOptions,
  WireApi,
  WireFailure,
  WireMessage,
  WireRequest,
  WireUsage,
} from './types.js';

type Count = (text: string) => number;

const IMAGE_TOKENS = 1000;

function countMessage({ time, text, toolCalls, images }: WireMessage, count: Count): number {
  const calls = toolCalls.map((call) => call.name + JSON.stringify(call.arguments));
  return count((time ? `[${time}]\n` : '') + text + calls.join('')) + images * IMAGE_TOKENS;
}

/** Drops the oldest messages until the rest fit. A last message that is too long alone keeps half the window. */
function truncateLikeOllama(request: WireRequest, window: number, count: Count): { dropped: number; tokens: number } {
  let tokens = request.promptTokens;
  let dropped = 0;
  for (const message of request.messages.slice(0, -1)) {
    if (tokens <= window) break;
    tokens -= countMessage(message, count);
    dropped++;
  }
  return { dropped, tokens: tokens <= window ? tokens : Math.floor(window / 2) };
}

const FORMATS: Record<WireApi, (rules: ModelServerOptions['rules']) => Format> = {
  'openai-completions': openAiFormat,
  'openai-responses': responsesFormat,
  'anthropic-messages': anthropicFormat,
  'google-generative-ai': geminiFormat,
};
const TIME = /^\[(\w{3} \d{4}-\d\d-\d\d \d\d:\d\d UTC[\d:+-]*)\]\s/;
const LARGEST_BODY_BYTES = 32 * 1024 * 1024;

/** Answers a request that was found valid. */
type Answering = (response: ServerResponse) => Promise<void>;

function parseBody(bytes: Buffer): Record<string, unknown> {
  demand(bytes.length <= LARGEST_BODY_BYTES, 'Request exceeds the maximum size', 413);
  const json = bytes.toString();
  // Surrogates appear in JSON only as escapes, so most bodies need no slow check of each string.
  if (!/\\ud[89a-f]/i.test(json)) return JSON.parse(json);
  return JSON.parse(json, (_key, value: unknown) => {
    const isWhole = typeof value !== 'string' || value.isWellFormed();
    demand(isWhole, 'The request body is not valid JSON: no low surrogate in string');
    return value;
  });
}

/** So that a test's script can go by what was said, whenever it runs. */
function withTimeApart(message: WireMessage): WireMessage {
  const [prefix = '', time] = (message.role === 'user' && TIME.exec(message.text)) || [];
  return time ? { ...message, time, text: message.text.slice(prefix.length) } : message;
}

function sendFailure(response: ServerResponse, { status, body = '', headers }: WireFailure): void {
  response.writeHead(status, { 'content-type': 'application/json', ...headers });
  response.end(typeof body === 'string' ? body : JSON.stringify(body));
}

/**
 * Starts a model API on loopback that refuses what the real one refuses. Anthropic's and Gemini's only stream.
 * @example
 * const server = await startModelServer({ api: 'openai-completions', respond: () => 'Hello.' });
 * const config = { models: { providers: { local: server.providerConfig } } };
 * // Run your program with that config, and then look at server.requests.
 * await server.close();
 */
export async function startModelServer(options: ModelServerOptions): Promise<ModelServer> {
  const { api, rules, apiKey, contextWindow = 200_000, respond = () => 'ok' } = options;
  const { countTokens = (text: string) => Math.ceil(text.length / 4) } = options;
  const format = FORMATS[api](rules);
  const requests: WireRequest[] = [];
  const embedded: string[][] = [];
  const rejections: string[] = [];
  const cache = options.promptCache && new PromptCache(options.promptCache);
  let callsIssued = 0;

  function checkKey(headers: IncomingMessage['headers']): void {
    demand(!apiKey || format.keyIn(headers) === apiKey, format.wrongKey.message, format.wrongKey.status);
  }

  /** Records a request, and throws if the real API would refuse it. */
  function admit({ url: path = '', headers }: IncomingMessage, bytes: Buffer): Answering {
    demand(format.endpoint.test(path), `No such endpoint: ${path}`, 404);
    const body = parseBody(bytes);
    const read = format.read(body, path);
    const view = { ...read, messages: read.messages.map(withTimeApart) };
    const overhead = countTokens(view.system + (JSON.stringify(body.tools) ?? ''));
    const promptTokens = overhead + sumOf(view.messages, (message) => countMessage(message, countTokens));
    const request: WireRequest = { path, headers, body, ...view, promptTokens, dropped: 0 };
    requests.push(request);

    checkKey(headers);
    format.check(body, request);
    if (rules !== 'ollama') {
      demand(promptTokens + (request.maxTokens ?? 0) <= contextWindow, format.overflow(request, contextWindow));
      return (response) => reply(response, request, promptTokens);
    }
    const { dropped, tokens } = truncateLikeOllama(request, contextWindow, countTokens);
    request.dropped = dropped;
    return (response) => reply(response, request, tokens);
  }

  /** @param shown How many of the request's tokens the model is shown. */
  async function reply(response: ServerResponse, request: WireRequest, shown: number): Promise<void> {
    const given = await respond(request);
    const answer = typeof given === 'string' ? { text: given } : given;
    if ('status' in answer) return sendFailure(response, answer);
    const writer = format.writer(request.body, answer, request);
    if (cache) request.cache = cache.use(format.cacheView(request.body, request), shown);
    const isWhole = format.whole && !request.body.stream;
    const held: string[] = [];
    const send = async (events: string[]): Promise<unknown> =>
      isWhole ? held.push(...events) : new Promise((sent) => response.write(events.join(''), sent));
    const usageFor = (output: string): WireUsage | undefined => {
      if (answer.usage === 'none') return undefined;
      const { cacheRead = request.cache?.read ?? 0, cacheWrite = request.cache?.written ?? 0 } = answer.usage ?? {};
      const input = Math.max(0, shown - cacheRead - cacheWrite);
      return { input, output: countTokens(output), cacheRead, cacheWrite, ...answer.usage };
    };

    response.writeHead(200, { 'content-type': isWhole ? 'application/json' : 'text/event-stream' });
    await send(writer.start(answer.thinking, usageFor('')));
    let output = answer.thinking ?? '';
    for await (const chunk of answer.chunks ?? [answer.text ?? '']) {
      if (response.destroyed) return;
      output += chunk;
      await send(chunk ? writer.text(chunk) : [writer.keepAlive ?? ': keep-alive\n\n']);
    }
    if (answer.cutOff === 'drop') return void response.destroy();
    if (answer.cutOff === 'end') return void response.end();
    if (answer.streamError) return void response.end(writer.error(answer.streamError).join(''));

    const toolCalls = (answer.toolCalls ?? []).map(({ id, name, arguments: args = {}, callerId }) => ({
      callerId,
      id: id ?? format.callId(++callsIssued),
      name,
      arguments: typeof args === 'string' ? args : JSON.stringify(args),
    }));
    const usage = usageFor(output + toolCalls.map((call) => call.name + call.arguments).join(''));
    const stopReason = answer.stopReason ?? (toolCalls.length > 0 ? 'toolUse' : 'stop');
    const ending = writer.end({ toolCalls, stopReason, usage });
    if (!isWhole) return void response.end(ending.join(''));
    const data = [...[...held, ...ending].join('').matchAll(/^data: (\{.*)$/gm)].map(([, json = '']): unknown =>
      JSON.parse(json),
    );
    response.end(JSON.stringify(format.whole?.(data)));
  }

  /** Like `admit`, for embeddings. Undefined for a request of another kind. */
  function admitEmbedding({ url = '', headers }: IncomingMessage, bytes: Buffer): Answering | undefined {
    const { embed } = options;
    const embeddings = EMBEDDING_FORMATS[api];
    if (!embed || !embeddings?.endpoint.test(url)) return undefined;
    const body = parseBody(bytes);
    const texts = embeddings.read(body);
    embedded.push(texts);
    checkKey(headers);
    const fits = rules === 'ollama' || texts.every((text) => countTokens(text) <= contextWindow);
    demand(fits, `This model's maximum context length is ${contextWindow} tokens.`);
    return async (response) => {
      const vectors = await embed(texts);
      if ('status' in vectors) sendFailure(response, vectors);
      else sendJson(response, 200, embeddings.write(vectors, body));
    };
  }

  async function serve(incoming: IncomingMessage, response: ServerResponse): Promise<void> {
    const bytes = await buffer(incoming);
    let answer: Answering;
    try {
      answer = admitEmbedding(incoming, bytes) ?? admit(incoming, bytes);
    } catch (error) {
      // A body of the wrong shape fails while it is read, and is a bad request too.
      const status = error instanceof Refusal ? error.status : 400;
      rejections.push(messageOf(error));
      return sendJson(response, status, format.errorBody(status, messageOf(error)));
    }
    await answer(response);
  }

  const server = createServer((incoming, response) => {
    serve(incoming, response).catch((error: unknown) => {
      if (response.headersSent) response.destroy();
      else sendJson(response, 500, format.errorBody(500, messageOf(error)));
    });
  });
  const { origin, close } = await listenOnLoopback(server);

  const baseUrl = origin + format.basePath;
  return {
    baseUrl,
    requests,
    embedded,
    rejections,
    providerConfig: {
      baseUrl,
      api,
      ...(apiKey && { apiKey }),
      models: [{ id: 'test', contextWindow, reasoning: true }],
    },
    close,
  };
}
