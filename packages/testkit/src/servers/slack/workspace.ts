import { type Content, contentIn } from './content.js';
import { type Params, refuse } from './refusals.js';

export const BOT = { user_id: 'U0BOT', bot_id: 'B0BOT', user: 'threadkeep', team_id: 'T0TEAM' } as const;
const MAX_EDIT_BYTES = 4000;
const REPLY_USERS = 5;

/** A message that someone writes in the double of Slack. */
export interface SlackIncoming {
  user: string;
  /** A conversation from `addChannel`. Without one, it is a direct message. */
  channel?: string;
  /** The `ts` of the message whose thread it is in. */
  thread?: string;
  /** As it is typed. `<@U1>`, `<#C1>` and `<!here>` stand for mentions that were picked from the list. */
  text: string;
  files?: { name: string; mimeType: string; bytes: Buffer }[];
  /** Someone else's message, which it shares. */
  forward?: { author: string; text: string };
  isBot?: boolean;
  /** More fields for its events, over those that the double makes. */
  fields?: object;
}

/** A message of the bot's, in the double of Slack. */
export interface SlackPost {
  channel: string;
  ts: string;
  thread?: string;
  /** As a person now reads it. */
  text: string;
  blocks: object[];
  /** The users, user groups and `here`, `channel` or `everyone` that any version of it mentioned. */
  notified: string[];
  /** The addresses that Slack would have fetched for a preview. */
  previews: string[];
}

/** A message as events and `conversations.replies` give it. */
export interface StoredMessage {
  ts: string;
  thread_ts?: string;
  user?: string;
  [field: string]: unknown;
}

type ConversationType = 'im' | 'mpim' | 'channel' | 'group';

interface Conversation {
  id: string;
  type: ConversationType;
  name?: string;
  isMember: boolean;
  messages: StoredMessage[];
}

const SCOPE_PREFIXES = { im: 'im', mpim: 'mpim', channel: 'channels', group: 'groups' };
const LISTED_TYPES = { im: 'im', mpim: 'mpim', channel: 'public_channel', group: 'private_channel' };

function isWithin({ ts }: StoredMessage, { oldest = '0', latest = 'Infinity' }: Params): boolean {
  if (Number.isNaN(Number(oldest))) refuse('invalid_ts_oldest');
  return Number(ts) > Number(oldest) && Number(ts) < Number(latest);
}

function withThread(message: StoredMessage, all: StoredMessage[]): StoredMessage {
  const replies = all.filter((each) => each.thread_ts === message.ts);
  if (replies.length === 0) return message;
  const users = [...new Set(replies.map(({ user }) => user))].slice(0, REPLY_USERS);
  return { ...message, thread_ts: message.ts, reply_users: users, latest_reply: replies.at(-1)?.ts };
}

/** Slack may give fewer than were asked for, so a page here holds at most 200. */
function pageOf<Item>(items: Item[], { cursor = '0', limit = '100' }: Params): { items: Item[]; paging: object } {
  const end = Number(cursor) + Math.min(Number(limit), 200);
  const hasMore = end < items.length;
  const paging = { has_more: hasMore, response_metadata: { next_cursor: hasMore ? String(end) : '' } };
  return { items: items.slice(Number(cursor), end), paging };
}

/** One workspace's people, conversations and messages, and the bot's methods on them. */
export class Workspace {
  readonly posts: SlackPost[] = [];
  readonly reactions: { channel: string; ts: string; name: string; isRemoved: boolean }[] = [];
  readonly people = new Map<string, string>([[BOT.user_id, BOT.user]]);
  readonly #conversations = new Map<string, Conversation>();
  readonly #unfurling = new WeakSet<SlackPost>();
  #micros = 0;

  constructor(
    private readonly scopes: readonly string[],
    /** Slack tells the bot of its own messages too. */
    private readonly announce: (event: object) => void,
  ) {}

  nextTs(): string {
    this.#micros = Math.max(this.#micros + 1, Date.now() * 1000);
    return String(this.#micros).replace(/\d{6}$/, '.$&');
  }

  open(id: string, type: ConversationType, name?: string, isMember = true): Conversation {
    const conversation = this.#conversations.get(id) ?? { id, type, name, isMember, messages: [] };
    this.#conversations.set(id, conversation);
    return conversation;
  }

  directWith(user: string): Conversation {
    return this.open(`D${user.slice(1)}`, 'im');
  }

  conversation(id = ''): Conversation {
    return this.#conversations.get(id) ?? refuse('channel_not_found');
  }

  mayUse({ type }: Pick<Conversation, 'type'>, access: 'history' | 'read'): boolean {
    return this.scopes.includes(`${SCOPE_PREFIXES[type]}:${access}`);
  }

  call(method: string, params: Params): object {
    const byFamily = { chat: 'chat:write', reactions: 'reactions:write' }[method.split('.')[0] ?? ''];
    const scope = method === 'users.info' ? 'users:read' : byFamily;
    if (scope && !this.scopes.includes(scope)) refuse('missing_scope');
    const methods: Record<string, () => object> = {
      'auth.test': () => BOT,
      'chat.postMessage': () => this.#post(params),
      'chat.update': () => this.#update(params),
      'chat.delete': () => this.#delete(params),
      'reactions.add': () => this.#react(params, true),
      'reactions.remove': () => this.#react(params, false),
      'users.info': () => this.#user(params),
      'users.conversations': () => this.#list(params),
      'conversations.info': () => this.#info(params),
      'conversations.history': () => this.#history(params),
      'conversations.replies': () => this.#replies(params),
    };
    const answer = Object.hasOwn(methods, method) ? methods[method] : undefined;
    return answer?.() ?? refuse('unknown_method');
  }

  #post(params: Params): object {
    const { channel: given = '', thread_ts: asked, text } = params;
    // Of all methods, only this one takes a user's id for a conversation.
    const conversation = this.people.has(given) ? this.directWith(given) : this.conversation(given);
    const { id: channel, type, isMember, messages } = conversation;
    if (!isMember) refuse('not_in_channel');
    const content = contentIn(params);
    const thread = messages.some(({ ts }) => ts === asked) ? asked : undefined;
    const post: SlackPost = { channel, ts: this.nextTs(), thread, text: '', blocks: [], notified: [], previews: [] };
    if (params.unfurl_links !== 'false' || params.unfurl_media !== 'false') this.#unfurling.add(post);
    this.#show(post, content);
    this.posts.push(post);
    const message = {
      ts: post.ts,
      thread_ts: thread,
      user: BOT.user_id,
      bot_id: BOT.bot_id,
      text,
      blocks: post.blocks,
    };
    messages.push(message);
    this.announce({ type: 'message', channel, channel_type: type, ...message });
    return { channel, ts: post.ts, message };
  }

