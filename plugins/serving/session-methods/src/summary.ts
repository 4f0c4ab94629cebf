import { sessionKindOf } from '@threadkeep/conventions';
import { agentIdOf, type Host, type KeyedRow, type SessionRow } from '@threadkeep/sdk';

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
    kind: sessionKindOf({ key, row }),
  };
}

/** Whether a turn is running in the session, or a message waits for one. */
export async function hasActiveRun(host: Host, key: string): Promise<boolean> {
  return host.isBusy(key) || ((await host.find('inbox')?.waiting(key)) ?? []).length > 0;
}

/** A session in the shape of the caller's protocol. */
export async function summarizeFor(host: Host, keyed: KeyedRow, protocol: number | undefined): Promise<object> {
  const summary = summarize(keyed, host.clock.now());
  if (protocol !== 4) return summary;
  const { lastChannel, lastTo, lastAccountId, lastThreadId } = keyed.row;
  return {
    ...summary,
    kind: summary.kind === 'group' ? 'group' : 'direct',
    channel: keyed.row.channel ?? lastChannel,
    lastTo,
    lastAccountId,
    lastThreadId,
    deliveryContext: lastChannel && {
      channel: lastChannel,
      to: lastTo,
      accountId: lastAccountId,
      threadId: lastThreadId,
    },
    archived: false,
    pinned: false,
    hasActiveRun: await hasActiveRun(host, keyed.key),
  };
}

/** The model that an agent's sessions have unless they choose another. */
export async function defaultsOf(host: Host, agentId: string): Promise<object> {
  const [model] =
    (await host
      .find('models')
      ?.chain(agentId)
      .catch(() => [])) ?? [];
  return {
    modelProvider: model?.provider ?? null,
    model: model?.id ?? null,
    contextTokens: model?.contextWindow ?? null,
  };
}
