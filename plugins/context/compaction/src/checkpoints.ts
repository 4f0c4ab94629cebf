import { randomUUID } from 'node:crypto';
import {
  agentIdOf,
  type Checkpoint,
  type Compactor,
  type EntryDraft,
  fullKey,
  type Host,
  type Route,
  type RowPatch,
  ThreadkeepError,
} from '@threadkeep/sdk';
import { asDrafts, branchTo, keptBranch } from '@threadkeep/transcript';

/** A compaction entry is its own checkpoint: its parent is the leaf from before it, in a file that only grows. */
async function listCheckpoints(host: Host, key: string): Promise<Checkpoint[]> {
  const storage = host.use('storage');
  const found = new Map<string, Checkpoint>();
  // Successors repeat a compaction without what it summarised, so the oldest copy is the one that counts.
  for (const { transcriptId, sessionId } of (await storage.transcripts(key)).toReversed()) {
    let firstId: string | undefined;
    let isFirstCompaction = true;
    for await (const entry of storage.scan({ key, transcriptId })) {
      firstId ??= entry.id;
      if (entry.type !== 'compaction') continue;
      // Nothing is before the kept part of a copy that a fork began with, so there is nothing to go back to.
      const isCopy =
        isFirstCompaction &&
        [entry.id, entry.firstKeptEntryId].includes(firstId) &&
        (await storage.readContext({ key, transcriptId })).header?.parentSession;
      isFirstCompaction = false;
      if (isCopy || found.has(entry.id)) continue;
      const { id: checkpointId, parentId: leafId, summary, firstKeptEntryId, tokensBefore } = entry;
      const { reason, provider, summarizedBy, masked, degraded, tokensAfter } = (entry.details ??
        {}) as Partial<Checkpoint>;
      const createdAt = Date.parse(entry.timestamp);
      found.set(checkpointId, {
        checkpointId,
        sessionKey: key,
        sessionId,
        transcriptId,
        leafId,
        createdAt,
        reason,
        provider,
        summarizedBy,
        masked,
        degraded,
        tokensBefore,
        tokensAfter,
        summary,
        firstKeptEntryId,
      });
    }
  }
  return [...found.values()].reverse();
}

/** The context from just before a checkpoint, ready to start a transcript. It is at most a window, whatever the file's size. */
async function contextBefore(host: Host, { sessionKey: key, transcriptId, leafId }: Checkpoint): Promise<EntryDraft[]> {
  return asDrafts(keptBranch(await branchTo(host.use('storage').scan({ key, transcriptId }), leafId)));
}

export function createCheckpoints(host: Host): Pick<Compactor, 'checkpoints' | 'restore' | 'branch'> {
  const fresh = (): RowPatch => ({
    sessionStartedAt: host.clock.now(),
    lastInteractionAt: host.clock.now(),
    totalTokens: null,
    totalTokensFresh: null,
  });
  return {
    checkpoints: (key) => listCheckpoints(host, key),

    async restore({ key, topicId }: Route, checkpoint) {
      const append = await contextBefore(host, checkpoint);
      await host.hold(key, async ({ branch, row, commit }) => {
        const summary = 'The conversation was wound back to this point. What followed is no longer in the context.';
        const left: EntryDraft = {
          type: 'branch_summary',
          fromId: branch.at(-1)?.id ?? 'root',
          summary,
          details: { sessionId: row?.sessionId },
        };
        await commit({ rotate: { previous: 'parent', topicId }, append: [...append, left], patch: fresh() });
      });
    },

    async branch(checkpoint, newKey = fullKey(agentIdOf(checkpoint.sessionKey), `dashboard:${randomUUID()}`)) {
      const { sessionKey: key, transcriptId } = checkpoint;
      const append = await contextBefore(host, checkpoint);
      const parent = await host.use('storage').get(key);
      await host.hold(newKey, async ({ row, commit }) => {
        if (row)
          throw new ThreadkeepError('SESSION_EXISTS', `There is already a session ${newKey}. Choose another key.`);
        const inherited = Object.fromEntries(
          host.fieldsOf(parent, 'preference').map((field) => [field, parent?.[field]]),
        );
        await commit({
          rotate: { previous: 'archive', forkOf: { key, transcriptId } },
          append,
          patch: {
            ...inherited,
            turnModel: parent?.turnModel,
            ...fresh(),
            parentSessionKey: key,
            forkedFromParent: true,
          },
        });
      });
      return newKey;
    },
  };
}
