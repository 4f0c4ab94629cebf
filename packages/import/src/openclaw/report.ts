/** What an import copied, or in a dry run would copy. What an earlier run copied is not counted again. */
export interface ImportReport {
  source: string;
  stateDir: string;
  dryRun: boolean;
  sessions: number;
  /** Those that OpenClaw had deleted. They arrive as archives. */
  deletedSessions: number;
  /** The sessions that an earlier run imported. */
  alreadyImported: number;
  conversations: number;
  entries: number;
  jobs: number;
  runs: number;
  files: number;
  /** The config file that was written. */
  config?: string;
  disabledJobs: { id: string; name: string; reason: string }[];
  /** What was not copied, and why. */
  left: { what: string; why: string }[];
  /** What arrived in another form or place than it had, and what the user has to do. */
  notes: string[];
  /** What could not be read. */
  problems: string[];
}

export function emptyReport(source: string, stateDir: string, dryRun: boolean): ImportReport {
  const counts = { sessions: 0, deletedSessions: 0, alreadyImported: 0, conversations: 0, entries: 0 };
  const lists = { disabledJobs: [], left: [], notes: [], problems: [] };
  return { source, stateDir, dryRun, ...counts, jobs: 0, runs: 0, files: 0, ...lists };
}
