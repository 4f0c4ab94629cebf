import { type Host, type KeyedRow, parseKey, type Route } from '@threadkeep/sdk';

/** A thread or topic of the conversation, or one run of a job. */
function isPartOf(parentKey: string, key: string): boolean {
  const part = parseKey(parentKey).automation === 'cron' ? /^:run:/ : /^:(thread|topic):/;
  return key.startsWith(parentKey) && part.test(key.slice(parentKey.length));
}

function childrenAmong(rows: readonly KeyedRow[], parentKey: string): string[] {
  const sessionId = rows.find(({ key }) => key === parentKey)?.row.sessionId;
  const isChild = ({ key, row }: KeyedRow): boolean =>
    row.parentSessionKey === parentKey ||
    row.spawnedBy === parentKey ||
    row.sessionId === sessionId ||
    isPartOf(parentKey, key);
  return rows.filter(isChild).map(({ key }) => key);
}

/** A session, then its threads and all that was forked from either, each after its parent. They hold copies of its text. */
export async function familyOf(host: Host, route: Route): Promise<Route[]> {
  const storage = host.use('storage');
  const pages = await Promise.all((await storage.agents()).map((agentId) => storage.list(agentId)));
  const rows = pages.flatMap((page) => page.rows);
  const queued = ((await host.find('queue')?.list()) ?? []).map(({ sessionKey }) => sessionKey);

  const family = new Map([[route.key, route]]);
  for (const parentKey of family.keys()) {
    const children = [
      ...childrenAmong(rows, parentKey),
      ...(await host.use('upkeep').forks(parentKey)),
      ...queued.filter((key) => isPartOf(parentKey, key)),
    ];
    for (const key of children) {
      if (family.has(key)) continue;
      const child = await host.resolve(key);
      // The owner's main session is never taken along with another.
      if (!child.main) family.set(key, { ...child, key });
    }
  }
  return [...family.values()];
}
