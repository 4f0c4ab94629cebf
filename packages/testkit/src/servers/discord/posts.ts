import { shownText } from './markdown.js';
import { refuse, refuseForm } from './refusal.js';
import type { DiscordPost } from './types.js';
import { type Channel, idsIn, type World } from './world.js';

const SUPPRESS_EMBEDS = 1 << 2;
const NONCE_MS = 3 * 60_000;

/** The body of a call that creates or edits a message. */
export interface PostBody {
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
