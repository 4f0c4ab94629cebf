import { Refusal } from '../loopback.js';
import { shownText } from './markdown.js';
import type { DiscordPost } from './types.js';
import { type Channel, type Guild, idsIn, type Message, type World } from './world.js';

/** `code` is Discord's own number for the error. */
export function refuse(status: number, code: number, message: string): never {
  throw new Refusal(message, status, { code });
}

const refuseForm = (problem: string): never => refuse(400, 50035, `Invalid Form Body: ${problem}`);

export const rateLimit = (ms: number): Refusal =>
  new Refusal('You are being rate limited.', 429, { retryAfter: ms / 1000 });

const SUPPRESS_EMBEDS = 1 << 2;
const NONCE_MS = 3 * 60_000;

/** The body of a call that creates or edits a message. */
interface PostBody {
  content?: unknown;
  flags?: number;
  nonce?: string | number;
  enforce_nonce?: boolean;
  allowed_mentions?: { parse?: string[]; users?: string[]; roles?: string[]; replied_user?: boolean };
  message_reference?: { message_id: string; fail_if_not_exists?: boolean };
}

function contentOf({ content = '' }: PostBody): string {
  if (typeof content !== 'string' || !content.isWellFormed()) return refuseForm('content is not a string.');
  if (content.length > 2000) refuseForm('content must be 2000 or fewer in length.');
  return content.trim() || refuse(400, 50006, 'Cannot send an empty message');
}

/** Without `allowed_mentions`, all that looks like a mention is one, whatever markup is around it. */
function notifiedBy(content: string, { allowed_mentions: allowed }: PostBody, repliedTo: string | undefined): string[] {
  const parses = (kind: string): boolean => !allowed || allowed.parse?.includes(kind) === true;
  return [
    ...idsIn(content, /<@!?(\d+)>/g).filter((id) => parses('users') || allowed?.users?.includes(id)),
    ...idsIn(content, /<@&(\d+)>/g).filter((id) => parses('roles') || allowed?.roles?.includes(id)),
    ...(parses('everyone') && /@(everyone|here)/.test(content) ? ['everyone'] : []),
    ...(repliedTo && (!allowed || allowed.replied_user) ? [repliedTo] : []),
  ];
}

/** What the bot writes. */
export class Posts {
  readonly all: DiscordPost[] = [];
  readonly #nonces = new Map<string, { id: string; at: number }>();

  constructor(private readonly world: World) {}

  create(channel: Channel, body: PostBody): object {
    const { world } = this;
    const { nonce = '', message_reference: reference } = body;
    const content = contentOf(body);
    if (String(nonce).length > 25) refuseForm('nonce must be 25 or fewer in length.');
    if (!world.may('send', channel)) refuse(403, 50013, 'Missing Permissions');
    if (reference && !world.may('history', channel))
      refuse(403, 160_002, 'Cannot reply without permission to read message history');
    const target = reference && world.messages.get(reference.message_id);
    if (reference && !target && reference.fail_if_not_exists !== false) refuseForm('message_reference is unknown.');

    const earlier = body.enforce_nonce ? this.#nonces.get(String(nonce)) : undefined;
    if (earlier && world.now() - earlier.at < NONCE_MS) return world.message(earlier.id);
    const id = world.write({ channelId: channel.id, authorId: world.botId, content, replyTo: target?.id });
    if (nonce) this.#nonces.set(String(nonce), { id, at: world.now() });
    const post = { id, channelId: channel.id, content, shown: '', replyTo: target?.id, notified: [], previews: [] };
    this.all.push(post);
    return this.#fill(post, body, target?.author.id);
  }

  edit(id: string, body: PostBody): object {
    const message = this.#fill(this.#own(id), body, undefined);
    this.world.announce('MESSAGE_UPDATE', id);
    return message;
  }

  delete(id: string): void {
    this.all.splice(this.all.indexOf(this.#own(id)), 1);
    this.world.deleteMessage(id);
  }

  #own(id: string): DiscordPost {
    if (!this.world.messages.has(id)) refuse(404, 10008, 'Unknown Message');
    return (
      this.all.find((post) => post.id === id) ?? refuse(403, 50005, 'Cannot edit a message authored by another user')
    );
  }

  #fill(post: DiscordPost, body: PostBody, repliedTo: string | undefined): object {
    const content = contentOf(body);
    const message = this.world.message(post.id);
    Object.assign(message, { content, flags: body.flags ?? message.flags });
    Object.assign(post, { content, shown: shownText(content) });
    post.notified.push(...notifiedBy(content, body, repliedTo));
    if (!(Number(message.flags) & SUPPRESS_EMBEDS))
      post.previews.push(...(content.match(/(?<!<)https?:\/\/\S+/g) ?? []));
    return message;
  }
}

