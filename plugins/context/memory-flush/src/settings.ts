import { timeZone, z } from '@threadkeep/sdk';

const PROMPT =
  'Older messages are about to leave your context. If they hold anything worth remembering on another day, such as facts about the user, decisions, promises or unfinished work, append it as short bullet points to memory/YYYY-MM-DD.md with one call of the write tool. Leave out passwords and keys. Then reply with only NO_REPLY. If you have no such tool, reply with only the bullet points.';
const SYSTEM_PROMPT =
  'This is a silent memory flush. Nobody reads your reply, and you must not act on earlier requests. Save notes, then reply NO_REPLY.';

export const config = {
  'agents.defaults.compaction.memoryFlush': z.object({
    enabled: z.boolean().default(true).describe('Save notes before a compaction or a reset.'),
    model: z
      .string()
      .min(1)
      .optional()
      .describe("The `provider/id` that writes them, with no fallbacks; the session's model by default."),
    softThresholdTokens: z
      .int()
      .nonnegative()
      .optional()
      .describe('How far below the compaction threshold the flush runs; 4000 by default, less on a small window.'),
    prompt: z
      .string()
      .trim()
      .min(1)
      .default(PROMPT)
      .describe('The request. `memory/YYYY-MM-DD.md` in it becomes the day’s note.'),
    systemPrompt: z
      .string()
      .default(SYSTEM_PROMPT)
      .describe('Put before the request, or in the system prompt when the conversation is not cached.'),
  }),
  // The compaction plugin checks and describes it.
  'agents.defaults.compaction.thinkingLevel': z.string().optional(),
  // The date-time plugin describes it.
  'agents.defaults.userTimezone': timeZone.optional(),
  'agents.defaults.startupContext': z.object({
    enabled: z.boolean().default(true).describe('Whether a new conversation is shown its key’s recent notes.'),
    dailyMemoryDays: z.int().min(1).max(14).default(2).describe('How many days of notes that is.'),
  }),
};

export const options = z.object({
  timeoutSeconds: z.number().positive().default(180).describe('How long one flush may take.'),
});

export type Settings = z.output<(typeof config)['agents.defaults.compaction.memoryFlush']> &
  z.output<typeof options> & { timeZone?: string; thinkingLevel?: string };
