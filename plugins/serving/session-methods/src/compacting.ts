import { findSession, sessionAddress } from '@threadkeep/conventions';
import { type Checkpoint, type PluginApi, type Route, ThreadkeepError, z } from '@threadkeep/sdk';

const atCheckpoint = z.strictObject({ ...sessionAddress, checkpointId: z.string().min(1) });

/** With the fields that OpenClaw's clients read. */
const described = (checkpoint: Checkpoint): object => ({
  ...checkpoint,
  preCompaction: { sessionId: checkpoint.sessionId, leafId: checkpoint.leafId },
  postCompaction: {
    sessionId: checkpoint.sessionId,
    leafId: checkpoint.checkpointId,
    entryId: checkpoint.checkpointId,
  },
});

export function registerCompacting(api: PluginApi): void {
  async function find(named: z.output<typeof atCheckpoint>): Promise<{ route: Route; checkpoint: Checkpoint }> {
    const { route } = await findSession(api, named);
    const all = await api.use('compactor').checkpoints(route.key);
    const matches = all.filter(({ checkpointId }) => checkpointId.startsWith(named.checkpointId));
    if (matches[0] && matches.length === 1) return { route, checkpoint: matches[0] };
    throw new ThreadkeepError(
      'NO_CHECKPOINT',
      `${matches.length} checkpoints of ${route.key} match "${named.checkpointId}". "threadkeep sessions checkpoints" lists them.`,
    );
  }
  async function outcome(key: string, checkpoint: Checkpoint): Promise<object> {
    const entry = await api.use('storage').get(key);
    return { ok: true, key, sessionId: entry?.sessionId, entry, checkpoint: described(checkpoint) };
  }

  api.registerMethod({
    name: 'sessions.compact',
    description: 'Compacts now, as `/compact` does.',
    params: z.strictObject({
      ...sessionAddress,
      instructions: z.string().optional(),
      maxLines: z.never('cutting lines off a transcript loses history; leave it out to summarise').optional(),
    }),
    async run({ instructions, key, agentId }) {
      const { route } = await findSession(api, { key, agentId });
      const models = api.find('ownLoop')?.modelsOf(route.key);
      const result = await api.use('compactor').compact(route, { instructions, models });
      if (!result) return { ok: true, key: route.key, compacted: false, reason: 'nothing to compact' };
      return { ok: true, key: route.key, compacted: true, result };
    },
  });

  api.registerMethod({
    name: 'sessions.compaction.list',
    description: 'Lists a key’s checkpoints, newest first.',
    readOnly: true,
    params: z.strictObject(sessionAddress),
    async run(named) {
      const { key } = (await findSession(api, named)).route;
      return { ok: true, key, checkpoints: (await api.use('compactor').checkpoints(key)).map(described) };
    },
  });

  api.registerMethod({
    name: 'sessions.compaction.get',
    description: 'One checkpoint. The start of its id will do.',
    readOnly: true,
    params: atCheckpoint,
    async run(named) {
      const { route, checkpoint } = await find(named);
      return { ok: true, key: route.key, checkpoint: described(checkpoint) };
    },
  });

  api.registerMethod({
    name: 'sessions.compaction.restore',
    description: 'Winds a session back to just before a compaction.',
    params: atCheckpoint,
    async run(named) {
      const { route, checkpoint } = await find(named);
      await api.use('compactor').restore(route, checkpoint);
      return outcome(route.key, checkpoint);
    },
  });

  api.registerMethod({
    name: 'sessions.compaction.branch',
    description: 'Starts another session, `newKey` or a made-up one, from just before a compaction.',
    params: atCheckpoint.extend({ newKey: z.string().optional() }),
    async run({ newKey, ...named }) {
      const { route, checkpoint } = await find(named);
      const chosen = newKey === undefined ? undefined : await api.resolve(newKey, named.agentId);
      const key = await api.use('compactor').branch(checkpoint, chosen?.key);
      return { ...(await outcome(key, checkpoint)), sourceKey: route.key };
    },
  });
}
