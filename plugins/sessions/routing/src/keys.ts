import type { Origin } from '@threadkeep/sdk';
import type { SenderLists } from './senders.js';
import type { SessionSettings } from './settings.js';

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
