import type { GroupRules } from '@threadkeep/channel';
import type { Origin } from '@threadkeep/sdk';
import type { PlaceRules, Settings } from './settings.js';

/** A channel of a server, or a thread of that channel. */
export interface Place {
  guildId: string;
  channelId: string;
  channelName?: string;
  threadId?: string;
}

/** What a message's `raw` holds. */
export interface Raw {
  /** Where it was written: a channel, a thread or a direct chat. */
  channelId: string;
  guildId?: string;
  /** The sender's roles, as far as the rules name them. */
  roles?: string[];
  /** It was written in a thread that the bot had joined. */
  isFollowUp?: boolean;
}

const slugOf = (name: string): string =>
  name
    .toLowerCase()
    .split(/[^\p{L}\p{M}\p{N}]+/u)
    .filter(Boolean)
    .join('-');

function channelEntry(channels: Record<string, PlaceRules>, place: Place): PlaceRules | undefined {
  const slug = slugOf(place.channelName ?? '');
  const named = Object.entries(channels).find(([key]) => slug && slugOf(key) === slug)?.[1];
  const own = channels[place.channelId] ?? named ?? channels['*'];
  const thread = place.threadId === undefined ? undefined : channels[place.threadId];
  return thread ? { ...own, allow: undefined, enabled: undefined, ...thread } : own;
}

/** A channel's rules over its server's. Undefined if nobody is heard there. */
export function rulesIn({ guilds, groupPolicy }: Settings, place: Place): PlaceRules | undefined {
  if (groupPolicy === 'disabled') return undefined;
  if (Object.keys(guilds).length === 0) return groupPolicy === 'open' ? {} : undefined;
  const guild = guilds[place.guildId] ?? guilds['*'];
  if (!guild || guild.enabled === false) return undefined;
  const channel = Object.keys(guild.channels).length === 0 ? {} : channelEntry(guild.channels, place);
  if (!channel || channel.enabled === false || channel.allow === false) return undefined;
  return { ...guild, ...channel };
}

/** The same rules, in the form that every channel has. */
export function rulesFor(settings: Settings, { group, threadId, raw }: Origin): GroupRules | undefined {
  const { guildId, roles: held = [], isFollowUp } = (raw ?? {}) as Partial<Raw>;
  if (!group || !guildId) return undefined;
  const rules = rulesIn(settings, { guildId, channelId: group.id, channelName: group.subject, threadId });
  if (!rules) return { enabled: false };
  const { users, roles, requireMention, requireMentionInBotThreads = false, systemPrompt } = rules;
  // A role admits its members, but only those who are listed by id may reset a shared session.
  const byRole = roles?.some((role) => held.includes(role)) ? ['*'] : [];
  return {
    allowFrom: users || roles ? [...(users ?? []), ...byRole] : undefined,
    requireMention: isFollowUp ? requireMentionInBotThreads : requireMention,
    systemPrompt,
  };
}

export function hearsInPrivate({ dmPolicy, allowFrom = [] }: Settings, userId: string): boolean {
  return dmPolicy === 'open' || (dmPolicy !== 'disabled' && allowFrom.some((id) => id === '*' || id === userId));
}
