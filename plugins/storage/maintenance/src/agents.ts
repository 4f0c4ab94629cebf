import { resolveAgent } from '@threadkeep/conventions';
import { agentIdOf, callPlugin, normalizeAgentId, ThreadkeepError, z } from '@threadkeep/sdk';
import { applyCleanup, surveyStore } from '@threadkeep/storage-kit';
import { invalidRequest } from '@threadkeep/util';
import type { MaintenanceApi } from './settings.js';

export function registerAgents(api: MaintenanceApi): void {
  const configured = api.config['agents.list'].map(({ id }) => normalizeAgentId(id));

  async function listAgents(): Promise<{ defaultId: string; ids: string[] }> {
    const defaultId = await resolveAgent(api);
    return { defaultId, ids: [...new Set([defaultId, ...configured, ...(await api.use('storage').agents())])] };
  }

  api.registerMethod({
    name: 'agents.list',
    description: 'The agents that are configured or have sessions.',
    readOnly: true,
    params: z.strictObject({}),
    async run() {
      const { defaultId, ids } = await listAgents();
      const storage = api.use('storage');
      const all = await Promise.all(
        ids.map(async (id) => ({
          id,
          isDefault: id === defaultId,
          sessions: (await storage.list(id, { limit: 1 })).total,
          storePath: storage.describe(id),
        })),
      );
      const agents = all.filter(({ id, isDefault, sessions }) => isDefault || sessions > 0 || configured.includes(id));
      return { defaultId, agents };
    },
  });

  api.registerMethod({
    name: 'agents.delete',
    description: 'Removes an agent’s rows. Its transcripts are archived, or with `deleteFiles` deleted.',
    params: z.strictObject({ agentId: z.string(), deleteFiles: z.boolean().default(false) }),
    async run({ agentId: named, deleteFiles }, caller) {
      const agentId = normalizeAgentId(named);
      const { defaultId, ids } = await listAgents();
      if (agentId === defaultId) throw invalidRequest(`"${agentId}" is the default agent, and cannot be deleted.`);
      if (!ids.includes(agentId))
        throw new ThreadkeepError(
          'UNKNOWN_AGENT',
          `There is no agent "${agentId}". "threadkeep agents list" shows them.`,
        );
      const jobs = (await callPlugin(api, 'cron.list', {}, caller))?.jobs ?? [];
      const job = jobs.find((each) => each.agentId !== undefined && normalizeAgentId(each.agentId) === agentId);
      if (job)
        throw invalidRequest(`A cron job would bring "${agentId}" back. First run "threadkeep cron rm ${job.id}".`);
      const survey = await surveyStore(api, agentId);
      const [busy] = survey.inUse;
      if (busy)
        throw new ThreadkeepError('SESSION_BUSY', `Session busy: ${busy} is in use. Stop it, then delete the agent.`);

      await api.find('workspace')?.rememberAgent?.(agentId);
      for (const { key } of survey.rows) await api.hold(key, (session) => session.remove({ archive: !deleteFiles }));
      const files = deleteFiles
        ? survey.artifacts.filter(({ kind, key }) => kind !== 'store' && (!key || agentIdOf(key) === agentId))
        : [];
      const { removeArtifacts } = await applyCleanup(api, {
        ...survey,
        removeArtifacts: new Map(files.map(({ id }) => [id, 'agent deleted'])),
      });
      return { ok: true, agentId, removedSessions: survey.rows.length, removedFiles: removeArtifacts.size };
    },
  });
}
