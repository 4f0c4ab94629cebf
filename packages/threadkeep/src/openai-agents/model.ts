import {
  type AgentItem,
  answerOf,
  gather,
  isPreamble,
  type Model,
  promptOf,
  type Request,
  type Response,
  type StreamEvent,
  StreamReader,
  toolsCalledIn,
} from '@threadkeep/formats/openai-agents';
import type { ModelInfo, NativeAnswer } from '@threadkeep/sdk';
import { addUp } from '@threadkeep/util';
import { answeredAdded, badArguments, checkContextWindow, DEFAULT_CONTEXT_WINDOW, untilAccepted } from '../adapters.js';
import { beginCall, type Call, type CallParts, withTools } from './call.js';
import type { Runs } from './runs.js';
import { type AgentsSession, runsOf } from './session.js';

/** How a wrapped model treats its calls. */
export interface WithThreadkeepOptions {
  /**
   * The model's window in tokens, or for a provider a function of the model's name; 128,000 by default.
   * A smaller one that the provider states in an error is used instead.
   */
  contextWindow?: number | ((modelName: string | undefined) => number);
}

/** A `Model` of the Agents SDK. */
export interface ModelLike {
  getResponse(request: never): Promise<unknown>;
  getStreamedResponse(request: never): AsyncIterable<unknown>;
}

/** A `ModelProvider` of the Agents SDK. */
export interface ModelProviderLike {
  getModel(modelName?: string): ModelLike | Promise<ModelLike>;
}

/** Every other member is the target's own, and runs on it, since classes have private fields. */
function overriding<Target extends object>(target: Target, members: object): Target {
  return new Proxy(target, {
    get(_target, name): unknown {
      const value: unknown = Reflect.get(Object.hasOwn(members, name) ? members : target, name);
      return typeof value === 'function' && name !== 'constructor' ? value.bind(target) : value;
    },
  });
}

const requestFor = (request: Request, call: Call): Request => ({
  ...withTools(request, call.addedTools),
  ...promptOf(call.messages),
});

const isAddedTool = ({ addedTools }: Call, name: unknown): boolean => addedTools.some((tool) => tool.name === name);

/** Keeps the calls of the session's added tool from the SDK, which is told only what they cost. */
class UnseenCalls {
  readonly #usages: Response['usage'][] = [];

  constructor(private readonly call: Call) {}

  /** Finishes the call and gives the response as the SDK is to see it. Undefined if the request is to be sent again. */
  async finish(response: Response, answer: NativeAnswer<AgentItem>): Promise<Response | undefined> {
    const { call } = this;
    const output = response.output.filter(({ name }) => !isAddedTool(call, name));
    if (await answeredAdded(call, () => answer)) return void this.#usages.push(response.usage);
    await call.finish({ ...answer, messages: output });
    return { ...response, output, usage: this.#usages.reduce(addUp, response.usage) };
  }
}

/** The provider's own events. The first are held back until one shows output, and the answer is noted before its own event. */
async function* stream(model: Model, request: Request, call: Call): AsyncIterable<StreamEvent> {
  const unseen = new UnseenCalls(call);
  let isAnswered = false;
  try {
    for (;;) {
      const reader = new StreamReader();
      const held: StreamEvent[] = [];
      let [isShown, hasAddedCall, isSentAgain] = [false, false, false];
      try {
        for await (const event of model.getStreamedResponse(requestFor(request, call))) {
          const answer = reader.read(event);
          if (answer && event.response) {
            const response = await unseen.finish(event.response, answer);
            isSentAgain = !response;
            isAnswered = !isSentAgain;
            if (response) held.push({ ...event, response });
          } else {
            // Each API numbers its raw events in its own way, so none is passed on after such a call has begun.
            hasAddedCall ||= toolsCalledIn(event).some((name) => isAddedTool(call, name));
            if (hasAddedCall && event.type === 'model') continue;
            held.push(event);
          }
          isShown ||= !isPreamble(event);
          if (isShown) yield* held.splice(0);
        }
        if (!isSentAgain) return yield* held;
      } catch (error) {
        if (!isShown && (await call.recover(reader.explained(error)))) continue;
        yield* held;
        throw error;
      }
    }
  } finally {
    if (!isAnswered) await call.fail();
  }
}

function describe(
  name: string | undefined,
  { contextWindow = DEFAULT_CONTEXT_WINDOW }: WithThreadkeepOptions,
): ModelInfo {
  const tokens = typeof contextWindow === 'function' ? contextWindow(name) : contextWindow;
  checkContextWindow(tokens);
  return { provider: 'openai-agents', id: name || 'model', api: 'openai-agents', contextWindow: tokens };
}

function wrapModel<Given extends object>(given: Given, runs: Runs, info: ModelInfo): Given {
  const model = given as Model;
  return overriding(given, {
    async getResponse(request: Request): Promise<Response> {
      const send: CallParts['send'] = async (chore) => answerOf(await model.getResponse(chore));
      const call = await beginCall({ runs, model: info, request, send });
      const unseen = new UnseenCalls(call);
      for (;;) {
        const response = await untilAccepted(call, () => model.getResponse(requestFor(request, call)));
        const shown = await unseen.finish(response, answerOf(response));
        if (shown) return shown;
      }
    },
    async *getStreamedResponse(request: Request): AsyncIterable<StreamEvent> {
      const send: CallParts['send'] = (chore) => gather(model.getStreamedResponse(chore));
      yield* stream(model, request, await beginCall({ runs, model: info, request, send }));
    },
  });
}

/**
 * The same model, or provider of models, which keeps `session` inside the window at every step of a run.
 * @example
 * const session = new AgentsSession(keep.session('acme:user-42'));
 * const modelProvider = withThreadkeep(new OpenAIProvider(), session, { contextWindow: 400_000 });
 * await new Runner({ modelProvider }).run(agent, 'Hello', { session });
 */
export function withThreadkeep<Given extends ModelLike | ModelProviderLike>(
  given: Given,
  session: AgentsSession,
  options: WithThreadkeepOptions = {},
): Given {
  const runs = runsOf(session);
  const { getModel, getResponse } = (given ?? {}) as { getModel?: unknown; getResponse?: unknown };
  if (typeof getModel !== 'function' && typeof getResponse !== 'function')
    throw badArguments(
      'withThreadkeep needs a Model, or for models given by name a ModelProvider, such as new OpenAIProvider().',
    );
  runs.hasModel = true;
  if (typeof getResponse === 'function') return wrapModel(given, runs, describe(undefined, options));
  return overriding(given, {
    getModel: async (name?: string) =>
      wrapModel(await (given as ModelProviderLike).getModel(name), runs, describe(name, options)),
  });
}
