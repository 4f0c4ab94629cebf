import { AsyncResource } from 'node:async_hooks';
import { countCacheMarks } from '@threadkeep/formats';
import {
  type AgentItem,
  FORMAT,
  inputOf,
  isCall,
  type Items,
  keyOf,
  messagesOf,
  promptOf,
  type Request,
} from '@threadkeep/formats/openai-agents';
import type {
  CallPlan,
  LoopSession,
  ModelCall,
  ModelInfo,
  NativeAnswer,
  NativeRequest,
  ToolSpec,
} from '@threadkeep/sdk';
import { badArguments } from '../adapters.js';
import { countOnly, type Run } from './run.js';
import type { Runs } from './runs.js';
import { compactView, hidesItems } from './view.js';

/** Few texts have more than one token in this many bytes of JSON. */
const BYTES_PER_TOKEN = 2;

/** One request of the SDK, under way. */
export type Call = Pick<
  ModelCall<AgentItem>,
  'messages' | 'addedTools' | 'answerAdded' | 'recover' | 'finish' | 'fail'
>;

export interface CallParts {
  runs: Runs;
  model: ModelInfo;
  request: Request;
  /** Calls the model in the way that the caller does, which is known to work. */
  send(this: void, request: Request): Promise<NativeAnswer<AgentItem>>;
}

export function withTools(request: Request, added: readonly ToolSpec[]): Request {
  const tools = added.map((tool) => ({ type: 'function', ...tool, strict: false }));
  return added.length > 0 ? { ...request, tools: [...request.tools, ...tools] } : request;
}

/** The caller's settings, less those that would bend a summary into the shape of its own answers. */
function housekeeping(
  given: Request,
  { messages, extendsLast, addedTools, maxOutputTokens, signal }: NativeRequest<AgentItem>,
): Request {
  // `_internal` ties a request to its run's trace, usage and retries.
  const { _internal, ...request } = withTools(given, addedTools) as Request & { _internal?: unknown };
  const { toolChoice, parallelToolCalls, ...settings } = request.modelSettings;
  const isForced = toolChoice !== undefined && toolChoice !== 'none';
  // A provider would run its own tools, such as a web search, without our seeing it.
  const hasHostedTools =
    request.prompt !== undefined || request.tools.some(({ type = 'function' }) => type !== 'function');
  const choice = hasHostedTools ? 'none' : isForced ? 'auto' : toolChoice;
  const toolSettings = extendsLast && { toolChoice: choice, parallelToolCalls };
  return {
    ...request,
    ...promptOf(messages),
    ...(!extendsLast && { tools: [], handoffs: [], toolsExplicitlyProvided: true }),
    modelSettings: { ...settings, ...toolSettings, maxTokens: maxOutputTokens },
    outputType: 'text',
    tracing: false,
    signal,
  };
}

function begin(
  session: LoopSession,
  { model, request, send }: CallParts,
  input: Items,
  options: Pick<CallPlan<AgentItem>, 'isAside' | 'isProvisional' | 'view'>,
): Promise<ModelCall<AgentItem>> {
  const tools = request.tools.map(({ name, description = '', parameters = {} }) => ({ name, description, parameters }));
  const handoffs = request.handoffs.map((handoff) => ({
    name: handoff.toolName,
    description: handoff.toolDescription,
    parameters: handoff.inputJsonSchema,
  }));
  return session.begin({
    ...options,
    format: FORMAT,
    messages: messagesOf(request.systemInstructions, input),
    model,
    tools: [...tools, ...handoffs],
    takesAddedTools: !tools.some(({ name }) => name === request.modelSettings.toolChoice),
    maxOutputTokens: request.modelSettings.maxTokens,
    cacheMarks: countCacheMarks([request.modelSettings, request.tools]),
    signal: request.signal,
    // The SDK's models throw outside a run's trace, and housekeeping may start anywhere.
    complete: AsyncResource.bind((chore: NativeRequest<AgentItem>) => send(housekeeping(request, chore))),
  });
}

/** A call that stores nothing. The plugins prepare it, and its usage is the session's. */
const asideCall = (session: LoopSession, parts: CallParts): Promise<Call> =>
  begin(session, parts, inputOf(parts.request), { isAside: true });

