import { agentIdOf, z } from '@threadkeep/sdk';
import { findSession } from '@threadkeep/util';
import type { Indexes } from './indexes.js';
import type { Sessions } from './search.js';
import type { RecallApi } from './settings.js';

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

export function registerMethods(api: RecallApi, indexes: Indexes): void {
  api.registerMethod({
    name: 'sessions.search',
    description: 'Ranked search over the whole history of `key`, or of an agent’s sessions.',
    params: z.strictObject({
      query: z.string().trim().min(1).max(2000),
      ...choice.shape,
      limit: z.int().min(1).max(1000).default(10),
    }),
    async run({ query, limit, ...chosen }, { signal }) {
      const request = { text: query, sessions: await chosenSessions(api, chosen), limit, signal };
      const { hits, shortfall } = await indexes.useAny((searcher) => searcher.search(request));
      return { hits, shortfall, indexBytes: indexes.bytesInMemory };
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
