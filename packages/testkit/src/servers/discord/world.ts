import type { DiscordPermission, DiscordWriting } from './types.js';

const EPOCH_MS = 1_420_070_400_000;
const CHANNEL_TYPES = { text: 0, direct: 1, thread: 11 };

export interface User {
  id: string;
  username: string;
  global_name: string | null;
  bot?: boolean;
}

export interface Channel {
  id: string;
  type: number;
  name?: string;
  guild_id?: string;
  parent_id?: string;
  recipients?: User[];
  last_message_id: string | null;
  thread_metadata?: { archived: boolean };
  /** The bot's membership of a thread. */
  member?: { id: string; user_id: string; join_timestamp: string };
}

export interface Message {
  id: string;
  channel_id: string;
  author: User;
  content: string;
  mentions: User[];
  message_reference?: { type: number; message_id: string };
  [field: string]: unknown;
}

interface Role {
  id: string;
  name: string;
  tags?: { bot_id: string };
}

export interface Guild {
  id: string;
  name: string;
  roles: Role[];
}

export const idsIn = (content: string, tag: RegExp): string[] => [
  ...new Set([...content.matchAll(tag)].map(([, id]) => id ?? '')),
];

function missing(what: string): never {
  throw new Error(`The double has no ${what}.`);
}

/** Discord's users, places and messages. */
export class World {
  readonly users = new Map<string, User>();
  readonly guilds = new Map<string, Guild>();
  readonly channels = new Map<string, Channel>();
  readonly messages = new Map<string, Message>();
  readonly files = new Map<string, Buffer>();
  readonly botId: string;
  /** Where files are served. */
  origin = '';
  aheadMs = 0;
  dispatch: (type: string, data: object) => void = () => {};
  readonly #denied = new Map<string, DiscordPermission[]>();
  readonly #roleMembers = new Map<string, string[]>();
  /** When the bot was last added to each server. */
  readonly joinedAt = new Map<string, string>();
  #lastId = 0n;

  constructor() {
    this.botId = this.addUser('Keeper', { isBot: true });
  }

  now(): number {
    return Date.now() + this.aheadMs;
  }

  addUser(name = 'Ada', { isBot = false } = {}): string {
    const id = this.#newId();
    this.users.set(id, { id, username: name.toLowerCase(), global_name: name, ...(isBot && { bot: true }) });
    return id;
  }

