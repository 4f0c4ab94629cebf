import { randomUUID } from 'node:crypto';
import {
  agentIdOf,
  type ChatType,
  definePlugin,
  fullKey,
  type InboundMessage,
  normalizeAgentId,
  type Origin,
  parseKey,
  type Plugin,
  type Route,
  type RowPatch,
  ThreadkeepError,
} from '@threadkeep/sdk';
import { BUNDLED, hashOf } from '@threadkeep/util';
import { Accounts } from './accounts.js';
import { conversationKey, LowercasedRows, threadKey } from './keys.js';
import { notOwner, OwnersSessions, sharedMeanwhile } from './owners-sessions.js';
import { boundAgent, config } from './settings.js';
import { isInternal, SenderLists, trustOf } from './trust.js';

const MAX_ID_CHARS = 1024;

function checkIds({ from, sessionKey }: InboundMessage): void {
  const ids = { 'session key': sessionKey, 'thread id': from?.threadId, 'account id': from?.accountId };
  const required = from && {
    channel: from.channel ?? '',
    'sender id': from.senderId ?? '',
    'group id': from.group && (from.group.id ?? ''),
  };
  for (const [name, id] of Object.entries({ ...ids, ...required })) {
    if (id === undefined || (typeof id === 'string' && id.trim() && id.length <= MAX_ID_CHARS)) continue;
    throw new ThreadkeepError('BAD_MESSAGE', `The ${name} must be a string of 1 to ${MAX_ID_CHARS} characters.`);
  }
  if (sessionKey && /\p{Cc}|(^|[:/\\])\.\.[/\\]/u.test(sessionKey)) {
    throw new ThreadkeepError('BAD_MESSAGE', 'A session key may not hold control characters or "../".');
  }
}

/** A lookup that found nothing, as in `sessionKey: chats.get(id)`, must not lead into the main session. */
function refuseUndefined(message: InboundMessage): void {
  // Where there is a sender, the sender alone decides the trust.
  if (message.from) return;
  const names = message.system ? (['from', 'sessionKey'] as const) : (['from', 'sessionKey', 'owner'] as const);
  const name = names.find((each) => each in message && message[each] === undefined);
  if (!name) return;
  throw new ThreadkeepError(
    'BAD_MESSAGE',
    `message.${name} is undefined, which would put the message in the main session. Give it a value, or leave the field out.`,
  );
}

/** Where the conversation last was, under OpenClaw's field names. */
function describe(from: Origin, chatType: ChatType): RowPatch {
  return {
    // OpenClaw knows no rooms.
    chatType: chatType === 'room' ? 'channel' : chatType,
    channel: from.group && from.channel,
    groupId: from.group?.id,
    subject: from.group?.subject,
    lastChannel: from.channel,
    lastTo: `${from.channel}:${from.group?.id ?? from.senderId}`,
    lastAccountId: from.accountId ?? null,
    lastThreadId: from.threadId ?? null,
  };
}

