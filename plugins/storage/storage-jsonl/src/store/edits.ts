import { isDeepStrictEqual } from 'node:util';
import type { SessionRow } from '@threadkeep/sdk';
import { isObject, type JsonObject } from '@threadkeep/util';

/** What a store file maps its keys to. Values that are no rows are kept, and never handed out. */
export type Rows = Map<string, unknown>;

export function isRow(value: unknown): value is SessionRow {
  return isObject(value) && typeof value.sessionId === 'string' && value.sessionId !== '';
}

/** One change to a row: the old and new values of the fields that differ. */
export interface Edit {
  key: string;
  /** Absent when the edit creates the row. */
  from?: JsonObject;
  to: JsonObject;
  /** Removes the row, if it is still the session that `from` names. */
  remove?: boolean;
  /** Applies whatever the old values are, because an edit before it was lost. */
  force?: boolean;
}

function fieldsDiffering(row: JsonObject, other: JsonObject): JsonObject {
  return Object.fromEntries(
    Object.entries(row).filter(([name, value]) => value !== other[name] && !isDeepStrictEqual(value, other[name])),
  );
}

export function editBetween(key: string, before: SessionRow | undefined, after: SessionRow): Edit {
  // The round trip leaves in memory exactly what a restart would read.
  const to = JSON.parse(JSON.stringify(fieldsDiffering(after, before ?? {}))) as JsonObject;
  return { key, from: before && fieldsDiffering(before, after), to };
}

/**
 * The three-way merge: a field takes its new value only if it still has the old one, so a person's
 * change or deletion stands. For the same reason, edits that `rows` already holds can be applied again.
 */
export function applyEdit(rows: Rows, { key, from, to, force, remove }: Edit): void {
  const current = rows.get(key);
  if (!isRow(current)) {
    if (!from) rows.set(key, { ...(isObject(current) && current), ...to });
    return;
  }
  if (remove) {
    if (force || current.sessionId === from?.sessionId) rows.delete(key);
    return;
  }
  const row: JsonObject = { ...current };
  for (const name of Object.keys({ ...from, ...to })) {
    if (!force && !isDeepStrictEqual(row[name], from?.[name])) continue;
    if (name in to) row[name] = to[name];
    else delete row[name];
  }
  rows.set(key, row);
}

/** The edits undone by an editor that saved an older copy: all from the first whose row still has its old time. */
export function undoneEdits(rows: Rows, history: readonly Edit[]): Edit[] {
  const first = history.findIndex(({ key, from }) => {
    const row = rows.get(key);
    return isRow(row) && from?.updatedAt !== undefined && row.updatedAt === from.updatedAt;
  });
  return first < 0 ? [] : history.slice(first);
}
