import { resolveExactly } from '@threadkeep/conventions';
import {
  agentIdOf,
  type Host,
  type KeyedRow,
  parseKey,
  type Route,
  type SessionRow,
  type Storage,
} from '@threadkeep/sdk';
import { allRows, isThreadOf } from '@threadkeep/storage-kit';

/** A thread or topic of the conversation, or one run of a job. */
function isPartOf(parentKey: string, key: string): boolean {
  return parseKey(parentKey).automation === 'cron' ? key.startsWith(`${parentKey}:run:`) : isThreadOf(parentKey, key);
}

/** The rows among which a key's children are. */
async function candidates(storage: Storage, key: string): Promise<KeyedRow[]> {
  if (!storage.linkedRows) return allRows(storage);
  const { rows: parts } = await storage.list(agentIdOf(key), { keyPrefix: `${key}:` });
  return [...parts, ...(await storage.linkedRows(key))];
}

async function childrenOf(storage: Storage, parentKey: string): Promise<string[]> {
  const parent = await storage.get(parentKey);
  // Keys from before accounts were kept apart do not say whose they are.
  const isSameAccount = ({ lastAccountId }: SessionRow): boolean =>
    !parent || (lastAccountId ?? 'default') === (parent.lastAccountId ?? 'default');
  const isChild = ({ key, row }: KeyedRow): boolean =>
    row.parentSessionKey === parentKey ||
    row.spawnedBy === parentKey ||
    row.sessionId === parent?.sessionId ||
    (isPartOf(parentKey, key) && isSameAccount(row));
  return (await candidates(storage, parentKey)).filter(isChild).map(({ key }) => key);
}

/** A session, then its threads and all that was forked from either, each after its parent. They hold copies of its text. */
export async function familyOf(host: Host, route: Route): Promise<Route[]> {
  const storage = host.use('storage');
  const items = (await host.find('queue')?.list()) ?? [];
  const queued = new Set(items.map(({ sessionKey }) => sessionKey));

  const family = new Map([[route.key, route]]);
  for (const parentKey of family.keys()) {
    const children = [...(await childrenOf(storage, parentKey)), ...(await host.use('upkeep').forks(parentKey))];
    for (const key of queued) if (isPartOf(parentKey, key) && !(await storage.get(key))) children.push(key);
    for (const key of children) {
      if (family.has(key)) continue;
      const child = await resolveExactly(host, key);
      // The owner's main session is never taken along with another.
      if (!child.main) family.set(key, { ...child, key });
    }
  }
  return [...family.values()];
}
