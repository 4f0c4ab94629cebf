import { sessionKindOf } from '@threadkeep/conventions';
import { agentIdOf, type Host, type KeyedRow, normalizeAgentId, parseKey, z } from '@threadkeep/sdk';
import { hasActiveRun } from './summary.js';

/** The parameters that choose among the sessions of a list. */
export const filterSchema = z
  .strictObject({
    label: z.string(),
    search: z.string(),
    spawnedBy: z.string(),
    kind: z.enum(['direct', 'group', 'cron']),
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
