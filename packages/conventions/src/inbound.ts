// The shape of an inbound message, the command in its text, and the ids of those that clients send.
import { type InboundMessage, type Message, z } from '@threadkeep/sdk';

/** Starts the id of each message that a client of the gateway sent. The rest is the client's `runId`. */
export const RUN_PREFIX = 'run:';

/** A chat command's name and the text after it. A path such as `/etc/hosts` is not a command. */
export function parseCommand(text: string): { name: string; args: string } | undefined {
  const match = /^\s*\/([a-z][\w-]*)(?::|\s|$)/i.exec(text);
  return match?.[1] ? { name: match[1].toLowerCase(), args: text.slice(match[0].length).trim() } : undefined;
}

const name = z.string().optional();
const flag = z.boolean().optional();

const origin = z
  .strictObject({
    channel: z.string(),
    senderId: z.string(),
    senderName: name,
    accountId: name,
    group: z
      .strictObject({ id: z.string(), type: z.enum(['group', 'channel', 'room']).optional(), subject: name })
      .optional(),
    threadId: name,
    messageId: name,
    isMention: flag,
    raw: z.unknown().optional(),
  })
  .optional();
const schema = z.strictObject({
  id: name,
  text: z.string(),
  images: z.array(z.looseObject({ data: z.string(), mimeType: z.string() })).optional(),
  quoted: name,
  burst: name,
  from: origin,
  owner: flag,
  replyTo: origin,
  agentId: name,
  sessionKey: name,
  parentSessionKey: name,
  system: z.enum(['heartbeat', 'cron', 'hook', 'exec', 'notice']).optional(),
  literal: flag,
  schedule: name,
  silent: flag,
  thinkingLevel: name,
  model: name,
  fallbacks: z.array(z.string()).optional(),
  timeoutSeconds: z.number().positive().optional(),
  lightContext: flag,
  toolsAllow: z.array(z.string()).optional(),
});

/** What is wrong with a message's shape. A misspelt or empty `from` would otherwise make a stranger the owner. */
export function shapeProblem(message: unknown): string | undefined {
  const issue = schema.safeParse(message).error?.issues[0];
  if (issue) return `${['message', ...issue.path].join('.')}: ${issue.message}`;
  const fields = message as InboundMessage;
  if ('from' in fields && fields.from === undefined)
    return 'message.from is undefined. Give the sender, or leave the field out if there is none';
  return undefined;
}

/** The `runId` of a message with this id, if a client sent it. */
export function runIdOf(messageId: string | undefined): string | undefined {
  return messageId?.startsWith(RUN_PREFIX) ? messageId.slice(RUN_PREFIX.length) : undefined;
}

/** A stored message as protocol 4 shows it: with its entry's id, and the key by which a client knows its own. */
export function withEntryId(message: Message, id: string, seq?: number): object {
  const runId = message.role === 'user' ? runIdOf(message.idempotencyKey) : undefined;
  return { ...message, ...(runId && { idempotencyKey: `${runId}:user` }), __openclaw: { id, seq } };
}
