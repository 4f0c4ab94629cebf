import type { ImportReport } from '@threadkeep/import';
import { count, type GlobalFlags, report } from '@threadkeep/library/internal';
import { ThreadkeepError } from '@threadkeep/sdk';
import type { Command } from 'commander';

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

async function run(directory: string, flags: GlobalFlags & { dryRun?: boolean }): Promise<void> {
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
    .action((directory: string, _flags, command: Command) => run(directory, command.optsWithGlobals()));
}
