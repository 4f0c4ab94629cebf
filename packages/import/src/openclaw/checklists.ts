import { join, relative } from 'node:path';
import { valueAt } from '@threadkeep/library/internal';
import { normalizeAgentId } from '@threadkeep/sdk';
import { fieldsOf } from '@threadkeep/util';
import { textIn } from './fields.js';
import type { FileCopier } from './files.js';
import type { ImportReport } from './report.js';
import type { Source } from './source.js';

const CHECKLISTS = `SELECT declaration_key, content FROM cron_job_scratch JOIN cron_jobs USING (store_key, job_id)
  WHERE declaration_key LIKE 'heartbeat:%' AND content <> ''`;

/** An agent's workspace, from the state directory. Undefined if it is not a folder there. */
function workspaceOf({ config, paths, folder }: Source, agentId: string): string | undefined {
  const entries = fieldsOf(valueAt(config, ['agents', 'entries']));
  const ids = Object.keys(entries);
  const isDefault = agentId === (ids.find((id) => fieldsOf(entries[id]).default) ?? ids[0] ?? 'main');
  const named = textIn(
    fieldsOf(entries[agentId]).workspace ?? (isDefault && valueAt(config, ['agents', 'defaults', 'workspace'])),
  );
  const name = named ? paths.inside(named) : isDefault ? 'workspace' : `workspace-${agentId}`;
  const path = name && folder.folder(name);
  return path && relative(folder.root, path);
}

/** Newer releases have moved each `HEARTBEAT.md` into the database. Heartbeats here read the file. */
export async function importChecklists(source: Source, files: FileCopier, report: ImportReport): Promise<void> {
  if (!source.shared?.has('cron_job_scratch')) return;
  // Older schemas have no declared jobs.
  for (const row of await source.shared.all(CHECKLISTS).catch(() => [])) {
    const agentId = normalizeAgentId(String(row.declaration_key).slice('heartbeat:'.length));
    const workspace = workspaceOf(source, agentId);
    if (!workspace)
      report.left.push({
        what: `the heartbeat checklist of agent "${agentId}"`,
        why: 'its workspace is not in the state directory; write a HEARTBEAT.md there',
      });
    else if (files.write(join(workspace, 'HEARTBEAT.md'), String(row.content))) report.files++;
  }
  await source.shared.close();
}
