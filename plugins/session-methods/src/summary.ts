import { agentIdOf, type KeyedRow, parseKey, type SessionRow } from '@threadkeep/sdk';

/** Rows can hold large fields from other programs, so a list shows only these. */
const SHOWN =
  `label displayName subject channel chatType origin lastChannel sessionStartedAt lastInteractionAt systemSent abortedLastRun
  thinkingLevel verboseLevel reasoningLevel elevatedLevel sendPolicy providerOverride modelOverride inputTokens outputTokens
  model modelProvider spawnedBy parentSessionKey memoryFlushAt`.split(/\s+/);

/** A session in a list, in OpenClaw's shape. */
export type SessionSummary = Pick<SessionRow, 'sessionId' | 'updatedAt' | 'label' | 'model' | 'subject'> & {
  key: string;
  agentId: string;
  kind: 'direct' | 'group' | 'cron';
  ageMs: number;
  totalTokens: number | null;
  totalTokensFresh: boolean;
  contextTokens: number | null;
  compactionCount: number;
};

export function kindOf({ key, row }: KeyedRow): SessionSummary['kind'] {
  const { chatType = 'direct', automation } = parseKey(key);
  if (chatType !== 'direct' || (row.chatType ?? 'direct') !== 'direct') return 'group';
  return automation === 'cron' ? 'cron' : 'direct';
}

export function summarize({ key, row }: KeyedRow, now: number): SessionSummary {
  return {
    key,
    updatedAt: row.updatedAt,
    ageMs: now - row.updatedAt,
    sessionId: row.sessionId,
    ...Object.fromEntries(SHOWN.map((field) => [field, row[field]])),
    totalTokens: row.totalTokens ?? null,
    totalTokensFresh: row.totalTokens !== undefined && row.totalTokensFresh !== false,
    contextTokens: row.contextTokens ?? null,
    compactionCount: row.compactionCount ?? 0,
    agentId: agentIdOf(key),
    kind: kindOf({ key, row }),
  };
}
