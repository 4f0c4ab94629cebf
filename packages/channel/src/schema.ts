import { z } from '@threadkeep/sdk';
import { mapValues } from '@threadkeep/util';
import { type ChannelSettings, idList } from './settings.js';

export type Shape = Record<string, z.ZodType>;

function commonShape(prefixes: readonly string[]): Record<keyof ChannelSettings, z.ZodType> {
  const senders = idList(...prefixes).optional();
  const rules = z.object({
    enabled: z.boolean().optional(),
    requireMention: z.boolean().optional(),
    allowFrom: senders.describe('Who is heard here.'),
    systemPrompt: z.string().optional().describe('Added to the system prompt here.'),
  });
  return {
    enabled: z.boolean().default(true),
    dmPolicy: z
      .enum(['pairing', 'allowlist', 'open', 'disabled'])
      .default('allowlist')
      .describe('`pairing` acts as `allowlist`.'),
    allowFrom: senders.describe('User ids that may write to the bot; `*` is anyone.'),
    groupPolicy: z
      .enum(['allowlist', 'open', 'disabled'])
      .default('allowlist')
      .describe('`allowlist` admits only the groups that are listed.'),
    groupAllowFrom: senders.describe(
      'Who is heard in groups; under `allowlist` it defaults to `allowFrom`, or without that to every member.',
    ),
    groups: z
      .record(z.string(), rules.extend({ topics: z.record(z.string(), rules).default({}) }))
      .default({})
      .describe('By group id, or `*`.'),
    requireMention: z
      .boolean()
      .default(true)
      .describe('In a group, answer only mentions, replies to the bot and commands.'),
    historyLimit: z
      .int()
      .min(0)
      .default(0)
      .describe('How many unaddressed messages of a group to keep as context for the next answer; at most 100 are.'),
    debounceMs: z
      .int()
      .min(0)
      .max(10_000)
      .default(0)
      .describe('A sender’s messages that are this close together get one answer.'),
    mediaMaxMb: z
      .number()
      .min(0)
      .default(10)
      .describe('The most that is downloaded for one message, in MiB; never more than 50.'),
    streaming: z
      .union([z.boolean(), z.string(), z.object({ mode: z.string().optional() })])
      .default(true)
      .describe('`false` or `"off"` shows no drafts.'),
  };
}

const mayBeAbsent = (field: z.ZodType): boolean => field.safeParse(undefined).success;

/** The section `channels.<id>`. A key that is required may be given for each account instead. */
export function sectionSchema(own: Shape, prefixes: readonly string[]): z.ZodType<Record<string, unknown>> {
  const shape = { ...commonShape(prefixes), ...own };
  // With defaults of its own, an account would not inherit.
  const account = mapValues(shape, (field) =>
    (field instanceof z.ZodDefault ? (field.unwrap() as z.ZodType) : field).optional(),
  );
  return z.object({
    ...mapValues(shape, (field) => (mayBeAbsent(field) ? field : field.optional())),
    accounts: z
      .record(z.string(), z.object(account))
      .default({})
      .describe(
        'More accounts, by a name of your choice. Each takes the keys above, and inherits all but the credentials.',
      ),
  });
}

export const requiredKeys = (own: Shape): string[] =>
  Object.entries(own).flatMap(([key, field]) => (mayBeAbsent(field) ? [] : key));
