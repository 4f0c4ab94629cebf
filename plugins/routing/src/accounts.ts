import { agentIdOf, fullKey, type Origin, parseKey, type Route, type SessionRow, type Storage } from '@threadkeep/sdk';
import { escapeSegment } from './keys.js';

const DEFAULT_ACCOUNT = 'default';

type Address = { accountId?: unknown } | undefined;

/** OpenClaw has the account in any of three places, and in lower case. */
function belongsTo(row: SessionRow, account: string): boolean {
  const stored = row.lastAccountId ?? (row.deliveryContext as Address)?.accountId ?? (row.origin as Address)?.accountId;
  return (stored ?? DEFAULT_ACCOUNT) === account || (row.exactKey === undefined && stored === account.toLowerCase());
}

/** The account follows the channel. A key that names no channel starts with it. */
function withAccount(key: string, { channel, accountId = DEFAULT_ACCOUNT }: Origin): string {
  const { rest } = parseKey(key);
  const start = `${escapeSegment(channel.toLowerCase())}:`;
  const account = escapeSegment(accountId);
  const named = rest.startsWith(start) ? `${start}${account}:${rest.slice(start.length)}` : `@${account}:${rest}`;
  return fullKey(agentIdOf(key), named);
}

/** A row under a key without an account stays with the account that wrote it last. New ones are the default account's. */
async function keyFor(storage: Storage, storedKey: string, exactKey: string, from: Origin): Promise<string> {
  const { accountId = DEFAULT_ACCOUNT } = from;
  const row = await storage.get(storedKey);
  if (row && belongsTo(row, accountId)) return storedKey;
  const own = withAccount(exactKey, from);
  return row || accountId !== DEFAULT_ACCOUNT || (await storage.get(own)) ? own : storedKey;
}

/** Keeps a channel's accounts apart, whichever taps have shaped the key. */
export async function separateAccounts(storage: Storage, route: Route, from: Origin, mainKey: string): Promise<Route> {
  const noted = route.patch?.exactKey;
  const isLowercased = typeof noted === 'string' && noted.toLowerCase() === route.key.toLowerCase().replace(/%$/, '');
  const exactKey = isLowercased ? noted : route.key;
  const key = await keyFor(storage, route.key, exactKey, from);
  let { parentKey } = route;
  const exactParent = /^(.+):thread:/s.exec(exactKey)?.[1];
  // The main session is every account's.
  if (parentKey && parseKey(parentKey).rest !== mainKey)
    parentKey = await keyFor(storage, parentKey, exactParent ?? parentKey, from);
  if (key === route.key) return { ...route, parentKey };
  const ownerOnly = route.ownerOnly && (await storage.get(key))?.shared !== true;
  return { ...route, key, parentKey, ownerOnly, patch: { ...route.patch, exactKey: key } };
}
