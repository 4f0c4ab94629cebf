// Each library, set up with the same model, tools, threshold and kept tail. `start` returns how to send a message.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { CLIFF, cliffProxy, threadkeepProxy } from '../proxies.js';
import { BYTES_PER_TOKEN } from './workloads.js';

const INSTRUCTIONS = 'You are a helpful assistant.';
const MAX_STEPS = 1000;
const LANGCHAIN = ['langchain@1.6.7', '@langchain/openai@1.8.5', '@langchain/langgraph@1.7.5'];
export const MASTRA = ['@mastra/core@1.85.0', '@mastra/memory@1.41.2', '@mastra/libsql@1.31.1'];

async function threadkeep({ baseUrl, sizes, dir, tools, clock }, settings) {
  const { createKernel, defaultPlugins } = await import('@threadkeep/library');
  const compaction = { reserveTokens: sizes.window - sizes.threshold, keepRecentTokens: sizes.keptTail, ...settings };
  const config = {
    models: { providers: { double: { baseUrl, models: [{ id: 'test', contextWindow: sizes.window }] } } },
    agents: { defaults: { model: 'double/test', compaction } },
  };
  const own = { name: 'tools', setup: (api) => tools.forEach((tool) => api.registerTool(tool)) };
  const kernel = await createKernel({ plugins: [...defaultPlugins, own], config, stateDir: dir, clock });
  return async (text) => {
    const { error } = await kernel.handle({ text });
    if (error) throw error;
  };
}

async function underAiSdk({ baseUrl, sizes, dir, tools, clock }) {
  const { openThreadkeep } = await import('@threadkeep/library');
  const { withThreadkeep } = await import('@threadkeep/library/ai-sdk');
  const { createOpenAICompatible } = await import('@ai-sdk/openai-compatible');
  const { generateText, jsonSchema, stepCountIs } = await import('ai');
  const compaction = { reserveTokens: sizes.window - sizes.threshold, keepRecentTokens: sizes.keptTail };
  const keep = await openThreadkeep({ stateDir: dir, config: { agents: { defaults: { compaction } } }, clock });
  const own = tools.map(({ name, description, parameters, run }) => [
    name,
    { description, inputSchema: jsonSchema(parameters), execute: run },
  ]);
  const given = createOpenAICompatible({ name: 'double', baseURL: baseUrl })('test');
  const model = withThreadkeep(given, keep.session('bill'), { contextWindow: sizes.window });
  const options = { model, system: INSTRUCTIONS, tools: Object.fromEntries(own), stopWhen: stepCountIs(MAX_STEPS) };
  const messages = [];
  return async (content) => {
    messages.push({ role: 'user', content });
    messages.push(...(await generateText({ ...options, messages })).response.messages);
  };
}

/** A client that sends its whole history, and compacts nothing. */
async function plainClient(baseURL, tools) {
  const { default: OpenAI } = await import('openai');
  const { completions } = new OpenAI({ baseURL, apiKey: 'none', maxRetries: 0 }).chat;
  const offered = tools.map(({ run: _run, ...tool }) => ({ type: 'function', function: tool }));
  const messages = [{ role: 'system', content: INSTRUCTIONS }];
  return async (content) => {
    messages.push({ role: 'user', content });
    for (;;) {
      const { choices } = await completions.create({
        model: 'test',
        messages,
        ...(tools.length > 0 && { tools: offered }),
      });
      const [{ message }] = choices;
      messages.push(message);
      if (!message.tool_calls) return;
      const run = ({ function: call }) => tools.find(({ name }) => name === call.name).run();
      const results = await Promise.all(message.tool_calls.map(run));
      messages.push(
        ...results.map((result, at) => ({ role: 'tool', tool_call_id: message.tool_calls[at].id, content: result })),
      );
    }
  };
}

const cliff = (threshold) => ({
  start: async ({ baseUrl, tools, command }) => plainClient(await cliffProxy(command, baseUrl, threshold), tools),
  command: [CLIFF, 'cliff'],
});

async function pi({ baseUrl, sizes, dir, tools, load }) {
  const sdk = await load('@earendil-works/pi-coding-agent');
  const modelsPath = join(dir, 'models.json');
  const models = [{ id: 'test', contextWindow: sizes.window }];
  const double = { baseUrl, api: 'openai-completions', apiKey: 'none', models };
  writeFileSync(modelsPath, JSON.stringify({ providers: { double } }));
  const modelRuntime = await sdk.ModelRuntime.create({ authPath: join(dir, 'auth.json'), modelsPath });
  const compaction = { enabled: true, reserveTokens: sizes.window - sizes.threshold, keepRecentTokens: sizes.keptTail };
  const { session } = await sdk.createAgentSession({
    cwd: dir,
    agentDir: dir,
    modelRuntime,
    model: modelRuntime.getModel('double', 'test'),
    tools: tools.map(({ name }) => name),
    customTools: tools.map(({ run, ...tool }) => ({
      ...tool,
      label: tool.name,
      execute: async () => ({ content: [{ type: 'text', text: await run() }], details: {} }),
    })),
    sessionManager: sdk.SessionManager.create(dir, join(dir, 'sessions')),
    settingsManager: sdk.SettingsManager.inMemory({ compaction }),
  });
  return (text) => session.prompt(text);
}

