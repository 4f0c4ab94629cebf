import { byteSize, duration, z } from '@threadkeep/sdk';

const DAY_MS = 86_400_000;

export const settingsSchema = z
  .object({
    mode: z
      .enum(['warn', 'enforce'])
      .default('warn')
      .describe('`warn` reports what it would remove, and removes nothing.'),
    pruneAfter: duration('d').optional().describe('The age at which rows and unreferenced files go; "30d" by default.'),
    pruneDays: z.number().positive().optional().describe('The older form of `pruneAfter`.'),
    maxEntries: z.int().positive().default(500).describe('The most rows in one agent’s store.'),
    resetArchiveRetention: z
      .union([z.literal(false), duration('d')])
      .optional()
      .describe('How long archives stay; `pruneAfter` by default, and `false` keeps them.'),
    maxDiskBytes: byteSize.optional().describe('The disk budget of one agent’s sessions.'),
    highWaterBytes: byteSize
      .optional()
      .describe('What a cleanup brings the use down to; 80% of the budget by default.'),
  })
  .transform(
    ({
      mode,
      maxEntries,
      pruneDays = 30,
      pruneAfter = pruneDays * DAY_MS,
      resetArchiveRetention = pruneAfter,
      maxDiskBytes,
      highWaterBytes,
    }) => ({
      mode,
      maxEntries,
      pruneAfter,
      archiveRetention: resetArchiveRetention === false ? Infinity : resetArchiveRetention,
      budget: maxDiskBytes
        ? {
            maxBytes: maxDiskBytes,
            highWaterBytes: Math.min(maxDiskBytes, highWaterBytes ?? Math.floor(maxDiskBytes * 0.8)),
          }
        : undefined,
    }),
  );

export type Settings = z.output<typeof settingsSchema>;