function runsTools({ messages }: NativeAnswer<AgentItem>, { handoffs }: Request): boolean {
  return messages.some((item) => isCall(item) && !handoffs.some(({ toolName }) => toolName === item.name));
}

function surelyFits({ request, model }: CallParts): boolean {
  const bytes = Buffer.byteLength(JSON.stringify([request.systemInstructions, request.input, request.tools]));
  return bytes / BYTES_PER_TOKEN + (request.modelSettings.maxTokens ?? 0) < model.contextWindow;
}

function viewOf(request: Request, items: Items, isHiding: boolean): CallPlan<AgentItem>['view'] {
  return async (compacted, condense) => {
    const { input, systemInstructions } = promptOf(compacted);
    const shown = await compactView(inputOf(request), items, input, isHiding ? condense : undefined);
    return [...messagesOf(systemInstructions, shown)];
  };
}

/** A call of a run's conversation, or of a view of it. If it fails, the run's input is taken back. */
async function runCall(run: Run, relation: 'own' | 'view', parts: CallParts): Promise<Call> {
  const { runs, request } = parts;
  const input = inputOf(request);
  await run.advance(input, relation);
  const isHiding = hidesItems(input, run.items);
  // Such a view is not shown the session's summary, so none is paid for on its account.
  if (relation === 'view' && isHiding && surelyFits(parts)) return asideCall(run.session, parts);
  const items = relation === 'own' ? input : run.items;
  const view = relation === 'view' || isHiding ? viewOf(request, items, isHiding) : undefined;

  // The caller is owed the call's own error.
  const takeBack = (): Promise<void> => run.takeBack().catch(() => {});
  async function failWith(error: unknown): Promise<never> {
    await takeBack();
    throw error;
  }
  const call = await begin(run.session, parts, items, { isProvisional: true, view }).catch(failWith);

  async function finish(response: NativeAnswer<AgentItem>): Promise<void> {
    const given = { ...response, messages: [...(await run.session.asStored(FORMAT, response.messages))] };
    // A view's usage would make the whole conversation seem smaller than it is.
    const answer = view ? { ...given, usage: { ...given.usage, isCostOnly: true } } : given;
    const answered = { call, answer };
    try {
      call.checkCalls(answer.messages);
    } catch {
      // This rejects with the same error, and counts the call.
      return call.finish(answer);
    }
    const answersLastItem = keyOf(input.at(-1) ?? {}) === keyOf(items.at(-1) ?? {});
    if (!answersLastItem) return countOnly(answered);
    if (runsTools(answer, request)) return run.accept(answered);
    if (!runs.isSessionless(run) || answer.messages.some(isCall)) return run.holdBack(answered);
    await run.accept(answered);
    await run.add();
  }

  return {
    get messages() {
      return call.messages;
    },
    get addedTools() {
      return call.addedTools;
    },
    answerAdded: (response) => call.answerAdded(response),
    recover: (error) => call.recover(error),
    finish: (answer) => finish(answer).catch(failWith),
    fail: () => call.fail().then(takeBack),
  };
}

/** A run's items are compared with the session's, so they must have the text that is stored. */
async function withStoredInput(parts: CallParts): Promise<CallParts> {
  const given = inputOf(parts.request);
  const input = await parts.runs.session.asStored(FORMAT, given);
  return input === given ? parts : { ...parts, request: { ...parts.request, input: [...input] } };
}

export async function beginCall(given: CallParts): Promise<Call> {
  const parts = await withStoredInput(given);
  const { runs, request } = parts;
  if (request.previousResponseId || request.conversationId)
    throw badArguments(
      'With previousResponseId or conversationId the provider keeps the history, and Threadkeep cannot compact it. Leave them out, and pass { session } to run().',
    );
  const input = inputOf(request);
  const run = await runs.runOf(input);
  await run?.acceptFrom(input);
  const relation = run?.relationOf(input) ?? 'other';
  return run && relation !== 'other' ? runCall(run, relation, parts) : asideCall(runs.session, parts);
}
