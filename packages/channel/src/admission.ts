import type { Origin } from '@threadkeep/sdk';
import type { ChannelSettings, GroupRules } from './settings.js';

/**
 * A thread's rules over its group's, over those for every group. Undefined if the group is not listed.
 * @param also.formerId An id that the group had before, under which it may be listed.
 * @param also.mainThreadId The thread whose rules hold for a message that is in none.
 */
export function listedRules(
  { groups }: ChannelSettings,
  { group, threadId }: Origin,
  also: { formerId?: string; mainThreadId?: string } = {},
): GroupRules | undefined {
  const groupIds = ['*', also.formerId, group?.id].filter((id) => id !== undefined);
  const threadIds = (threadId ? ['*', threadId] : [also.mainThreadId]).filter((id) => id !== undefined);
  const listed = groupIds.flatMap((id) => (Object.hasOwn(groups, id) ? (groups[id] ?? []) : []));
  const threads = threadIds.flatMap((id) =>
    listed.map(({ topics }) => (Object.hasOwn(topics, id) ? topics[id] : undefined)),
  );
  return listed.length > 0 ? (Object.assign({}, ...listed, ...threads) as GroupRules) : undefined;
}

const lists = (ids: string[] | undefined, senderId: string): boolean =>
  ids?.some((id) => id === '*' || id === senderId) ?? false;

/** Whether a sender is heard in a direct chat. */
export function hearsInPrivate({ dmPolicy, allowFrom }: ChannelSettings, senderId: string): boolean {
  return dmPolicy === 'open' || (dmPolicy !== 'disabled' && lists(allowFrom, senderId));
}

/** Why a sender is not heard; undefined if they are. */
export function refusalOf(
  settings: ChannelSettings,
  { senderId, group }: Origin,
  rules: GroupRules | undefined,
  path: string,
): string | undefined {
  if (!group) return hearsInPrivate(settings, senderId) ? undefined : `user ${senderId} is not in ${path}.allowFrom`;
  const isOpen = settings.groupPolicy === 'open';
  if (settings.groupPolicy === 'disabled' || rules?.enabled === false || !(rules || isOpen))
    return `group ${group.id} is not listed under ${path}`;
  const heard = rules?.allowFrom ?? (isOpen ? undefined : (settings.groupAllowFrom ?? settings.allowFrom));
  return !heard || lists(heard, senderId) ? undefined : `user ${senderId} is not allowed in group ${group.id}`;
}

/** Whether an allow list names this member of a group by id. */
export function isListed(settings: ChannelSettings, { senderId }: Origin, rules: GroupRules | undefined): boolean {
  return (rules?.allowFrom ?? settings.groupAllowFrom ?? settings.allowFrom ?? []).includes(senderId);
}
