import { type PluginApi, z } from '@threadkeep/sdk';

const retry = z.object({
  maxAttempts: z.int().nonnegative().default(3).describe('How often a one-off that timed out is tried again.'),
  backoffMs: z
    .array(z.number().nonnegative())
    .min(1)
    .default([30_000, 60_000, 300_000])
    .describe('The waits before those tries. The last one repeats.'),
  retryOn: z.array(z.string()).optional().describe('Without `timeout` in it, there are no such tries.'),
});

export const config = {
  cron: z.object({
    enabled: z.boolean().default(true).describe('Whether the gateway fires jobs, and the agent can set reminders.'),
    retry: retry.prefault({}),
    failureAlert: z
      .object({
        enabled: z.boolean().default(true).describe('Whether a job’s recipient is told that it fails.'),
        after: z.int().positive().default(1).describe('The failures in a row that this takes.'),
      })
      .prefault({}),
  }),
  // Their owners check and describe these.
  'agents.defaults.userTimezone': z.string().optional(),
  'commands.ownerAllowFrom': z.array(z.union([z.string(), z.number()])).default([]),
};

export type CronApi = PluginApi<typeof config>;
