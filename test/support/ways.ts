// One conversation with tools, by each way in which Threadkeep is used. Each talks to a strict double.
import { createOpenAICompatible } from '@ai-sdk/openai-compatible';
import { Agent, OpenAIProvider, Runner, setTracingDisabled, tool as agentsTool } from '@openai/agents';
import { recallTools as aiRecall, withThreadkeep as wrapAiSdk } from '@threadkeep/library/ai-sdk';
import {
  AgentsSession,
  recallTools as agentsRecall,
  withThreadkeep as wrapAgents,
} from '@threadkeep/library/openai-agents';
import { generateText, jsonSchema, stepCountIs, streamText } from 'ai';
import OpenAI from 'openai';
import { serve, step } from '../serving/endpoint-support.js';
import { open } from '../agent/own-loop/support.js';
import { configFor, modelServer } from './cli.js';
import { boot, isSummaryRequest, MAIN, plugin } from './kernel.js';
import { isFlushRequest } from './summaries.js';

setTracingDisabled(true);

const ANY_ARGUMENTS = { type: 'object', properties: {}, required: [], additionalProperties: true };
const MAX_STEPS = 60;

async function ownTurn({ config, plugins, tools }) {
  const offered = plugin('tools', (api) => {
    for (const [name, run] of Object.entries(tools))
      api.registerTool({ name, description: name, parameters: ANY_ARGUMENTS, run });
  });
  const app = await boot({ script: null, storage: null, without: [], config, extra: [offered, ...plugins] });
  async function say(text, message) {
    const { replies, error } = await app.send(text, message);
    if (error) throw error;
    return replies.at(-1);
  }
  return {
    kernel: app.kernel,
    stateDir: app.stateDir,
    key: MAIN,
    say,
    erase: () => app.call('sessions.erase', { key: MAIN }),
  };
}

async function library({ config, plugins }) {
  const { keep, stateDir } = await open({ config, plugins });
  const session = keep.session('s');
  return { kernel: keep.kernel, stateDir, key: session.key, session, erase: () => session.erase() };
}

const aiSdk = (history, isStreamed) => async (options) => {
  const { server, contextWindow } = options;
  const app = await library(options);
  const real = createOpenAICompatible({ name: 'double', baseURL: server.baseUrl, includeUsage: true })('test');
  const model = wrapAiSdk(real, app.session, { contextWindow, history });
  const tools = options.hasRecallTools ? aiRecall(app.session) : {};
  for (const [name, execute] of Object.entries(options.tools))
    tools[name] = { inputSchema: jsonSchema(ANY_ARGUMENTS), execute };
  let earlier = [];
  async function say(text) {
    const messages = [...earlier, { role: 'user', content: text }];
    const kept = earlier;
    const onError = ({ error }) => (failure ??= error);
    let failure;
    const result = await (isStreamed ? streamText : generateText)({
      model,
      messages,
      tools,
      stopWhen: stepCountIs(MAX_STEPS),
      onError,
    });
    const [answer, response] = await Promise.all([result.text, result.responseMessages ?? result.response]).catch(
      (error) => {
        throw failure ?? error;
      },
    );
    if (failure) throw failure;
    if (history === 'full' && kept === earlier) earlier = [...messages, ...(response.messages ?? response)];
    return answer;
  }
  // An app that erases a conversation drops its own copy too.
  const edit = (from, to) => void (earlier = JSON.parse(JSON.stringify(earlier).replace(from, to)));
  return { ...app, say, edit, erase: () => ((earlier = []), app.erase()) };
};

const agentsSdk = (stream) => async (options) => {
  const { server, contextWindow } = options;
  const app = await library(options);
  const session = new AgentsSession(app.session);
  const openAIClient = new OpenAI({ baseURL: server.baseUrl, apiKey: 'test', maxRetries: 0 });
  const modelProvider = wrapAgents(new OpenAIProvider({ openAIClient, useResponses: false }), session, {
    contextWindow,
  });
  const tools = Object.entries(options.tools).map(([name, execute]) =>
    agentsTool({ name, description: name, parameters: ANY_ARGUMENTS, strict: false, execute }),
  );
  const agent = new Agent({
    name: 'Assistant',
    model: 'test',
    tools: [...tools, ...(options.hasRecallTools ? agentsRecall(session) : [])],
  });
  async function say(text) {
    const result = await new Runner({ modelProvider }).run(agent, text, { session, stream, maxTurns: MAX_STEPS });
    if (stream) for await (const _ of result);
    await result.completed;
    return result.finalOutput;
  }
  return { ...app, say };
};

const endpoint =
  (stream) =>
  async ({ config, plugins, tools }) => {
    const app = await serve(config, { extra: plugins });
    const offered = Object.keys(tools).map((name) => ({
      type: 'function',
      function: { name, parameters: ANY_ARGUMENTS },
    }));
    const client = app.openai('s', { maxRetries: 1 });
    let earlier = [];
    async function say(text) {
      const kept = earlier;
      const messages = [...earlier, { role: 'user', content: text }];
      for (;;) {
        const answer = await step(client, {
          model: 'double/test',
          messages,
          stream,
          ...(offered.length > 0 && { tools: offered }),
        });
        messages.push(answer);
        if (!answer.tool_calls) break;
        for (const { id, function: call } of answer.tool_calls)
          messages.push({
            role: 'tool',
            tool_call_id: id,
            content: await tools[call.name](JSON.parse(call.arguments)),
          });
      }
      if (kept === earlier) earlier = messages;
      return messages.at(-1).content;
    }
    const key = app.keyOf();
    return {
      kernel: app.kernel,
      stateDir: app.stateDir,
      key,
      say,
      erase: () => ((earlier = []), app.call('sessions.erase', { key })),
    };
  };

const WAYS = {
  'our own turn': ownTurn,
  'the AI SDK': aiSdk('full', false),
  'the AI SDK, streaming new messages': aiSdk('new', true),
  'the Agents SDK': agentsSdk(false),
  'the Agents SDK, streaming': agentsSdk(true),
  'the endpoint': endpoint(false),
  'the endpoint, streaming': endpoint(true),
};

export const ALL_WAYS = Object.keys(WAYS);
export const CALLERS_LOOPS = ALL_WAYS.slice(1);

/**
 * Starts a conversation. `answer` is the model, and `tools` are functions by name. The double counts one token
 * for each of `words`, and `summarise` answers requests for a summary.
 */
export async function converse(
  way,
  {
    answer,
    summarise,
    contextWindow = 200_000,
    compaction = {},
    entries,
    mcp,
    plugins = [],
    tools = {},
    hasRecallTools = true,
    ...double
  },
) {
  const server = await modelServer({
    contextWindow,
    countTokens: (text) => Math.ceil(text.length / 5),
    respond: (request) =>
      isSummaryRequest(request) ? summarise(request) : isFlushRequest(request) ? 'NO_REPLY' : answer(request),
    ...double,
  });
  const config = configFor(server, {
    ...(mcp && { mcp }),
    agents: { defaults: { compaction } },
    plugins: { entries: { models: { config: { retries: 0 } }, ...entries } },
  });
  const app = await WAYS[way]({ server, config, contextWindow, plugins, tools, hasRecallTools });
  const compactions = async () => (await app.kernel.read(app.key)).row?.compactionCount ?? 0;
  return { ...app, server, compactions };
}
