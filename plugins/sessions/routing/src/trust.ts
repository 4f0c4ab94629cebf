// Who a sender is, and what their message may do.
import { type Host, type InboundMessage, type Origin, parseKey, type Route, type SessionRow } from '@threadkeep/sdk';
import { onceEach } from '@threadkeep/util';
import type { CommandSettings } from './settings.js';

/** Whether an entry is `channel:id` for this sender. */
function namesSender(entry: string, { channel, senderId }: Origin): boolean {
  const prefix = `${channel.toLowerCase()}:`;
  return entry.toLowerCase().startsWith(prefix) && entry.slice(prefix.length) === senderId;
}

/** Reads lists of `channel:id`. The same id is another person on another channel, so a bare one means the only channel. */
export class SenderLists {
  readonly #warn = onceEach((problem) => this.host.log.warn(problem));

  constructor(private readonly host: Host) {}

  includes(entries: readonly string[], from: Origin): boolean {
    if (entries.some((entry) => namesSender(entry, from))) return true;
    // A sender must not match by choosing an id that looks like another channel's entry.
    if (!entries.includes(from.senderId) || /^[a-z][\w-]*:/i.test(from.senderId)) return false;
    const [only, ...others] = this.host.registered('channels').keys();
    if (only !== undefined && others.length === 0) return only.toLowerCase() === from.channel.toLowerCase();
    const id = from.senderId;
    this.#warn(
      `The config lists the sender "${id}" without a channel, which matches nobody here. Write it as "channel:${id}".`,
    );
    return false;
  }
}

/** Whether nobody outside is behind it: the operator's own schedule, or a look at a session with no message at all. */
export function isInternal({ from, owner, system, text, images }: InboundMessage): boolean {
  if (from || owner !== undefined || system === 'hook') return false;
  return system !== undefined || (text === '' && !images?.length);
}

/** Undefined if `commands.allowFrom` has no list for the channel. */
function commandsFor(from: Origin, { allowFrom }: CommandSettings): Route['commands'] {
  const [, listed = allowFrom['*']] =
    Object.entries(allowFrom).find(([channel]) => channel.toLowerCase() === from.channel.toLowerCase()) ?? [];
  if (!listed) return undefined;
  return listed.some((entry) => ['*', from.senderId].includes(entry) || namesSender(entry, from)) ? 'all' : 'none';
}

/** What is known of a message's session when its trust is judged. */
interface Place extends Pick<Route, 'key' | 'main' | 'chatType'> {
  row: SessionRow | undefined;
}

/**
 * A message's standing in its session. Only the message can give trust; the row and the key can take it away.
 * The row remembers who has written, so that a later heartbeat has no more reach than they do.
 * @param claimed Whether the message or the list of owners says that it is the owner's; undefined if neither speaks.
 */
export function trustOf(
  message: InboundMessage,
  claimed: boolean | undefined,
  { key, main, chatType, row }: Place,
  settings: CommandSettings,
): Pick<Route, 'owner' | 'ownerOnly' | 'confined' | 'commands' | 'patch'> {
  const { from, system } = message;
  const internal = isInternal(message);
  const owner = claimed ?? ((main && system !== 'hook') || (internal && row?.ownerWrote === true && !row.shared));
  const isSomebodysChat = !from && !main && /(^|:)direct:/.test(parseKey(key).rest) && !row?.ownerWrote;
  const isReadByOthers = chatType !== 'direct' || row?.shared === true || isSomebodysChat;
  const ownerOnly = owner && !isReadByOthers;

  const isGuestInMain = main && !owner && !from;
  const remembered = { shared: (!owner && !isGuestInMain) || undefined, ownerWrote: (ownerOnly && !main) || undefined };
  const usual = chatType === 'direct' ? 'all' : 'open';
  const restriction = (from && commandsFor(from, settings)) ?? usual;
  return {
    owner,
    ownerOnly,
    confined: isGuestInMain || undefined,
    commands: owner ? 'all' : restriction,
    patch: internal ? {} : remembered,
  };
}
