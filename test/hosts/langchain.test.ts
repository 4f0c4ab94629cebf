import { threadkeepMiddleware } from '@threadkeep/library/langchain';
import { z } from '@threadkeep/sdk';
import { loopSuite } from '@threadkeep/testkit';
import { describe, expect, test } from 'vitest';
import { open, provider } from '../agent/own-loop/support.js';
import { calling } from '../context/working-set/support.js';
import { isSummaryRequest, words } from '../support/kernel.js';
import { ANY, hosts, hostTests, load } from './support.js';

const NAMES = [
  'langchain',
  '@langchain/core/runnables',
  '@langchain/langgraph',
  '@langchain/openai',
  '@langchain/anthropic',
];
const {
  AIMessage,
  ChatAnthropic,
  ChatOpenAI,
  createAgent,
  createMiddleware,
  HumanMessage,
  initChatModel,
  MemorySaver,
  RunnableBinding,
  tool,
  toolStrategy,
} = Object.assign({}, ...(hosts ? await Promise.all(NAMES.map(load)) : []));
const THREAD = { configurable: { thread_id: 's' }, recursionLimit: 200 };

function modelFor({ baseUrl, providerConfig: { api } }) {
  const common = { model: 'test', apiKey: 'test', maxRetries: 0, maxTokens: 1000 };
  if (api === 'anthropic-messages') return new ChatAnthropic({ ...common, anthropicApiUrl: baseUrl, streaming: true });
  const responses = api === 'openai-responses' && {
    useResponsesApi: true,
    zdrEnabled: true,
    streaming: true,
    promptCacheKey: 's',
  };
  return new ChatOpenAI({ ...common, ...responses, configuration: { baseURL: baseUrl } });
}

function humanMessage({ text, image, document, link, isCacheMarked }) {
  const content = [
    (image || link) && { type: 'image_url', image_url: { url: link ?? `data:image/png;base64,${image}` } },
    document && {
      type: 'file',
      source_type: 'base64',
      data: document,
      mime_type: 'application/pdf',
      metadata: { filename: 'a.pdf' },
    },
    { type: 'text', text, ...(isCacheMarked && { cache_control: { type: 'ephemeral' } }) },
  ];
  return new HumanMessage({ content: content.filter(Boolean) });
}

/** With a checkpointer LangChain keeps the history, and streams. Without one the app passes it, and is answered whole. */
function driver({ apis, checkpointers, lacks }) {
  return {
    apis,
    lacks: { reasoningContent: 'ChatOpenAI does not send that field back.', ...lacks },
    async open({ stateDir, config, server, contextWindow, plugins }) {
      const { keep } = await open({ stateDir, config, plugins });
      if (checkpointers && !checkpointers.has(stateDir)) checkpointers.set(stateDir, new MemorySaver());
      const middleware = [threadkeepMiddleware(keep, { contextWindow })];
      let saved;
      async function send({ system, tools, earlier, message, isSideCall }) {
        const checkpointer = isSideCall ? undefined : checkpointers?.get(stateDir);
        const offered = Object.entries(tools).map(([name, run]) => tool(run, { name, description: name, schema: ANY }));
        if (server.providerConfig.api === 'anthropic-messages')
          offered.push({ type: 'code_execution_20250825', name: 'code_execution' });
        const agent = createAgent({
          model: modelFor(server),
          systemPrompt: system,
          tools: offered,
          middleware,
          checkpointer,
        });
        const turns = [...(checkpointer ? [] : earlier), { message }];
        const input = { messages: turns.flatMap(({ message, steps = [] }) => [humanMessage(message), ...steps]) };
        const streamMode = checkpointers ? ['messages', 'values'] : ['values'];
        let [messages, streamed] = [[], ''];
        for await (const [mode, data] of await agent.stream(input, { ...THREAD, streamMode })) {
          if (mode === 'values') messages = data.messages;
          else if (data[0].type === 'ai') streamed += data[0].text;
        }
        if (checkpointer)
          saved = async () => (await agent.graph.getState(THREAD)).values.messages.map(({ text }) => text);
        const steps = messages.slice(messages.findLastIndex(({ type }) => type === 'human') + 1);
        return { text: messages.at(-1).text, steps, streamed };
      }
      return { kernel: keep.kernel, key: keep.session('s').key, send, saved: () => saved(), close: () => keep.close() };
    },
  };
}

const apis = ['openai-completions', 'anthropic-messages'];
const checkpointed = driver({
  apis,
  checkpointers: new Map(),
  lacks: { edits: 'The other driver passes its own history.', cacheMarks: 'The other driver moves its marks.' },
});

describe.skipIf(!hosts)('LangChain, given the whole history', () => loopSuite(test, driver({ apis })));

describe.skipIf(!hosts)('LangChain, on the Responses API', () => {
  const providerTools = 'ChatOpenAI keeps their results outside the message’s content.';
  const cacheMarks = 'The API has none.';
  loopSuite(test, driver({ apis: ['openai-responses'], lacks: { providerTools, cacheMarks } }));
});

describe.skipIf(!hosts)('LangChain, with a checkpointer', () => {
  loopSuite(test, checkpointed);
  hostTests(checkpointed);
});

