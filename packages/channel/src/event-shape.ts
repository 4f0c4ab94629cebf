import { z } from '@threadkeep/sdk';
import type { ChannelEvent } from './platform.js';

const id = z.string().min(1);
const text = z.string().optional();

const event = z.strictObject({
  id,
  text: z.string(),
  senderId: id,
  senderName: text,
  group: z.strictObject({ id, type: z.enum(['group', 'channel', 'room']).optional(), subject: text }).optional(),
  threadId: id.optional(),
  messageId: id.optional(),
  isMention: z.boolean().optional(),
  isBot: z.boolean().optional(),
  sentAt: z.number().optional(),
  isBacklog: z.boolean().optional(),
  mayContinue: z.boolean().optional(),
  quotes: z.array(z.object({ kind: z.enum(['reply', 'forward']), from: text, text: z.string() })).optional(),
  attachments: z
    .array(z.object({ kind: z.string(), name: text, mimeType: text, size: z.number().optional() }))
    .optional(),
  raw: z.unknown().optional(),
});

/** What is wrong with an event. With a misspelt `group`, a group's message would be answered in private. */
export function eventProblem(given: unknown): string | undefined {
  const issue = event.safeParse(given).error?.issues[0];
  return issue && `${['event', ...issue.path].join('.')}: ${issue.message}`;
}

/** A platform's JSON often has `null` for what a message lacks. */
export function withoutNulls(given: ChannelEvent): ChannelEvent {
  return Object.fromEntries(Object.entries(given ?? {}).filter(([, value]) => value !== null)) as ChannelEvent;
}
