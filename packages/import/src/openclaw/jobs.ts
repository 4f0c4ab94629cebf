import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { whyNotRunnable } from '@threadkeep/cron';
import { discord, slack, telegram } from '@threadkeep/library/internal';
import { messageOf, type Records } from '@threadkeep/sdk';
import { fieldsOf, hashOf, isObject, listIn } from '@threadkeep/util';
import JSON5 from 'json5';
import type { Database } from './database.js';
import { type Fields, parseFields, textIn, timeIn } from './history.js';
import type { Ledger } from './ledger.js';
import type { ImportReport } from './report.js';
import type { SourceFolder } from './source-folder.js';

const JOBS = 'cron/jobs';
const STATES = 'cron/jobs-state';
const OWN_JOB = /^(heartbeat|skill-collection-review):/;
/** Names in a list of tools that a bundled tool or an MCP server may answer to. */
const MAY_BE_HERE = /^(read|write|memory_\w+|bundle-mcp|group:\w+)$|__|\*/i;
const ADDRESSABLE = ['last', telegram.name, slack.name, discord.name];

export interface SourceJob {
  id: string;
  job: Fields;
  state: Fields;
  /** Why OpenClaw does not run it, though it is enabled. */
  whyDormant?: string;
  runs(): Promise<Fields[]>;
}

async function runsInDatabase(database: Database, jobId: string): Promise<Fields[]> {
  const runs: Fields[] = [];
  if (database.has('cron_run_logs'))
    for (const row of await database.all('SELECT * FROM cron_run_logs WHERE job_id = ?', jobId))
      runs.push({ ts: row.ts, jobId, action: 'finished', status: row.status, ...parseFields(row.entry_json) });
  if (database.has('task_runs'))
    for (const row of await database.all("SELECT * FROM task_runs WHERE runtime = 'cron' AND source_id = ?", jobId)) {
      const { kind, storeKey: _store, ...detail } = parseFields(row.detail_json) ?? {};
      const fields = { ts: row.ended_at, jobId, action: 'finished', sessionKey: row.child_session_key, ...detail };
      if (kind === 'cron-run')
        runs.push(Object.fromEntries(Object.entries(fields).filter(([, value]) => value !== null)));
    }
  return runs.sort((a, b) => Number(a.ts) - Number(b.ts));
}

export async function jobsInDatabase(database: Database, root: string, report: ImportReport): Promise<SourceJob[]> {
  if (!database.has('cron_jobs')) return [];
  const jobs = new Map<string, SourceJob>();
  const rows = await database.all('SELECT * FROM cron_jobs');
  // Jobs are stored under the directory's path, so one that was moved has those of its former place too.
  const ownStore = rows.find((row) => row.store_key === join(root, 'cron', 'jobs.json'))?.store_key;
  const byAge = rows.toSorted(
    (a, b) =>
      Number(a.store_key === ownStore) - Number(b.store_key === ownStore) ||
      Number(a.updated_at) - Number(b.updated_at),
  );
  const newest = new Set(new Map(byAge.map((row) => [row.job_id, row])).values());
  const ordered = rows.filter((row) => newest.has(row)).sort((a, b) => Number(a.sort_order) - Number(b.sort_order));
  for (const row of ordered) {
    const id = String(row.job_id);
    const job = parseFields(row.job_json);
    if (!job) {
      report.problems.push(`The job ${JSON.stringify(row.name ?? id)} is damaged in ${database.name}.`);
      continue;
    }
    if (row.declaration_key) job.declarationKey = row.declaration_key;
    if (row.enabled === 0) job.enabled = false;
    const state = { ...fieldsOf(job.state), ...parseFields(row.state_json) };
    const isDormant = ownStore !== undefined && row.store_key !== ownStore && job.enabled !== false;
    const whyDormant = isDormant ? 'OpenClaw has not run it since its state directory was moved' : undefined;
    jobs.set(id, { id, job, state, whyDormant, runs: () => runsInDatabase(database, id) });
  }
  return [...jobs.values()];
}

/** @param store The path of `jobs.json`. The other files are named after it. */
export function jobsInFiles(source: SourceFolder, store: string, report: ImportReport): SourceJob[] {
  const read = (name: string): unknown => {
    const path = source.file(name);
    try {
      return path && fieldsOf(JSON5.parse(readFileSync(path, 'utf8'))).jobs;
    } catch (error) {
      return void report.problems.push(`${name} cannot be read: ${messageOf(error)}.`);
    }
  };
  const jobs = read(store);
  const states = fieldsOf(read(store.replace(/(\.json)?$/, '-state.json')));
  return listIn(jobs)
    .filter(isObject)
    .map((job) => {
      const id = textIn(job.id) ?? textIn(job.jobId) ?? hashOf(job);
      const runs = async (): Promise<Fields[]> => {
        const path = source.file(store, '..', 'runs', `${encodeURIComponent(id.toWellFormed())}.jsonl`);
        const lines = path ? readFileSync(path, 'utf8').split('\n') : [];
        return lines.map((line) => parseFields(line.trim())).filter(isObject);
      };
      return { id, job, state: { ...fieldsOf(job.state), ...fieldsOf(fieldsOf(states[id]).state) }, runs };
    });
}

