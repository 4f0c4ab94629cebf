import { byteSize, type PluginApi, z } from '@threadkeep/sdk';
import { retention, retentionOrFalse } from '@threadkeep/storage-kit';

const DAY_MS = 86_400_000;
/** Hardly one session fits in less, so a smaller budget lacks its unit. */
const SMALLEST_BUDGET = 1024;
/** A mark below this share of the budget is a ratio, a percentage or a size without its unit. */
const LOWEST_HIGH_WATER = 0.1;

const settingsSchema = z
  .object({
    mode: z
      .enum(['warn', 'enforce'])
      .default('warn')
      .describe('`warn` reports what it would remove, and removes nothing.'),
    pruneAfter: retention('d', 'a long one such as "36500d" to keep them')
      .optional()
      .describe('The age at which rows and unreferenced files go; "30d" by default.'),
    pruneDays: z.number().positive().optional().describe('The older form of `pruneAfter`.'),
    maxEntries: z.int().positive().default(500).describe('The most rows in one agent’s store.'),
    resetArchiveRetention: retentionOrFalse('d')
      .optional()
      .describe('How long archives stay, the main session’s too; `pruneAfter` by default, and `false` keeps them.'),
    maxDiskBytes: byteSize
      .refine((bytes) => bytes === 0 || bytes >= SMALLEST_BUDGET, 'No session fits in that; give a unit, as in "500mb"')
      .optional()
      .describe('The disk budget of one agent’s sessions; 0 is none.'),
    highWaterBytes: byteSize
      .optional()
      .describe('What a cleanup brings the use down to; 80% of the budget by default, and at least 10%.'),
  })
  .refine(({ maxDiskBytes = 0, highWaterBytes = Infinity }) => !(highWaterBytes < maxDiskBytes * LOWEST_HIGH_WATER), {
    path: ['highWaterBytes'],
    error:
      'It is under a tenth of maxDiskBytes, so a cleanup would delete nearly everything; give a size such as "400mb", or remove it for 80% of the budget',
  })
  .transform(({ mode, maxEntries, pruneDays = 30, maxDiskBytes: maxBytes = 0, ...given }) => {
    const { pruneAfter = pruneDays * DAY_MS, resetArchiveRetention = pruneAfter } = given;
    const archiveRetention = resetArchiveRetention === false ? Infinity : resetArchiveRetention;
    const highWaterBytes = Math.min(maxBytes, given.highWaterBytes ?? Math.floor(maxBytes * 0.8));
    const budget = maxBytes > 0 ? { maxBytes, highWaterBytes } : undefined;
    return { mode, maxEntries, pruneAfter, archiveRetention, budget };
  });

const modelName = z.string().optional();

export const config = {
  'session.maintenance': settingsSchema,
  // For `doctor`. The compaction and flush plugins own these keys.
  'agents.defaults.compaction': z.object({
    model: modelName,
    memoryFlush: z.object({ enabled: z.boolean().optional(), model: modelName }).optional(),
  }),
  'agents.list': z.array(z.object({ id: z.string() })).default([]),
};

export type MaintenanceApi = PluginApi<typeof config>;
export type Settings = z.output<typeof settingsSchema>;
