import type { Logger, Origin, PluginApi } from '@threadkeep/sdk';
import type { PendingStore } from './pending.js';
import type { PositionStore } from './positions.js';

/** Someone else's words, which a message replies to or passes on. */
export interface Quote {
  kind: 'reply' | 'forward';
  /** Who wrote them. */
  from?: string;
  text: string;
}

/** A file, or anything else in a message that is not text. */
export interface Attachment {
  /** In a word or two, such as `photo` or `voice message`. The model is told of each, even if it cannot be opened. */
  kind: string;
  name?: string;
  mimeType?: string;
  /** In bytes, if the platform says. */
  size?: number;
  /** Where to download it. It is asked only for a message that is heard, and a file that can be used. */
  locate?(): FileLocation | Promise<FileLocation>;
  /** In place of `locate`: what the platform's `locate` finds it by. Unlike a function it outlasts a restart, so put no token in it. */
  ref?: string;
}

/** A download. Its address must be at one of the platform's `fileOrigins`. */
export interface FileLocation {
  url: string;
  headers?: Record<string, string>;
}

/** One message from the platform. Ids are the platform's own, as strings. */
export interface ChannelEvent extends Omit<Origin, 'channel' | 'accountId'> {
  /** The same each time that the platform delivers this message, and different for any other. `messageId` defaults to it. */
  id: string;
  /** The sender's own words, without the mention that opens them. Empty if there are none. */
  text: string;
  /** Bots are not heard, since two could answer each other for ever. */
  isBot?: boolean;
  quotes?: Quote[];
  attachments?: Attachment[];
  /** When it was written, in epoch milliseconds. It keeps a backlog from being taken for a burst. */
  sentAt?: number;
  /**
   * It was missed, or comes behind messages that were. It waits for room in a full session, where any other is
   * refused. With `positions` and `sentAt`, it is dropped if its session was erased after it was written.
   */
  isBacklog?: boolean;
  /** More of the same may follow at once, as in an album. The parts get one answer. */
  mayContinue?: boolean;
}

/** One message for the platform. It is within `limits.textLength`. */
export interface OutgoingMessage {
  text: string;
  /** A model wrote it. Any other text is plain, and so is the second try after a `BAD_MARKUP` error. */
  isMarkdown: boolean;
  /** The same on each try. Give it to a platform that takes an idempotency key. Drafts have none. */
  id?: string;
  /** The id of a message to show this as a reply to. */
  replyTo?: string;
}

/** What `listen` is given. */
export interface Listening {
  /**
   * Resolves once the message is durable, or needs nothing more: acknowledge it to the platform then. It waits out
   * a failing storage, and rejects only if the gateway stops first or is flooded. A chat's events keep their order.
   * It gives the session's key if the message was stored, for a channel that keeps data to erase with that session.
   */
  receive(this: void, event: ChannelEvent): Promise<string | void>;
  /** Aborts when it is time to stop. */
  signal: AbortSignal;
}

/** One account on a platform. Each call makes one try, and throws if that fails; see `sendError`. */
export interface Platform {
  /**
   * Passes on the platform's messages until `signal` aborts. If it rejects it is called again after a pause, unless the
   * error is a `ThreadkeepError` that is not retryable.
   */
  listen(listening: Listening): unknown;
  /** Returns the new message's id, if there is `edit`. */
  send(to: Origin, message: OutgoingMessage): string | void | Promise<string | void>;
  /** With `edit` and `delete`, a slow answer is shown as it grows. */
  edit?(to: Origin, messageId: string, message: OutgoingMessage): unknown;
  delete?(to: Origin, messageId: string): unknown;
  /** For a platform with drafts of its own, which vanish by themselves. Return false where it has none. `draftId` stays for one answer. */
  draft?(to: Origin, message: OutgoingMessage, draftId: number): boolean | Promise<boolean>;
  /** Shows that the agent is at work. It is called again every `limits.typingMs`. */
  typing?(to: Origin): unknown;
  /** Before a session is erased: undoes what the platform's own code has in `pending` for it. */
  takeBack?(sessionKey: string): unknown;
  /** Where to download the attachment with this `ref`. */
  locate?(ref: string): FileLocation | Promise<FileLocation>;
  /** Throws if the platform refuses the credentials. `threadkeep doctor` calls it. */
  check?(): unknown;
  /** Where downloads may come from, such as `https://files.example.com`. */
  fileOrigins?: readonly string[];
  /** Tokens, to be taken out of errors. */
  secrets?: readonly string[];
}

/** What a platform takes. */
export interface Limits {
  /** The longest message, in UTF-16 units unless there is `measure`. */
  textLength: number;
  /** The length that a text will have once the platform's escapes are added. */
  measure?(this: void, text: string): number;
  /** The length at which the platform's clients split a paste, if they do. */
  pasteLength?: number;
  /** The least time between two drafts in one chat: 1 second in private and 4 in a group, by default. */
  draftGapMs?: { direct: number; group: number };
  /** How long typing shows for; 4 seconds by default. */
  typingMs?: number;
}

/** What `connect` is given. */
export interface Connecting<Settings> {
  /** Those under `channels.<id>`, with the account's own over them. */
  settings: Settings;
  /** Absent for the default account. Only that one should read a token from `api.env`. */
  accountId?: string;
  api: PluginApi;
  log: Logger;
  /** What is to be undone after a crash. */
  pending: PendingStore;
  /** How far the bot has read in each chat, if the definition has `messageIds`. */
  positions?: PositionStore;
}
