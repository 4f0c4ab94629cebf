// Reads what `sessions export` writes.
import { readTranscriptLines } from '@threadkeep/storage-jsonl';
import { fieldsOf, isObject, type JsonObject, listIn, objectsIn, stringOf, valueAt } from '@threadkeep/util';
import { checkRecord } from './pi.js';
import type { Conversation } from './read.js';
import type { Unread } from './unread.js';

export const isOwnExport = (value: unknown): boolean =>
  Boolean(fieldsOf(value).exportedAt) && objectsIn(fieldsOf(value).sessions).some((each) => 'transcripts' in each);

/** A session's transcripts, with the current one first. An export also has files that go with them, such as traces. */
function transcriptsOf({ row, transcripts }: JsonObject): JsonObject[] {
  const rank = ({ sessionId, name }: JsonObject): number =>
    sessionId === valueAt(row, ['sessionId']) ? Number(/\.jsonl\.|\.checkpoint\./.test(stringOf(name))) : 2;
  return objectsIn(transcripts)
    .filter(({ records }) => objectsIn(records).some(({ type }) => type === 'message'))
    .sort((one, other) => rank(one) - rank(other));
}

export function readOwnExport(value: unknown, unread: Unread): Promise<Omit<Conversation, 'name'>[]> {
  const transcripts = objectsIn(fieldsOf(value).sessions).flatMap(transcriptsOf);
  return Promise.all(
    transcripts.map(({ name, records }) => {
      const placeOf = (number?: number): string => `${stringOf(name)}, record ${number}`;
      for (const [index, record] of listIn(records).entries())
        if (isObject(record)) checkRecord(record, unread, placeOf(index + 1));
      const lines = listIn(records).map((record) => (typeof record === 'string' ? record : JSON.stringify(record)));
      return readTranscriptLines(lines, ({ line }) => unread.note('a damaged record', placeOf(line)));
    }),
  );
}
