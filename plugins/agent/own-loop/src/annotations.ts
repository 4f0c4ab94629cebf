// What an app keeps about its messages. An annotation is found by its message's id, on whichever branch it was written.
import { type AnnotatedMessage, CUSTOM_ENTRIES, type Host, type MessageFormat } from '@threadkeep/sdk';
import { fieldsOf } from '@threadkeep/util';
import type { Parts } from './session.js';
import { settledPath } from './settled.js';
import { toNative } from './stored.js';
import { Tree } from './tree.js';

/** It reads the transcript anew, since the cached tree belongs to whoever holds the session. */
export async function readAnnotated<Native>(
  host: Host,
  key: string,
  format: MessageFormat<Native>,
): Promise<AnnotatedMessage<Native>[]> {
  const session = await host.read(key);
  if (!session.row) return [];
  const tree = new Tree(session.transcriptId, true);
  const annotations = new Map<string | null, unknown>();
  for await (const entry of host.use('storage').scan({ key })) {
    tree.add(entry);
    if (entry.type === 'custom' && entry.customType === CUSTOM_ENTRIES.annotations)
      for (const [id, value] of Object.entries(fieldsOf(entry.data))) annotations.set(id, value);
  }
  return settledPath(session, tree).flatMap(({ id, message }) =>
    id && message ? { id, native: toNative(format, message), annotation: annotations.get(id) } : [],
  );
}

/** Stores nothing for a message that the session lacks, as after an erasure. */
export async function annotate(
  { host, trees }: Pick<Parts, 'host' | 'trees'>,
  key: string,
  annotations: Readonly<Record<string, unknown>>,
): Promise<void> {
  await host.hold(key, async (session) => {
    const tree = await trees.of(session);
    const known = Object.entries(annotations).filter(([id]) => tree.nodeAt(id));
    if (known.length === 0) return;
    const data: unknown = JSON.parse(JSON.stringify(Object.fromEntries(known)));
    await session.commit({ append: [{ type: 'custom', customType: CUSTOM_ENTRIES.annotations, data }] });
  });
}
