import { isDeepStrictEqual } from 'node:util';
import { Refusal } from '../loopback.js';

const MAX_LENGTH = 4096;
const MAX_ENTITIES = 100;
const TYPES = [
  'bold',
  'italic',
  'underline',
  'strikethrough',
  'spoiler',
  'blockquote',
  'code',
  'pre',
  'text_link',
  'text_mention',
];

/** A formatted stretch of a message, in UTF-16 units. */
interface Entity {
  type: string;
  offset: number;
  length: number;
  url?: string;
  language?: string;
}

export function refuse(description: string, code = 400, parameters?: object): never {
  throw new Refusal(code === 400 ? `Bad Request: ${description}` : description, code, { parameters });
}

function checkEntity({ type, offset, length, url = '' }: Entity, text: string): void {
  if (!TYPES.includes(type)) refuse("can't parse entities: unsupported type");
  if (offset < 0 || length <= 0 || offset + length > text.length) refuse('ENTITY_BOUNDS_INVALID');
  if (!text.slice(offset, offset + length).isWellFormed())
    refuse("can't parse entities: entity ends in the middle of a UTF-16 symbol");
  if (type === 'text_link' && !URL.canParse(url)) refuse(`entity URL '${url}' is invalid: Wrong HTTP URL`);
}

function checkText({ text = '', parse_mode: markup, entities = [] }: Params): string {
  if (!text.isWellFormed()) refuse('strings must be encoded in UTF-8');
  if (markup && /[<*_[]/.test(text)) refuse("can't parse entities");
  if (!text.trim()) refuse('message text is empty');
  if (Array.from(text).length > MAX_LENGTH) refuse('message is too long');
  if (entities.length > MAX_ENTITIES) refuse('ENTITIES_TOO_LONG');
  for (const entity of entities) checkEntity(entity, text);
  return text.trim();
}

/** Whom a message would notify in a group: names outside code, and links to users. */
function mentionsIn({ text = '', entities = [] }: Params): string[] {
  const isCode = (at: number): boolean =>
    entities.some(({ type, offset, length }) => ['code', 'pre'].includes(type) && offset <= at && at < offset + length);
  const names = [...text.matchAll(/(?<![\p{L}\p{N}_])@\w{4,}/gu)].filter(({ index }) => !isCode(index));
  const links = entities.filter(({ type, url }) => type === 'text_mention' || url?.startsWith('tg:'));
  return [...names.map(([name]) => name), ...links.map(({ type, url }) => url ?? type)];
}

export const BOT = { id: 900_001, is_bot: true, first_name: 'Test', username: 'test_bot', has_topics_enabled: true };

/** Something that a person writes or does. */
export interface Incoming {
  /** The user's id. */
  from: number;
  text?: string;
  /** A group's negative id; by default, the private chat with `from`. */
  chat?: number;
  isForum?: boolean;
  /** In a forum, General when left out. */
  topic?: number;
  /** The id of a message that this one answers. */
  replyTo?: number;
  /** Upgrades the group to a supergroup with this id. */
  migrateTo?: number;
  /** Fields of the Bot API's message, over those made from the above. With a file among them, `text` is its caption. */
  fields?: Record<string, unknown>;
}

/** A message of the bot's. */
export interface SentMessage {
  id: number;
  chat: number;
  topic?: number;
  text: string;
  entities?: Entity[];
  /** The id of the message that it is shown as a reply to. */
  replyTo?: number;
}

/** The parameters of a Bot API call. */
export type Params = Partial<
  Record<'chat_id' | 'message_thread_id' | 'message_id' | 'draft_id' | 'offset' | 'limit' | 'timeout', number>
> & {
  text?: string;
  parse_mode?: string;
  entities?: Entity[];
  file_id?: string;
  reply_parameters?: { message_id: number; allow_sending_without_reply?: boolean };
};

interface Chat {
  topics: Set<number>;
  isForum: boolean;
  movedTo?: number;
  sendTimes: number[];
}

/** The chats that the bot knows, and Telegram's rules for writing in them. */
export class Chats {
  readonly sent: SentMessage[] = [];
  readonly notified: string[] = [];
  readonly #chats = new Map<number, Chat>();
  #lastMessageId = 100;

  constructor(private readonly hasRateLimits: boolean) {}

  messagesFor({
    from,
    text,
    chat: id = from,
    isForum = false,
    topic,
    replyTo,
    migrateTo,
    fields = {},
  }: Incoming): object[] {
    const known = this.#ensureChat(id, isForum);
    const chat =
      id > 0
        ? { id, type: 'private' }
        : { id, type: 'supergroup', title: `Group ${id}`, ...(known.isForum && { is_forum: true }) };
    const base = {
      message_id: ++this.#lastMessageId,
      date: Math.floor(Date.now() / 1000),
      chat,
      from: { id: from, is_bot: false, first_name: `User ${from}` },
    };
    if (migrateTo) {
      known.movedTo = migrateTo;
      this.#ensureChat(migrateTo, false);
      return [
        { ...base, chat: { ...chat, type: 'group' }, migrate_to_chat_id: migrateTo },
        { ...base, chat: { ...chat, id: migrateTo }, migrate_from_chat_id: id },
      ];
    }
    if (topic) known.topics.add(topic);
    const entities = [...(text ?? '').matchAll(/^\/[\w@]+|(?<!\w)@\w+/g)].map(({ 0: found, index }) => ({
      type: found.startsWith('/') ? 'bot_command' : 'mention',
      offset: index,
      length: found.length,
    }));
    const own = this.sent.find((message) => message.id === replyTo);
    const quoted = replyTo
      ? { ...base, message_id: replyTo, from: own ? BOT : base.from, text: own?.text }
      : topic && { ...base, message_id: topic, from: BOT, forum_topic_created: { name: 'Topic' } };
    let thread = {};
    if (topic) thread = { message_thread_id: topic, is_topic_message: true };
    else if (id < 0 && !known.isForum) thread = { message_thread_id: replyTo };
    const words =
      (fields.photo ?? fields.document ?? fields.video)
        ? { caption: text, caption_entities: entities }
        : { text, entities };
    return [{ ...base, ...words, reply_to_message: quoted, ...thread, ...fields }];
  }

  call(method: string, params: Params): unknown {
    const { chat_id: id = 0, message_thread_id: thread } = params;
    const chat = this.#chats.get(Number(id)) ?? refuse('chat not found');
    if (chat.movedTo) refuse('group chat was upgraded to a supergroup chat', 400, { migrate_to_chat_id: chat.movedTo });
    if (method === 'sendChatAction') return true;
    const topic = id < 0 && !chat.isForum ? undefined : thread;
    if (topic !== undefined && !chat.topics.has(topic)) refuse('message thread not found');
    switch (method) {
      case 'sendMessageDraft':
        if (id < 0 || !params.draft_id) refuse('a draft needs a private chat and a draft_id');
        checkText(params);
        return true;
      case 'sendMessage': {
        const text = checkText(params);
        this.#applyRateLimit(chat, id < 0);
        const { entities, reply_parameters: reply } = params;
        this.sent.push({
          id: ++this.#lastMessageId,
          chat: id,
          topic,
          text,
          ...(entities && { entities }),
          ...(reply && { replyTo: reply.message_id }),
        });
        if (id < 0) this.notified.push(...mentionsIn(params));
        return { message_id: this.#lastMessageId, chat: { id }, text };
      }
      case 'editMessageText': {
        const message =
          this.sent.find((each) => each.id === params.message_id && each.chat === id) ??
          refuse('message to edit not found');
        if (message.text === checkText(params) && isDeepStrictEqual(message.entities, params.entities))
          refuse('message is not modified');
        this.#applyRateLimit(chat, id < 0);
        Object.assign(message, { text: checkText(params), entities: params.entities });
        if (id < 0) this.notified.push(...mentionsIn(params));
        return true;
      }
      case 'deleteMessage': {
        const index = this.sent.findIndex((each) => each.id === params.message_id && each.chat === id);
        if (index < 0) refuse('message to delete not found');
        this.sent.splice(index, 1);
        return true;
      }
      default:
        refuse('Not Found: method not found', 404);
    }
  }

  #ensureChat(id: number, isForum: boolean): Chat {
    const chat = this.#chats.get(id) ?? { topics: new Set<number>(), isForum, sendTimes: [] };
    this.#chats.set(id, chat);
    return chat;
  }

  #applyRateLimit({ sendTimes }: Chat, isGroup: boolean): void {
    const now = Date.now();
    const wait = Math.max((sendTimes.at(-3) ?? 0) + 1000, isGroup ? (sendTimes.at(-20) ?? 0) + 60_000 : 0) - now;
    const seconds = Math.ceil(wait / 1000);
    if (this.hasRateLimits && wait > 0)
      refuse(`Too Many Requests: retry after ${seconds}`, 429, { retry_after: seconds });
    sendTimes.push(now);
  }
}
