// The key of a conversation, and the row that it is stored under.
import type { Host, Origin, SessionRow } from '@threadkeep/sdk';
import type { SessionSettings } from './settings.js';
import type { SenderLists } from './trust.js';

/** The words that give a key its structure. */
const MARKERS = /^(agent|direct|group|channel|room|thread|topic|cron|hook|subagent|acp|dashboard|explicit)$/i;

const percent = (text: string): string =>
  Buffer.from(text, text.isWellFormed() ? 'utf8' : 'utf16le')
    .toString('hex')
    .replace(/../g, '%$&');
const escapeFirst = (text: string): string => text.replace(/^./su, percent);

/**
 * An id as part of a key. It stays as it is, colons and case included, unless it could be taken for
 * the key's structure. No two ids give the same text.
 */
function escapeId(id: string): string {
  const parts = id.replace(/[%\s\p{C}]|\.(?=\.[/\\])/gu, percent).split(':');
  return parts.map((part) => (MARKERS.test(part) ? escapeFirst(part) : part)).join(':');
}

/** A name that must fill exactly one segment. */
export const escapeSegment = (name: string): string => escapeId(name).replaceAll(':', percent);

function peerOf(from: Origin, links: SessionSettings['identityLinks'], senders: SenderLists): string {
  const names = Object.keys(links);
  const linked = names.find((name) => senders.includes(links[name] ?? [], from));
  if (linked) return escapeId(linked.toLowerCase());
  const peer = escapeId(from.senderId);
  // A stranger whose id is "alice" is not the linked Alice.
  return names.some((name) => name.toLowerCase() === peer.toLowerCase()) ? escapeFirst(peer) : peer;
}

/** The key of a conversation, without the agent's prefix or a thread. */
export function conversationKey(from: Origin, owner: boolean, settings: SessionSettings, senders: SenderLists): string {
  const channel = escapeSegment(from.channel.toLowerCase());
  if (from.group) return `${channel}:${from.group.type ?? 'group'}:${escapeId(from.group.id)}`;
  const direct = `direct:${peerOf(from, settings.identityLinks, senders)}`;
  switch (settings.dmScope ?? (owner ? 'main' : 'per-channel-peer')) {
    case 'main':
      return settings.mainKey;
    case 'per-peer':
      return direct;
    case 'per-channel-peer':
      return `${channel}:${direct}`;
    case 'per-account-channel-peer':
      return `${channel}:${escapeSegment(from.accountId ?? 'default')}:${direct}`;
  }
}

export function threadKey(parentKey: string, threadId: string): string {
  return `${parentKey}:thread:${escapeId(threadId)}`;
}

/**
 * Finds the rows that OpenClaw stored under lowercased keys, without letting ids that differ only in
 * case meet. A row's `exactKey` names the conversation that it belongs to; OpenClaw's rows have none.
 */
export class LowercasedRows {
  /** Rows adopted by this process, which may not be committed yet. */
  readonly #adopted = new Map<string, string>();

  constructor(private readonly host: Host) {}

  /** The stored key for a conversation that a channel reported. */
  async forOrigin(key: string, from: Origin): Promise<string> {
    const storage = this.host.use('storage');
    const lower = key.toLowerCase();
    if (key !== lower && (await storage.get(key))) return key;
    const row = await storage.get(lower);
    if (!row) return key;
    const owner = row.exactKey ?? this.#adopted.get(lower);
    if (owner === undefined && mayBelongTo(row, from)) this.#adopted.set(lower, key);
    else if (owner !== key) return key === lower ? `${key}%` : key;
    return lower;
  }

  /** The stored key for one that a person typed. */
  async forTyped(key: string): Promise<string> {
    const storage = this.host.use('storage');
    const lower = key.toLowerCase();
    if (key === lower || (await storage.get(key))) return key;
    const row = await storage.get(lower);
    return row && (row.exactKey ?? key) === key ? lower : key;
  }
}

/** OpenClaw keeps the reply address in its true case, which can rule a conversation out. */
function mayBelongTo(row: SessionRow, from: Origin): boolean {
  const id = from.group?.id ?? from.senderId;
  const address = typeof row.lastTo === 'string' ? row.lastTo : '';
  return address.includes(id) || !address.toLowerCase().includes(id.toLowerCase());
}
