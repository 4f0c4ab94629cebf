import type { ChatType } from './rows.js';

const KEY = /^agent:([^:]*):(.+)$/is;
const AGENT_ID = /^[a-z0-9][a-z0-9_-]{0,63}$/;
/** The channel, perhaps an account, and the kind of chat. */
const PLACE = /^([^:]+):(?:[^:]+:)??(direct|group|channel|room):/;
const AUTOMATIC = /^(cron|hook|acp|subagent|heartbeat):|:(heartbeat)$/;

/** What a session key says of its conversation. It says nothing of who may be trusted. */
export interface KeyParts {
  /** Absent in a short key. */
  agentId?: string;
  /** What follows `agent:<agentId>:`. */
  rest: string;
  channel?: string;
  chatType?: ChatType;
  /** Whether it names a thread or a topic. */
  isThread: boolean;
  /** The forum topic that it ends in. */
  topicId?: string;
  /** What runs in it, if it is no person's conversation. */
  automation?: 'cron' | 'hook' | 'acp' | 'subagent' | 'heartbeat';
}

/** Reads a full or short session key. */
export function parseKey(key: string): KeyParts {
  const [, agentId, rest = key] = KEY.exec(key) ?? [];
  const [, channel, chatType] = PLACE.exec(rest) ?? [];
  const [, prefix, suffix] = AUTOMATIC.exec(rest) ?? [];
  return {
    agentId,
    rest,
    channel,
    chatType: chatType as ChatType | undefined,
    isThread: /:(thread|topic):/.test(key),
    topicId: /:topic:(\d+)$/.exec(key)?.[1],
    automation: (prefix ?? suffix) as KeyParts['automation'],
  };
}

/** The full key for a short one. */
export function fullKey(agentId: string, rest: string): string {
  return `agent:${agentId}:${rest}`;
}

/** The agent that a full session key belongs to. */
export function agentIdOf(sessionKey: string): string {
  const agentId = KEY.exec(sessionKey)?.[1] ?? '';
  return AGENT_ID.test(agentId) ? agentId : 'main';
}

/** An agent's id as keys and folders spell it. */
export function normalizeAgentId(id: string): string {
  const spelled = id
    .trim()
    .toLowerCase()
    .replace(/[^a-z0-9_-]+/g, '-');
  return spelled.replace(/^[-_]+/, '').slice(0, 64) || 'main';
}