describe.skipIf(!hosts)('the LangChain middleware', () => {
  async function agentWith(options, script) {
    const [{ keep, stored }, { server }] = [await open(), await provider(script)];
    const middleware = [threadkeepMiddleware(keep, { contextWindow: 16_000 })];
    const agent = createAgent({ model: modelFor(server), middleware, checkpointer: new MemorySaver(), ...options });
    return { agent, keep, stored, server };
  }

  test('changes nothing in a short conversation but to offer the recall tools', async () => {
    const tools = [tool(() => '', { name: 'look', description: 'Looks.', schema: z.object({ path: z.string() }) })];
    const { agent, server } = await agentWith({ tools, systemPrompt: 'Be brief.' });
    const input = () => ({ messages: [new HumanMessage('Hi'), new AIMessage('Yes?'), new HumanMessage('Look.')] });
    await agent.invoke(input(), THREAD);
    await createAgent({ model: modelFor(server), tools, systemPrompt: 'Be brief.' }).invoke(input());
    const [ours, plain] = server.requests;
    expect(ours.tools.toSorted()).toEqual(['look', 'recall_read', 'recall_search']);
    expect({ ...ours.body, tools: ours.body.tools.slice(0, 1) }).toEqual(plain.body);
  });

  test('takes a model by its name, and one that was given a config', async () => {
    const [{ keep, stored }, { server }] = [await open(), await provider()];
    const named = await initChatModel('openai:test', { apiKey: 'test', configuration: { baseURL: server.baseUrl } });
    const bound = new RunnableBinding({ bound: modelFor(server), config: { tags: ['mine'] }, kwargs: {} });
    for (const [id, model] of Object.entries({ named, bound })) {
      const agent = createAgent({ model, middleware: [threadkeepMiddleware(keep)] });
      await agent.invoke({ messages: ['Hi'] }, { configurable: { thread_id: id } });
      expect(await stored(id)).toMatchObject([{ role: 'user' }, { provider: 'openai', model: 'test' }]);
    }
  });

  test('keeps each thread in its own session, and refuses a run without one', async () => {
    const { agent, stored } = await agentWith({ checkpointer: undefined });
    for (const id of ['a', 'b']) await agent.invoke({ messages: [`I am ${id}`] }, { configurable: { thread_id: id } });
    expect(await stored('b')).toMatchObject([{ content: [{ text: 'I am b' }] }, { content: [{ text: 'ok' }] }]);
    await expect(agent.invoke({ messages: ['Hi'] })).rejects.toThrow(/thread_id/);
  });

  test('goes on without thinking in a round of tool calls whose thinking had to be removed', async () => {
    let steps = 0;
    const answer = () => ({ thinking: 'Hm.', ...(++steps < 16 ? calling('look', { steps }) : { text: 'Done.' }) });
    const { server } = await provider({ api: 'anthropic-messages', contextWindow: 16_000, answer });
    const thinking = { type: 'enabled', budget_tokens: 1024 };
    const common = { model: 'test', apiKey: 'test', maxRetries: 0, anthropicApiUrl: server.baseUrl };
    const model = new ChatAnthropic({ ...common, maxTokens: 2000, thinking });
    const tools = [tool((args) => words(1500, `file-${args.steps}`), { name: 'look', description: '', schema: ANY })];
    const { agent } = await agentWith({ model, tools });
    expect((await agent.invoke({ messages: ['Read them.'] }, THREAD)).messages.at(-1).text).toBe('Done.');
    await agent.invoke({ messages: ['Thanks.'] }, THREAD);
    expect(server.requests.at(-1).body.thinking).toEqual(thinking);
  });

  test('tells the model of a mistyped id, also beside middleware that wraps tools', async () => {
    const answer = ({ messages }) => (messages.length === 1 ? calling('recall_read', { id: 'nope' }) : 'Sorry.');
    const [{ keep }, { server }] = [await open(), await provider({ answer })];
    const wrapping = createMiddleware({ name: 'wrapping', wrapToolCall: (request, handler) => handler(request) });
    const tools = [tool(() => '', { name: 'look', description: '', schema: ANY })];
    const agent = createAgent({ model: modelFor(server), tools, middleware: [wrapping, threadkeepMiddleware(keep)] });
    const { messages } = await agent.invoke({ messages: ['Hi'] }, THREAD);
    expect(messages.slice(-2).map(({ text }) => text)).toEqual([expect.stringMatching(/no such message/), 'Sorry.']);
  });

  test('offers a sub-agent on its parent’s thread no way into the parent’s conversation', async () => {
    const answer = ({ messages }) => (messages.at(-1).text === 'Delegate.' ? calling('task', {}) : 'ok');
    const [{ keep }, { server }] = [await open(), await provider({ answer })];
    const agentFor = (systemPrompt, name, run) => {
      const tools = [tool(run, { name, description: '', schema: ANY })];
      return createAgent({ model: modelFor(server), systemPrompt, tools, middleware: [threadkeepMiddleware(keep)] });
    };
    const researcher = agentFor('Research.', 'look', () => '');
    const research = async () => (await researcher.invoke({ messages: ['Find it.'] })).messages.at(-1).text;
    await agentFor('You lead a team.', 'task', research).invoke({ messages: ['Delegate.'] }, THREAD);
    expect(server.requests.map(({ tools }) => tools.includes('recall_search'))).toEqual([true, false, true]);
  });

  test('gives structured answers through compactions, and forces no tool on a summary', async () => {
    const responseFormat = toolStrategy({ title: 'verdict', type: 'object', properties: { fare: { type: 'number' } } });
    const answer = ({ tools }) => ({ toolCalls: [{ name: tools.at(-1), arguments: { fare: 5 } }] });
    const { agent, keep, server } = await agentWith({ responseFormat }, { answer });
    for (let turn = 0; turn < 8; turn++) {
      const { structuredResponse } = await agent.invoke({ messages: [words(2000, `${turn}`)] }, THREAD);
      expect(structuredResponse).toEqual({ fare: 5 });
      await keep.kernel.idle();
    }
    const choices = server.requests.filter(isSummaryRequest).map(({ body }) => body.tool_choice);
    expect(new Set(choices)).toEqual(new Set(['auto']));
    expect(server.rejections).toEqual([]);
  });
});
