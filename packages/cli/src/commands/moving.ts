// The commands that copy a whole state: to another storage, or from OpenClaw.
import { findGateway } from '@threadkeep/gateway';
import type { ImportReport, Migration } from '@threadkeep/import';
import {
  count,
  type GlobalFlags,
  loadSetup,
  report,
  routing,
  storageJsonl,
  storagePostgres,
  type Variation,
  warn,
  withKernel,
  withoutUnenforced,
  workspace,
} from '@threadkeep/library/internal';
import { ThreadkeepError } from '@threadkeep/sdk';
import { valueAt } from '@threadkeep/util';
import type { Command } from 'commander';
import { usageError } from './flags.js';

const URL_KEY = 'plugins.entries.storage-postgres.config.url';

function placeOf(name: string, configuredUrl: unknown): Variation {
  if (name === 'files') return { plugins: [storageJsonl, routing, workspace] };
  const url = name === 'postgres' ? configuredUrl : name;
  if (typeof url === 'string' && /^postgres(ql)?:\/\//.test(url))
    return { plugins: [storagePostgres, routing, workspace], overrides: { [URL_KEY]: url } };
  throw usageError(`A storage is "files", a postgres:// URL, or "postgres" once ${URL_KEY} is set.`);
}

function describeMigration(
  { sessions, transcripts, entries, removed, unowned, problems }: Migration,
  to: string,
): string {
  return [
    `Copied and checked ${count(sessions)} sessions, ${count(transcripts)} transcripts and ${count(entries)} entries. The source keeps its copy.`,
    removed > 0 && `Removed ${count(removed)} sessions that the source has deleted since the last move.`,
    unowned > 0 && `${count(unowned)} archives and transcripts belong to no session, and are only in the source.`,
    problems.length === 0 &&
      (to === 'files'
        ? 'To use the files, remove plugins.entries.storage-postgres from the config.'
        : `The database is used once ${URL_KEY} names it.`),
  ]
    .filter(Boolean)
    .join('\n');
}

async function migrate({
  to,
  from = to === 'files' ? 'postgres' : 'files',
  ...flags
}: GlobalFlags & { to: string; from?: string }): Promise<void> {
  if (from === to) throw usageError('--from and --to name the same storage.');
  const setup = await loadSetup(flags);
  const configuredUrl = valueAt(setup.file.config, URL_KEY.split('.'));
  const [source, target] = [placeOf(from, configuredUrl), placeOf(to, configuredUrl)];
  if (flags.url ?? (await findGateway(setup.stateDir)))
    throw new ThreadkeepError(
      'GATEWAY_RUNNING',
      'Stop the gateways first, or what they write meanwhile would stay behind.',
    );

  const { copyStorage } = await import('@threadkeep/import');
  const forCopying = { ...setup, config: withoutUnenforced([routing, workspace], setup.config) };
  const result = await withKernel(forCopying, source, (first) =>
    withKernel(forCopying, target, (second, signal) => copyStorage(first, second, signal)),
  );
  for (const problem of result.problems) warn(problem);
  report(result, flags.json, () => describeMigration(result, to));
  if (result.problems.length > 0)
    throw new ThreadkeepError(
      'CONFLICT',
      'The rest was moved. To move those too, delete them in the destination and run this again.',
    );
}

export function addStorage(program: Command): void {
  program
    .command('storage')
    .description('work with the storage')
    .command('migrate')
    .description('copy all sessions between files and PostgreSQL, and check the copy')
    .requiredOption('--to <storage>', '"files", "postgres" for the configured database, or a postgres:// URL')
    .option('--from <storage>', 'the same; by default, the other kind')
    .action((_flags, command: Command) => migrate(command.optsWithGlobals()));
}

const MOST_LISTED = 40;

/** Keys and file names are another program's text, and must not pass for lines of the report. */
function section(title: string, items: readonly string[]): string[] {
  if (items.length === 0) return [];
  const lines = items.slice(0, MOST_LISTED).map((item) => `  ${item.replace(/\s+/g, ' ')}`);
  const more =
    items.length > MOST_LISTED ? [`  and ${count(items.length - MOST_LISTED)} more, which --json lists`] : [];
  return ['', `${title}:`, ...lines, ...more];
}

export function describeImport(result: ImportReport): string {
  const { dryRun, alreadyImported, config } = result;
  const counts = {
    sessions: result.sessions,
    'deleted sessions, as archives': result.deletedSessions,
    conversations: result.conversations,
    entries: result.entries,
    jobs: result.jobs,
    'runs of jobs': result.runs,
    files: result.files,
  };
  return [
    `${dryRun ? 'Would import' : 'Imported'} ${result.source} into ${result.stateDir}:`,
    ...Object.entries(counts).map(([what, number]) => `  ${what}: ${count(number)}`),
    ...(config ? [`  config: ${config}`] : []),
    ...(alreadyImported > 0 ? [`  sessions that were here already: ${count(alreadyImported)}`] : []),
    ...section(
      'Left behind',
      result.left.map(({ what, why }) => `${what}: ${why}`),
    ),
    ...section(
      'Jobs that arrive disabled',
      result.disabledJobs.map(({ name, reason }) => `${name}: ${reason}`),
    ),
    ...section('To note', result.notes),
    ...section('Could not be read', result.problems),
  ].join('\n');
}

export function requireComplete(result: ImportReport): void {
  if (result.problems.length > 0)
    throw new ThreadkeepError(
      'IMPORT_INCOMPLETE',
      `Some of the state could not be read, and the rest ${result.dryRun ? 'can be' : 'was'} imported. First: ${result.problems[0]}`,
    );
}

async function runImport(directory: string, flags: GlobalFlags & { dryRun?: boolean }): Promise<void> {
  const { importOpenClaw } = await import('@threadkeep/import');
  const result = await importOpenClaw(directory, flags);
  const closing = result.dryRun ? 'Nothing was written.' : 'Next, run "threadkeep doctor".';
  report(result, flags.json, () => `${describeImport(result)}\n\n${closing}`);
  requireComplete(result);
}

export function addImport(program: Command): void {
  program
    .command('import')
    .description('bring in another program’s state')
    .command('openclaw')
    .description('copy the sessions, jobs, config and workspaces of an OpenClaw, and change nothing there')
    .argument('<dir>', 'its state directory, usually ~/.openclaw')
    .option('--dry-run', 'read everything and report, but write nothing')
    .action((directory: string, _flags, command: Command) => runImport(directory, command.optsWithGlobals()));
}