  #show(post: SlackPost, { shown, blocks, notified, links }: Content): void {
    Object.assign(post, { text: shown, blocks });
    post.notified.push(...notified);
    if (this.#unfurling.has(post)) post.previews.push(...links);
  }

  #ownPost({ channel, ts }: Params, refusal: string): { post: SlackPost; message: StoredMessage } {
    const message = this.conversation(channel).messages.find((each) => each.ts === ts) ?? refuse('message_not_found');
    return { post: this.posts.find((each) => each.ts === ts) ?? refuse(refusal), message };
  }

  #update(params: Params): object {
    const { post, message } = this.#ownPost(params, 'cant_update_message');
    const { channel, ts } = post;
    if (Buffer.byteLength(params.text ?? '') > MAX_EDIT_BYTES) refuse('msg_too_long');
    this.#show(post, contentIn(params));
    Object.assign(message, { text: params.text, blocks: post.blocks });
    this.#announceChange(channel, { subtype: 'message_changed', message });
    return { channel, ts };
  }

  #delete(params: Params): object {
    const { post, message } = this.#ownPost(params, 'cant_delete_message');
    const { channel, ts } = post;
    const { messages } = this.conversation(channel);
    this.posts.splice(this.posts.indexOf(post), 1);
    messages.splice(messages.indexOf(message), 1);
    this.#announceChange(channel, { subtype: 'message_deleted', deleted_ts: ts, previous_message: message });
    return { channel, ts };
  }

  #announceChange(channel: string, change: object): void {
    const { type } = this.conversation(channel);
    this.announce({ type: 'message', hidden: true, channel, channel_type: type, ts: this.nextTs(), ...change });
  }

  #react({ channel = '', timestamp: ts = '', name = '' }: Params, isAdding: boolean): object {
    if (!this.conversation(channel).messages.some((each) => each.ts === ts)) refuse('message_not_found');
    if (!/^[a-z\d_+-]+$/.test(name)) refuse('invalid_name');
    const shown = this.reactions.find((each) => each.ts === ts && each.name === name && !each.isRemoved);
    if (isAdding === Boolean(shown)) refuse(isAdding ? 'already_reacted' : 'no_reaction');
    if (shown) shown.isRemoved = true;
    else this.reactions.push({ channel, ts, name, isRemoved: false });
    return {};
  }

  #user({ user: id = '' }: Params): object {
    const name = this.people.get(id) ?? refuse('user_not_found');
    return { user: { id, name: name.toLowerCase(), real_name: name, profile: { display_name: '', real_name: name } } };
  }

  #info({ channel }: Params): object {
    const conversation = this.conversation(channel);
    if (!this.mayUse(conversation, 'read')) refuse('missing_scope');
    const { id, name, type } = conversation;
    return { channel: { id, name, is_im: type === 'im', is_mpim: type === 'mpim', is_private: type !== 'channel' } };
  }

  /** Each type that is asked for needs its own scope. */
  #list(params: Params): object {
    const asked = (params.types ?? 'public_channel').split(',');
    const types = (Object.keys(LISTED_TYPES) as ConversationType[]).filter((type) =>
      asked.includes(LISTED_TYPES[type]),
    );
    if (!types.every((type) => this.mayUse({ type }, 'read'))) refuse('missing_scope');
    const own = [...this.#conversations.values()].filter(({ type, isMember }) => isMember && types.includes(type));
    const { items, paging } = pageOf(own, params);
    const channels = items.map(({ id, name, type }) =>
      type === 'im' ? { id, is_im: true, user: `U${id.slice(1)}` } : { id, name, is_mpim: type === 'mpim' },
    );
    return { channels, ...paging };
  }

  #readable(channel: string | undefined): StoredMessage[] {
    const conversation = this.conversation(channel);
    if (!this.mayUse(conversation, 'history')) refuse('missing_scope');
    if (!conversation.isMember) refuse('not_in_channel');
    return conversation.messages;
  }

  /** The newest first. Of a thread it has the first message, and the replies that were also sent to the channel. */
  #history(params: Params): object {
    const all = this.#readable(params.channel);
    const shown = all.filter(
      (each) => (!each.thread_ts || each.subtype === 'thread_broadcast') && isWithin(each, params),
    );
    const { items, paging } = pageOf(shown.reverse(), params);
    return { messages: items.map((message) => withThread(message, all)), ...paging };
  }

  #replies(params: Params): object {
    const all = this.#readable(params.channel);
    const first = all.find((each) => each.ts === params.ts) ?? refuse('thread_not_found');
    const replies = all.filter((each) => each.thread_ts === first.ts && isWithin(each, params));
    const { items, paging } = pageOf(replies, { limit: '1000', ...params });
    return { messages: [withThread(first, all), ...items], ...paging };
  }
}
