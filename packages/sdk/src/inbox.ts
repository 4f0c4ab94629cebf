import type { InboundMessage } from './routing.js';
import type { HandleOptions, TurnResult } from './turn.js';

/** A message with the id under which it is handled once. Make ids unique across channels, as in `telegram:<bot>:<update>`. */
export type IdentifiedMessage = InboundMessage & { id: string };

/** What became of a message given to the inbox. */
export type Receipt =
  | {
      status: 'started';
      sessionKey: string /** Rejects if the message was refused after all. */;
      result: Promise<TurnResult>;
    }
  | { status: 'in_flight' | 'done'; sessionKey: string };

/** The `inbox` slot: lets a channel acknowledge a message before its turn comes. */
export interface Inbox {
  /**
   * Resolves once the message is durable, and handles it in the background, after a restart if need be.
   * A repeated id starts nothing. It rejects, storing nothing, if the message is invalid or the queue is full.
   */
  accept(message: IdentifiedMessage, options?: HandleOptions): Promise<Receipt>;
  /** How many accepted messages are not finished. */
  depth(): number;
}

/** The part of a storage that keeps accepted messages until they are handled. */
export interface Queue {
  /** Stores a message durably, unless its id is waiting or was finished lately. */
  put(message: IdentifiedMessage): Promise<'new' | 'waiting' | 'finished'>;
  /** Whether a waiting message is still this process's to handle. Another takes over from one that stalls. */
  owns(id: string): Promise<boolean>;
  /** With `forget`, for a message that has moved to another storage, the id counts as new again. */
  finish(id: string, options?: { forget?: boolean }): Promise<void>;
  /** Takes over the unfinished messages of processes that have ended, oldest first. Each is given out once. */
  reclaim(): Promise<IdentifiedMessage[]>;
}
