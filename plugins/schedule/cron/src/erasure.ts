import type { Host, PluginApi } from '@threadkeep/sdk';
import type { JobBook } from './jobs.js';

const RUNS = 'cron/runs/';

type Run = { sessionKey?: unknown; runId?: unknown } | null;

/** OpenClaw logs an isolated run under a key of its own, below its job's. */
function isRunIn(key: string, record: unknown): boolean {
  const sessionKey = (record as Run)?.sessionKey;
  return typeof sessionKey === 'string' && sessionKey.replace(/(:cron:[^:]+):run:.*/, '$1') === key;
}

/** The logged runs that took place in a session, by job. They quote its answers and errors. */
async function runsIn(host: Host, key: string): Promise<Map<string, Run[]>> {
  const records = host.use('records');
  const found = new Map<string, Run[]>();
  for (const name of (await records.names()).logs.filter((each) => each.startsWith(RUNS))) {
    const runs = (await records.readLog(name)).filter((record) => isRunIn(key, record)) as Run[];
    if (runs.length > 0) found.set(name.slice(RUNS.length), runs);
  }
  return found;
}

export function tapErasure(api: Host & Pick<PluginApi, 'on'>, book: JobBook): void {
  api.on('exportSession', async ({ route, add }) => add('cronRuns', Object.fromEntries(await runsIn(api, route.key))));

  api.on('eraseSession', async ({ route: { key } }) => {
    for (const [jobId, runs] of await runsIn(api, key)) {
      const last = (await book.states())[jobId]?.state;
      if (last?.lastError !== undefined && runs.some((run) => run?.runId === last.lastRunId))
        await book.note(jobId, { lastError: undefined });
      await api.use('records').removeFromLog(RUNS + jobId, (record) => isRunIn(key, record));
    }
  });
}
