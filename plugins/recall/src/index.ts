import { agentIdOf, byteSize, definePlugin, type Plugin, z } from '@threadkeep/sdk';
import { fitSummary, withAppendix } from '@threadkeep/transcript';
import { BUNDLED, findSession, typeOfEvent } from '@threadkeep/util';
import { TranscriptIndexes } from './indexes.js';
import { TOOL_NAMES } from './records.js';
import { search } from './search.js';
import { recallTools } from './tools.js';

export type { Hit } from './search.js';

const HINT = `For the exact earlier words, use ${TOOL_NAMES.search} and ${TOOL_NAMES.read}.`;

/** Lets the agent and the owner search and read what compaction or a reset took out of the context. */
export const recall: Plugin = definePlugin({
  name: 'recall',
  ...BUNDLED,
  requires: ['storage'],
  options: z.object({
    maxIndexBytes: byteSize
      .prefault('128mb')
      .pipe(z.int().positive())
      .describe('The memory that all indexes together may keep.'),
  }),
  setup(api) {
    const indexes = new TranscriptIndexes(api, api.options.maxIndexBytes);
    for (const tool of recallTools(api, indexes)) api.registerTool(tool);

    api.on(
      'planSummary',
      (plan) => {
        if (plan.toolNames && !plan.toolNames.includes(TOOL_NAMES.search)) return plan;
        const { countTokens } = plan.params;
        const tokenBudget = plan.params.tokenBudget - countTokens(withAppendix('', [HINT])) - 2;
        return {
          ...plan,
          params: { ...plan.params, tokenBudget },
          finish: (text) =>
            plan.finish(text.trim() && withAppendix(fitSummary(text.trim(), tokenBudget, countTokens), [HINT])),
        };
      },
      { order: 'pre' },
    );

    // A gateway indexes as soon as there is something to recall. A one-off command does so only to search.
    let serving: AbortSignal | undefined;
    api.onServe(() => {
      const stop = new AbortController();
      serving = stop.signal;
      return () => stop.abort();
    });
    api.on('event', ({ type, sessionKey }) => {
      const signal = serving;
      if (!signal || (type !== 'compacted' && type !== 'reset')) return;
      api.background('Indexing', async () => {
        try {
          await indexes.lookUp(sessionKey, [], signal);
        } catch (error) {
          if (!signal.aborted) throw error;
        }
      });
    });

    api.on('event', (event) => (typeOfEvent(event) === 'erased' ? indexes.forget(event.sessionKey) : undefined));

    api.registerMethod({
      name: 'sessions.search',
      description: 'Ranked search over the whole history of `key`, or of an agent’s sessions.',
      params: z.strictObject({
        query: z.string().trim().min(1).max(2000),
        key: z.string().optional(),
        agentId: z.string().optional(),
        allAgents: z.boolean().optional(),
        limit: z.int().min(1).max(1000).default(10),
      }),
      async run({ query, key, agentId, allAgents, limit }, { signal }) {
        const storage = api.use('storage');
        const keys: string[] = [];
        if (key === undefined) {
          const agents = allAgents ? await storage.agents() : [agentIdOf((await api.resolve(undefined, agentId)).key)];
          for (const id of agents) for (const row of (await storage.list(id)).rows) keys.push(row.key);
        } else {
          keys.push((await findSession(api, { key, agentId })).route.key);
        }
        return { hits: await search(indexes, { text: query, keys, limit, signal }), indexBytes: indexes.bytes };
      },
    });
  },
});
