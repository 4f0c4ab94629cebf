import { byteSize, type CleanupPlan, definePlugin, parseKey, type Plugin, z } from '@threadkeep/sdk';
import { applyCleanup, retentionOrFalse, surveyStore } from '@threadkeep/storage-kit';
import { BUNDLED, isWithin, repeat } from '@threadkeep/util';

const SWEEP_MS = 15 * 60_000;
const REASON = 'cron run expired';

const schema = z.object({
  sessionRetention: retentionOrFalse('h')
    .prefault('24h')
    .describe('How long isolated runs are kept; `false` keeps them.'),
  runLog: z
    .object({
      maxBytes: byteSize
        .refine((bytes) => bytes !== 0, 'Zero would trim the log after every run; give a size such as "2mb"')
        .prefault(2_000_000)
        .describe('A job’s run log is trimmed when it passes this size.'),
      keepLines: z.int().positive().default(2000).describe('The newest lines that a trim keeps.'),
    })
    .prefault({}),
});

const isCron = (key: string | undefined): key is string => parseKey(key ?? '').automation === 'cron';

/** Adds the runs that ended before `cutoff`: earlier transcripts by their own age, and a row with all its files. */
function expireRuns(plan: CleanupPlan, cutoff: number): CleanupPlan {
  const expired = new Set(
    plan.rows
      .filter(({ key, row }) => row.updatedAt < cutoff && isCron(key) && !plan.inUse.has(key))
      .map(({ key }) => key),
  );
  const files = plan.artifacts.filter(
    ({ key, current, pinned, locked, modifiedAt }) =>
      isCron(key) && !pinned && !locked && (expired.has(key) || (!current && modifiedAt < cutoff)),
  );
  return {
    ...plan,
    removeRows: new Map([...plan.removeRows, ...[...expired].map((key) => [key, REASON] as const)]),
    removeArtifacts: new Map([...plan.removeArtifacts, ...files.map(({ id }) => [id, REASON] as const)]),
  };
}

/** Prunes old isolated cron runs and trims run logs, whatever the maintenance mode. */
export const cronRetention: Plugin = definePlugin({
  name: 'cron-retention',
  ...BUNDLED,
  requires: ['storage', 'records', 'upkeep'],
  uses: ['queue'],
  config: { cron: schema },
  setup(api) {
    const { sessionRetention: retention, runLog } = api.config.cron;
    let sweptAt = -Infinity;

    async function sweep(): Promise<void> {
      if (retention === false || isWithin(Math.min(SWEEP_MS, retention) / 2, sweptAt, api.clock)) return;
      sweptAt = api.clock.now();
      for (const agentId of await api.use('storage').agents()) {
        if (!(await api.use('storage').list(agentId)).rows.some(({ key }) => isCron(key))) continue;
        const plan = await surveyStore(api, agentId);
        await applyCleanup(api, expireRuns(plan, plan.now - retention));
      }
    }

    api.on(
      'afterTurn',
      ({ message }) => {
        const jobId = message.system === 'cron' && /^cron:([\w.-]+):/.exec(message.id ?? '')?.[1];
        if (jobId)
          api.background('Cron retention', () => api.use('records').trimLog(`cron/runs/${jobId}`, runLog).then(sweep));
      },
      { order: 'post' },
    );
    if (retention === false) return;
    api.on('planMaintenance', (plan) => expireRuns(plan, plan.now - retention), { order: 'pre' });
    api.onServe(() => repeat(api, 'Cron retention', Math.max(1000, Math.min(SWEEP_MS, retention)), sweep));
  },
});
