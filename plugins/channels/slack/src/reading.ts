import type { WebClient } from '@slack/web-api';
import { parseCommand } from '@threadkeep/conventions';
import { LRUCache } from 'lru-cache';
import { bodyOf, type SlackMessage, unescapeText } from './message.js';
import type { SlackSettings } from './settings.js';
import type { Threads } from './threads.js';
import { failureOf } from './web.js';

const REMEMBERED = { max: 10_000, ttl: 60 * 60_000 };
const FAILURE_TTL_MS = 60_000;

/** The names of people and channels. No message fails for want of one. */
export class Directory {
  readonly #names = new LRUCache<string, Promise<string | undefined>>(REMEMBERED);
  readonly #types = new LRUCache<string, string>(REMEMBERED);

  constructor(private readonly web: WebClient) {}

  person(user: string): Promise<string | undefined> {
    return this.#remember(user, async () => {
      const found = (await this.web.users.info({ user })).user;
      return [found?.profile?.display_name, found?.real_name, found?.name].find(Boolean);
    });
  }

  channel(channel: string): Promise<string | undefined> {
    return this.#remember(channel, async () => (await this.web.conversations.info({ channel })).channel?.name);
  }

  /** A conversation's `channel_type`. Undefined if the app may not ask. */
  async typeOf(channel: string): Promise<string | undefined> {
    const known = this.#types.get(channel);
    if (known) return known;
    try {
      const found = (await this.web.conversations.info({ channel })).channel;
      const type = (['im', 'mpim'] as const).find((each) => found?.[`is_${each}`]) ?? 'channel';
      this.#types.set(channel, type);
      return type;
    } catch (error) {
      if (!failureOf(error).retryable) return undefined;
      throw failureOf(error);
    }
  }

  #remember(id: string, lookUp: () => Promise<string | undefined>): Promise<string | undefined> {
    const known = this.#names.get(id);
    if (known) return known;
    const name = lookUp().catch(() => void this.#names.set(id, Promise.resolve(undefined), { ttl: FAILURE_TTL_MS }));
    this.#names.set(id, name);
    return name;
  }
}

/** What it takes to make sense of one account's events. */
export interface Surroundings {
  /** The bot's user id. */
  bot: string;
  settings: SlackSettings;
  directory: Directory;
  threads: Threads;
  isCommand(this: void, name: string): boolean;
}

const TOKEN = /<([^<>|]+)(?:\|([^<>]*))?>/g;
const UNNAMED = /<([@#][A-Z\d]+)\|?>/g;
/** Further people and channels in one text keep their ids. */
const MAX_LOOKUPS = 20;
const CODE = /```[^]*?```|`[^`\n]*`/g;
const QUOTED = /^&gt;&gt;&gt;[^]*|^&gt;.*/gm;

/** Whether a text names a user outside its quotes and code. */
export function mentions(text: string, user: string): boolean {
  const own = text.replace(CODE, ' ').replace(QUOTED, '');
  return [...own.matchAll(TOKEN)].some(([, target]) => target === `@${user}`);
}

export function withoutOpeningMention(text: string, user: string): string {
  const [opening = '', named] = /^\s*<@(\w+)(?:\|[^<>]*)?>[\s,:]*/.exec(text) ?? [];
  return named === user ? text.slice(opening.length) : text;
}

function describeToken(target: string, label: string | undefined, name: string | undefined): string {
  const [sign, id] = [target.charAt(0), target.slice(1)];
  if (sign === '@' || sign === '#') return sign + (label || (name ?? id));
  // `<!here>`, `<!subteam^S1|@team>` or `<!date^…|fallback>`.
  if (sign === '!') return label || `@${id.replace('subteam^', '')}`;
  if (!label) return target;
  // Slack turns a typed `example.com` into a link with that label.
  return target.replace(/^(https?:\/\/|mailto:|tel:)/, '') === label || target === label
    ? label
    : `[${label}](${target})`;
}

/** Slack's `text` as a person reads it, with names in place of ids. */
export async function readable(text: string, directory: Directory): Promise<string> {
  const unnamed = [...new Set([...text.matchAll(UNNAMED)].map(([, target = '']) => target))].slice(0, MAX_LOOKUPS);
  const found = await Promise.all(
    unnamed.map((target) => directory[target.startsWith('@') ? 'person' : 'channel'](target.slice(1))),
  );
  return unescapeText(
    text.replace(TOKEN, (_, target: string, label?: string) =>
      describeToken(target, label, found[unnamed.indexOf(target)]),
    ),
  );
}

const WRITTEN = new Set([undefined, 'file_share', 'thread_broadcast', 'me_message', 'message_share']);

/** Any other event is an edit, a deletion, a bot's message or a line of Slack's own. */
export function isByPerson({ subtype, edited, user, bot_id: botId }: SlackMessage, bot: string): boolean {
  // An edit that adds a mention comes as an `app_mention`.
  return WRITTEN.has(subtype) && !edited && !botId && user !== bot && user !== 'USLACKBOT';
}

/** Slack keeps a message that starts with a slash for its own commands, so `!new` stands for `/new`. */
export function withSlash(text: string, { isCommand }: Surroundings): string {
  const name = /^!([a-z][\w-]*)(?::|\s|$)/i.exec(text)?.[1];
  return name && isCommand(name.toLowerCase()) ? `/${text.slice(1)}` : text;
}

export function isOwnCommand(message: SlackMessage, around: Surroundings): boolean {
  const command = parseCommand(withSlash(withoutOpeningMention(bodyOf(message), around.bot).trim(), around));
  return command !== undefined && around.isCommand(command.name);
}
