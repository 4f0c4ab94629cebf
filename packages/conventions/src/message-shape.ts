import { type InboundMessage, z } from '@threadkeep/sdk';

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
