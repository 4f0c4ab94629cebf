import { countCacheMarks } from '@threadkeep/formats';
import {
  answerOf,
  type CallOptions,
  type Generated,
  type Model,
  promptFormat,
  type PromptMessage,
} from '@threadkeep/formats/ai-sdk';
import type {
  CallPlan,
  HistoryMode,
  LoopSession,
  MessageFormat,
  ModelCall,
  ModelInfo,
  NativeRequest,
  ToolSpec,
} from '@threadkeep/sdk';
import { addUp, fieldsOf } from '@threadkeep/util';
import { answeredAdded, badArguments, checkContextWindow, DEFAULT_CONTEXT_WINDOW, untilAccepted } from '../adapters.js';
import { gather, isForAddedTool, open, type Opened, passOn, withSignature } from './stream.js';

/** How a wrapped model treats its calls. */
export interface WithThreadkeepOptions {
  /** The model's window in tokens; 128,000 by default. A smaller one that the provider states in an error is used instead. */
  contextWindow?: number;
  /** `full`, the default, when each call has the whole conversation; `new` when it has only the new messages. */
  history?: HistoryMode;
  /** True if every call is a side call, such as a title's, and false if none is. By default each call shows which it is. */
  isAside?: boolean;
}

/** A model object of AI SDK 6 or 7. */
export interface LanguageModelLike {
  readonly specificationVersion: string;
  readonly provider: string;
  readonly modelId: string;
}

const isToolForced = ({ toolChoice }: CallOptions): boolean => ['required', 'tool'].includes(toolChoice?.type ?? '');

const asksClaudeToThink = ({ providerOptions }: CallOptions): boolean =>
  ['enabled', 'adaptive'].includes(String(fieldsOf(providerOptions?.anthropic?.thinking).type));

function withTools(given: CallOptions, added: readonly ToolSpec[]): CallOptions {
  const tools = added.map(({ parameters, ...tool }) => ({ type: 'function', ...tool, inputSchema: parameters }));
  return added.length > 0 ? { ...given, tools: [...(given.tools ?? []), ...tools] } : given;
}

/** The caller's options with the call's prompt. A round of tool calls whose thinking was removed must go on without any. */
function optionsFor(given: CallOptions, call: ModelCall<PromptMessage>): CallOptions {
  const options = { ...withTools(given, call.addedTools), prompt: call.messages };
  if (call.messages === given.prompt || !asksClaudeToThink(given) || call.request.thinkingLevel) return options;
  const anthropic = { ...given.providerOptions?.anthropic, thinking: undefined };
  return { ...options, providerOptions: { ...given.providerOptions, anthropic } };
}

/** The caller's settings, less those that would bend a summary into the shape of its own answers. */
function housekeepingOptions(
  given: CallOptions,
  { messages, extendsLast, addedTools, maxOutputTokens, signal }: NativeRequest<PromptMessage>,
): CallOptions {
  const {
    tools,
    toolChoice,
    responseFormat: _format,
    stopSequences: _stops,
    ...settings
  } = withTools(given, addedTools);
  // A provider would run its own tools, such as a web search, without our seeing it.
  const hasProviderTools = tools?.some(({ type }) => type !== 'function');
  const choice = hasProviderTools ? { type: 'none' } : isToolForced(given) ? { type: 'auto' } : toolChoice;
  return {
    ...settings,
    ...(extendsLast && { tools, toolChoice: choice }),
    prompt: messages,
    maxOutputTokens,
    abortSignal: signal,
  };
}

/** It is kept for an hour, so it must hold on to nothing of a call. */
function lentModel(
  model: Model,
  format: MessageFormat<PromptMessage>,
  info: ModelInfo,
): Pick<CallPlan<PromptMessage>, 'format' | 'model' | 'complete'> {
  return {
    format,
    model: info,
    complete: async (request) => answerOf(await model.doGenerate(housekeepingOptions({ prompt: [] }, request))),
  };
}

