import { byteSize, z } from '@threadkeep/sdk';

const tokens = z.int().nonnegative();

/** The sizes have no defaults here, because an explicit value is treated differently from a default. */
export const compactionSchema = z.object({
  enabled: z.boolean().default(true).describe('Automatic compaction. `/compact` works either way.'),
  provider: z.string().min(1).optional().describe('The id of a compaction provider. Setting it forces `safeguard`.'),
  model: z
    .string()
    .min(1)
    .optional()
    .describe("The `provider/id` that writes summaries; the session's model by default."),
  thinkingLevel: z
    .enum(['off', 'minimal', 'low', 'medium', 'high', 'xhigh'])
    .optional()
    .describe(
      "How much the model thinks for a summary or a flush. By default it keeps the conversation's level while that is cached and fits, and is off otherwise.",
    ),
  customInstructions: z.string().optional().describe('Added to every request for a summary.'),
  reserveTokens: tokens.optional().describe('Room kept free in the window; 16384 by default.'),
  reserveTokensFloor: tokens
    .optional()
    .describe('A smaller reserve is raised to this; 20000 by default, and 0 turns it off.'),
  keepRecentTokens: tokens.optional().describe('The recent tail that stays word for word; 20000 by default.'),
  timeoutSeconds: z.number().positive().default(900).describe('How long summarising may take.'),
  notifyUser: z.boolean().default(false).describe('Tell the user when a compaction starts and ends.'),
  truncateAfterCompaction: z
    .boolean()
    .default(false)
    .describe('Continue in a new, compacted file. The full one stays.'),
  maxActiveTranscriptBytes: byteSize
    .prefault(0)
    .describe('With `truncateAfterCompaction`, compact before a turn once the file has this size. 0 is off.'),
  midTurnPrecheck: z
    .object({ enabled: z.boolean().default(true).describe('Check the size of the prompt again after tool results.') })
    .prefault({}),
});

export const optionsSchema = z.object({
  summaryTokens: z.int().positive().default(4000).describe('The most tokens that a stored summary may have.'),
  outlivesResponses: z
    .boolean()
    .default(false)
    .describe('The process is known to run on after a response, so no call on a shared storage waits for a summary.'),
});

export type Settings = z.output<typeof compactionSchema> & z.output<typeof optionsSchema>;
