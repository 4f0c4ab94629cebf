import type { Config } from '@threadkeep/kernel';
import type { Plugin } from '@threadkeep/sdk';

/** What a message has besides its text. */
export interface MessageExtras {
  /** It names the agent, in the platform's way. */
  mention?: boolean;
  /** It replies to another member's message, which has this text. */
  quote?: string;
  /** It forwards someone else's message, which has this text. */
  forward?: string;
  /** It has this file attached. */
  file?: { name: string; mimeType: string; bytes: Buffer };
  /** A bot wrote it. */
  bot?: boolean;
}

/** Someone who writes to the agent, in one place on the channel's platform or a double of it. */
export interface Person {
  say(text: string, extras?: MessageExtras): void | Promise<void>;
  /** The text of the agent's messages there, in order and as they now read. */
  heard(): string;
  /** Whether the agent has been shown as typing there. */
  sawTyping?(): boolean;
}

/** A channel, and the other end of it. A check that needs a part which the rig lacks is skipped. */
export interface ChannelRig {
  plugin: Plugin;
  config?: Config;
  /** A new sender each time, in private, whom the channel admits. It is called once the channel is serving. */
  person(): Person | Promise<Person>;
  /** The same, but not admitted. */
  stranger?(): Person | Promise<Person>;
  /** A member of a new group that is admitted, and in which the agent must be named. */
  group?(): Person | Promise<Person>;
  /** A member of such a group, writing in a thread of it and in the group itself. */
  thread?(): { inside: Person; outside: Person } | Promise<{ inside: Person; outside: Person }>;
  /** The extras that `say` takes, besides `mention`. */
  takes?: readonly ('quote' | 'forward' | 'file' | 'bot')[];
  /** The length at which the platform's clients split a paste. */
  pasteLength?: number;
  /** Whether people can go on writing and hearing after the gateway has been started again. */
  survivesRestart?: boolean;
  /** Has the platform deliver the last message again. */
  redeliver?(): unknown;
  /** Cuts the gateway's connection to the platform, which it must make again. */
  disconnect?(): unknown;
  /** Has the next send fail: with a server error, or with a rate limit of a second. */
  refuseSend?(how: 'outage' | 'rateLimit'): unknown;
  /** How many messages the gateway has not acknowledged, on a platform that asks for that. */
  unacknowledged?(): number;
  /** Texts that would notify someone if they were sent as they are, and who has been notified. */
  pings?: { texts: readonly string[]; notified(): readonly string[] };
  /** Tokens, which must reach no log, model or person. */
  secrets?: readonly string[];
  close?(): unknown;
}
