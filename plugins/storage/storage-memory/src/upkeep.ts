import type { Artifact, Upkeep } from '@threadkeep/sdk';
import { isThreadOf } from '@threadkeep/storage-kit';
import { type Data, transcriptsOf } from './data.js';

function listArtifacts({ rows, ended, transcripts }: Data, agentId: string): Artifact[] {
  const keys = new Map(
    [...rows].flatMap(([key, row]) => [row, ...(ended.get(key) ?? [])].map(({ sessionId }) => [sessionId, key])),
  );
  return [...transcripts]
    .filter(([, transcript]) => transcript.agentId === agentId)
    .map(([id, { bytes, modifiedAt, isArchived }]) => {
      const key = keys.get(id);
      return {
        id,
        kind: isArchived ? 'archive' : 'transcript',
        bytes,
        modifiedAt,
        key,
        current: rows.get(key ?? '')?.sessionId === id,
      };
    });
}

export function createUpkeep(data: Data): Upkeep {
  return {
    artifacts: async (agentId) => listArtifacts(data, agentId),
    removeArtifacts: async (agentId, ids) =>
      listArtifacts(data, agentId).flatMap(({ id, current }) =>
        !current && ids.includes(id) && data.transcripts.delete(id) ? [id] : [],
      ),
    check: async () => [],
    async *dump(key) {
      for (const [sessionId, { header, entries }] of transcriptsOf(data, key))
        yield { name: sessionId, sessionId, records: [header, ...entries.values()] };
    },
    async forks(key) {
      const parents = new Map(transcriptsOf(data, key));
      const children = [...data.transcripts.values()].filter(
        (each) =>
          parents.has(each.header.parentSession ?? '') || (isThreadOf(key, each.key) && !data.rows.has(each.key)),
      );
      return [...new Set(children.map((child) => child.key))].filter((each) => each !== key);
    },
  };
}
