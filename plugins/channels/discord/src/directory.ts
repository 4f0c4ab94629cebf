import {
  type APIChannel,
  type APIGuildMember,
  type APIMessage,
  type APIRole,
  type APIThreadChannel,
  ChannelType,
  GatewayDispatchEvents,
  type GatewayDispatchPayload,
  Routes,
} from 'discord-api-types/v10';
import { LRUCache } from 'lru-cache';
import type { Lookup, Rest } from './rest.js';
import type { Place } from './settings.js';

const REMEMBERED = { max: 5000, ttl: 10 * 60_000 };
const THREADS = [ChannelType.PublicThread, ChannelType.PrivateThread, ChannelType.AnnouncementThread];

const isThread = (channel: APIChannel): channel is APIThreadChannel => THREADS.includes(channel.type);

/** A place, and for a thread that the bot is in, since when. */
export interface Located extends Place {
  joinedAt?: number;
}

/** What a message does not say about its surroundings. It is asked for, since a resumed session repeats none of it. */
export class Directory {
  /** By route. */
  readonly #answers = new LRUCache<string, Promise<unknown>>(REMEMBERED);

  constructor(private readonly lookup: Lookup) {}

  /** Undefined if it is not in a server, or cannot be seen. */
  async locate(channelId: string): Promise<Located | undefined> {
    const channel = await this.#get<APIChannel>(Routes.channel(channelId));
    const guildId = channel && 'guild_id' in channel ? channel.guild_id : undefined;
    if (!channel || !guildId) return undefined;
    if (!isThread(channel)) return { guildId, channelId, channelName: channel.name ?? undefined };
    const parent = channel.parent_id ? await this.locate(channel.parent_id) : undefined;
    const joinedAt = channel.member && Date.parse(channel.member.join_timestamp);
    return parent && { ...parent, threadId: channelId, joinedAt };
  }

  async rolesIn(guildId: string): Promise<APIRole[]> {
    return (await this.#get<APIRole[]>(Routes.guildRoles(guildId))) ?? [];
  }

  /** A message from the history comes without its author's roles. */
  member(guildId: string, userId: string): Promise<APIGuildMember | undefined> {
    return this.#get(Routes.guildMember(guildId, userId));
  }

  /** A thread has the id of the message that it was started from. In a forum, that message is in the thread itself. */
  async starterOf(channelId: string, threadId: string): Promise<APIMessage | undefined> {
    const messageIn = (id: string): Promise<APIMessage | undefined> =>
      this.lookup((rest) => rest.get<APIMessage>(Routes.channelMessage(id, threadId)));
    return (await messageIn(channelId)) ?? messageIn(threadId);
  }

  /** Takes a channel from a listing, which saves asking for it. */
  remember(channel: APIChannel): void {
    this.#answers.set(Routes.channel(channel.id), Promise.resolve(channel));
  }

  /** Forgets what an event has changed. */
  notice({ t: type, d: data }: GatewayDispatchPayload): void {
    switch (type) {
      case GatewayDispatchEvents.ChannelUpdate:
      case GatewayDispatchEvents.ThreadCreate:
      case GatewayDispatchEvents.ThreadUpdate:
      case GatewayDispatchEvents.ThreadMembersUpdate:
        this.#answers.delete(Routes.channel(data.id));
        break;
      case GatewayDispatchEvents.GuildRoleCreate:
      case GatewayDispatchEvents.GuildRoleUpdate:
        this.#answers.delete(Routes.guildRoles(data.guild_id));
        break;
      default:
    }
  }

  forgetAll(): void {
    this.#answers.clear();
  }

  async #get<Result>(route: Parameters<Rest['get']>[0]): Promise<Result | undefined> {
    const answer = this.#answers.get(route) ?? this.lookup((rest) => rest.get(route));
    if (!this.#answers.has(route)) this.#answers.set(route, answer);
    const result = (await answer) as Result | undefined;
    // The bot may be given access at any time.
    if (result === undefined) this.#answers.delete(route);
    return result;
  }
}
