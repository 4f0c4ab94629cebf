import { z } from '@threadkeep/sdk';

export const settingsSchema = z.object({
  mode: z
    .enum(['default', 'safeguard'])
    .default('safeguard')
    .describe('`default` asks for one plain summary, with no quality guard and nothing appended.'),
  provider: z.string().optional(),
  identifierPolicy: z
    .enum(['strict', 'custom', 'off'])
    .default('strict')
    .describe('`strict` asks for identifiers, checks them and appends the ledger.'),
  identifierInstructions: z
    .string()
    .optional()
    .describe('What the summariser is told about identifiers under `custom`.'),
  recentTurnsPreserve: z
    .int()
    .min(0)
    .max(12)
    .default(3)
    .describe('The last summarised turns that are also quoted after the summary.'),
  qualityGuard: z
    .object({
      enabled: z.boolean().default(true).describe('Check the built-in summariser’s output.'),
      maxRetries: z
        .int()
        .min(0)
        .max(3)
        .default(1)
        .describe('How often a summary that fails the check is asked for again.'),
    })
    .prefault({}),
});

export type Settings = z.output<typeof settingsSchema>;
