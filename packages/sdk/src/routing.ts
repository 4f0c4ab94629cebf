import type { ImageContent } from './messages.js';
import type { Models } from './models.js';
import type { ChatType, RowPatch } from './rows.js';

/** Where a message came from, and so where its replies go. Ids are kept exactly as given. */
export interface Origin {
  channel: string;
  senderId: string;
  senderName?: string;
  /** Which of the operator's accounts on the channel received it. */
  accountId?: string;
  /** The shared place it was written in. Absent for a direct message. */
  group?: { id: string; type?: Exclude<ChatType, 'direct'>; subject?: string };
  threadId?: string;
  /** The platform's id of the message, for a reply that points at it. */
  messageId?: string;
  /** In a group: the message names the agent, or answers one of its messages. */
  isMention?: boolean;
  /** The platform's own event, for plugins that know the channel. */
  raw?: unknown;
}

/** One message for the agent. */
export interface InboundMessage {
  /** With an id, handling the message again stores nothing twice: it only finishes a turn that was cut short. */
  id?: string;
  text: string;
  images?: ImageContent[];
  /** What the sender replies to, forwards or attaches. The model reads it before `text`. It is never a command, nor the sender's own words. */
  quoted?: string;
  /** The same on each part of what a person sent as one, such as an album. */
  burst?: string;
  /** Who wrote it. A channel always sets it. If the field is there, it may not be `undefined`. */
  from?: Origin;
  /**
   * Whether the owner wrote it. By default a sender is the owner if `commands.ownerAllowFrom` lists them, and a
   * message without one if it is for the main session and no webhook. Never take it from a sender's input.
   */
  owner?: boolean;
  /** Where the replies of a system event go. It gives the message no sender. */
  replyTo?: Origin;
  agentId?: string;
  /** Chooses the session outright; short keys will do. Never take it from a sender's input. */
  sessionKey?: string;
  /** For a sub-agent: the session whose context a new one starts from. Only the owner's messages may set it. */
  parentSessionKey?: string;
  /**
   * Set when no person wrote the message. Such a message is never a command and never keeps a
   * session fresh. A `notice` runs no turn: the model sees it with the session's next message.
   */
  system?: 'heartbeat' | 'cron' | 'hook' | 'exec' | 'notice';
  /** The text goes to the model as it is, even if it reads as a command or a reset trigger. */
  literal?: boolean;
  /**
   * For a system event that comes again and again, the name of its schedule. An exchange that says nothing then
   * leaves the context, and a lasting failure is reported once.
   */
  schedule?: string;
  /** Runs the turn and delivers nothing of it. */
  silent?: boolean;
  /** For this turn alone. */
  thinkingLevel?: string;
  /** The `provider/id` for this turn, and for the housekeeping that follows it. The agent's fallbacks do not apply to it. */
  model?: string;
  /** The models to try, in order, when the turn's own fails. */
  fallbacks?: string[];
  /** How long the model and its tools may work before the turn fails with `TURN_TIMED_OUT`. Waiting out an outage does not count. */
  timeoutSeconds?: number;
  /** Leaves the workspace's files out of this turn's system prompt. */
  lightContext?: boolean;
  /** The only tools for this turn, among those that the config allows. `["*"]` is all of them, and `[]` none. */
  toolsAllow?: string[];
}

/** Which session a message belongs to, and with what standing. */
export interface Route {
  /** The full key, `agent:<agentId>:…`. */
  key: string;
  chatType: ChatType;
  /** Whether the sender is the owner. */
  owner: boolean;
  /** Whether this is the agent's main session. */
  main: boolean;
  /** Whether nobody but the owner writes in or reads the session, whoever started this turn. */
  ownerOnly: boolean;
  /** The turn acts for an outsider. It reaches only a folder of its own, and recalls nothing, even in the main session. */
  confined?: boolean;
  /** For a system event: the conversation is the owner's, and the answer goes to someone else. */
  answersOutsider?: boolean;
  /** Which commands the sender may use: `open` leaves out the `restricted` ones. All, by default. */
  commands?: 'all' | 'open' | 'none';
  /** For a thread or a sub-agent, the key that its first transcript forks. */
  parentKey?: string;
  /** The forum topic that the transcript is named after. */
  topicId?: string;
  /** Cancels the session's running and waiting turns before this message takes its place in line. */
  interrupt?: boolean;
  /** It passes the line, and is answered from a snapshot while a turn holds the session. Only a `beforeTurn` tap can answer it. */
  immediate?: boolean;
  /** During a turn, its message's `toolsAllow`. Housekeeping that the turn starts keeps to it too. */
  toolsAllow?: string[];
  /**
   * During a turn that has credentials, the `models` slot with those keys. Use it for work that the turn starts.
   * It is not enumerable, so a copy of the route, or one that is stored, lacks it.
   */
  readonly models?: Models;
  /** The system prompt and the tools are a caller's own, so plugins add no instructions or tools to its requests. */
  verbatim?: boolean;
  /** For a recall tool under an app's loop: the scope whose other sessions it may read. */
  recallScope?: string;
  /** Facts about the conversation, for its row. */
  patch?: RowPatch;
}

/** Text on its way to a person. */
export interface Delivery {
  /**
   * - `draft`: the whole of a reply so far. It is held while it could still be `NO_REPLY`.
   * - `reply`: a finished piece of the model's answer. It replaces the drafts before it.
   * - `command`: the answer to a chat command.
   * - `notice`: a line from Threadkeep, which may come after the turn.
   * - `error`: why the turn has no answer.
   */
  kind: 'draft' | 'reply' | 'command' | 'notice' | 'error';
  text: string;
  sessionKey: string;
  to?: Origin;
  /** The same each time that this text is offered. Give it to a platform that takes an idempotency key. Drafts have none. */
  id?: string;
  /** Which of the pieces from `Channel.split` this is, from 0. */
  piece?: number;
  /** The model said this along with a tool call, so its answer is still to come. */
  isInterim?: boolean;
  /** The model asked that this be shown as a reply to the message `to.messageId`. */
  quotesMessage?: boolean;
}

/** Sends deliveries to one platform: those whose `to.channel` is its `id`. */
export interface Channel {
  id: string;
  /**
   * Throw if sending failed, and it is tried again. A `ThreadkeepError` says whether that is worthwhile,
   * and how long to wait.
   */
  deliver(delivery: Delivery): void | Promise<void>;
  /** Breaks a text into what the platform takes at once. Each piece is delivered alone, and a sent one is not repeated. */
  split?(text: string): string[];
  /** Takes back a draft that no reply will replace. */
  withdrawDraft?(draft: Delivery): void | Promise<void>;
}