  addGuild(): { id: string; botRoleId: string } {
    const [id, botRoleId] = [this.#newId(), this.#newId()];
    const roles = [
      { id, name: '@everyone' },
      { id: botRoleId, name: 'Keeper', tags: { bot_id: this.botId } },
    ];
    this.guilds.set(id, { id, name: 'Test server', roles });
    this.invite(id);
    return { id, botRoleId };
  }

  invite(guildId: string): void {
    this.joinedAt.set(guildId, new Date(this.now()).toISOString());
  }

  addRole(guildId: string, name: string, memberIds: string[] = []): string {
    const role = { id: this.#newId(), name };
    this.guilds.get(guildId)?.roles.push(role);
    this.#roleMembers.set(role.id, memberIds);
    this.dispatch('GUILD_ROLE_CREATE', { guild_id: guildId, role });
    return role.id;
  }

  addChannel(guildId: string, { name = 'general', deny = [] as DiscordPermission[] } = {}): string {
    const id = this.#newId();
    this.#denied.set(id, deny);
    return this.#add('CHANNEL_CREATE', { id, type: CHANNEL_TYPES.text, name, guild_id: guildId });
  }

  addThread(channelId: string, id = this.#newId()): string {
    const place = { guild_id: this.channel(channelId).guild_id, parent_id: channelId };
    const thread = { id, type: CHANNEL_TYPES.thread, name: 'A thread', thread_metadata: { archived: false } };
    return this.#add('THREAD_CREATE', { ...thread, ...place });
  }

  directChat(userId: string): string {
    const known = [...this.channels.values()].find(({ recipients }) => recipients?.[0]?.id === userId);
    if (known) return known.id;
    return this.#add(undefined, { id: this.#newId(), type: CHANNEL_TYPES.direct, recipients: [this.#user(userId)] });
  }

  channel(id: string): Channel {
    return this.channels.get(id) ?? missing(`channel ${id}`);
  }

  message(id: string): Message {
    return this.messages.get(id) ?? missing(`message ${id}`);
  }

  /** A server's channels, and its threads that are not archived. */
  placesIn(guildId: string): { channels: Channel[]; threads: Channel[] } {
    const all = [...this.channels.values()].filter(({ guild_id: id }) => id === guildId);
    return {
      channels: all.filter(({ thread_metadata: thread }) => !thread),
      threads: all.filter(({ thread_metadata: thread }) => thread?.archived === false),
    };
  }

  may(permission: DiscordPermission, { id, parent_id: parentId = id }: Channel): boolean {
    return !this.#denied.get(parentId)?.includes(permission);
  }

  member(guildId: string, userId: string): { roles: string[]; nick: null } {
    const roles = this.guilds.get(guildId)?.roles.map(({ id }) => id) ?? [];
    return { roles: roles.filter((id) => this.#roleMembers.get(id)?.includes(userId)), nick: null };
  }

  write({ channelId, authorId, content = '', replyTo, forward, files = [], fields }: DiscordWriting): string {
    const channel = this.channel(channelId);
    const id = this.#newId();
    const repliedTo = replyTo ? this.messages.get(replyTo)?.author.id : undefined;
    const mentioned = new Set([...idsIn(content, /<@!?(\d+)>/g), ...(repliedTo ? [repliedTo] : [])]);
    const message: Message = {
      id,
      type: replyTo ? 19 : 0,
      channel_id: channelId,
      author: this.#user(authorId),
      content,
      timestamp: new Date(this.now()).toISOString(),
      edited_timestamp: null,
      mention_everyone: /@(everyone|here)/.test(content),
      mentions: [...mentioned].flatMap((userId) => this.users.get(userId) ?? []),
      mention_roles: idsIn(content, /<@&(\d+)>/g),
      attachments: files.map((file) => this.#upload(channelId, file)),
      embeds: [],
      flags: 0,
      ...(replyTo && { message_reference: { type: 0, message_id: replyTo } }),
      ...(forward && this.#forwarded(forward)),
      ...fields,
    };
    this.messages.set(id, message);
    channel.last_message_id = id;
    this.announce('MESSAGE_CREATE', id);
    if (authorId === this.botId || mentioned.has(this.botId)) this.#join(channel);
    return id;
  }

  /** A message as the HTTP API gives it, which is without `guild_id` and `member`. */
  fetched(message: Message): Message {
    const { message_reference: reference } = message;
    if (reference?.type !== 0) return message;
    return { ...message, referenced_message: this.messages.get(reference.message_id) ?? null };
  }

  announce(type: 'MESSAGE_CREATE' | 'MESSAGE_UPDATE', id: string): void {
    const message = this.fetched(this.message(id));
    const channel = this.channel(message.channel_id);
    const { guild_id: guildId } = channel;
    const inGuild = guildId && { guild_id: guildId, member: this.member(guildId, message.author.id) };
    if (this.may('view', channel)) this.dispatch(type, { ...message, ...inGuild });
  }

  deleteMessage(id: string): void {
    const { id: channelId, guild_id: guildId } = this.channel(this.message(id).channel_id);
    this.messages.delete(id);
    this.dispatch('MESSAGE_DELETE', { id, channel_id: channelId, guild_id: guildId });
  }

  #user(id: string): User {
    return this.users.get(id) ?? missing(`user ${id}`);
  }

  #add(event: string | undefined, fields: Omit<Channel, 'last_message_id'>): string {
    const channel = { ...fields, last_message_id: null };
    this.channels.set(channel.id, channel);
    if (event) this.dispatch(event, channel);
    return channel.id;
  }

  #join(thread: Channel): void {
    if (thread.type !== CHANNEL_TYPES.thread || thread.member) return;
    // The time of the message that made it join, and a millisecond. No later message may be older.
    const joinedAt = Number(this.#lastId >> 22n) + EPOCH_MS + 1;
    this.#lastId = BigInt(joinedAt - EPOCH_MS) << 22n;
    thread.member = { id: thread.id, user_id: this.botId, join_timestamp: new Date(joinedAt).toISOString() };
    this.dispatch('THREAD_MEMBERS_UPDATE', {
      id: thread.id,
      guild_id: thread.guild_id,
      added_members: [thread.member],
    });
  }

  #upload(channelId: string, { name, mimeType, bytes }: NonNullable<DiscordWriting['files']>[number]): object {
    const id = this.#newId();
    const path = `/attachments/${channelId}/${id}/${encodeURIComponent(name)}?hm=signed`;
    this.files.set(path, bytes);
    return { id, filename: name, content_type: mimeType, size: bytes.length, url: this.origin + path };
  }

  /** A snapshot has neither an id nor an author. */
  #forwarded(id: string): object {
    const { id: _, author: __, channel_id: channelId, message_reference: ___, ...snapshot } = this.message(id);
    const reference = { type: 1, message_id: id, channel_id: channelId };
    return { flags: 1 << 14, message_reference: reference, message_snapshots: [{ message: snapshot }] };
  }

  #newId(): string {
    const atNow = BigInt(this.now() - EPOCH_MS) << 22n;
    this.#lastId = (atNow > this.#lastId ? atNow : this.#lastId) + 1n;
    return String(this.#lastId);
  }
}
