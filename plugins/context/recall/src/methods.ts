import { findSession, SESSION_KINDS, sessionKindOf } from '@threadkeep/conventions';
import { agentIdOf, z } from '@threadkeep/sdk';
import type { Indexes } from './indexes.js';
import type { Sessions } from './search.js';
import type { RecallApi } from './settings.js';

const MOST_HITS = 1000;

const filter = z.strictObject({
  kind: z.enum(SESSION_KINDS).optional(),
  activeMinutes: z.number().positive().optional(),
});
const choice = z.strictObject({
  key: z.string().optional(),
  agentId: z.string().optional(),
  allAgents: z.boolean().optional(),
});

async function chosenSessions(api: RecallApi, { key, agentId, allAgents }: z.output<typeof choice>): Promise<Sessions> {
  if (key !== undefined) return { key: (await findSession(api, { key, agentId })).route.key };
  if (allAgents) return { agentIds: await api.use('storage').agents() };
  return { agentIds: [agentIdOf((await api.resolve(undefined, agentId)).key)] };
}

/** Undefined if the filter lets every session through. */
async function keysPassing(
  api: RecallApi,
  { kind, activeMinutes }: z.output<typeof filter>,
): Promise<Set<string> | undefined> {
  if (!kind && !activeMinutes) return undefined;
  const storage = api.use('storage');
  const updatedSince = activeMinutes && api.clock.now() - activeMinutes * 60_000;
  const lists = await Promise.all((await storage.agents()).map((id) => storage.list(id, { updatedSince })));
  const rows = lists.flatMap((list) => list.rows).filter((keyed) => !kind || sessionKindOf(keyed) === kind);
  return new Set(rows.map(({ key }) => key));
}

export function registerMethods(api: RecallApi, indexes: Indexes): void {
  api.registerMethod({
    name: 'sessions.search',
    description:
      'Ranked search over the whole history of `key`, or of an agent’s sessions. `total` counts the matches, up to 1,000.',
    readOnly: true,
    params: z.strictObject({
      query: z.string().trim().min(1).max(2000),
      ...choice.shape,
      ...filter.shape,
      limit: z.int().min(1).max(MOST_HITS).default(10),
    }),
    async run({ query, limit, kind, activeMinutes, ...chosen }, { signal }) {
      const [sessions, only] = [await chosenSessions(api, chosen), await keysPassing(api, { kind, activeMinutes })];
      const request = { text: query, sessions, only, limit, countTo: MOST_HITS, signal };
      const { hits, total, shortfall } = await indexes.useAny((searcher) => searcher.search(request));
      return { hits, total, shortfall, indexBytes: indexes.bytesInMemory };
    },
  });

  api.registerMethod({
    name: 'sessions.index',
    description: 'Brings the search index of `key`, or of an agent’s sessions, up to date, embeddings too.',
    params: choice,
    async run(chosen, { signal }) {
      const sessions = await chosenSessions(api, chosen);
      const indexed = await indexes.useUsual((searcher) => searcher.catchUp([sessions], signal));
      return { transcripts: indexed.length, passages: indexed.reduce((sum, { passages }) => sum + passages, 0) };
    },
  });
}
