// pi's events can change a request, but cannot send a rejected one again. So the adapter stands in front of pi's provider.
import { piFormat, type PiMessage, toolsIn, withTools } from '@threadkeep/formats/pi';
import {
  type AssistantMessage,
  type LoopSession,
  messageOf,
  type ModelCall,
  type NativeAnswer,
  type Tokenizer,
} from '@threadkeep/sdk';
import { countPrompt, isInterrupted, noUsage } from '@threadkeep/transcript';
import type { Model, Provider, Stream, StreamEvent, StreamOptions } from './types.js';

/** Marks a request that has been prepared, since another extension may wrap our provider, which we then wrap again. */
const PREPARED = Symbol.for('threadkeep/pi: prepared');

/** One of pi's sessions, and where it is stored. */
interface PiSession {
  id: string;
  session: LoopSession;
  tokenizer: Tokenizer;
}

type Prompt = Pick<ModelCall<PiMessage>, 'messages' | 'request'>;

/** One call as pi makes it. */
interface PiCall {
  provider: Provider;
  model: Model;
  messages: readonly PiMessage[];
  options: StreamOptions;
}

/** pi gives a provider's error as text, which starts with the status if there was one. */
function describeError(error: unknown): { status?: number; body: string } {
  const text = messageOf(error);
  const [head = '', status] = /^(?:[^(]{0,60}\()?([345]\d\d)\)?:? /.exec(text) ?? [];
  return { status: status ? Number(status) : undefined, body: text.slice(head.length) };
}

function answerOf(message: AssistantMessage): NativeAnswer<PiMessage> {
  return { messages: [message], usage: message.usage, stopReason: message.stopReason };
}

/** pi caps an answer by the last usage among the messages. That of a longer prompt than this could leave it no room. */
function withoutStaleUsage(messages: readonly PiMessage[], promptTokens: number): readonly PiMessage[] {
  const last = messages.findLast((message) => message.role === 'assistant');
  if (!last || last.usage.totalTokens <= promptTokens) return messages;
  return messages.map((message) => (message.role === 'assistant' ? { ...message, usage: noUsage() } : message));
}

async function* eventsOf({ session, tokenizer }: PiSession, piCall: PiCall): AsyncGenerator<StreamEvent> {
  const { provider, model, messages: given, options } = piCall;
  const tools = toolsIn(given);

  function send({ messages, request }: Prompt, changed: StreamOptions, offered = tools): Stream {
    const sent =
      messages === given ? given : withTools(withoutStaleUsage(messages, countPrompt(request, tokenizer)), offered);
    return provider.streamSimple(model, { messages: sent }, { ...options, ...changed, [PREPARED]: true });
  }

  const { id, api, contextWindow, maxTokens } = model;
  const call = await session.begin({
    format: piFormat,
    messages: given,
    model: { provider: model.provider, id, api, contextWindow, maxTokens },
    tools: tools.map(({ name, description, parameters }) => ({ name, description, parameters })),
    // pi names its session in the agent's own calls. An extension's calls have no name.
    isAside: options.sessionId === undefined,
    thinkingLevel: options.reasoning,
    maxOutputTokens: options.maxTokens,
    signal: options.signal,
    describeError,
    async complete({ messages, request, extendsLast, maxOutputTokens, signal }) {
      // Other extensions may change the request, as they changed the cached one, but are not shown the response.
      const unseen = { onResponse: undefined, onProviderStreamEvent: undefined };
      const changed = { ...unseen, reasoning: request.thinkingLevel, maxTokens: maxOutputTokens, signal };
      const message = await send({ messages, request }, changed, extendsLast ? tools : []).result();
      if (isInterrupted(message)) throw new Error(message.errorMessage);
      return answerOf(message);
    },
  });

  /** Passes on one response. True if it was rejected unseen, and is to be sent again. */
  async function* attempt(): AsyncGenerator<StreamEvent, boolean> {
    const changed = call.messages === given ? {} : { reasoning: call.request.thinkingLevel };
    const held: StreamEvent[] = [];
    let isShown = false;
    for await (const event of send(call, changed)) {
      if (event.error && !isShown && (await call.recover(new Error(event.error.errorMessage)))) return true;
      // pi goes on, and may exit, as soon as it has the last event.
      if (event.error) await call.fail();
      if (event.type === 'done' && event.message) await call.finish(answerOf(event.message));
      held.push(event);
      if (event.type === 'start') continue;
      isShown = true;
      yield* held.splice(0);
    }
    return false;
  }

  try {
    while (yield* attempt());
  } finally {
    await call.fail();
  }
}

/** pi's registry reads the events and then asks for the result. It turns what is thrown into a failed response. */
function asStream(events: AsyncIterable<StreamEvent>): Stream {
  let last: StreamEvent | undefined;
  async function* read(): AsyncGenerator<StreamEvent> {
    for await (last of events) yield last;
  }
  return {
    [Symbol.asyncIterator]: read,
    async result() {
      for await (last of events);
      const message = last?.message ?? last?.error;
      if (!message) throw new Error('The provider ended its stream without a response.');
      return message;
    },
  };
}

/** The same provider, with the calls of one of pi's sessions stored and kept inside the window. */
export function wrapProvider(provider: Provider, piSession: PiSession): Provider {
  return Object.assign(Object.create(Object.getPrototypeOf(provider) as object) as Provider, provider, {
    streamSimple(model, context, options = {}) {
      const isOurs = !options[PREPARED] && (options.sessionId ?? piSession.id) === piSession.id;
      if (!isOurs) return provider.streamSimple(model, context, options);
      return asStream(eventsOf(piSession, { provider, model, messages: context.messages, options }));
    },
  } satisfies Provider);
}
