import type { QueueCounts } from './queue.js';
import type { Delivery, InboundMessage, Route } from './routing.js';
import type { HandleOptions, TurnResult } from './turn.js';

/** A message with the id under which its session handles it once, such as `telegram:<bot>:<update>`. */
export type IdentifiedMessage = InboundMessage & { id: string };

/** How an accepted message is followed in this process. */
export interface FollowOptions extends HandleOptions {
  /** Called once, when the message has its outcome. */
  onEnd?: (result: TurnResult) => void;
  /** Takes the place of `deliver` for the notice that an outage is delaying the answer. */
  onDelay?: (notice: Delivery) => void;
}

/** How a message is accepted. The callbacks do not outlive this process; `followMessage` taps do. */
export interface AcceptOptions extends FollowOptions {
  /** Cancels the session's running and waiting messages, unless this one is a repeat. */
  interrupt?: boolean;
  /** Throw to refuse the message. It runs once the conversation's earlier messages are accepted, and not for a repeat. */
  precondition?: (route: Route) => Promise<void>;
}

/** What became of a message given to the inbox. */
export type Receipt =
  | {
      status: 'started';
      sessionKey: string;
      /** Rejects if this process stops, or loses the message to another, before it has an outcome. */
      result: Promise<TurnResult>;
    }
  | { status: 'in_flight' | 'done'; sessionKey: string };

/** An accepted message whose turn has come. */
export interface ClaimedMessage {
  message: IdentifiedMessage;
  sessionKey: string;
  /** It was accepted before a restart or by another gateway, or was a dead letter. */
  isRecovered: boolean;
}

/** The state of the pipeline. */
export interface InboxHealth extends QueueCounts {
  /** Of the messages and replies that this process holds, those that wait for another try. */
  retrying: number;
  /** Whether this process is failing to write to the storage. */
  isStorageFailing: boolean;
}

/** The `inbox` slot: the durable pipeline from a channel's acknowledgement to the last piece of the answer. */
export interface Inbox {
  /**
   * Resolves once the message is durable, and answers it in the background, after an outage or a restart if need be.
   * An id that the session knows starts nothing. It rejects, storing nothing, if the message is invalid, the
   * queue is full, or the id is known with other content (`ID_REUSED`).
   */
  accept(message: IdentifiedMessage, options?: AcceptOptions): Promise<Receipt>;
  /** The session's accepted messages that have no outcome yet, on any gateway, oldest first. */
  waiting(sessionKey: string): Promise<(IdentifiedMessage & { acceptedAt?: number })[]>;
  /** Cancels all of those, or the one with this id, and returns the ids. */
  cancel(sessionKey: string, id?: string): Promise<string[]>;
  health(): Promise<InboxHealth>;
}
