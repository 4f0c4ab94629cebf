import { AsyncResource } from 'node:async_hooks';
import {
  type ModelCall,
  type ModelInfo,
  type NativeAnswer,
  type NativeRequest,
  ThreadkeepError,
} from '@threadkeep/sdk';
import { describeError } from './answer.js';
import { FORMAT, inputOf, messagesOf, promptOf } from './format.js';
import type { History } from './history.js';
import { isCall, keyOf } from './items.js';
import type { AgentItem, Request } from './types.js';
import { compactView, hidesMessages } from './view.js';

/** Few texts have more than one token in this many bytes of JSON. */
const BYTES_PER_TOKEN = 2;
/** The statuses with which a provider turns down what a request holds. */
const REJECTED = [400, 413, 415, 422];

/** How long closing waits for the SDK to add an answer. It gives no sign when it drops one. */
const ANSWER_GRACE_MS = 2000;

/** One request of the SDK, under way. */
export interface Call extends Pick<ModelCall<AgentItem>, 'recover' | 'finish' | 'fail'> {
  /** What to send now. */
  request(): Request;
}

/** What a call is made with. */
export interface CallParts {
  history: History;
  model: ModelInfo;
  request: Request;
  /** Calls the model in the way that the caller does, which is known to work. */
  send(this: void, request: Request): Promise<NativeAnswer<AgentItem>>;
  /** Stands in for the request's own signal. */
  signal?: AbortSignal;
}

/** The caller's settings, less those that would bend a summary into the shape of its own answers. */
function housekeeping(
  given: Request,
  { messages, extendsLast, maxOutputTokens, signal }: NativeRequest<AgentItem>,
): Request {
  // `_internal` ties a request to its run's trace, usage and retries.
  const { _internal, ...request } = given as Request & { _internal?: unknown };
  const { toolChoice, parallelToolCalls, ...settings } = request.modelSettings;
  const isForced = toolChoice !== undefined && toolChoice !== 'none';
  const toolSettings = extendsLast && { toolChoice: isForced ? 'auto' : toolChoice, parallelToolCalls };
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
  { history, model, request, send, signal }: CallParts,
  input: readonly AgentItem[],
): Promise<ModelCall<AgentItem>> {
  const tools = request.tools.map(({ name, description = '', parameters = {} }) => ({ name, description, parameters }));
  const handoffs = request.handoffs.map((handoff) => ({
    name: handoff.toolName,
    description: handoff.toolDescription,
    parameters: handoff.inputJsonSchema,
  }));
  return history.session.begin({
    format: FORMAT,
    messages: messagesOf(request.systemInstructions, input),
    model,
    tools: [...tools, ...handoffs],
    maxOutputTokens: request.modelSettings.maxTokens,
    signal,
    // The SDK's models throw outside a run's trace, and housekeeping may start anywhere.
    complete: AsyncResource.bind((chore: NativeRequest<AgentItem>) => send(housekeeping(request, chore))),
    describeError,
  });
}

/** A call that takes back its run's input if it fails. */
async function beginRunCall(parts: CallParts, input: readonly AgentItem[]): Promise<ModelCall<AgentItem>> {
  let wasRejected = false;
  // The caller is owed the call's own error.
  const takeBack = (): Promise<void> => parts.history.failed(input, wasRejected).catch(() => {});
  const call = await begin(parts, input).catch(async (error: unknown) => {
    await takeBack();
    throw error;
  });
  return {
    get messages() {
      return call.messages;
    },
    isErased: call.isErased,
    checkCalls: (messages) => call.checkCalls(messages),
    recover(error) {
      wasRejected = REJECTED.includes(describeError(error).status ?? 0);
      return call.recover(error);
    },
    finish: (answer) => call.finish(answer),
    fail: () => call.fail().then(takeBack),
  };
}

function untouched(request: Request): Call {
  return { request: () => request, recover: async () => false, finish: async () => {}, fail: async () => {} };
}

function runsTools({ messages }: NativeAnswer<AgentItem>, { handoffs }: Request): boolean {
  return messages.some((item) => isCall(item) && !handoffs.some(({ toolName }) => toolName === item.name));
}

async function ownCall(parts: CallParts): Promise<Call> {
  const { history, request } = parts;
  const input = inputOf(request);
  history.began(input);
  const call = await beginRunCall(parts, input);
  return {
    request: () => ({ ...request, ...promptOf(call.messages) }),
    recover: (error) => call.recover(error),
    finish: (answer) => history.answered({ call, input, answer }, runsTools(answer, request)),
    fail: () => call.fail(),
  };
}

function surelyFits({ request, model }: CallParts): boolean {
  const bytes = Buffer.byteLength(JSON.stringify([request.systemInstructions, request.input, request.tools]));
  return bytes / BYTES_PER_TOKEN + (request.modelSettings.maxTokens ?? 0) < model.contextWindow;
}

async function viewCall(parts: CallParts): Promise<Call> {
  const { history, request } = parts;
  const view = inputOf(request);
  const items = await history.withStepsOf(view);
  const isHiding = hidesMessages(view, history.withoutNotes(items));
  // Such a view is shown no summary, so none is paid for on its account.
  if (isHiding && surelyFits(parts)) return untouched(request);
  const call = await beginRunCall(parts, items);
  const isUpToDate = keyOf(view.at(-1) ?? {}) === keyOf(items.at(-1) ?? {});
  return {
    request() {
      const { input, systemInstructions } = promptOf(call.messages);
      return { ...request, systemInstructions, input: compactView(view, items, input, isHiding) };
    },
    recover: (error) => call.recover(error),
    async finish(answer) {
      // Its usage is that of the view, and would make the whole conversation seem smaller than it is.
      const answered = { call, input: items, answer: { ...answer, usage: undefined } };
      if (isUpToDate) await history.answered(answered, runsTools(answer, request));
    },
    fail: () => call.fail(),
  };
}

export async function beginCall(parts: CallParts): Promise<Call> {
  const { history, request } = parts;
  if (request.previousResponseId || request.conversationId)
    throw new ThreadkeepError(
      'BAD_ARGUMENTS',
      'With previousResponseId or conversationId the provider keeps the history, and Threadkeep cannot compact it. Leave them out, and pass { session } to run().',
    );
  const relation = await history.relationOf(inputOf(request));
  if (relation === 'other') return untouched(request);
  // Closing waits for a call until it ends or its signal aborts, and one whose answer is dropped never ends.
  const release = new AbortController();
  const signal = request.signal ? AbortSignal.any([request.signal, release.signal]) : release.signal;
  const call = await (relation === 'own' ? ownCall : viewCall)({ ...parts, signal });
  return {
    ...call,
    finish: (answer) => call.finish(answer).finally(() => setTimeout(() => release.abort(), ANSWER_GRACE_MS).unref()),
  };
}
