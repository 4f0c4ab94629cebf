// The loop suite, by every way in.
import { createAnthropic } from '@ai-sdk/anthropic';
import { createOpenAICompatible } from '@ai-sdk/openai-compatible';
import { Agent, OpenAIProvider, Runner, tool } from '@openai/agents';
import { withThreadkeep as wrapAiSdk } from '@threadkeep/library/ai-sdk';
import { AgentsSession, withThreadkeep as wrapAgents } from '@threadkeep/library/openai-agents';
import { loopSuite } from '@threadkeep/testkit';
import { hashOf } from '@threadkeep/util';
import { jsonSchema, stepCountIs, streamText } from 'ai';
import OpenAI from 'openai';
import { describe, test } from 'vitest';
import { CLIENTS, playTurn } from '../../serving/clients.js';
import { serve } from '../../serving/endpoint-support.js';
import { startProxy } from '../../serving/proxy-support.js';
import { TOKEN } from '../../support/gateway.js';
import { boot, MAIN } from '../../support/kernel.js';
import { open } from './support.js';

const ANY = { type: 'object', properties: {}, required: [], additionalProperties: true };
const MAX_STEPS = 60;
const MARK = { type: 'ephemeral' };
const png = (image) => `data:image/png;base64,${image}`;
const pdf = (document) => `data:application/pdf;base64,${document}`;
const given = (...parts) => parts.filter(Boolean);

const ownTurn = {
  apis: ['openai-completions', 'anthropic-messages'],
  lacks: {
    sideCalls: 'Every message of a session is a turn.',
    documents: 'A message has only text and images.',
    links: 'A message has only text and images.',
    cacheMarks: 'The models plugin sets the marks.',
    providerTools: 'A turn offers only tools that it runs.',
  },
  async open({ stateDir, config }) {
    const { kernel, entries, send } = await boot({ script: null, storage: null, without: [], config, stateDir });
    const takenBack = new Set();
    async function takeBack(turns) {
      const asked = (await entries()).filter(({ id, message }) => message?.role === 'user' && !takenBack.has(id));
      for (const { id } of asked.slice(-turns)) takenBack.add(id);
      await kernel.engine(MAIN).rewind(asked.at(-turns).parentId);
    }
    return {
      kernel,
      key: MAIN,
      close: () => kernel.close(),
      async send({ system, tools, message: { text, image }, takesBack }) {
        if (takesBack) await takeBack(takesBack);
        const offered = Object.entries(tools).map(([name, run]) => ({ name, description: name, parameters: ANY, run }));
        const images = image && [{ type: 'image', data: image, mimeType: 'image/png' }];
        const { replies, error } = await send(text, { images }, { context: { system, tools: offered } });
        if (error) throw error;
        return { text: replies.at(-1) };
      },
    };
  },
};

function aiSdkMessage({ text, image, document, link, isCacheMarked }) {
  const providerOptions = { openaiCompatible: { cache_control: MARK } };
  const content = given(
    image && { type: 'file', data: image, mediaType: 'image/png' },
    link && { type: 'file', data: new URL(link), mediaType: 'image/png' },
    document && { type: 'file', data: document, mediaType: 'application/pdf' },
    { type: 'text', text, ...(isCacheMarked && { providerOptions }) },
  );
  return { role: 'user', content };
}

const aiSdk = (history) => ({
  apis: ['openai-completions', 'anthropic-messages'],
  lacks: history === 'new' ? { edits: 'A call has only new messages.' } : {},
  async open({ stateDir, config, server, contextWindow }) {
    const { keep } = await open({ stateDir, config });
    const session = keep.session('s');
    const anthropic = createAnthropic({ baseURL: `${server.baseUrl}/v1`, apiKey: 'test' });
    const isAnthropic = server.providerConfig.api === 'anthropic-messages';
    const compatible = createOpenAICompatible({ name: 'double', baseURL: server.baseUrl, includeUsage: true });
    const model = wrapAiSdk((isAnthropic ? anthropic : compatible)('test'), session, { contextWindow, history });
    async function send({ system, tools, earlier, message }) {
      const before = history === 'new' ? [] : earlier;
      const offered = Object.entries(tools).map(([name, execute]) => [name, { inputSchema: jsonSchema(ANY), execute }]);
      if (isAnthropic) offered.push(['code_execution', anthropic.tools.codeExecution_20250825()]);
      let failure;
      const result = streamText({
        model,
        system,
        messages: [...before, { message }].flatMap(({ message, steps = [] }) => [aiSdkMessage(message), ...steps]),
        tools: Object.fromEntries(offered),
        stopWhen: stepCountIs(MAX_STEPS),
        maxOutputTokens: 1000,
        maxRetries: 0,
        experimental_download: async (links) => links.map(() => null),
        onError: ({ error }) => void (failure ??= error),
      });
      await result.consumeStream();
      if (failure) throw failure;
      return { text: await result.text, steps: await (result.responseMessages ?? (await result.response).messages) };
    }
    return { kernel: keep.kernel, key: session.key, send, close: () => keep.close() };
  },
});

function agentsItem({ text, image, document, link, isCacheMarked }) {
  const content = given(
    (image || link) && { type: 'input_image', image: link ?? png(image) },
    document && { type: 'input_file', file: pdf(document), filename: 'a.pdf' },
    { type: 'input_text', text, ...(isCacheMarked && { providerData: { cache_control: MARK } }) },
  );
  return { type: 'message', role: 'user', content };
}

