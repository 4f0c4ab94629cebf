import type { PostBody, Posts } from './posts.js';
import { refuse, refuseForm } from './refusal.js';
import type { Channel, Guild, Message, World } from './world.js';

/** One call of the HTTP API. */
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
  const placesIn = (call: Call): Channel[] => {
    const { id } = guild(call);
    return [...world.channels.values()].filter(({ guild_id: guildId }) => guildId === id);
  };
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
    'GET /guilds/:id/channels': (call) => placesIn(call).filter(({ thread_metadata: thread }) => !thread),
    'GET /guilds/:id/threads/active': (call) => {
      const active = placesIn(call).filter(
        (each) => each.thread_metadata?.archived === false && world.may('view', each),
      );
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
