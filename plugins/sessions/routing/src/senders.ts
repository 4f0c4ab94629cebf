import type { Host, Origin } from '@threadkeep/sdk';

/** Whether an entry is `channel:id` for this sender. */
export function namesSender(entry: string, { channel, senderId }: Origin): boolean {
  const prefix = `${channel.toLowerCase()}:`;
  return entry.toLowerCase().startsWith(prefix) && entry.slice(prefix.length) === senderId;
}

/** Reads lists of `channel:id`. The same id is another person on another channel, so a bare one means the only channel. */
export class SenderLists {
  readonly #reported = new Set<string>();

  constructor(private readonly host: Host) {}

  includes(entries: readonly string[], from: Origin): boolean {
    if (entries.some((entry) => namesSender(entry, from))) return true;
    // A sender must not match by choosing an id that looks like another channel's entry.
    if (!entries.includes(from.senderId) || /^[a-z][\w-]*:/i.test(from.senderId)) return false;
    const [only, ...others] = this.host.registered('channels').keys();
    if (only !== undefined && others.length === 0) return only.toLowerCase() === from.channel.toLowerCase();
    this.#reportBare(from.senderId);
    return false;
  }

  #reportBare(id: string): void {
    if (this.#reported.has(id)) return;
    this.#reported.add(id);
    this.host.log.warn(
      `The config lists the sender "${id}" without a channel, which matches nobody here. Write it as "channel:${id}".`,
    );
  }
}
