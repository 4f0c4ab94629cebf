import { open } from 'node:fs/promises';
import type { IdentifiedMessage } from '@threadkeep/sdk';
import { type QueueOperation, unroutedItem } from '@threadkeep/storage-kit';
import { ifMissing } from './disk/errors.js';
import { isFields, tryJson } from './json.js';
import { readLog } from './logs.js';

/** The operations in a queue's log. A torn line was never acknowledged, and is left out. */
export async function* readOperations(path: string): AsyncGenerator<QueueOperation> {
  const file = await open(path).catch(ifMissing);
  if (!file) return;
  try {
    for await (const line of file.readLines()) {
      // Trimming takes a byte-order mark too.
      const operations = tryJson(line.trim());
      if (Array.isArray(operations)) yield* operations.filter(isFields) as QueueOperation[];
    }
  } finally {
    await file.close();
  }
}

type ReleasedLine = { put: IdentifiedMessage } | { finish: string; forget?: boolean };

/** The `inbox.jsonl` of release 0.1, as operations. Its messages were not routed, and its ids belong to no session. */
export async function readReleasedQueue(path: string): Promise<QueueOperation[]> {
  const lines = (await readLog(path)).filter(Array.isArray).flat() as ReleasedLine[];
  return lines.flatMap((line): QueueOperation[] => {
    if ('put' in line) return [{ add: unroutedItem(line.put) }];
    const forgotten = { forget: line.finish };
    return line.forget ? [forgotten] : [forgotten, { finished: line.finish, record: { state: 'finished' } }];
  });
}