/** Gives each message its session key. */
export const routing: Plugin = definePlugin({
  name: 'routing',
  ...BUNDLED,
  requires: ['storage'],
  uses: ['records'],
  config,
  setup(api) {
    const { session: settings, commands, bindings, 'agents.list': agents } = api.config;
    const defaultAgent = (agents.find((agent) => agent.default) ?? agents[0])?.id ?? 'main';
    const rows = new LowercasedRows(api);

    const senders = new SenderLists(api);
    const ownersSessions = new OwnersSessions(api, senders);
    const accounts = new Accounts(api);

    async function knownAgent(name: string): Promise<string> {
      const id = normalizeAgentId(name);
      const listed = agents.map((agent) => normalizeAgentId(agent.id));
      if (!/[a-z\d]/i.test(name))
        throw new ThreadkeepError('UNKNOWN_AGENT', `The agent id "${name}" needs a Latin letter or a digit.`);
      if (listed.length === 0 || listed.includes(id) || (await api.use('storage').agents()).includes(id)) return id;
      throw new ThreadkeepError('UNKNOWN_AGENT', `There is no agent "${id}". agents.list has ${listed.join(', ')}.`);
    }

    async function locate(
      message: InboundMessage,
      owner: boolean,
    ): Promise<Pick<Route, 'key' | 'parentKey'> & { exactKey?: string }> {
      const { from, system } = message;
      const typed = message.sessionKey?.trim() ?? (system === 'hook' && !from ? `hook:${randomUUID()}` : undefined);
      const { agentId: named, rest } = typed === undefined ? {} : parseKey(typed);
      const agent = named ?? message.agentId ?? boundAgent(bindings, from) ?? defaultAgent;
      const prefix = fullKey(await knownAgent(agent), '');

      if (rest !== undefined || !from) {
        const isMain = rest === undefined || ['main', settings.mainKey].includes(rest.toLowerCase());
        const key = await rows.forTyped(prefix + (isMain ? settings.mainKey : rest));
        const parent =
          owner && message.parentSessionKey
            ? await locate({ text: '', sessionKey: message.parentSessionKey, agentId: agent }, owner)
            : undefined;
        return { key, parentKey: parent?.key, exactKey: (await api.use('storage').get(key)) ? undefined : key };
      }
      const base = prefix + conversationKey(from, owner, settings, senders);
      const exactKey = from.threadId === undefined ? base : threadKey(base, from.threadId);
      const parentKey = exactKey === base ? undefined : await rows.forOrigin(base, from);
      return { key: await rows.forOrigin(exactKey, from), parentKey, exactKey };
    }

    async function place(blank: Route, message: InboundMessage): Promise<Route> {
      const { from, system } = message;
      const claimed = message.owner ?? (from && senders.includes(commands.ownerAllowFrom, from));
      const { key, parentKey, exactKey } = await locate(message, claimed ?? system !== 'hook');
      const { chatType: typeInKey, rest } = parseKey(key);
      const chatType = from?.group ? (from.group.type ?? 'group') : (typeInKey ?? 'direct');
      const main = rest === settings.mainKey;
      const row = await api.use('storage').get(key);
      const trust = trustOf(message, claimed, { key, main, chatType, row }, commands);
      const origin = from && !system ? describe(from, chatType) : {};
      return { ...blank, key, parentKey, chatType, main, ...trust, patch: { exactKey, ...origin, ...trust.patch } };
    }

    /** A repeat of the message gets the same one, so that the inbox knows it. */
    function sessionApart({ key }: Route, { id = randomUUID() }: InboundMessage): string {
      return fullKey(agentIdOf(key), `hook:${hashOf(key, id)}`);
    }

    api.on(
      'routeSession',
      async (blank, message) => {
        checkIds(message);
        const route = await place(blank, message);
        const isLookup = isInternal(message) && !message.system;
        if (route.main && !isLookup) refuseUndefined(message);
        switch (await ownersSessions.standingOf(message, route)) {
          case 'refused':
            throw notOwner();
          case 'elsewhere':
            return place(blank, { ...message, sessionKey: sessionApart(route, message), parentSessionKey: undefined });
          case 'guest':
            // A guest reads no answer, so the session stays the owner's.
            return { ...route, confined: true, patch: { ...route.patch, shared: undefined } };
          case 'member':
            return message.system && (await ownersSessions.answersOutsider(message, route))
              ? { ...route, answersOutsider: true }
              : route;
        }
      },
      { order: 'pre' },
    );

    // Someone else's first message may have been waiting in line while this one was routed.
    api.on(
      'openSession',
      async (change, { message, route, session }) => {
        if (route.ownerOnly && !route.main && session.row?.shared) throw sharedMeanwhile();
        const standing = await ownersSessions.standingOf(message, route);
        if (standing === 'member' || (standing === 'guest' && route.confined)) return change;
        throw notOwner();
      },
      { order: 'pre' },
    );

    api.on(
      'routeSession',
      (route, { from, sessionKey }) => {
        const hasAccountInKey = settings.dmScope === 'per-account-channel-peer' && !from?.group;
        if (!from || sessionKey !== undefined || route.main || hasAccountInKey) return route;
        return accounts.separate(route, from);
      },
      { order: 'post' },
    );

    api.on('event', async (event) => {
      if (event.type !== 'removed' || !event.row) return;
      await ownersSessions.noteRemoval(event.sessionKey, event.row);
      await accounts.noteRemoval(event.sessionKey, event.row);
    });
    api.on('eraseSession', ({ route }) => ownersSessions.noteErasure(route.key), { order: 'post' });
  },
});
