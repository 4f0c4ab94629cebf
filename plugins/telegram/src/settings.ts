import { z } from '@threadkeep/sdk';

const senders = z.array(
  z.union([z.string(), z.number()]).transform((id) => String(id).replace(/^(telegram|tg):/i, '')),
);
const rules = z.object({
  enabled: z.boolean().optional(),
  requireMention: z
    .boolean()
    .optional()
    .describe('Answer only mentions, replies to the bot and commands; true by default.'),
  allowFrom: senders.optional().describe('Who is heard here.'),
  systemPrompt: z.string().optional().describe('Added to the system prompt here.'),
});

export const settingsSchema = z.object({
  enabled: z.boolean().default(true),
  botToken: z.string().trim().min(1).optional().describe('Else `tokenFile`, else TELEGRAM_BOT_TOKEN.'),
  tokenFile: z.string().optional(),
  apiRoot: z.url().optional().describe('A Bot API server other than Telegram’s.'),
  dmPolicy: z
    .enum(['pairing', 'allowlist', 'open', 'disabled'])
    .default('allowlist')
    .describe('`pairing` acts as `allowlist`.'),
  allowFrom: senders.optional().describe('User ids that may write to the bot; `*` is anyone.'),
  groupPolicy: z
    .enum(['allowlist', 'open', 'disabled'])
    .default('allowlist')
    .describe('`allowlist` admits only the groups under `groups`.'),
  groupAllowFrom: senders
    .optional()
    .describe('Who is heard in groups; under `allowlist` it defaults to `allowFrom`, or without that to every member.'),
  groups: z
    .record(z.string(), rules.extend({ topics: z.record(z.string(), rules).default({}) }))
    .default({})
    .describe('By chat id, or `*`.'),
  streaming: z
    .union([z.boolean(), z.string(), z.object({ mode: z.string().optional() })])
    .default(true)
    .describe('`false` or `"off"` shows no drafts.'),
});

export type Settings = z.output<typeof settingsSchema>;
export type GroupRules = z.output<typeof rules>;

export const showsDrafts = ({ streaming }: Settings): boolean =>
  ![false, 'off'].includes(typeof streaming === 'object' ? (streaming.mode ?? true) : streaming);

/** A topic's rules over its group's, over those for every group. Undefined if the group is not listed. */
export function rulesFor(
  { groups }: Settings,
  chatIds: readonly (string | undefined)[],
  topicId: string | undefined,
): GroupRules | undefined {
  const listed = ['*', ...chatIds].flatMap((id) => (id !== undefined && Object.hasOwn(groups, id) ? [groups[id]] : []));
  return listed.length > 0
    ? (Object.assign({}, ...listed, ...listed.map((group) => group?.topics[topicId ?? '1'])) as GroupRules)
    : undefined;
}