export interface Call {
  /** The ids in its path. */
  ids: string[];
  query: URLSearchParams;
  body: PostBody & { recipient_id?: unknown };
}

/** By method and path, with `:id` for each id. An answer of undefined is a 204. */
export type Routes = Record<string, (call: Call) => unknown>;

function limitIn(query: URLSearchParams, usual: number, most: number): number {
  const limit = Number(query.get('limit') ?? usual);
  return limit >= 1 && limit <= most ? limit : refuseForm(`limit must be between 1 and ${most}.`);
}

/** Newest first, whichever end the page is taken from. */
function pageOf(messages: Message[], query: URLSearchParams): Message[] {
  const [after, before, limit] = [query.get('after'), query.get('before'), limitIn(query, 50, 100)];
  if (after && before) refuseForm('before and after exclude each other.');
  if (!/^\d+$/.test(after ?? before ?? '0')) refuseForm('the value is not a snowflake.');
  const page = after
    ? messages.filter(({ id }) => BigInt(id) > BigInt(after)).slice(0, limit)
    : messages.filter(({ id }) => !before || BigInt(id) < BigInt(before)).slice(-limit);
  return page.toReversed();
}

/** The calls about users, servers, channels and messages. */
export function routesFor(world: World, posts: Posts): Routes {
  const guild = ({ ids: [id = ''] }: Call): Guild => world.guilds.get(id) ?? refuse(404, 10004, 'Unknown Guild');
  function channel({ ids: [id = ''] }: Call): Channel {
    const found = world.channels.get(id) ?? refuse(404, 10003, 'Unknown Channel');
    return world.may('view', found) ? found : refuse(403, 50001, 'Missing Access');
  }
  function history(call: Call): Message[] {
    const place = channel(call);
    const all = [...world.messages.values()].filter(({ channel_id: channelId }) => channelId === place.id);
    return world.may('history', place) ? all.map((message) => world.fetched(message)) : [];
  }
  function messageId(call: Call): string {
    const [, id = ''] = call.ids;
    return world.messages.get(id)?.channel_id === channel(call).id ? id : refuse(404, 10008, 'Unknown Message');
  }

  return {
    'GET /users/@me': () => world.users.get(world.botId),
    'GET /users/@me/guilds': ({ query }) =>
      [...world.guilds.values()]
        .filter(({ id }) => BigInt(id) > BigInt(query.get('after') ?? 0))
        .slice(0, limitIn(query, 200, 200))
        .map(({ id, name }) => ({ id, name })),
    'POST /users/@me/channels': ({ body: { recipient_id: id } }) =>
      typeof id === 'string' && world.users.has(id)
        ? world.channel(world.directChat(id))
        : refuse(400, 50033, 'Invalid Recipient(s)'),
    'GET /guilds/:id/roles': (call) => guild(call).roles,
    'GET /guilds/:id/members/:id': (call) => {
      const user = world.users.get(call.ids[1] ?? '') ?? refuse(404, 10007, 'Unknown Member');
      return { ...world.member(guild(call).id, user.id), user, joined_at: world.joinedAt.get(guild(call).id) };
    },
    'GET /guilds/:id/channels': (call) => world.placesIn(guild(call).id).channels,
    'GET /guilds/:id/threads/active': (call) => {
      const active = world.placesIn(guild(call).id).threads.filter((thread) => world.may('view', thread));
      return {
        threads: active.map((thread) => ({ ...thread, member: undefined })),
        members: active.flatMap(({ member }) => member ?? []),
      };
    },
    'GET /channels/:id': channel,
    'GET /channels/:id/messages': (call) => pageOf(history(call), call.query),
    'GET /channels/:id/messages/:id': (call) =>
      history(call).find(({ id }) => id === messageId(call)) ?? refuse(404, 10008, 'Unknown Message'),
    'POST /channels/:id/messages': (call) => posts.create(channel(call), call.body),
    'PATCH /channels/:id/messages/:id': (call) => posts.edit(messageId(call), call.body),
    'DELETE /channels/:id/messages/:id': (call) => posts.delete(messageId(call)),
    'POST /channels/:id/typing': (call) =>
      world.may('send', channel(call)) ? undefined : refuse(403, 50013, 'Missing Permissions'),
  };
}
