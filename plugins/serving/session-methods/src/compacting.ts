import { findSession } from '@threadkeep/conventions';
import { type Checkpoint, type PluginApi, ThreadkeepError, z } from '@threadkeep/sdk';

const address = { key: z.string(), agentId: z.string().optional() };
const atCheckpoint = { ...address, checkpointId: z.string().min(1) };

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
  async function checkpointOf(key: string, idStart: string): Promise<Checkpoint> {
    const matches = (await api.use('compactor').checkpoints(key)).filter(({ checkpointId }) =>
      checkpointId.startsWith(idStart),
    );
    if (matches[0] && matches.length === 1) return matches[0];
    throw new ThreadkeepError(
      'NO_CHECKPOINT',
      `${matches.length} checkpoints of ${key} match "${idStart}". "threadkeep sessions checkpoints" lists them.`,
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
      ...address,
      instructions: z.string().optional(),
      maxLines: z.never('cutting lines off a transcript loses history; leave it out to summarise').optional(),
    }),
    async run({ instructions, key, agentId }) {
      const { route } = await findSession(api, { key, agentId });
      const result = await api.use('compactor').compact(route, { instructions });
      return {
        ok: true,
        key: route.key,
        compacted: Boolean(result),
        result,
        reason: result ? undefined : 'nothing to compact',
      };
    },
  });

  api.registerMethod({
    name: 'sessions.compaction.list',
    description: 'Lists a key’s checkpoints, newest first.',
    readOnly: true,
    params: z.strictObject(address),
    async run(named) {
      const { key } = (await findSession(api, named)).route;
      return { ok: true, key, checkpoints: (await api.use('compactor').checkpoints(key)).map(described) };
    },
  });

  api.registerMethod({
    name: 'sessions.compaction.get',
    description: 'One checkpoint. The start of its id will do.',
    readOnly: true,
    params: z.strictObject(atCheckpoint),
    async run({ checkpointId, ...named }) {
      const { key } = (await findSession(api, named)).route;
      return { ok: true, key, checkpoint: described(await checkpointOf(key, checkpointId)) };
    },
  });

  api.registerMethod({
    name: 'sessions.compaction.restore',
    description: 'Winds a session back to just before a compaction.',
    params: z.strictObject(atCheckpoint),
    async run({ checkpointId, ...named }) {
      const { route } = await findSession(api, named);
      const checkpoint = await checkpointOf(route.key, checkpointId);
      await api.use('compactor').restore(route, checkpoint);
      return outcome(route.key, checkpoint);
    },
  });

  api.registerMethod({
    name: 'sessions.compaction.branch',
    description: 'Starts another session, `newKey` or a made-up one, from just before a compaction.',
    params: z.strictObject({ ...atCheckpoint, newKey: z.string().optional() }),
    async run({ checkpointId, newKey, ...named }) {
      const { route } = await findSession(api, named);
      const checkpoint = await checkpointOf(route.key, checkpointId);
      const chosen = newKey === undefined ? undefined : await api.resolve(newKey, named.agentId);
      const key = await api.use('compactor').branch(checkpoint, chosen?.key);
      return { ...(await outcome(key, checkpoint)), sourceKey: route.key };
    },
  });
}
