// A provisional call moves the branch to messages that the caller may yet drop, or that belong to one of several
// loops at once. Meanwhile the row says where the settled conversation ends. Without that, the whole branch is settled.
import { type RowField, type Session, type Snapshot, z } from '@threadkeep/sdk';
import type { Held } from './recognise.js';
import { toNative } from './stored.js';
import type { Node, Tree } from './tree.js';

const schema = z.object({ transcriptId: z.string().optional(), entryId: z.string().nullable() });

export const ROW_FIELDS: Record<string, RowField> = { settledEnd: { schema, lifetime: 'conversation' } };

/** A mark does not outlast its transcript, as when a checkpoint is restored. */
function markOf({ row, transcriptId }: Snapshot): z.output<typeof schema> | undefined {
  const { data: mark } = schema.safeParse(row?.settledEnd);
  return mark?.transcriptId === transcriptId ? mark : undefined;
}

const leafOf = ({ branch }: Snapshot): string | null => branch.at(-1)?.id ?? null;

/** Keeps the settled conversation as it is, wherever the branch moves next. */
export async function markSettled<Native>({ engine, session }: Held<Native>): Promise<void> {
  if (!session.row) await engine.append([]);
  if (markOf(session)) return;
  await session.commit({ patch: { settledEnd: { transcriptId: session.transcriptId, entryId: leafOf(session) } } });
}

/** Makes the current branch the settled conversation. */
export async function settleBranch(session: Session): Promise<void> {
  if (session.row?.settledEnd) await session.commit({ patch: { settledEnd: null } });
}

const settledEndOf = (session: Snapshot): string | null => (markOf(session) ?? { entryId: leafOf(session) }).entryId;

/** A damaged transcript may have lost the marked entry. */
export const settledPath = (session: Snapshot, tree: Tree): Node[] =>
  tree.pathTo(tree.nodeAt(settledEndOf(session)) ?? tree.nodeAt(leafOf(session)));

export async function readSettled<Native>({ session, trees, format }: Held<Native>): Promise<Native[]> {
  const entryId = settledEndOf(session);
  if (entryId === null) return [];
  const path = settledPath(session, await trees.of(session, entryId));
  const messages = path.flatMap(({ message }) => (message ? toNative(format, message) : []));
  return format.join?.(messages) ?? messages;
}
