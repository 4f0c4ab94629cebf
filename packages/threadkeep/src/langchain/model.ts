// The agent's model is wrapped, and its handler is called once. Only the model sees the whole request, with the tools for
// structured output. And the handler is no way to call for housekeeping: it streams to the user, and saves its last answer.
import { countCacheMarks, reportIn } from '@threadkeep/formats';
import {
  answerOf,
  type LangChainAnswer,
  langChainFormat,
  type LangChainMessage,
  plainMessage,
} from '@threadkeep/formats/langchain';
import {
  defineTool,
  type LoopSession,
  messageOf,
  type ModelInfo,
  type ModelRequest,
  type NativeRequest,
  type StandardSchema,
  type ToolSpec,
} from '@threadkeep/sdk';
import { fieldsOf, isObject, stringOf } from '@threadkeep/util';
import { DEFAULT_CONTEXT_WINDOW, untilAccepted } from '../adapters.js';
import type { ThreadkeepMiddlewareOptions } from './middleware.js';
import { isRecallTool } from './tools.js';

type Settings = Record<string, unknown>;

interface RunConfig {
  signal?: AbortSignal;
  callbacks?: { handlers?: { lc_prefer_streaming?: boolean }[] } | [];
  tags?: string[];
}

interface Chunk extends LangChainAnswer {
  concat(next: Chunk): Chunk;
}

/** The parts of LangChain's chat model that the adapter uses. */
export interface ChatModel {
  invoke(messages: readonly LangChainMessage[], config: RunConfig): Promise<LangChainAnswer>;
  stream(messages: readonly LangChainMessage[], config: RunConfig): Promise<AsyncIterable<Chunk>>;
  bindTools(tools: unknown[], settings: Settings): ChatModel;
  getLsParams?(options: object): { ls_provider?: string; ls_model_name?: string; ls_max_tokens?: number };
  /** Of a model that was given by its name. */
  _getModelInstance?(config: RunConfig): Promise<ChatModel>;
  /** Of a model that was given a config. */
  bound?: ChatModel;
  profile?: { maxInputTokens?: number };
  useResponsesApi?: boolean;
  thinking?: { type?: string };
}

/** One call as the agent makes it. */
interface AgentCall {
  model: ChatModel;
  /** The model itself, where `model` stands for one that was given by its name. */
  actual: ChatModel;
  tools: unknown[];
  settings: Settings;
  messages: readonly LangChainMessage[];
  config: RunConfig;
}

/** The same object, with other members. Middleware that runs after ours may ask the model what it is. */
function overriding(model: ChatModel, members: Partial<ChatModel>): ChatModel {
  return new Proxy(model, {
    get(target, key) {
      if (Object.hasOwn(members, key)) return Reflect.get(members, key);
      const member: unknown = Reflect.get(target, key);
      return typeof member === 'function' && key !== 'constructor' ? member.bind(target) : member;
    },
  });
}

function infoOf(model: ChatModel, contextWindow: number | undefined): ModelInfo {
  const { ls_provider: named = 'langchain', ls_model_name: id = 'model' } = model.getLsParams?.({}) ?? {};
  const provider = named.startsWith('google') ? 'google' : named;
  const apis: Record<string, string> = {
    anthropic: 'anthropic-messages',
    google: 'google-generative-ai',
    openai: model.useResponsesApi ? 'openai-responses' : 'openai-completions',
  };
  const window = contextWindow ?? model.profile?.maxInputTokens ?? DEFAULT_CONTEXT_WINDOW;
  return { provider, id, api: apis[provider] ?? 'openai-completions', contextWindow: window };
}

/** The tool is only counted, so one whose schema cannot describe itself counts by its name and description. */
function specOf(tool: unknown): ToolSpec {
  const fields = { ...fieldsOf(tool), ...fieldsOf(fieldsOf(tool).function) };
  const named = { name: stringOf(fields.name ?? fields.type), description: stringOf(fields.description) };
  const schema = fields.schema ?? fields.parameters ?? fields.input_schema;
  if (!('~standard' in Object(schema))) return { ...named, parameters: fieldsOf(schema) };
  try {
    const { parameters } = defineTool({ ...named, parameters: schema as StandardSchema, run: () => '' });
    return { ...named, parameters };
  } catch {
    return { ...named, parameters: {} };
  }
}

const isToolForced = ({ tool_choice: choice }: Settings): boolean =>
  choice !== undefined && choice !== 'auto' && choice !== 'none';

const isProviderTool = (tool: unknown): boolean => isObject(tool) && !tool.lc_runnable && tool.type !== 'function';

