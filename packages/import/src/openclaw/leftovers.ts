import type { ImportReport } from './report.js';
import type { Source } from './source.js';

/** Rows of the shared database that a user would miss: the table, which of its rows, what they are and why they stay. */
const ROWS: [string, string, string, string][] = [
  [
    'channel_ingress_events',
    "status IN ('pending', 'claimed')",
    'incoming channel messages',
    'OpenClaw had not answered them; their senders have to send them again',
  ],
  [
    'delivery_queue_entries',
    "status = 'pending'",
    'replies that were not delivered',
    'they are in their transcripts, and are not sent from here',
  ],
  [
    'channel_pairing_allow_entries',
    'true',
    'paired senders',
    'there is no pairing here; add them to their channel’s allowFrom',
  ],
  [
    'cron_job_scratch',
    "content <> '' AND job_id IN (SELECT job_id FROM cron_jobs WHERE declaration_key IS NULL)",
    'scratch notes of jobs',
    'jobs have none here',
  ],
];

const FOLDERS: Record<string, string> = {
  '.env': 'it is not loaded here; set its variables in the gateway’s environment',
  credentials: 'credentials are not copied',
  media: 'messages keep their text, and the images that are inside them',
};

/** Read, or of no worth. */
const UNREMARKABLE = /^(agents|state|cron|tmp|openclaw\.json.*)$/;

/** Names what else the directory holds. */
export async function reportLeftovers(
  { folder, shared }: Source,
  copied: readonly string[],
  report: ImportReport,
): Promise<void> {
  for (const [table, which, what, why] of ROWS) {
    if (!shared?.has(table)) continue;
    // Older schemas lack some of these columns.
    const [row] = await shared.all(`SELECT count(*) AS count FROM ${table} WHERE ${which}`).catch(() => []);
    if (row?.count) report.left.push({ what: `${what} (${Number(row.count)})`, why });
  }
  const tops = new Set(copied.map((name) => name.split(/[/\\]/)[0]));
  const names = folder.namesIn('.').filter((name) => !UNREMARKABLE.test(name) && !tops.has(name));
  for (const [what, why] of Object.entries(FOLDERS)) if (names.includes(what)) report.left.push({ what, why });
  const others = names.filter((name) => !Object.hasOwn(FOLDERS, name));
  if (others.length > 0) report.left.push({ what: others.join(', '), why: 'not used here' });
  report.left.push(
    {
      what: 'auth profiles, secrets and paired devices',
      why: 'they are never read; give API keys in the config or the environment',
    },
    {
      what: 'trajectories, checkpoint copies and the memory index',
      why: 'they repeat what the transcripts and the workspace hold',
    },
  );
}