/** A summary's request would join the provider's stored conversation, and a compaction would not shorten that. */
function refuseStoredHistory({ providerOptions = {} }: CallOptions): void {
  if (Object.values(providerOptions).some((options) => options?.previousResponseId || options?.conversation))
    throw badArguments(
      "With previousResponseId or conversation the provider keeps the history, and Threadkeep cannot compact it. Leave them out, and pass the messages or use history: 'new'.",
    );
}

/**
 * The same model, with its conversation stored in `session` and kept inside its window. Use it wherever the AI SDK takes a model.
 * @example
 * const model = withThreadkeep(openai('gpt-5'), keep.session('acme:user-42'), { contextWindow: 400_000 });
 * const result = streamText({ model, system, tools, messages });
 */
export function withThreadkeep<Given extends LanguageModelLike>(
  given: Given,
  session: LoopSession,
  { contextWindow = DEFAULT_CONTEXT_WINDOW, history = 'full', isAside }: WithThreadkeepOptions = {},
): Given {
  if (typeof (given as Partial<Model> | undefined)?.doGenerate !== 'function')
    throw badArguments(
      "withThreadkeep needs a model object, such as openai('gpt-5'), or gateway('openai/gpt-5') for a model's name.",
    );
  if (typeof session?.begin !== 'function')
    throw badArguments("withThreadkeep needs a session, such as keep.session('user-42').");
  checkContextWindow(contextWindow);
  if (history !== 'full' && history !== 'new') throw badArguments("history must be 'full' or 'new'.");
  const model = given as unknown as Model;
  const { specificationVersion, provider, modelId } = model;
  const format = promptFormat(specificationVersion);
  const info = { provider, id: modelId, api: 'ai-sdk', contextWindow };
  if (!isAside) session.lendModel(lentModel(model, format, info));

  /** @param generate Housekeeping calls the model in the way that the caller does, which is known to work. */
  function begin(
    options: CallOptions,
    generate: (options: CallOptions) => PromiseLike<Generated>,
  ): Promise<ModelCall<PromptMessage>> {
    refuseStoredHistory(options);
    return session.begin({
      format,
      history,
      messages: options.prompt,
      model: info,
      tools: options.tools?.map(({ name, description = '', inputSchema = {} }) => ({
        name,
        description,
        parameters: inputSchema,
      })),
      takesAddedTools: options.toolChoice?.type !== 'tool',
      maxOutputTokens: options.maxOutputTokens,
      isStructured: fieldsOf(options.responseFormat).type === 'json' || isToolForced(options),
      thinkingLevel: asksClaudeToThink(options) ? 'on' : undefined,
      cacheMarks: countCacheMarks([options, options.tools]),
      isAside,
      signal: options.abortSignal,
      complete: async (request) => answerOf(await generate(housekeepingOptions(options, request))),
    });
  }

  const wrapped: Model = {
    specificationVersion,
    provider,
    modelId,
    get supportedUrls() {
      return model.supportedUrls;
    },
    async doGenerate(options) {
      const call = await begin(options, (chore) => model.doGenerate(chore));
      const unseen: Generated['usage'][] = [];
      for (;;) {
        const result = await untilAccepted(call, () => model.doGenerate(optionsFor(options, call)));
        const content = result.content
          .filter((part) => !isForAddedTool(part, call))
          .map((part) => withSignature(part, result, call));
        if (await answeredAdded(call, () => answerOf(result))) {
          unseen.push(result.usage);
          continue;
        }
        await call.finish(answerOf({ ...result, content }));
        return { ...result, content, usage: unseen.reduce(addUp, result.usage) };
      }
    },
    async doStream(options) {
      const call = await begin(options, async (chore) => gather(await model.doStream(chore)));
      async function send(): Promise<Opened> {
        for (;;) {
          const opened = await untilAccepted(call, async () => open(await model.doStream(optionsFor(options, call))));
          const last = opened.first.at(-1);
          if (last?.type !== 'error' || !(await call.recover(last.error))) return opened;
          await opened.reader.cancel().catch(() => {});
        }
      }
      return passOn(await send(), call, send);
    },
  };
  return wrapped as unknown as Given;
}
