import type { Host } from './host.js';
import type { ToolResultMessage, Usage } from './messages.js';
import type { InboundMessage } from './routing.js';
import type { HandleOptions, TurnResult } from './turn.js';

/** A step of a turn, for the caller of `handle`. */
export type TurnEvent =
  /** The message has its session. It may still wait there for earlier turns. */
  | { type: 'start'; sessionKey: string }
  /** More of the model's reasoning. No delivery filter sees it. */
  | { type: 'reasoning'; delta: string }
  /** A reply as far as it may be shown. A turn has one for each response with text, or for its command's answer. */
  | {
      type: 'text';
      /** The whole of this reply so far. */
      text: string;
      /** What to append to the reply, or with `replaces` to show in its place. */
      delta: string;
      /** What was shown of this reply is taken back, as when a fallback model starts again. */
      replaces: boolean;
      /** The reply is complete, and the next text begins another. */
      isFinal: boolean;
    }
  | { type: 'toolCall'; id: string; name: string; arguments: Record<string, unknown> }
  | ({ type: 'toolResult'; id: string; name: string } & Pick<ToolResultMessage, 'content' | 'details' | 'isError'>)
  /** What one response cost. `model` is its `provider/id`. */
  | { type: 'usage'; model: string; usage: Usage }
  /** The last event, with what `handle` resolves with. */
  | ({ type: 'end' } & TurnResult)
  /** The last event if `handle` rejects: the message was not stored. */
  | { type: 'end'; status: 'rejected'; error: unknown };

/**
 * Starts a turn, and gives its events. It never throws: a failure is in the `end` event. To cancel the turn, use
 * `signal`; leaving the loop only stops the events.
 * @example
 * for await (const event of streamTurn(kernel, { text, from })) if (event.type === 'text') show(event.text);
 */
export function streamTurn(
  host: Pick<Host, 'handle'>,
  message: InboundMessage,
  options: Omit<HandleOptions, 'onEvent'> = {},
): AsyncIterable<TurnEvent> {
  let isOpen = true;
  return new ReadableStream<TurnEvent>({
    start(controller) {
      function onEvent(event: TurnEvent): void {
        if (!isOpen) return;
        controller.enqueue(event);
        isOpen = event.type !== 'end';
        if (!isOpen) controller.close();
      }
      host
        .handle(message, { ...options, onEvent })
        .catch((error: unknown) => onEvent({ type: 'end', status: 'rejected', error }));
    },
    cancel() {
      isOpen = false;
    },
  });
}
