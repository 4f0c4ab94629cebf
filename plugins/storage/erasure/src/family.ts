import { resolveExactly } from '@threadkeep/conventions';
import { type Host, type KeyedRow, parseKey, type Route, type SessionRow } from '@threadkeep/sdk';
import { allRows, isThreadOf } from '@threadkeep/storage-kit';

/** A thread or topic of the conversation, or one run of a job. */
function isPartOf(parentKey: string, key: string): boolean {
  return parseKey(parentKey).automation === 'cron' ? key.startsWith(`${parentKey}:run:`) : isThreadOf(parentKey, key);
}

function childrenAmong(rows: readonly KeyedRow[], parentKey: string): string[] {
  const parent = rows.find(({ key }) => key === parentKey)?.row;
  // Keys from before accounts were kept apart do not say whose they are.
  const isSameAccount = ({ lastAccountId }: SessionRow): boolean =>
    !parent || (lastAccountId ?? 'default') === (parent.lastAccountId ?? 'default');
  const isChild = ({ key, row }: KeyedRow): boolean =>
    row.parentSessionKey === parentKey ||
    row.spawnedBy === parentKey ||
    row.sessionId === parent?.sessionId ||
    (isPartOf(parentKey, key) && isSameAccount(row));
  return rows.filter(isChild).map(({ key }) => key);
}

/** A session, then its threads and all that was forked from either, each after its parent. They hold copies of its text. */
export async function familyOf(host: Host, route: Route): Promise<Route[]> {
  const rows = await allRows(host.use('storage'));
  const started = new Set(rows.map(({ key }) => key));
  const items = (await host.find('queue')?.list()) ?? [];
  const unstarted = items.map(({ sessionKey }) => sessionKey).filter((key) => !started.has(key));

  const family = new Map([[route.key, route]]);
  for (const parentKey of family.keys()) {
    const children = [
      ...childrenAmong(rows, parentKey),
      ...(await host.use('upkeep').forks(parentKey)),
      ...unstarted.filter((key) => isPartOf(parentKey, key)),
    ];
    for (const key of children) {
      if (family.has(key)) continue;
      const child = await resolveExactly(host, key);
      // The owner's main session is never taken along with another.
      if (!child.main) family.set(key, { ...child, key });
    }
  }
  return [...family.values()];
}
