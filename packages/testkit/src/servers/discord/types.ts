/** How the Discord double behaves. */
export interface DiscordOptions {
  /** Whether the privileged Message Content Intent is on for the bot. It is by default. */
  messageContent?: boolean;
  /** The time in which a channel takes five posts, and five edits: 5 seconds by default. */
  rateWindowMs?: number;
  /** How many sessions the bot may still start today: 1,000 by default. */
  sessionStarts?: number;
}

/** A permission that a channel can withhold from the bot. */
export type DiscordPermission = 'view' | 'send' | 'history';

/** What someone writes on the Discord double. */
export interface DiscordWriting {
  /** A channel, a thread or a direct chat. */
  channelId: string;
  authorId: string;
  content?: string;
  /** The id of the message that it replies to. */
  replyTo?: string;
  /** The id of the message that it forwards. */
  forward?: string;
  files?: { name: string; mimeType: string; bytes: Buffer }[];
  /** Any other fields of Discord's message object, such as `type`, `poll` or `sticker_items`. */
  fields?: object;
}

/** One of the bot's messages on the Discord double. */
export interface DiscordPost {
  id: string;
  channelId: string;
  content: string;
  /** What a reader sees once the client has taken the Markdown out. A spoiler is not seen. */
  shown: string;
  replyTo?: string;
  /** The users, roles and `everyone` that it has mentioned in earnest, in any of its versions. */
  notified: string[];
  /** The addresses that Discord would have fetched for a preview. */
  previews: string[];
}

/** A running double of Discord's HTTP API, gateway and file host, for one bot. Ids are snowflakes. */
export interface DiscordDouble {
  /** For `channels.discord.apiRoot`. */
  apiRoot: string;
  token: string;
  botId: string;
  /** The bot's messages that have not been deleted, as they now read. */
  posts: DiscordPost[];
  /** Every HTTP call as `METHOD /path`, without `/api/v10`, and each `IDENTIFY` and `RESUME` on the gateway. */
  calls: string[];
  /** The calls that were refused as malformed. */
  rejections: string[];
  addUser(name?: string, options?: { isBot?: boolean }): string;
  /** A server that the bot is in, with the role that Discord makes for a bot. */
  addGuild(): { id: string; botRoleId: string };
  /** Makes now the time at which the bot was added to a server. */
  invite(guildId: string): void;
  addRole(guildId: string, name: string, memberIds?: string[]): string;
  addChannel(guildId: string, options?: { name?: string; deny?: DiscordPermission[] }): string;
  /** A thread that is started from a message has that message's id. The bot joins when it is mentioned, or posts. */
  addThread(channelId: string, starterId?: string): string;
  /** Takes a thread off the list of active ones. */
  archive(threadId: string): void;
  /** The id of a user's direct chat with the bot. */
  directChat(userId: string): string;
  /** Posts a message, and returns its id. */
  write(writing: DiscordWriting): string;
  editMessage(id: string, content: string): void;
  deleteMessage(id: string): void;
  /** Dispatches a message's event again, as Discord may. */
  redeliver(id: string): void;
  /** Resolves once a connection has identified or resumed. */
  connected(): Promise<void>;
  /** Cuts the gateway's connections, or closes them with a code. Their sessions can be resumed for three minutes. */
  disconnect(code?: number): void;
  /** Moves Discord's clock ahead. */
  skipAhead(ms: number): void;
  /** Has the next call that matches fail: with a 503, a rate limit of a second, a cut after it has taken effect, or no answer. */
  failNext(call: RegExp, how: 'outage' | 'rateLimit' | 'lostAnswer' | 'hang'): void;
  close(): Promise<void>;
}
