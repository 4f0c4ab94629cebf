// Which sessions a list has, and how it shows each.
import { hasActiveRun, SESSION_KINDS, sessionKindOf } from '@threadkeep/conventions';
import {
  agentIdOf,
  type Host,
  type KeyedRow,
  type ModelInfo,
  normalizeAgentId,
  parseKey,
  type SessionRow,
  z,
} from '@threadkeep/sdk';

/** Rows can hold large fields from other programs, so a list shows only these. */
const SHOWN =
  `label displayName subject channel chatType origin lastChannel sessionStartedAt lastInteractionAt systemSent abortedLastRun
  thinkingLevel verboseLevel reasoningLevel elevatedLevel sendPolicy providerOverride modelOverride inputTokens outputTokens
  model modelProvider spawnedBy parentSessionKey memoryFlushAt sessionName`.split(/\s+/);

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
  /** Of an app's session whose key is too short to spell it. */
  sessionName?: string;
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

/** Undefined if none is set, or it cannot be worked out. */
export async function modelOf(host: Host, agentId: string, row?: SessionRow): Promise<ModelInfo | undefined> {
  const models = host.find('models');
  const chain = await models?.chain(agentId, row).catch(() => undefined);
  return chain?.[0];
}

/** The model that an agent's sessions have unless they choose another. */
export async function defaultsOf(host: Host, agentId: string): Promise<object> {
  const model = await modelOf(host, agentId);
  return {
    modelProvider: model?.provider ?? null,
    model: model?.id ?? null,
    contextTokens: model?.contextWindow ?? null,
  };
}

/** The parameters that choose among the sessions of a list. */
export const filterSchema = z
  .strictObject({
    label: z.string(),
    search: z.string(),
    spawnedBy: z.string(),
    kind: z.enum(SESSION_KINDS),
    activeOnly: z.boolean(),
    requireLastInteraction: z.boolean(),
    excludeCron: z.boolean(),
    excludeSubagents: z.boolean(),
    excludeSystem: z.boolean(),
    configuredAgentsOnly: z.boolean(),
    archived: z.union([z.boolean(), z.literal('all')]),
    pinned: z.boolean(),
  })
  .partial();

type Filters = z.output<typeof filterSchema>;

function matches({ key, row }: KeyedRow, filters: Filters): boolean {
  const { label, kind, spawnedBy, search } = filters;
  const { automation } = parseKey(key);
  if (label && row.label !== label) return false;
  if (kind && sessionKindOf({ key, row }) !== kind) return false;
  if (spawnedBy && ![row.spawnedBy, row.parentSessionKey].includes(spawnedBy)) return false;
  if (filters.requireLastInteraction && row.lastInteractionAt === undefined) return false;
  if (filters.excludeCron && automation === 'cron') return false;
  if (filters.excludeSubagents && automation === 'subagent') return false;
  if (filters.excludeSystem && (automation === 'heartbeat' || automation === 'hook')) return false;
  if (!search) return true;
  return [key, row.sessionId, row.label, row.displayName, row.subject]
    .join('\n')
    .toLowerCase()
    .includes(search.toLowerCase());
}

/** @param agents Those of the config. With none, every agent counts as configured, as it does for routing. */
export async function filterRows(
  host: Host,
  rows: readonly KeyedRow[],
  filters: Filters,
  agents: readonly { id: string }[],
): Promise<KeyedRow[]> {
  // No session here is archived or pinned.
  if (filters.archived === true || filters.pinned) return [];
  const allowed = filters.configuredAgentsOnly ? agents.map(({ id }) => normalizeAgentId(id)) : [];
  const matching = rows.filter(
    (each) => matches(each, filters) && (allowed.length === 0 || allowed.includes(agentIdOf(each.key))),
  );
  if (!filters.activeOnly) return matching;
  const active = [];
  for (const each of matching) if (await hasActiveRun(host, each.key)) active.push(each);
  return active;
}
