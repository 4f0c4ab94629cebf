import { Agent, MemorySession, OpenAIProvider, Runner, setTracingDisabled, tool } from '@openai/agents';
import { AgentsSession, withThreadkeep } from '@threadkeep/library/openai-agents';
import OpenAI from 'openai';
import { open, provider } from './support.js';

setTracingDisabled(true);

/** A strict double, the SDK's own provider for it, and the settings that it needs. */
export async function agentsProvider({ api = 'openai-responses', ...options } = {}) {
  const served = await provider({ api, ...options });
  const useResponses = api === 'openai-responses';
  const client = { baseURL: served.server.baseUrl, apiKey: 'test', maxRetries: 0 };
  const openAIClient = new OpenAI(client);
  const modelSettings = useResponses
    ? { store: false, providerData: { include: ['reasoning.encrypted_content'] } }
    : {};
  return { ...served, models: new OpenAIProvider({ openAIClient, useResponses }), modelSettings };
}

export const user = (content) => ({ type: 'message', role: 'user', content });
export const said = (text) => ({
  type: 'message',
  role: 'assistant',
  status: 'completed',
  content: [{ type: 'output_text', text }],
});
export const calling = (name, args) => ({ toolCalls: [{ name, arguments: args }] });
export const NO_ARGUMENTS = { type: 'object', properties: {}, required: [], additionalProperties: false };
/** As the SDK's own filter of this name does. */
export const removeAllTools = ({ inputHistory }) => ({
  inputHistory: typeof inputHistory === 'string' ? inputHistory : inputHistory.filter(({ role }) => role),
  preHandoffItems: [],
  newItems: [],
});
export const fetching = (execute, rest) =>
  tool({ name: 'fetch', description: 'Fetches', parameters: NO_ARGUMENTS, execute, ...rest });
export const agentWith = (options) =>
  new Agent({ name: 'Assistant', model: 'test', instructions: 'Be brief.', ...options });
export const kinds = async (session) => (await session.getItems()).map((item) => item.role ?? item.type);
export const fetchOnce = ({ messages }) =>
  messages.at(-1).role === 'user' ? { thinking: 'hm', ...calling('fetch') } : 'ok';

/** An app on a session. With a `MemorySession` it has nothing of Threadkeep. */
export function appOn({ models, modelSettings }, session, { stream = false, contextWindow } = {}) {
  const modelProvider = session instanceof MemorySession ? models : withThreadkeep(models, session, { contextWindow });
  const runner = new Runner({ modelProvider, modelSettings, tracingDisabled: true });
  return async (agent, input, options) => {
    const result = await runner.run(agent, input, { session, stream, ...options });
    const events = [];
    if (stream) for await (const event of result) events.push(event.data ?? event.name);
    await result.completed;
    return Object.assign(result, { events });
  };
}

export async function start(options = {}, { plugins, ...how } = {}) {
  const [served, app] = [await agentsProvider(options), await open({ plugins })];
  const session = new AgentsSession(app.keep.session('s'));
  return { ...served, ...app, session, ask: appOn(served, session, { contextWindow: options.contextWindow, ...how }) };
}