async function langchain({ baseUrl, sizes, tools, load }, { clearsTools, ...settings }) {
  const { ClearToolUsesEdit, contextEditingMiddleware, createAgent, summarizationMiddleware, tool } =
    await load('langchain');
  const { ChatOpenAI } = await load('@langchain/openai');
  const { MemorySaver } = await load('@langchain/langgraph');
  const model = new ChatOpenAI({ model: 'test', apiKey: 'none', configuration: { baseURL: baseUrl } });
  // It counts four characters as a token.
  const inItsTokens = (tokens) => ({ tokens: (tokens * BYTES_PER_TOKEN) / 4 });
  const summaries = summarizationMiddleware({
    model,
    trigger: inItsTokens(sizes.threshold),
    keep: inItsTokens(sizes.keptTail),
    ...settings,
  });
  const agent = createAgent({
    model,
    systemPrompt: INSTRUCTIONS,
    tools: tools.map(({ name, description, parameters, run }) => tool(run, { name, description, schema: parameters })),
    middleware: clearsTools ? [contextEditingMiddleware({ edits: [new ClearToolUsesEdit()] }), summaries] : [summaries],
    checkpointer: new MemorySaver(),
  });
  const options = { configurable: { thread_id: 'bill' }, recursionLimit: MAX_STEPS };
  return (content) => agent.invoke({ messages: [{ role: 'user', content }] }, options);
}

async function mastra({ baseUrl, sizes, dir, tools, load }, { isAsShipped } = {}) {
  const { Agent } = await load('@mastra/core/agent');
  const { createTool } = await load('@mastra/core/tools');
  const { Memory } = await load('@mastra/memory');
  const { LibSQLStore } = await load('@mastra/libsql');
  const model = { id: 'double/test', url: baseUrl, apiKey: 'none' };
  const observation = isAsShipped ? undefined : { messageTokens: sizes.threshold, bufferActivation: sizes.keptTail };
  const memory = new Memory({
    storage: new LibSQLStore({ id: 'bill', url: `file:${join(dir, 'memory.db')}` }),
    options: { observationalMemory: { model, observation } },
  });
  const own = tools.map(({ name, description, parameters, run }) => [
    name,
    createTool({ id: name, description, inputSchema: parameters, execute: run }),
  ]);
  const agent = new Agent({
    id: 'bill',
    name: 'bill',
    instructions: INSTRUCTIONS,
    model,
    memory,
    tools: Object.fromEntries(own),
  });
  return (text) => agent.generate(text, { memory: { thread: 'bill', resource: 'user' }, maxSteps: MAX_STEPS });
}

export const LIBRARIES = {
  threadkeep: { start: (options) => threadkeep(options, {}) },
  'threadkeep-no-flush': { start: (options) => threadkeep(options, { memoryFlush: { enabled: false } }) },
  'threadkeep-masking': { start: (options) => threadkeep(options, { provider: 'masking' }) },
  'threadkeep-observations': { start: (options) => threadkeep(options, { provider: 'observations' }) },
  'threadkeep-ai-sdk': { start: underAiSdk },
  'threadkeep-proxy': {
    start: async ({ baseUrl, sizes, tools }) => plainClient(await threadkeepProxy(baseUrl, sizes.window), tools),
  },
  cliff: cliff(),
  ...Object.fromEntries([100, 64, 45, 32].map((thousands) => [`cliff-${thousands}`, cliff(thousands * 1000)])),
  pi: { start: pi, packages: ['@earendil-works/pi-coding-agent@1.11.0'] },
  langchain: {
    start: (options) => langchain(options, { trimTokensToSummarize: options.sizes.window - 4000 }),
    packages: LANGCHAIN,
  },
  'langchain-clearing': {
    start: (options) => langchain(options, { trimTokensToSummarize: options.sizes.window - 4000, clearsTools: true }),
    packages: LANGCHAIN,
  },
  // Its summariser is given only the last 4,000 tokens of what leaves, so its bill is for less work.
  'langchain-default': { start: (options) => langchain(options, {}), packages: LANGCHAIN, dropsUnread: true },
  mastra: { start: mastra, packages: MASTRA },
  'mastra-default': { start: (options) => mastra(options, { isAsShipped: true }), packages: MASTRA },
};
