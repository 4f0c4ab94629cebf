// Tells the caller of `handle` how its turn goes.
import {
  type Delivery,
  type HandleOptions,
  type Logger,
  type Message,
  messageOf,
  type Models,
  type TurnEvent,
  type TurnResult,
} from '@threadkeep/sdk';
import { toolCalls } from '@threadkeep/transcript';

type Emit = (event: TurnEvent) => void;

/** Runs a turn with a listener that is never waited for and cannot fail it, and ends the events once. */
export function withEvents(
  options: HandleOptions,
  log: Logger,
  handle: (options: HandleOptions) => Promise<TurnResult>,
): Promise<TurnResult> {
  const listener = options.onEvent;
  if (!listener) return handle(options);
  let hasEnded = false;
  let hasWarned = false;
  const tell = async (event: TurnEvent): Promise<unknown> => listener(event);
  function onEvent(event: TurnEvent): void {
    if (hasEnded) return;
    hasEnded = event.type === 'end';
    tell(event).catch((error: unknown) => {
      if (!hasWarned) log.warn(`A turn's onEvent failed: ${messageOf(error)}`);
      hasWarned = true;
    });
  }
  return handle({ ...options, onEvent }).then(
    (result) => {
      onEvent({ type: 'end', ...result });
      return result;
    },
    (error: unknown) => {
      onEvent({ type: 'end', status: 'rejected', error });
      throw error;
    },
  );
}

/** @param shown The draft that the listener has, if any. */
export function textEvent({ kind, text }: Pick<Delivery, 'kind' | 'text'>, shown = ''): TurnEvent {
  const replaces = !text.startsWith(shown);
  return { type: 'text', text, delta: replaces ? text : text.slice(shown.length), replaces, isFinal: kind !== 'draft' };
}

/** Reasoning that a model does not stream apart from its text is told once the response is whole. */
export function withReasoning(complete: Models['complete'], emit: Emit): Models['complete'] {
  return async (request, options) => {
    let wasStreamed = false;
    function onReasoning(delta: string): void {
      wasStreamed = true;
      emit({ type: 'reasoning', delta });
    }
    const response = await complete(request, { ...options, onReasoning });
    for (const block of wasStreamed ? [] : response.content)
      if (block.type === 'thinking' && block.thinking) emit({ type: 'reasoning', delta: block.thinking });
    return response;
  };
}

/** The events of a message that was stored. They are copies, so that a listener cannot change what a tool or model gets. */
export function eventsOf(stored: Message): TurnEvent[] {
  const message = JSON.parse(JSON.stringify(stored)) as Message;
  if (message.role === 'toolResult') {
    const { toolCallId: id, toolName: name, content, details, isError } = message;
    return [{ type: 'toolResult', id, name, content, details, isError }];
  }
  if (message.role !== 'assistant') return [];
  const calls = toolCalls(message).map(
    ({ id, name, arguments: args }): TurnEvent => ({ type: 'toolCall', id, name, arguments: args }),
  );
  return [...calls, { type: 'usage', model: `${message.provider}/${message.model}`, usage: message.usage }];
}
