import { z } from '@threadkeep/sdk';
import { bindingsSchema } from './bindings.js';

const senders = z.array(z.union([z.string(), z.number().transform(String)]));

export const config = {
  session: z.object({
    mainKey: z
      .string()
      .trim()
      .toLowerCase()
      .min(1)
      .default('main')
      .describe("The last part of the main session's key."),
    dmScope: z
      .enum(['main', 'per-peer', 'per-channel-peer', 'per-account-channel-peer'])
      .optional()
      .describe(
        'Which direct messages share a session. Unset: the owner has the main session, and others one each per channel.',
      ),
    identityLinks: z
      .record(z.string(), senders)
      .default({})
      .describe('Names for people, each with its `channel:id` senders.'),
  }),
  commands: z.object({
    ownerAllowFrom: senders.default([]).describe('The senders who are the owner, as `channel:id`.'),
    allowFrom: z
      .record(z.string(), senders)
      .default({})
      .describe(
        'By channel, or `*` for the rest: the only senders besides the owner who may use commands, in groups too.',
      ),
  }),
  bindings: bindingsSchema,
  'agents.list': z
    .array(z.object({ id: z.string(), default: z.boolean().optional() }))
    .default([])
    .describe('The agents. The one marked `default`, or else the first, takes messages that name none.'),
};

export type SessionSettings = z.output<typeof config.session>;
export type CommandSettings = z.output<typeof config.commands>;
