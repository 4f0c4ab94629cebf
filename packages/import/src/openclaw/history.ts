// What OpenClaw has stored, in one form for its files and its databases.
import { fullKey, parseKey } from '@threadkeep/sdk';
import type { Line } from '@threadkeep/storage-jsonl';
import { fieldsOf, parseObject } from '@threadkeep/util';

/** An object of OpenClaw's, whose shape nothing promises. */
export type Fields = Record<string, unknown>;

export const textIn = (value: unknown): string | undefined => (typeof value === 'string' && value ? value : undefined);

/** Epoch milliseconds, from those or from a date as text. Undefined for what no date can hold. */
export const timeIn = (value: unknown): number | undefined =>
  typeof value === 'number' || typeof value === 'string' ? new Date(value).getTime() || undefined : undefined;

/** Undefined unless it is a JSON object. */
export const parseFields = (json: unknown): Fields | undefined => parseObject(String(json));

/** One of OpenClaw's transcripts, wherever it is stored. */
export interface SourceTranscript {
  sessionId: string;
  /** Says in the report where it is. */
  name: string;
  /** Whether the lines are a database's events, with their `seq` as the offset. */
  isEvents?: boolean;
  /** May be called again, and fails where the rest cannot be read. */
  lines(): AsyncIterable<Line>;
}

/** All that OpenClaw has of one session. */
export interface History {
  key: string;
  isDeleted: boolean;
  row: Fields;
  /** Oldest first. The last one is the current one. */
  transcripts: SourceTranscript[];
  /** Messages that were accepted and never run. */
  unanswered?: Fields[];
  /** Changes when the session goes on. */
  revision: unknown;
}

/** The sessions of one agent. A key's deleted session comes before its live one. */
export interface Histories {
  count: number;
  each(): AsyncIterable<History> | Iterable<History>;
}

/** OpenClaw stores some keys, such as `global`, without their agent. */
export const keyUnder = (agentId: string, key: string): string =>
  parseKey(key).agentId === undefined ? fullKey(agentId, key) : key;

/** Caches of OpenClaw's prompts, and what the storage keeps for itself. */
const DROPPED = new Set([
  'sessionId',
  'sessionFile',
  'updatedAt',
  'skillsSnapshot',
  'systemPromptReport',
  'contextBudgetStatus',
  'compactionCheckpoints',
  'delivery',
]);

/** The fields of a row as we keep them. Newer releases have the chat's address under `delivery`. */
export function toRowPatch(row: Fields): Fields {
  const kept = Object.fromEntries(Object.entries(row).filter(([field]) => !DROPPED.has(field)));
  const { kind, context, origin } = fieldsOf(row.delivery);
  if (kind !== 'external') return kept;
  const { channel, to, accountId, threadId } = fieldsOf(context);
  const last = { lastChannel: channel, lastTo: to, lastAccountId: accountId, lastThreadId: threadId };
  return { ...kept, channel, origin, deliveryContext: context, ...last };
}