const thinks = ({ thinking }: ChatModel): boolean => ['enabled', 'adaptive'].includes(thinking?.type ?? '');

/** A round of tool calls whose thinking was removed must go on without any. ChatAnthropic takes no such setting for one call. */
function modelFor({ model, actual }: AgentCall, { thinkingLevel }: ModelRequest): ChatModel {
  if (thinkingLevel || !thinks(actual)) return model;
  return Object.create(actual, { thinking: { value: { type: 'disabled' } } }) as ChatModel;
}

/** The agent's tools and settings, less those that would bend a summary into the shape of its own answers. */
function housekeepingModel(agentCall: AgentCall, { extendsLast, request }: NativeRequest<LangChainMessage>): ChatModel {
  const { model, tools, settings } = agentCall;
  if (!extendsLast) return model;
  const {
    response_format: _format,
    outputConfig: _output,
    responseSchema: _schema,
    ls_structured_output_format: _traced,
    stop: _stop,
    ...kept
  } = settings;
  // A provider would run its own tools, such as a web search, without our seeing it.
  const choice = tools.some(isProviderTool) ? 'none' : isToolForced(settings) ? 'auto' : settings.tool_choice;
  return modelFor(agentCall, request).bindTools(tools, { ...kept, tool_choice: choice });
}

/** Calls the model in the way that the agent does, which is known to work. */
async function complete(agentCall: AgentCall, chore: NativeRequest<LangChainMessage>): Promise<LangChainAnswer> {
  const { messages, signal = new AbortController().signal } = chore;
  const model = housekeepingModel(agentCall, chore);
  // What is left out here is taken from the run under way, with its stream and its signal.
  const config: RunConfig = { callbacks: [], tags: ['nostream'], signal };
  const { callbacks = [] } = agentCall.config;
  const handlers = Array.isArray(callbacks) ? [] : (callbacks.handlers ?? []);
  if (!handlers.some((handler) => handler.lc_prefer_streaming)) return model.invoke(messages, config);
  let answer: Chunk | undefined;
  for await (const chunk of await model.stream(messages, config)) answer = answer?.concat(chunk) ?? chunk;
  return answer ?? { type: 'ai', content: '' };
}

async function invoke(
  asked: Omit<AgentCall, 'actual'>,
  session: LoopSession,
  { contextWindow, isAside }: ThreadkeepMiddlewareOptions,
): Promise<LangChainAnswer> {
  const { model, tools, settings, messages, config } = asked;
  const actual = (await model._getModelInstance?.(config)) ?? model;
  const agentCall = { ...asked, actual };
  const given = messages.map(plainMessage);
  const originals = new Map(given.map((plain, index) => [plain, messages[index]]));
  const asGiven = (plain: readonly LangChainMessage[]): LangChainMessage[] =>
    plain.map((message) => originals.get(message) ?? message);
  const call = await session.begin({
    format: langChainFormat,
    messages: given,
    model: infoOf(actual, contextWindow),
    tools: tools.map(specOf),
    maxOutputTokens: actual.getLsParams?.({}).ls_max_tokens,
    isStructured: settings.response_format !== undefined || isToolForced(settings),
    thinkingLevel: thinks(actual) ? 'on' : undefined,
    cacheMarks: countCacheMarks([settings]),
    isAside,
    signal: config.signal,
    complete: async (request) =>
      answerOf(await complete(agentCall, { ...request, messages: asGiven(request.messages) })),
    // LangChain puts an error of its own around a provider's overflow.
    describeError: (error) =>
      reportIn(error) ?? reportIn((error as Error).cause ?? error) ?? { body: messageOf(error) },
  });
  // The recall tools read the thread's own conversation, which a sub-agent was not given.
  const offered = call.isAside ? tools.filter((tool) => !isRecallTool(tool)) : tools;
  const answer = await untilAccepted(call, () =>
    modelFor(agentCall, call.request).bindTools(offered, settings).invoke(asGiven(call.messages), config),
  );
  await call.finish(answerOf(answer));
  return answer;
}

/** The model for one step of an agent, which binds its tools and then invokes it. */
export function wrapModel(model: ChatModel, session: LoopSession, options: ThreadkeepMiddlewareOptions): ChatModel {
  if (model.bound) return overriding(model, { bound: wrapModel(model.bound, session, options) });
  return overriding(model, {
    bindTools: (tools, settings = {}) =>
      overriding(model, {
        invoke: (messages, config) => invoke({ model, tools, settings, messages, config }, session, options),
      }),
  });
}
