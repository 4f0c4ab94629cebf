// Sends photos and PDFs by each way in. The models keep nothing, so all memory and work that remain are Threadkeep's.
import { randomBytes, randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { Agent, Runner, setTracingDisabled, Usage } from '@openai/agents';
import { findGateway } from '@threadkeep/gateway';
import { createKernel, defaultPlugins, openThreadkeep, storagePostgres } from '@threadkeep/library';
import { withThreadkeep as wrapAiSdk } from '@threadkeep/library/ai-sdk';
import { AgentsSession, withThreadkeep as wrapAgents } from '@threadkeep/library/openai-agents';
import { assistantMessage } from '@threadkeep/transcript';

setTracingDisabled(true);

const WINDOW = 1_000_000;
const MODEL = { provider: 'double', id: 'test', api: 'openai-completions' };
const TOKEN = 'a-token-for-sending-files';
const HEADS = {
  'image/png': Buffer.from('iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJ', 'base64'),
  'application/pdf': Buffer.from('%PDF-1.4 /Type /Page '),
};

const file = (mediaType, size) => ({ mediaType, bytes: Buffer.concat([HEADS[mediaType], randomBytes(size)], size) });
export const photo = (size) => file('image/png', size);
export const pdf = (size) => file('application/pdf', size);

const isPhoto = ({ mediaType }) => mediaType === 'image/png';
const dataUrl = ({ mediaType, bytes }) => `data:${mediaType};base64,${bytes.toString('base64')}`;
const imagesOf = (given) =>
  given ? [{ type: 'image', mimeType: given.mediaType, data: given.bytes.toString('base64') }] : [];
const usesPostgres = (config) => config.plugins?.entries?.['storage-postgres'] !== undefined;

/** A chat server that reads nothing of a request and says one word. `config` makes it the model. */
export async function startSink() {
  const message = { role: 'assistant', content: 'Noted.' };
  const answer = (choice) => JSON.stringify({ id: 'a', choices: [{ index: 0, finish_reason: 'stop', ...choice }] });
  const server = createServer(async (request, response) => {
    let isStreamed = false;
    for await (const chunk of request) isStreamed ||= chunk.includes('"stream":true');
    response.setHeader('content-type', isStreamed ? 'text/event-stream' : 'application/json');
    response.end(isStreamed ? `data: ${answer({ delta: message })}\n\ndata: [DONE]\n\n` : answer({ message }));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const baseUrl = `http://127.0.0.1:${server.address().port}/v1`;
  const double = {
    baseUrl,
    api: 'openai-completions',
    apiKey: 'test',
    models: [{ id: 'test', contextWindow: WINDOW }],
  };
  const defaults = {
    model: 'double/test',
    compaction: { provider: 'extractive', keepRecentTokens: 100, memoryFlush: { enabled: false } },
  };
  return { config: { models: { providers: { double } }, agents: { defaults } }, close: () => server.close() };
}

async function gateway({ stateDir, config }) {
  const plugins = usesPostgres(config)
    ? [...defaultPlugins.filter(({ name }) => name !== 'storage-jsonl'), storagePostgres]
    : defaultPlugins;
  const served = { ...config, session: { dmScope: 'per-peer' }, gateway: { port: 0, auth: { token: TOKEN } } };
  const kernel = await createKernel({ plugins, stateDir, config: served, env: {}, log: { write() {} } });
  await kernel.serve();
  return kernel;
}

const library = ({ stateDir, config }) =>
  openThreadkeep({ stateDir, config, env: {}, plugins: usesPostgres(config) ? [storagePostgres] : [] });

const ownTurn = (isQueued) => async (options) => {
  const kernel = await gateway(options);
  const keyOf = (name) => `agent:main:${name}`;
  async function send(name, text, given) {
    const message = { id: randomUUID(), sessionKey: keyOf(name), text, images: imagesOf(given) };
    if (isQueued) return void (await (await kernel.use('inbox').accept(message)).result);
    const { error } = await kernel.handle(message);
    if (error) throw error;
  }
  const seed = (name, turns) =>
    kernel.engine(keyOf(name)).append(
      turns.flatMap(([text, given]) => [
        { role: 'user', content: [{ type: 'text', text }, ...imagesOf(given)], timestamp: Date.now() },
        assistantMessage(MODEL, {
          content: [{ type: 'text', text: 'Noted.' }],
          stopReason: 'stop',
          timestamp: Date.now(),
        }),
      ]),
    );
  return { kernel, keyOf, send, seed };
};

/** @param form How the app holds a file: as `bytes` or as `base64`. */
const aiSdk = (history, form) => async (options) => {
  const keep = await library(options);
  const content = [{ type: 'text', text: 'Noted.' }];
  const doGenerate = async ({ prompt }) => (options.onPrompt?.(prompt), { content, finishReason: { unified: 'stop' } });
  const model = { specificationVersion: 'v3', provider: 'bench', modelId: 'instant', doGenerate };
  const earlier = new Map();
  function asked(text, given) {
    const data = form === 'bytes' ? given?.bytes : given?.bytes.toString('base64');
    const files = given ? [{ type: 'file', data, mediaType: given.mediaType, filename: 'scan' }] : [];
    return { role: 'user', content: [{ type: 'text', text }, ...files] };
  }
  function seed(name, turns) {
    earlier.set(
      name,
      turns.flatMap((turn) => [asked(...turn), { role: 'assistant', content }]),
    );
    return send(name, 'Those were all.');
  }
  async function send(name, text, given) {
    const messages = [...(earlier.get(name) ?? []), asked(text, given)];
    // As the SDK does, it makes new messages and parts around the app's data for each call.
    const prompt = messages.map(({ role, content: parts }) => ({ role, content: parts.map((part) => ({ ...part })) }));
    await wrapAiSdk(model, keep.session(name), { contextWindow: WINDOW, history }).doGenerate({ prompt });
    earlier.set(name, history === 'full' ? [...messages, { role: 'assistant', content }] : []);
  }
  return { kernel: keep.kernel, keyOf: (name) => keep.session(name).key, send, seed, end: () => earlier.clear() };
};

async function agentsSdk(options) {
  const keep = await library(options);
  const content = [{ type: 'output_text', text: 'Noted.' }];
  const output = [{ type: 'message', role: 'assistant', status: 'completed', content }];
  const getResponse = async ({ input }) => (options.onPrompt?.(input), { usage: new Usage(), output });
  function asked(text, given) {
    const part = (url) => (isPhoto(given) ? { type: 'input_image', image: url } : { type: 'input_file', file: url });
    return {
      type: 'message',
      role: 'user',
      content: [{ type: 'input_text', text }, ...(given ? [part(dataUrl(given))] : [])],
    };
  }
  const seed = (name, turns) =>
    new AgentsSession(keep.session(name)).addItems(turns.flatMap((turn) => [asked(...turn), ...output]));
  async function send(name, text, given) {
    const session = new AgentsSession(keep.session(name));
    const model = wrapAgents({ getResponse, getStreamedResponse() {} }, session, { contextWindow: WINDOW });
    const input = [asked(text, given)];
    if (!options.isBare)
      return void (await new Runner().run(new Agent({ name: 'Assistant', model }), input, { session }));
    const context = {};
    const history = await session.getItems(undefined, context);
    await model.getResponse({ input: [...history, ...input], tools: [], handoffs: [], modelSettings: {} });
    await session.addItems([...input, ...output], context);
  }
  const clear = (name) => new AgentsSession(keep.session(name)).clearSession();
  return { kernel: keep.kernel, keyOf: (name) => keep.session(name).key, send, seed, clear };
}

async function endpoint(options) {
  const kernel = await gateway(options);
  const address = (await findGateway(options.stateDir)).url.replace('ws', 'http');
  let earlier = [];
  async function send(name, text, given) {
    const part = (url) =>
      isPhoto(given)
        ? { type: 'image_url', image_url: { url, detail: 'low' } }
        : { type: 'file', file: { file_data: url } };
    const content = [{ type: 'text', text }, ...(given ? [part(dataUrl(given))] : [])];
    const messages = [...earlier, { role: 'user', content }];
    const response = await fetch(`${address}/sessions/${name}/v1/chat/completions`, {
      method: 'POST',
      headers: { authorization: `Bearer ${TOKEN}`, 'content-type': 'application/json' },
      body: JSON.stringify({ model: 'double/test', messages }),
    });
    if (!response.ok) throw new Error(await response.text());
    earlier = [...messages, (await response.json()).choices[0].message];
  }
  return { kernel, keyOf: (name) => kernel.use('ownLoop').session(name).key, send, end: () => (earlier = []) };
}

const WAYS = {
  'our own turn': ownTurn(false),
  'the inbox': ownTurn(true),
  'the AI SDK': aiSdk('full', 'base64'),
  'the AI SDK, bytes': aiSdk('full', 'bytes'),
  'the AI SDK, new messages': aiSdk('new', 'base64'),
  'the AI SDK, new messages, bytes': aiSdk('new', 'bytes'),
  'the Agents SDK': agentsSdk,
  'the endpoint': endpoint,
};

export const FILE_WAYS = Object.keys(WAYS);
/** Our own turn is given a PDF's text, and never its bytes. */
export const PDF_WAYS = FILE_WAYS.slice(2);

/**
 * `send(name, text, file)` plays one turn, and `seed(name, [[text, file], …])` stores many at once.
 * `end()` has the app drop its own copy of the conversation.
 * @param options `stateDir`, the sink's `config`, and `onPrompt` for an SDK's prompts.
 * `isBare` makes the calls of the Agents SDK's runner without it, since that serialises the whole history many times.
 */
export async function openWay(way, options) {
  const { kernel, keyOf, send, seed, clear, end = () => {} } = await WAYS[way](options);
  return {
    kernel,
    keyOf,
    seed,
    clear,
    end,
    send: (...turn) => send(...turn).then(() => kernel.idle()),
    compact: async (name) => kernel.use('compactor').compact(await kernel.resolve(keyOf(name))),
  };
}