function whyNotAgain({ job, state }: SourceJob, runs: readonly Fields[]): string | undefined {
  const { kind, at, atMs } = fieldsOf(job.schedule);
  const due = timeIn(at ?? atMs) ?? 0;
  const starts = [state.lastRunAtMs, state.runningAtMs, ...runs.map((run) => run.runAtMs)];
  const hasRun = kind === 'at' && job.enabled !== false && starts.some((time) => Number(time) >= due);
  return hasRun ? 'OpenClaw has already started its one run' : undefined;
}

function whyNotHere({ job }: SourceJob): string | undefined {
  if (job.declarationKey) return 'A plugin or a script declared it in OpenClaw. Enable it if it works without that';
  const { toolsAllow } = fieldsOf(job.payload);
  if (Array.isArray(toolsAllow) && toolsAllow.length > 0 && !toolsAllow.some((name) => MAY_BE_HERE.test(String(name))))
    return `It may use only ${toolsAllow.join(', ')}, which Threadkeep does not have`;
  const { mode, channel = fieldsOf(job.payload).channel } = fieldsOf(job.delivery);
  const isSent = mode !== 'none' && fieldsOf(job.payload).deliver !== false;
  const isLacking = isSent && typeof channel === 'string' && !ADDRESSABLE.includes(channel);
  return isLacking ? `It sends to "${channel}", which is no bundled channel` : undefined;
}

/** Without a time that is due, a repeating job starts at its next one, so none fires twice. */
function stateToKeep({ runningAtMs: _running, queuedAtMs: _queued, nextRunAtMs, ...state }: Fields): Fields {
  return Number(nextRunAtMs) > Date.now() ? { nextRunAtMs, ...state } : state;
}

/** The job itself is written last, so that it never runs without its state. */
async function store(records: Records, { id, state }: SourceJob, job: Fields, runs: Fields[]): Promise<void> {
  const log = `cron/runs/${id}`;
  const logged = new Set((await records.readLog(log)).map((run) => JSON.stringify(run)));
  for (const run of runs) if (!logged.has(JSON.stringify(run))) await records.appendLog(log, run);
  await records.updateDocument(STATES, (file) => ({
    version: 1,
    jobs: { [id]: { updatedAtMs: Date.now(), state: stateToKeep(state) }, ...fieldsOf(fieldsOf(file).jobs) },
  }));
  await records.updateDocument(JOBS, (file) => ({
    version: 1,
    ...fieldsOf(file),
    jobs: [...listIn(fieldsOf(file).jobs), job],
  }));
}

/** Adds the jobs that no earlier run has added. */
export async function importJobs(
  jobs: readonly SourceJob[],
  records: Records,
  ledger: Ledger,
  report: ImportReport,
): Promise<void> {
  const present = new Set(listIn(fieldsOf(await records.readDocument(JOBS)).jobs).map((job) => fieldsOf(job).id));
  const declared = new Set<string>();
  for (const source of jobs) {
    // An id becomes the name of a log.
    const id = /^\w[\w.-]{0,127}$/.test(source.id) ? source.id : hashOf(source.id);
    const name = textIn(source.job.name) ?? id;
    const noted = { id: hashOf('job', id), isDone: true };
    if (OWN_JOB.test(textIn(source.job.declarationKey) ?? '')) {
      declared.add(name);
      continue;
    }
    if (!ledger.get(noted.id) && !present.has(id)) {
      const runs = await source.runs().catch((error: unknown) => {
        report.problems.push(`The runs of the job "${name}" cannot be read: ${messageOf(error)}.`);
        return [];
      });
      const job = { ...source.job, id, state: {} };
      const reason = whyNotRunnable(job) ?? whyNotAgain(source, runs) ?? whyNotHere(source) ?? source.whyDormant;
      if (reason) report.disabledJobs.push({ id, name, reason });
      const stored = reason ? { ...job, enabled: false, disabledReason: reason } : job;
      if (!report.dryRun) await store(records, { ...source, id }, stored, runs);
      present.add(id);
      report.jobs++;
      report.runs += runs.length;
    }
    await ledger.note(noted);
  }
  for (const name of declared) report.left.push({ what: `the job "${name}"`, why: 'OpenClaw made it for itself' });
}
