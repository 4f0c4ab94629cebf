// Tells which conversation a request belongs to.
import { identityOf } from '@threadkeep/formats';
import type { HttpRequest } from '@threadkeep/sdk';
import { hashOf, stringOf } from '@threadkeep/util';
import type { Body, ClientApi } from '../apis/api.js';

const CREDENTIAL = /authorization|api[-_]?key|^key$/i;
/** Codex's `session-id` is not among them, since its sub-agents share that. */
const SESSION_HEADERS = ['x-threadkeep-session', 'thread-id', 'x-claude-code-session-id', 'x-session-id'];
const AGENT_HEADER = 'x-claude-code-agent-id';
/** A conversation's first answer is nearly always among so many messages. */
const OPENING_MESSAGES = 12;

/** What a request signs in with. */
export function credentialsOf({ headers, query }: HttpRequest): string[] {
  const named = [...Object.entries(headers), ...query].filter(([name]) => CREDENTIAL.test(name));
  return named.flatMap(([, value]) => String(value ?? '').replace(/^\w+ /, '') || []).sort();
}

/** The hash of a history up to its first answer, which two conversations seldom share. */
function openingOf({ format, ...api }: ClientApi, body: Body): string | undefined {
  const all = api.messagesOf(body);
  for (const given of [all.slice(0, OPENING_MESSAGES), all]) {
    const messages = format.read(given).flatMap(({ message }) => message ?? []);
    const answer = messages.findIndex(({ role }) => role === 'assistant');
    // An answer at the end may go on after the cut.
    if (answer >= 0 && answer < messages.length - 1)
      return hashOf(messages.slice(0, answer + 1).map(identityOf)).slice(0, 24);
  }
  return undefined;
}

/**
 * The session's name. It has a hash of the credentials, so that to know a session's id is not enough to reach it.
 * A request that has neither an id nor an answer in its history is beside every conversation, until it has one.
 */
export function conversationOf(api: ClientApi, body: Body, request: HttpRequest): { name: string; isAside?: true } {
  const { headers } = request;
  const owner = `proxy-${hashOf('proxy', credentialsOf(request)).slice(0, 16)}`;
  const named = SESSION_HEADERS.map((name) => stringOf(headers[name])).find(Boolean);
  const id = named ? [named, headers[AGENT_HEADER]].filter(Boolean).join('.') : openingOf(api, body);
  return id ? { name: `${owner}-${id}` } : { name: owner, isAside: true };
}
