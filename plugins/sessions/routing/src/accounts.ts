import { agentIdOf, fullKey, type Origin, parseKey, type Route, type SessionRow } from '@threadkeep/sdk';
import { hashOf } from '@threadkeep/util';
import { escapeSegment } from './keys.js';
import type { RoutingApi } from './settings.js';

const DEFAULT_ACCOUNT = 'default';
/** For each removed row that an account held under a key without it: the account, by the key. Both are hashed. */
const FORMER_HOLDERS = 'routing/accounts';
type FormerHolders = Record<string, string>;

type Address = { accountId?: unknown } | undefined;

/** OpenClaw has the account in any of three places. */
function accountOf(row: SessionRow): string {
  const stored = row.lastAccountId ?? (row.deliveryContext as Address)?.accountId ?? (row.origin as Address)?.accountId;
  return typeof stored === 'string' ? stored : DEFAULT_ACCOUNT;
}

/** The account follows the channel. A key that names no channel starts with it. */
function withAccount(key: string, { channel, accountId = DEFAULT_ACCOUNT }: Origin): string {
  const { rest } = parseKey(key);
  const start = `${escapeSegment(channel.toLowerCase())}:`;
  const account = escapeSegment(accountId);
  const named = rest.startsWith(start) ? `${start}${account}:${rest.slice(start.length)}` : `@${account}:${rest}`;
  return fullKey(agentIdOf(key), named);
}

const chatOf = (threadKey: string): string | undefined => /^(.+):(?:thread|topic):/s.exec(threadKey)?.[1];

/**
 * Keeps a channel's accounts apart. A key without an account is the default account's, unless another one had
 * it before keys named accounts. That one keeps it, and its threads, since files and archives go by the key.
 */
export class Accounts {
  constructor(private readonly host: RoutingApi) {}

  /** It comes last, so that it holds whichever taps have shaped the key. */
  async separate(route: Route, from: Origin): Promise<Route> {
    const noted = route.patch?.exactKey;
    const isLowercased = typeof noted === 'string' && noted.toLowerCase() === route.key.toLowerCase().replace(/%$/, '');
    const exactKey = isLowercased ? noted : route.key;
    const key = await this.#keyFor(route.key, exactKey, from);
    let { parentKey } = route;
    if (parentKey && !this.#isMain(parentKey))
      parentKey = await this.#keyFor(parentKey, chatOf(exactKey) ?? parentKey, from);
    if (key === route.key) return { ...route, parentKey };
    const ownerOnly = route.ownerOnly && (await this.host.use('storage').get(key))?.shared !== true;
    return { ...route, key, parentKey, ownerOnly, patch: { ...route.patch, exactKey: key } };
  }

  async noteRemoval(key: string, row: SessionRow): Promise<void> {
    const account = accountOf(row);
    const [first, second] = parseKey(key).rest.split(':');
    const isNamed = first === `@${escapeSegment(account)}` || second === escapeSegment(account);
    if (account === DEFAULT_ACCOUNT || isNamed) return;
    await this.host
      .find('records')
      ?.updateDocument(FORMER_HOLDERS, (all) => ({ ...(all as FormerHolders), [hashOf(key)]: hashOf(account) }));
  }

  async #keyFor(storedKey: string, exactKey: string, from: Origin): Promise<string> {
    const storage = this.host.use('storage');
    const row = await storage.get(storedKey);
    const own = withAccount(exactKey, from);
    if (!row && (await storage.get(own))) return own;
    return (await this.#isHeldBy(from.accountId ?? DEFAULT_ACCOUNT, storedKey, row)) ? storedKey : own;
  }

  async #isHeldBy(account: string, key: string, row: SessionRow | undefined): Promise<boolean> {
    // OpenClaw writes accounts in lower case.
    if (row)
      return accountOf(row) === account || (row.exactKey === undefined && accountOf(row) === account.toLowerCase());
    const holders = (await this.host.find('records')?.readDocument(FORMER_HOLDERS)) as FormerHolders | undefined;
    const former = holders?.[hashOf(key)];
    if (former) return former === hashOf(account);
    const chat = chatOf(key);
    if (!chat || this.#isMain(chat)) return account === DEFAULT_ACCOUNT;
    return this.#isHeldBy(account, chat, await this.host.use('storage').get(chat));
  }

  /** The main session is every account's. */
  #isMain(key: string): boolean {
    return parseKey(key).rest === this.host.config.session.mainKey;
  }
}
