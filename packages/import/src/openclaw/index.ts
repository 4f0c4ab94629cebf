import { existsSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { setFlagsFromString } from 'node:v8';
import { expandHome, findStateDir, type GlobalFlags, progress } from '@threadkeep/library/internal';
import { type Host, isThreadkeepError, ThreadkeepError } from '@threadkeep/sdk';
import { convertConfig } from './config.js';
import { checkDestination, whyConfigFails, withStorage } from './destination.js';
import { FileCopier, importChecklists } from './files.js';
import { importJobs } from './jobs.js';
import { Ledger } from './ledger.js';
import { reportLeftovers } from './leftovers.js';
import { emptyReport, type ImportReport } from './report.js';
import { importSession, type Target } from './sessions.js';
import { SourceFolder } from './source-folder.js';
import { Source } from './source.js';

const SIGNS_OF_OPENCLAW = ['openclaw.json', 'agents', join('state', 'openclaw.sqlite')];
const CONFIG = 'threadkeep.json';
/** For the user to merge into a config that was there first. */
const CONFIG_BESIDE = 'threadkeep.from-openclaw.json';

/** Returns the paths that the config needs copies of. */
async function importConfig(source: Source, files: FileCopier, report: ImportReport): Promise<string[]> {
  const { stateDir } = report;
  const { paths, hasSessionsInDatabase: isRecent } = source;
  const { config, needed } = convertConfig(source.config ?? {}, { paths, isRecent, report });
  if (Object.keys(config).length === 0) return needed;
  const isTaken = [CONFIG, 'openclaw.json'].some((name) => existsSync(join(stateDir, name)));
  const text = `${JSON.stringify(config, null, 2)}\n`;
  const name = isTaken && !files.has(CONFIG, text) ? CONFIG_BESIDE : CONFIG;
  const path = join(stateDir, name);
  if (files.wasPlaced(CONFIG) || !files.write(name, text)) return needed;
  report.config = path;
  if (name === CONFIG_BESIDE)
    report.notes.push(`${stateDir} has a config, which stays. Take what you need from ${path}, its restrictions too.`);
  const failure = await whyConfigFails(config, path);
  if (failure) report.notes.push(`Threadkeep does not start with ${path} until you change this. ${failure}`);
  return needed;
}

async function importSessions(source: Source, target: Target): Promise<void> {
  for await (const [agentId, histories] of source.sessions()) {
    const advance = progress(`Importing agent "${agentId}": session`, histories.count);
    let done = 0;
    for await (const history of histories.each()) {
      target.signal.throwIfAborted();
      await importSession(target, history).catch((error: unknown) => {
        if (!isThreadkeepError(error, 'ENTRY_TOO_LARGE')) throw error;
        target.report.problems.push(`${history.key} was imported only in part. ${error.message}`);
      });
      advance(++done);
    }
  }
}

async function importAll(source: Source, host: Host, report: ImportReport, signal: AbortSignal): Promise<void> {
  const records = host.use('records');
  const ledger = await new Ledger(records, report.dryRun).load();
  const files = new FileCopier(source.folder, report, signal);
  // The config comes first, so that whatever an interrupted run leaves is under its restrictions.
  const needed = await importConfig(source, files, report);
  const workspaces = source.folder.namesIn('.').filter((name) => /^workspace(-|$)/.test(name));
  const copied = [...new Set([...needed, ...workspaces])];
  for (const name of copied) await files.copy(name);
  await importChecklists(source, files, report);
  await importSessions(source, { storage: host.use('storage'), ledger, report, signal });
  await importJobs(await source.jobs(), records, ledger, report);
  await reportLeftovers(source, copied, report);
}

/**
 * Copies an OpenClaw state directory into the state directory and storage that `flags` name, with progress on standard
 * error. It changes nothing in `directory`, and may be run again. A refusal comes before anything is written; what
 * could not be read is in the report's `problems`.
 */
export async function importOpenClaw(
  directory: string,
  flags: GlobalFlags & { dryRun?: boolean },
): Promise<ImportReport> {
  const path = resolve(expandHome(directory));
  if (!SIGNS_OF_OPENCLAW.some((name) => existsSync(join(path, name))))
    throw new ThreadkeepError(
      'NOT_OPENCLAW',
      `${path} is no state directory of OpenClaw: it has neither openclaw.json nor an agents folder. The usual one is ~/.openclaw.`,
    );
  const stateDir = findStateDir(flags.stateDir);
  const report = emptyReport(path, stateDir, flags.dryRun ?? false);
  const source = new Source(new SourceFolder(path, report), report);
  const { root } = source.folder;
  await checkDestination(root, stateDir, flags);
  // All that passes through is garbage at once, and V8 would let four times the live heap gather before collecting it.
  setFlagsFromString('--heap-growing-percent=25');
  try {
    await source.inspect();
    await withStorage(root, stateDir, flags, (host, signal) => importAll(source, host, report, signal));
  } finally {
    await source.close();
  }
  return report;
}
