import { replyAddress } from '@threadkeep/conventions';
import {
  type InboundMessage,
  type Origin,
  parseKey,
  type Route,
  type SessionRow,
  ThreadkeepError,
} from '@threadkeep/sdk';
import { hashOf } from '@threadkeep/util';
import type { RoutingApi } from './settings.js';
import { isInternal, type SenderLists } from './trust.js';

/**
 * What a message may do in the session that it was routed to.
 * - `member`: the message is the owner's, or the session is not.
 * - `guest`: it is shown the owner's conversation, and reaches nothing else of the owner's.
 * - `elsewhere`: its answer goes to someone else, so it needs a session of its own.
 * - `refused`: its sender would read the answer.
 */
export type Standing = 'member' | 'guest' | 'elsewhere' | 'refused';

/** The hashed keys of the owner's sessions that were deleted. Their archives and notes stay under the key. */
const DELETED = 'routing/owners';
/** Nobody comes upon such a key, and they would fill the list. */
const RANDOM_KEY = /[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}/;

/** An address may say what kind of chat it is, as Slack's `user:U1` does. */
const chatOf = ({ channel, group, senderId }: Origin): string =>
  `${channel}:${(group?.id ?? senderId).replace(/^(user|channel|group):/, '')}`;

export const notOwner = (): ThreadkeepError =>
  new ThreadkeepError(
    'NOT_OWNER',
    'Only the owner reaches the main session, a session of the owner’s or a fork of one. Send the message with owner: true, add the sender to commands.ownerAllowFrom, or name another session.',
  );

export const sharedMeanwhile = (): ThreadkeepError =>
  new ThreadkeepError(
    'SESSION_CHANGED',
    'Someone else wrote in this session while your message waited, and can read its answers. Send the message again if that is what you want.',
  );

/** Keeps the owner's conversations from the turns of others. */
export class OwnersSessions {
  constructor(
    private readonly host: RoutingApi,
    private readonly senders: SenderLists,
  ) {}

  async standingOf(message: InboundMessage, route: Route): Promise<Standing> {
    const { from, sessionKey, system } = message;
    // A sender who names no session gets the one that the config gives them.
    if (route.owner || isInternal(message) || (from && sessionKey === undefined)) return 'member';
    if (route.main && !system && this.host.config.session.dmScope === 'main') return 'member';
    if (!(await this.#isOwners(route))) return (await this.#leavesChat(message, route)) ? 'elsewhere' : 'member';
    if (!system) return 'refused';
    return system === 'notice' || !this.#leavesOwner(message) ? 'guest' : 'elsewhere';
  }

  async answersOutsider(message: InboundMessage, route: Route): Promise<boolean> {
    return this.#leavesOwner(message) && this.#isOwners(route);
  }

  async noteRemoval(key: string, { ownerWrote, shared }: SessionRow): Promise<void> {
    if (!ownerWrote || shared || RANDOM_KEY.test(key)) return;
    await this.#changeDeleted((hashes) => [...new Set([...hashes, hashOf(key)])]);
  }

  async noteErasure(key: string): Promise<void> {
    if (await this.#wasDeleted(key))
      await this.#changeDeleted((hashes) => hashes.filter((hash) => hash !== hashOf(key)));
  }

  async #wasDeleted(key: string): Promise<boolean> {
    const hashes = (await this.host.find('records')?.readDocument(DELETED)) as string[] | undefined;
    return hashes?.includes(hashOf(key)) ?? false;
  }

  async #changeDeleted(change: (hashes: string[]) => string[]): Promise<void> {
    await this.host.find('records')?.updateDocument(DELETED, (hashes) => change((hashes ?? []) as string[]));
  }

  #leavesOwner({ replyTo, from }: InboundMessage): boolean {
    const to = replyTo ?? from;
    return to !== undefined && !this.#isOwnersChat(to);
  }

  /** Whether a webhook names the session of one chat, and has its answer sent to another. */
  async #leavesChat(message: InboundMessage, { key, parentKey }: Route): Promise<boolean> {
    const { system, replyTo } = message;
    if (system !== 'hook' || !replyTo || !this.#leavesOwner(message)) return false;
    const storage = this.host.use('storage');
    const row = (await storage.get(key)) ?? (parentKey === undefined ? undefined : await storage.get(parentKey));
    const chat = replyAddress('last', undefined, row);
    return chat !== undefined && chatOf(chat) !== chatOf(replyTo);
  }

  #isOwnersChat(to: Origin): boolean {
    const owners = this.host.config.commands.ownerAllowFrom;
    return !to.group && this.senders.includes(owners, { ...to, senderId: to.senderId.replace(/^user:/, '') });
  }

  /** A session that has not started is judged by the parent that it would fork. */
  async #isOwners({ key, parentKey }: Route): Promise<boolean> {
    if (await this.#holdsOwnersText(key)) return true;
    if (parentKey === undefined || (await this.host.use('storage').get(key))) return false;
    return this.#holdsOwnersText(parentKey);
  }

  async #holdsOwnersText(key: string, forks: readonly string[] = []): Promise<boolean> {
    if (parseKey(key).rest === this.host.config.session.mainKey || (await this.#wasDeleted(key))) return true;
    const row = await this.host.use('storage').get(key);
    // Nothing says any more whose text a deleted parent gave to its fork.
    if (!row) return forks.length > 0;
    if (this.#isDirectChatOfOwner(key, row)) return true;
    if (row.shared) return false;
    if (row.ownerWrote) return this.#hasBegun(key);
    const parent = row.forkedFromParent ? row.parentSessionKey : undefined;
    return typeof parent === 'string' && !forks.includes(parent) && this.#holdsOwnersText(parent, [...forks, key]);
  }

  /** OpenClaw's rows do not say who has written, only where from. */
  #isDirectChatOfOwner(key: string, row: SessionRow): boolean {
    const { chatType, rest } = parseKey(key);
    const { mainKey } = this.host.config.session;
    const isDirect = chatType === 'direct' || rest.startsWith('direct:') || rest.startsWith(`${mainKey}:`);
    const last = isDirect ? replyAddress('last', undefined, row) : undefined;
    return last !== undefined && this.#isOwnersChat(last);
  }

  /** The owner may set a session up for a visitor, with commands such as `/model`. */
  async #hasBegun(key: string): Promise<boolean> {
    const { branch } = await this.host.read(key);
    if (branch.some(({ type }) => type === 'message' || type === 'compaction')) return true;
    return (await this.host.use('storage').transcripts(key)).length > 1;
  }
}