const agentsSdk = {
  apis: ['openai-completions', 'openai-responses'],
  lacks: { reasoningContent: 'The SDK neither reads nor writes that field.' },
  async open({ stateDir, config, server, contextWindow }) {
    const { keep } = await open({ stateDir, config });
    const session = new AgentsSession(keep.session('s'));
    const openAIClient = new OpenAI({ baseURL: server.baseUrl, apiKey: 'test', maxRetries: 0 });
    const useResponses = server.providerConfig.api === 'openai-responses';
    const modelProvider = wrapAgents(new OpenAIProvider({ openAIClient, useResponses }), session, { contextWindow });
    const runner = new Runner({ modelProvider, tracingDisabled: true });
    async function send({ system, tools, earlier, message, takesBack, isSideCall }) {
      for (let left = takesBack; left > 0; ) if ((await session.popItem()).role === 'user') left--;
      const agent = new Agent({
        name: 'Assistant',
        model: 'test',
        instructions: system,
        modelSettings: useResponses ? { store: false } : {},
        tools: Object.entries(tools).map(([name, execute]) =>
          tool({ name, description: name, parameters: ANY, strict: false, execute }),
        ),
      });
      const before = isSideCall && earlier.length > 0 ? await session.getItems() : [];
      const options = { maxTurns: MAX_STEPS, stream: useResponses, ...(!isSideCall && { session }) };
      const result = await runner.run(agent, [...before, agentsItem(message)], options);
      if (useResponses) for await (const _ of result);
      await result.completed;
      return { text: result.finalOutput };
    }
    return { kernel: keep.kernel, key: keep.session('s').key, send, close: () => keep.close() };
  },
};

function chatMessage({ text, image, document, link, isCacheMarked }) {
  const content = given(
    (image || link) && { type: 'image_url', image_url: { url: link ?? png(image) } },
    document && { type: 'file', file: { filename: 'a.pdf', file_data: pdf(document) } },
    { type: 'text', text, ...(isCacheMarked && { cache_control: MARK }) },
  );
  return { role: 'user', content };
}

const endpoint = (history) => ({
  apis: ['openai-completions', 'anthropic-messages'],
  lacks: {
    providerTools: 'Chat completions have no place for them.',
    ...(history === 'new' && { edits: 'A call has only new messages.' }),
  },
  async open({ stateDir, config }) {
    const app = await serve(config, { stateDir });
    const client = app.openai('s', { defaultHeaders: { 'x-threadkeep-history': history } });
    async function send({ system, tools, earlier, message }) {
      const before = [...(history === 'new' ? [] : earlier), { message }];
      const start = before.flatMap(({ message, steps = [] }) => [chatMessage(message), ...steps]);
      const offered = Object.keys(tools).map((name) => ({ type: 'function', function: { name, parameters: ANY } }));
      for (const steps = []; ; ) {
        const { choices } = await client.chat.completions.create({
          model: 'double/test',
          messages: [{ role: 'system', content: system }, ...start, ...steps],
          ...(offered.length > 0 && { tools: offered }),
        });
        const answer = choices[0].message;
        steps.push(answer);
        if (!answer.tool_calls) return { text: answer.content, steps };
        for (const { id, function: call } of answer.tool_calls)
          steps.push({ role: 'tool', tool_call_id: id, content: await tools[call.name](JSON.parse(call.arguments)) });
      }
    }
    return { kernel: app.kernel, key: app.keyOf(), send, close: () => app.kernel.close() };
  },
});

/** A vendor's SDK before the gateway's endpoint or the proxy. `connect` gives its kernel, the session's key and the client's options. */
const throughSdk = (api, lacks, connect) => ({
  apis: [api],
  lacks: {
    reasoningContent: 'Only chat completions have that field.',
    ...(api !== 'anthropic-messages' && { cacheMarks: 'The API has none.' }),
    ...lacks,
  },
  async open(setup) {
    const { kernel, key, ...options } = await connect(setup);
    const client = CLIENTS[api]({ stream: true, ...options });
    function send({ system, tools, earlier, message }) {
      const history = [...earlier, { message }].flatMap(({ message, steps = [] }) => [client.user(message), ...steps]);
      return playTurn(client, { system, history, tools });
    }
    return { kernel, key, send, close: () => kernel.close() };
  },
});

async function atEndpoint({ stateDir, config }) {
  const app = await serve(config, { stateDir });
  return { kernel: app.kernel, key: app.keyOf(), origin: `${app.url}/sessions/s`, apiKey: TOKEN, model: 'double/test' };
}

async function atProxy({ stateDir, config, server, contextWindow }) {
  const { kernel, origin } = await startProxy(server.baseUrl, { stateDir, config, contextWindow });
  const { key } = kernel.use('ownLoop').session(`proxy-${hashOf('proxy', ['key']).slice(0, 16)}-s`);
  return { kernel, key, origin, apiKey: 'key', model: 'test', headers: { 'x-threadkeep-session': 's' } };
}

const DRIVERS = {
  'the endpoint, for Responses': throughSdk('openai-responses', {}, atEndpoint),
  'the endpoint, for Messages': throughSdk('anthropic-messages', {}, atEndpoint),
  'the proxy, for Responses': throughSdk('openai-responses', {}, atProxy),
  'the proxy, for Messages': throughSdk('anthropic-messages', {}, atProxy),
  'our own turn': ownTurn,
  'the AI SDK': aiSdk('full'),
  'the AI SDK, with new messages alone': aiSdk('new'),
  'the Agents SDK': agentsSdk,
  'the endpoint': endpoint('full'),
  'the endpoint, with new messages alone': endpoint('new'),
};

for (const [name, driver] of Object.entries(DRIVERS)) describe(name, () => loopSuite(test, driver));
