import { randomUUID } from 'node:crypto';
import type { WebSocket } from 'ws';
import { escaped } from './content.js';
import { BOT, type SlackIncoming, type StoredMessage, type Workspace } from './workspace.js';

function encoded(typed: string): string {
  const parts = typed.split(/(<[@#!][\w^]+(?:\|[^<>]*)?>)/);
  const linked = (text: string): string => escaped(text).replace(/https?:\/\/\S+/g, '<$&>');
  return parts.map((part, index) => (index % 2 === 1 ? part : linked(part))).join('');
}

/** Stores a message, and gives the events that Slack sends for it. `host` stores a file and gives its address. */
export function write(
  workspace: Workspace,
  { user, channel, thread, text: typed, files, forward, isBot, fields }: SlackIncoming,
  host: (bytes: Buffer) => string,
): { ts: string; events: object[] } {
  if (typed.startsWith('/')) throw new Error('Slack takes that for a command of its own, and sends no message.');
  const conversation = channel ? workspace.conversation(channel) : workspace.directWith(user);
  const text = encoded(typed.trim());
  const message: StoredMessage = {
    type: 'message',
    ts: workspace.nextTs(),
    user,
    text,
    team: BOT.team_id,
    thread_ts: thread,
    parent_user_id: conversation.messages.find(({ ts }) => ts === thread)?.user,
    bot_id: isBot ? `B${user.slice(1)}` : undefined,
    subtype: files && 'file_share',
    files: files?.map(({ name, mimeType, bytes }) => ({
      name,
      title: name,
      mimetype: mimeType,
      size: bytes.length,
      mode: 'hosted',
      is_external: false,
      url_private: host(bytes),
    })),
    attachments: forward && [
      { is_share: true, is_msg_unfurl: true, author_name: forward.author, text: encoded(forward.text) },
    ],
    ...fields,
  };
  conversation.messages.push(message);

  const event = { ...message, channel: conversation.id, event_ts: message.ts };
  const isMention = conversation.type !== 'im' && text.includes(`<@${BOT.user_id}>`);
  const events = [
    ...(isMention ? [{ ...event, type: 'app_mention' }] : []),
    ...(workspace.mayUse(conversation, 'history') ? [{ ...event, channel_type: conversation.type }] : []),
  ];
  return { ts: message.ts, events: conversation.isMember ? events : [] };
}

const ACK_MS = 3000;
const RETRIES = 3;

interface Pending {
  payload: object;
  tries: number;
  timer?: NodeJS.Timeout;
}

/** Socket Mode: each event goes to one connection, and again until it is acknowledged. */
export class Sockets {
  readonly open = new Set<WebSocket>();
  readonly pending = new Set<Pending>();
  readonly #envelopes = new Map<string, Pending>();

  accept(socket: WebSocket): void {
    this.open.add(socket);
    socket.on('close', () => this.open.delete(socket));
    socket.on('error', () => socket.terminate());
    socket.on('message', (data: Buffer) => {
      const { envelope_id: id } = JSON.parse(data.toString()) as { envelope_id: string };
      const pending = this.#envelopes.get(id);
      if (!pending) return;
      clearTimeout(pending.timer);
      this.pending.delete(pending);
    });
    socket.send(JSON.stringify({ type: 'hello', num_connections: this.open.size }));
    for (const pending of this.pending) this.#send(pending);
  }

  emit(event: object): void {
    const payload = { type: 'event_callback', team_id: BOT.team_id, event_id: `Ev${randomUUID()}`, event };
    const pending = { payload, tries: 0 };
    this.pending.add(pending);
    this.#send(pending);
  }

  giveUp(): void {
    for (const { timer } of this.pending) clearTimeout(timer);
    this.pending.clear();
  }

  disconnect(how: 'cut' | 'refresh'): void {
    for (const socket of this.open) {
      if (how === 'cut') socket.terminate();
      else socket.send(JSON.stringify({ type: 'disconnect', reason: 'refresh_requested' }));
    }
    this.open.clear();
  }

  #send(pending: Pending): void {
    const socket = [...this.open].at(-1);
    if (!socket || pending.tries > RETRIES) return;
    const id = randomUUID();
    this.#envelopes.set(id, pending);
    socket.send(
      JSON.stringify({
        type: 'events_api',
        envelope_id: id,
        payload: pending.payload,
        accepts_response_payload: false,
        retry_attempt: pending.tries,
        retry_reason: pending.tries > 0 ? 'timeout' : '',
      }),
    );
    pending.tries++;
    clearTimeout(pending.timer);
    pending.timer = setTimeout(() => this.#send(pending), ACK_MS).unref();
  }
}
